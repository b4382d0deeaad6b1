/* SPDX-License-Identifier: GPL-2.0-only */
/* Having a task wait until the jumps that have been doomed or refused are gone. */
#ifndef TRACECTL_HOOKS_JUMP_WAIT_H
#define TRACECTL_HOOKS_JUMP_WAIT_H

#include "base/deferred.h"
#include "base/resume.h"

/* The caller holds no lock, and is in no uprobe's handler. */
static inline void tl_wait_for_review(void *unused)
{
	tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
}

/* This does not sleep. A task that cannot be made to wait goes on, and the review follows. */
static inline void tl_review_before_resuming(void)
{
	if (current->flags & PF_KTHREAD || !tl_on_resume(current, tl_wait_for_review, NULL))
		tl_defer(TL_DEFER_REVIEW_JUMPS);
}

#endif /* TRACECTL_HOOKS_JUMP_WAIT_H */
