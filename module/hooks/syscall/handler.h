/* SPDX-License-Identifier: GPL-2.0-only */
/* What source.c and handler.c share: the calls that are wanted, and the handlers. */
#ifndef TRACECTL_HOOKS_SYSCALL_HANDLER_H
#define TRACECTL_HOOKS_SYSCALL_HANDLER_H

#include "arch/arch.h"
#include "model/thread.h"

struct tl_syscall_hooks {
	/* These go by the index of a call, and change under the batch mutex. */
	u8 wanted[TL_NR_SYSCALLS];	/* enum tl_syscall_wanted */
	bool sees_exec;			/* tl_syscall_on_exec() is hooked */
	struct tl_thread_part part;	/* open while the tracepoints are hooked */
};

enum tl_syscall_wanted {
	TL_SYSCALL_IGNORED,
	TL_SYSCALL_WANTED,
	TL_SYSCALL_NO_SUCH,		/* the number names no call, and those are wanted */
};

extern struct tl_syscall_hooks tl_syscall_hooks;

static __always_inline unsigned long tl_syscall_key(unsigned int index)
{
	return (unsigned long)&tl_syscall_hooks.wanted[index];
}

void tl_syscall_on_enter(void *unused, struct pt_regs *regs, long nr);
void tl_syscall_on_exit(void *unused, struct pt_regs *regs, long result);
bool tl_syscall_on_exec(struct pt_regs *unused);

struct tl_listing;
void tl_syscalls_list(struct tl_listing *listing);

#endif /* TRACECTL_HOOKS_SYSCALL_HANDLER_H */
