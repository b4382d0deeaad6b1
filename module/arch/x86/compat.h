/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The differences between kernel versions in their x86 code. All other tests of
 * the kernel's version are in base/compat.h.
 */
#ifndef TRACECTL_ARCH_X86_COMPAT_H
#define TRACECTL_ARCH_X86_COMPAT_H

#include <linux/sched.h>
#include <linux/version.h>

static inline struct fpu *tl_x86_current_fpu(void)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 16, 0)
	/* This is x86_task_fpu(), which X86_DEBUG_FPU makes an unexported function. */
	return (void *)current + sizeof(*current);
#else
	return &current->thread.fpu;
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
