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

/* This depends on the depth of the page tables. Comparing with it takes one instruction. */
extern unsigned long tl_x86_kernel_floor;

static inline void tl_arch_find_kernel_memory(void)
{
	tl_x86_kernel_floor = -TASK_SIZE_MAX + SZ_16M;
}

/*
 * Tells whether __get_kernel_nofault() may try @address and the page after it. They must
 * be canonical, and below the vsyscall page, a fault in which may not be handled. This
 * leaves out a few megabytes that copy_from_kernel_nofault() would accept. It needs
 * tl_arch_find_kernel_memory() to have been called.
 */
static __always_inline bool tl_arch_is_kernel_memory(unsigned long address)
{
	return address + SZ_16M >= tl_x86_kernel_floor;
}

#endif /* TRACECTL_ARCH_X86_TASK_H */
