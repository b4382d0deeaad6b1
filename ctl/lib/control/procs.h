/* SPDX-License-Identifier: GPL-2.0-only */
/* The processes that exist now, as /proc shows them, to be picked by name or by descent. */
#ifndef LIB_CONTROL_PROCS_H
#define LIB_CONTROL_PROCS_H

#include <stdbool.h>
#include <sys/types.h>

/* The kernel keeps so many bytes of a process's name. */
#define PROC_NAME_MAX 15

struct proc {
	pid_t pid;
	pid_t parent;
	char name[PROC_NAME_MAX + 1];
};

/* Zero this before its first use, and free @all after its last. */
struct procs {
	struct proc *all;	/* sorted by PID; without zombies and the caller */
	size_t count;
	size_t capacity;
};

/* This does nothing if @procs has been read before. */
int procs_read(struct procs *procs);
bool proc_descends(const struct procs *procs, const struct proc *proc, pid_t ancestor);
bool proc_has_name(const struct proc *proc, const char *glob);
int proc_check_glob(const char *glob);

#endif /* LIB_CONTROL_PROCS_H */
