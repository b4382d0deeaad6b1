/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The differences between kernels in their x86 code. All others are in base/compat.h,
 * which also says how they are tested.
 */
#ifndef TRACECTL_ARCH_X86_COMPAT_H
#define TRACECTL_ARCH_X86_COMPAT_H

#include <linux/sched.h>
#include <linux/uprobes.h>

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

/*
 * From 6.18, the kernel replaces the breakpoint on a long nop with a call once the handlers
 * have run. The call on a five-byte nop overwrites 32 bytes of the red zone; kernels that have
 * fixed this take only ten-byte nops. A handler can ask whether the harmful kind is about to be
 * made, and can prevent it by marking the uprobe as the kernel does after a failed attempt.
 */
#ifdef TL_HAS_X86_UPROBE_CALLS
#define TL_ARCH_UPROBE_CALLS	1

static inline bool tl_arch_uprobe_will_spoil_stack(void)
{
	const struct arch_uprobe *uprobe = current->utask->auprobe;

	return READ_ONCE(uprobe->flags) == BIT(ARCH_UPROBE_FLAG_CAN_OPTIMIZE) &&
	       uprobe->branch.ilen == 5;
}

static inline void tl_arch_uprobe_keep_breakpoint(void)
{
	set_bit(ARCH_UPROBE_FLAG_OPTIMIZE_FAIL, &current->utask->auprobe->flags);
}
#else
#define TL_ARCH_UPROBE_CALLS	0

static inline bool tl_arch_uprobe_will_spoil_stack(void) { return false; }
static inline void tl_arch_uprobe_keep_breakpoint(void) { }
#endif

#endif /* TRACECTL_ARCH_X86_COMPAT_H */
