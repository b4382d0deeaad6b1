/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Names the code that processes have compiled while they ran, from the /tmp/perf-PID.map
 * that each has written.
 */
#ifndef LIB_UNWIND_JIT_H
#define LIB_UNWIND_JIT_H

#include "lib/unwind/perfmap.h"
#include "util/table.h"

#define JIT_PATH_SIZE sizeof("/tmp/perf-4294967295.map")

/* A zeroed structure is an empty set. */
struct jits {
	struct table by_pid;
	size_t room;		/* see struct perfmap */
	unsigned int held;	/* descriptors */
	unsigned int nr_warnings;
	bool has_warning;	/* until the caller clears it */
	char warning[200];	/* why a map is not used */
};

/* The thread that ran the code, and when. */
struct jit_event {
	pid_t pid, tid;
	uint64_t time;
	uint64_t began;		/* the time of the process's fork or last exec, or 0 */
	int64_t clock_offset;	/* of the reader's time namespace; these times are the machine's */
};

/*
 * Returns the symbol at @address, or NULL. With a symbol, *@path is the name that the
 * process has for its map. Both last until the next call.
 */
const struct perfmap_symbol *jits_find(struct jits *jits, const struct jit_event *event,
				       uint64_t address, const char **path);
/* The caller says so when a process has ended, or has begun another program. */
void jits_forget(struct jits *jits, pid_t pid);
void jits_free(struct jits *jits);

#endif /* LIB_UNWIND_JIT_H */
