// SPDX-License-Identifier: GPL-2.0-only
/*
 * The names of errno values. The C library knows most of them. The table here adds the
 * aliases, and the values that only a traced kernel function can return.
 */
#include <errno.h>
#include <string.h>

#include "util/errnos.h"

static const struct {
	const char *name;
	int number;
} others[] = {
	{ "EWOULDBLOCK", EWOULDBLOCK }, { "EDEADLOCK", EDEADLOCK }, { "ENOTSUP", ENOTSUP },
	{ "ERESTARTSYS", 512 }, { "ERESTARTNOINTR", 513 }, { "ERESTARTNOHAND", 514 },
	{ "ENOIOCTLCMD", 515 }, { "ERESTART_RESTARTBLOCK", 516 }, { "EPROBE_DEFER", 517 },
	{ "EOPENSTALE", 518 }, { "ENOPARAM", 519 }, { "EBADHANDLE", 521 }, { "ENOTSYNC", 522 },
	{ "EBADCOOKIE", 523 }, { "ENOTSUPP", 524 }, { "ETOOSMALL", 525 }, { "ESERVERFAULT", 526 },
	{ "EBADTYPE", 527 }, { "EJUKEBOX", 528 }, { "EIOCBQUEUED", 529 },
	{ "ERECALLCONFLICT", 530 }, { "ENOGRACE", 531 },
};

#define NR_OTHERS (sizeof(others) / sizeof(*others))

const char *errno_name(int number)
{
	const char *name = number > 0 ? strerrorname_np(number) : NULL;

	for (size_t i = 0; !name && i < NR_OTHERS; i++)
		if (others[i].number == number)
			name = others[i].name;
	return name;
}

int errno_number(const char *name)
{
	for (int number = 1; number <= EHWPOISON; number++) {
		const char *known = strerrorname_np(number);

		if (known && !strcmp(known, name))
			return number;
	}
	for (size_t i = 0; i < NR_OTHERS; i++)
		if (!strcmp(others[i].name, name))
			return others[i].number;
	return 0;
}
