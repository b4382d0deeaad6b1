// SPDX-License-Identifier: GPL-2.0-only
/* The parts of arch/x86/regs.h and task.h that are not inline. */
#include <linux/lockdep.h>
#include <asm/fpu/types.h>
#include <asm/fsgsbase.h>

#include "arch/x86/compat.h"
#include "arch/x86/regs.h"
#include "arch/x86/task.h"

#define AT(member)	offsetof(struct pt_regs, member)

const u8 tl_arch_reg_offset[TRACECTL_REG_IP + 1] = {
	AT(ax), AT(cx), AT(dx), AT(bx), AT(sp), AT(bp), AT(si), AT(di),
	AT(r8), AT(r9), AT(r10), AT(r11), AT(r12), AT(r13), AT(r14), AT(r15), AT(ip),
};

unsigned long tl_x86_kernel_floor __read_mostly;

#define XMM(n) ({								\
	u64 __low;								\
										\
	asm volatile("movq %%xmm" #n ", %0" : "=r" (__low) :: "memory");	\
	__low;									\
})

static u64 read_xmm(unsigned int n)
{
	const u64 live[] = {
		XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7),
		XMM(8), XMM(9), XMM(10), XMM(11), XMM(12), XMM(13), XMM(14), XMM(15),
	};
	const union fpregs_state *saved;

	lockdep_assert_preemption_disabled();

	/* Asked afterwards, since a softirq may take the registers at any time. */
	if (!test_thread_flag(TIF_NEED_FPU_LOAD))
		return live[n];

	saved = &tl_x86_current_fpu()->fpstate->regs;
	if (cpu_feature_enabled(X86_FEATURE_XSAVE) &&
	    !(saved->xsave.header.xfeatures & XFEATURE_MASK_SSE))
		return 0;
	return saved->fxsave.xmm_space[4 * n] | (u64)saved->fxsave.xmm_space[4 * n + 1] << 32;
}

/*
 * Reads a user register that the entry to the kernel does not save. The FS base comes from
 * the processor, because a program can change it without the kernel's knowing.
 */
u64 tl_x86_read_live_reg(u8 reg)
{
	if (reg == TRACECTL_REG_FS_BASE)
		return x86_fsbase_read_cpu();
	return read_xmm(reg - TRACECTL_REG_XMM0);
}

/* Stores the user registers from which a reader starts to unwind the stack. */
void tl_arch_record_stack_regs(struct tracectl_record_stack *to, const struct pt_regs *user)
{
	to->ip = user->ip;
	to->sp = user->sp;
	to->bp = user->bp;
	to->bx = user->bx;
	to->r12 = user->r12;
	to->r13 = user->r13;
	to->r14 = user->r14;
	to->r15 = user->r15;
}
