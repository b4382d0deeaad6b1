/* SPDX-License-Identifier: GPL-2.0-only */
/* What the x86-64 ABI says about the threads of a process, and about addresses. */
#ifndef TRACECTL_ARCH_X86_TASK_H
#define TRACECTL_ARCH_X86_TASK_H

#include <linux/sched.h>
#include <linux/sizes.h>

/*
 * Returns the top of the stack that a thread other than the first was started with. The
 * C libraries put its control block there, and point the FS base at that.
 */
static __always_inline unsigned long tl_arch_thread_stack_top(const struct task_struct *task)
{
	return task->thread.fsbase;
}

/*
 * Tells whether __get_kernel_nofault() may try @address and the page after it. They must
 * be canonical, and below the vsyscall page, a fault in which may not be handled. This
 * leaves out a few megabytes that copy_from_kernel_nofault() would accept.
 */
static __always_inline bool tl_arch_is_kernel_memory(unsigned long address)
{
	return -(unsigned long)SZ_16M - address < TASK_SIZE_MAX - SZ_16M;
}

#endif /* TRACECTL_ARCH_X86_TASK_H */
