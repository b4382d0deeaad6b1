/* SPDX-License-Identifier: GPL-2.0-only */
/* Changes to the batch that build_batch() of compat/raw.h makes, above all adding windows. */
#ifndef RAW_WINDOWS_H
#define RAW_WINDOWS_H

#include "../compat/raw.h"
#include "uapi/jump.h"

/* All of twice(): push, lea, pop and ret. */
#define TWICE_SIZE	7

struct window {
	struct tracectl_window header;
	struct tracectl_step steps[4];
	__u8 originals[TWICE_SIZE], copies[TWICE_SIZE];
};

struct windows {
	struct window entry, exit;
};

static struct nlattr *first_in(struct nlattr *outer)
{
	return outer ? outer + 1 : (void *)request.attrs;
}

/* The last attribute of this type in the request, at any depth. */
static struct nlattr *find(int type)
{
	char *end = (char *)&request + request.header.nlmsg_len;
	struct nlattr *found = NULL;

	for (struct nlattr *attr = first_in(NULL); (char *)attr < end;) {
		if ((attr->nla_type & NLA_TYPE_MASK) == type)
			found = attr;
		attr = attr->nla_type & NLA_F_NESTED ? first_in(attr) :
		       (void *)((char *)attr + NLA_ALIGN(attr->nla_len));
	}
	check(found);
	return found;
}

static struct windows windows_of_twice(void)
{
	struct window window = {
		.header = { .size = sizeof(window), .nr_steps = 4 },
		.steps = { { 1, 1, 0, 0 }, { 4, 4, 0, 0 }, { 1, 1, 0, 0 },
			   { 1, 1, 0, TRACECTL_STEP_ENDS } },
		.originals = { 0x53, 0x48, 0x8d, 0x04, 0x3f, 0x5b, 0xc3 },
	};
	struct windows windows;

	memcpy(window.copies, window.originals, TWICE_SIZE);
	windows = (struct windows){ window, window };
	windows.exit.header.site = TWICE_SIZE - 1;
	return windows;
}

/* The site is the last thing in the request, so it can grow. */
static void add_windows(const void *windows, size_t size)
{
	struct nlattr *op = find(TRACECTL_A_OP), *site = find(TRACECTL_A_SITE);

	put(TRACECTL_A_WINDOWS, windows, size);
	unnest(site);
	unnest(op);
}

#endif
