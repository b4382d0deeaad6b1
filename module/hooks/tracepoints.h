/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooking a set of the kernel's tracepoints by name, for the module's own needs. */
#ifndef TRACECTL_HOOKS_TRACEPOINTS_H
#define TRACECTL_HOOKS_TRACEPOINTS_H

#include <linux/types.h>

struct tracepoint;

struct tl_tracepoint {
	const char *name;
	void *probe;
	bool last;			/* it runs after the probes of rules */
	struct tracepoint *tracepoint;	/* NULL until it has been looked up */
};

/* These may sleep. The last two need the batch mutex. */
int tl_tracepoints_find(struct tl_tracepoint *set, unsigned int count);
int tl_tracepoints_hook(struct tl_tracepoint *set, unsigned int count);
void tl_tracepoints_unhook(struct tl_tracepoint *set, unsigned int count);

#endif /* TRACECTL_HOOKS_TRACEPOINTS_H */
