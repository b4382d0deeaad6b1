/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The address spaces of all processes, as they were at the time of the event that is
 * being read. By the time it is read, a process may have run another program, or be
 * gone.
 */
#ifndef LIB_UNWIND_SPACES_H
#define LIB_UNWIND_SPACES_H

#include "lib/unwind/image.h"
#include "lib/unwind/jit.h"

struct space {
	pid_t pid;
	uint64_t began;		/* the time of its fork or exec, if that was seen */
	size_t count;
	struct mapping *mappings;	/* where they overlap, the later one counts */
};

/* A zeroed structure works too, but knows only what /proc shows when it is asked. */
struct spaces {
	struct table by_pid;
	struct images images;
	struct jits jits;
	struct watch *watch;
	struct change *pending;
	int64_t clock_offset;	/* of the time namespace; all times here are the machine's */
	uint64_t taken;		/* when the watch was last read */
	uint64_t rounds[2];	/* when the last two began */
	struct space ahead;	/* the result of spaces_ahead() */
};

/* Notes every process as it is, and what changes from now on. See watch_open(). */
void spaces_follow(struct spaces *spaces, unsigned int nr_cpus, int epoll);
/* The reader calls this once in each of its rounds. */
void spaces_poll(struct spaces *spaces);
/* @time never goes back. The result lasts until the next call; NULL if memory is short. */
const struct space *spaces_at(struct spaces *spaces, pid_t pid, uint64_t time);
/* Does the same for a @time that the reader has not reached, and leaves the history as it is. */
const struct space *spaces_ahead(struct spaces *spaces, pid_t pid, uint64_t time);
const struct mapping *space_find(const struct space *space, uint64_t address);
void spaces_free(struct spaces *spaces);

#endif /* LIB_UNWIND_SPACES_H */
