/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is remembered of the system call that a thread is in. It is part of the thread's
 * state, and only that thread changes it, in hooks/syscall/handler.c.
 */
#ifndef TRACECTL_MODEL_SYSCALL_H
#define TRACECTL_MODEL_SYSCALL_H

#include "model/call.h"

struct tl_syscall {
	struct tl_call *calls;	/* one for each member that wants the exit */
	struct tl_call *late;	/* one for each member whose entry waits for a page */
	u32 epoch;		/* the period of hooking in which the rest was written */
	bool outside;		/* under seccomp: an exit has been seen, and no entry since */
};

static inline void tl_syscall_destroy_calls(struct tl_call **list)
{
	struct tl_call *call;

	while ((call = *list)) {
		*list = call->next;
		tl_call_destroy(call);
	}
}

/* Forgets the call. This frees memory, and needs no recursion guard. */
static inline void tl_syscall_release(struct tl_syscall *syscall)
{
	tl_syscall_destroy_calls(&syscall->calls);
	tl_syscall_destroy_calls(&syscall->late);
	syscall->outside = false;
}

#endif /* TRACECTL_MODEL_SYSCALL_H */
