/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading planned windows back, and checking them against the promises of uapi/jump.h. */
#ifndef SELFTESTS_WINDOWS_H
#define SELFTESTS_WINDOWS_H

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf/file.h"

/* A site's windows may all have the greatest size. */
#define ALL_WINDOWS_SIZE ((TRACECTL_MAX_EXITS + 1) * SYM_MAX_WINDOW_SIZE)

struct window {
	uint64_t start, end;	/* addresses in the file; equal if there is a reason */
	uint64_t site;
	const struct tracectl_window *header;
	const struct tracectl_step *steps;
	const uint8_t *originals, *copies;
};

static inline struct window read_window(const void *bytes, uint64_t site)
{
	struct window w = { .header = bytes, .site = site };

	w.steps = (const void *)(w.header + 1);
	w.originals = (const void *)(w.steps + w.header->nr_steps);
	w.start = site - w.header->site;
	w.end = w.start;
	for (int i = 0; i < w.header->nr_steps; i++)
		w.end += w.steps[i].length;
	w.copies = w.originals + (w.end - w.start);
	return w;
}

/* Plans the windows of @site, the entry's first. They last until the next call. */
static inline const struct window *windows_of(const struct sym_target *target,
					      const struct sym_site *site)
{
	static struct window windows[TRACECTL_MAX_EXITS + 1];
	static uint8_t buffer[ALL_WINDOWS_SIZE];
	size_t size = sym_plan_windows(target, site, buffer, sizeof(buffer)), at = 0;

	for (size_t i = 0; i <= site->nr_exits; at += windows[i++].header->size) {
		uint64_t offset = i ? site->exits[i - 1].offset : site->address;

		windows[i] = read_window(buffer + at, sym_address_of(target->file, offset));
	}
	if (at != size)
		abort();
	return windows;
}

static inline const char *check_steps(const struct window *w)
{
	uint64_t at = w->start;
	bool has_site = false, ended = false;
	size_t copies = 0;

	for (int i = 0; i < w->header->nr_steps; i++) {
		const struct tracectl_step *step = &w->steps[i];

		if (!step->length || step->length > 15 || step->size > 15)
			return "an instruction has an impossible length";
		if (step->rel32 && step->rel32 + 4 > step->size)
			return "a displacement is outside its copy";
		if (step->flags > TRACECTL_STEP_CALL)
			return "a step has bad flags";
		if (step->flags & TRACECTL_STEP_CALL && i != w->header->nr_steps - 1)
			return "a call is not last";
		if (ended && step->size && w->originals[at - w->start] != 0xcc)
			return "live code follows the end of control flow";
		has_site |= at == w->site && !ended;
		ended |= step->flags & TRACECTL_STEP_ENDS;
		at += step->length;
		copies += step->size;
	}
	if (w->copies + copies != (const uint8_t *)w->header + w->header->size)
		return "the size is not that of the contents";
	return has_site ? NULL : "the site is not one of the live instructions";
}

/* Returns which promise @w breaks, or NULL. */
static inline const char *check_window(const struct sym_file *file, const struct window *w)
{
	size_t length = w->end - w->start, available;
	const uint8_t *code = sym_bytes(file, w->start, PF_X, &available);

	if (w->header->reason)
		return w->header->size == sizeof(*w->header) && !w->header->nr_steps &&
		       w->header->reason <= TRACECTL_TRAP_NO_FUNCTION ?
		       NULL : "a refusal is malformed";
	if (length < TRACECTL_JUMP_SIZE || length > TRACECTL_MAX_WINDOW ||
	    w->header->nr_steps > TRACECTL_MAX_STEPS)
		return "it is too short or too long";
	if (w->start / SYM_PAGE_SIZE != (w->end - 1) / SYM_PAGE_SIZE)
		return "it spans two pages";
	if (!code || available < length || memcmp(code, w->originals, length))
		return "its bytes are not the file's";
	return check_steps(w);
}

static inline bool overlap_in_part(uint64_t a_start, uint64_t a_end,
				   uint64_t b_start, uint64_t b_end)
{
	return (a_start < b_start && b_start < a_end && a_end < b_end) ||
	       (b_start < a_start && a_start < b_end && b_end < a_end);
}

/* Returns the path of a postgres that the tests or the benchmark have unpacked, or NULL. */
static inline const char *find_postgres(void)
{
	static const char *const folders[] = { "postgres", "bench" };
	const char *cache = getenv("TRACECTL_CACHE");
	static char path[4096];

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(path, sizeof(path), "%s%s/%s/usr/lib/postgresql/15/bin/postgres",
			 cache ?: getenv("HOME") ?: "", cache ? "" : "/.cache/tracectl",
			 folders[i]);
		if (!access(path, R_OK))
			return path;
	}
	return NULL;
}

/* Returns the path of the redis-server that scripts/fetch-servers unpacks, or else the system's. */
static inline const char *find_redis(void)
{
	const char *cache = getenv("TRACECTL_CACHE");
	static char path[4096];

	snprintf(path, sizeof(path), "%s%s/servers/programs/redis-server",
		 cache ?: getenv("HOME") ?: "", cache ? "" : "/.cache/tracectl");
	return access(path, R_OK) ? "/usr/bin/redis-server" : path;
}

#endif /* SELFTESTS_WINDOWS_H */
