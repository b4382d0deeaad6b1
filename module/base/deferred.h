/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Deferred work: how a low layer asks for something that it cannot do itself,
 * because it runs in an atomic context or because the work takes a batch.
 *
 * The caller raises a flag, and the flag's handler then runs in a kernel worker,
 * with no lock held. A flag carries no data, and raising it several times may
 * run the handler only once, so the handler finds out for itself what is to be
 * done. Each flag has its own work item: a handler that waits for the batch
 * mutex delays no other.
 *
 * To add a flag, list it here and give it a handler in control/maintenance.c.
 */
#ifndef TRACECTL_BASE_DEFERRED_H
#define TRACECTL_BASE_DEFERRED_H

#include <linux/types.h>

enum tl_deferred_flag {
	TL_DEFER_UNHOOK_THROTTLED,	/* A binding has exceeded its rule's rate. */
	TL_DEFER_DROP_UNWATCHED,	/* A process may have left a scope with calls open. */
	TL_DEFER_REFRESH_CROSSED,	/* A process has entered or left a traced cgroup or name. */
	TL_DEFER_REVIEW_JUMPS,		/* Jumps are wanted, or some have to go. */
	TL_DEFER_REPORT_GAPS,		/* Hooks have been switched off from outside. */
	TL_DEFER_REVIEW_IMAGES,		/* A traced file or process may have changed. */
	TL_NR_DEFERRED_FLAGS
};

void tl_deferred_register(enum tl_deferred_flag flag, void (*handler)(void));
void tl_defer(enum tl_deferred_flag flag);
void tl_defer_and_wait(enum tl_deferred_flag flag);
void tl_deferred_flush(void);

#endif /* TRACECTL_BASE_DEFERRED_H */
