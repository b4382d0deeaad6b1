/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reports the forks, execs, exits and new executable mappings of every process, each
 * with its time.
 */
#ifndef LIB_UNWIND_WATCH_H
#define LIB_UNWIND_WATCH_H

#include "symbols/symbols.h"

enum change_kind {
	CHANGE_MAP,
	CHANGE_FORK,
	CHANGE_EXEC,
	CHANGE_EXIT,
	CHANGE_UNKNOWN,		/* changes were lost after this time */
};

struct change {
	struct change *next;
	uint64_t time;
	enum change_kind kind;
	pid_t pid, parent;
	struct sym_mapping mapping;	/* its path is NULL unless it is a file */
	char path[];
};

struct watch;

/*
 * Returns NULL if the kernel refuses. @epoll, unless it is -1, becomes readable before
 * changes would be lost.
 */
struct watch *watch_open(unsigned int nr_cpus, int epoll);
/* Returns the changes not yet taken, merged into @pending by time. Each is for free(). */
struct change *watch_take(struct watch *watch, struct change *pending);
void watch_close(struct watch *watch);

#endif /* LIB_UNWIND_WATCH_H */
