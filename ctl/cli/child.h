/* SPDX-License-Identifier: GPL-2.0-only */
/* The COMMAND of a one-off run: forked early, and held until its probes are live. */
#ifndef TRACECTL_CHILD_H
#define TRACECTL_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

/* As with env(1). */
#define EXIT_CANCELED		125
#define EXIT_CANNOT_INVOKE	126
#define EXIT_NOT_FOUND		127

struct child {
	pid_t pid;
	char *path;		/* of the program */
	int socket;		/* to the waiting child; -1 once it runs */
	bool terminated;	/* by child_terminate() */
};

/* These two return 0, or an exit status after a message. */
int child_fork(struct child *child, char **argv);
int child_exec(struct child *child);

bool child_has_exited(const struct child *child);
void child_terminate(struct child *child);
/* Waits for its end, and returns its status as a shell would. It need not have run. */
int child_wait(struct child *child);

#endif /* TRACECTL_CHILD_H */
