/* SPDX-License-Identifier: GPL-2.0-only */
/* What the x86-64 ABI says about the threads of a process. */
#ifndef TRACECTL_ARCH_X86_TASK_H
#define TRACECTL_ARCH_X86_TASK_H

#include <linux/sched.h>

/*
 * Returns the top of the stack that a thread other than the first was started with. The
 * C libraries put its control block there, and point the FS base at that.
 */
static __always_inline unsigned long tl_arch_thread_stack_top(const struct task_struct *task)
{
	return task->thread.fsbase;
}

#endif /* TRACECTL_ARCH_X86_TASK_H */
