/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The differences between kernels in their x86 code. All others are in base/compat.h,
 * which also says how they are tested.
 */
#ifndef TRACECTL_ARCH_X86_COMPAT_H
#define TRACECTL_ARCH_X86_COMPAT_H

#include <linux/sched.h>

static inline struct fpu *tl_x86_current_fpu(void)
{
#ifdef TL_HAS_X86_THREAD_FPU
	return &current->thread.fpu;
#else
	/* This is x86_task_fpu() of 6.16, which X86_DEBUG_FPU makes an unexported function. */
	static_assert(__same_type(x86_task_fpu(NULL), struct fpu *));

	return (void *)current + sizeof(*current);
#endif
}

static inline bool tl_x86_has_shadow_stack(const struct task_struct *task)
{
#ifdef CONFIG_X86_USER_SHADOW_STACK
	return task->thread.features;
#else
	return false;
#endif
}

#endif /* TRACECTL_ARCH_X86_COMPAT_H */
