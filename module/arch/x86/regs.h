/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The registers of x86-64: which of them a rule may read, where struct pt_regs
 * keeps them, and what the calling convention puts in them. Everything here
 * works in any context and takes no lock.
 */
#ifndef TRACECTL_ARCH_X86_REGS_H
#define TRACECTL_ARCH_X86_REGS_H

#include <linux/bits.h>
#include <linux/ptrace.h>

#include "uapi/record.h"
#include "uapi/rule.h"

/* These are sets of enum tracectl_reg. The general registers are those in struct pt_regs. */
#define TL_ARCH_GENERAL_REGS	GENMASK(TRACECTL_REG_IP, 0)
#define TL_ARCH_USER_REGS	(TL_ARCH_GENERAL_REGS | BIT(TRACECTL_REG_FS_BASE) | \
				 GENMASK(TRACECTL_REG_XMM0 + 15, TRACECTL_REG_XMM0))

/* ftrace saves only these. The rest of its struct pt_regs is whatever was on the stack. */
#define TL_ARCH_KERNEL_ENTRY_REGS	(BIT(TRACECTL_REG_DI) | BIT(TRACECTL_REG_SI) | \
					 BIT(TRACECTL_REG_DX) | BIT(TRACECTL_REG_CX) | \
					 BIT(TRACECTL_REG_R8) | BIT(TRACECTL_REG_R9) | \
					 BIT(TRACECTL_REG_SP))
#define TL_ARCH_KERNEL_EXIT_REGS	BIT(TRACECTL_REG_AX)

/* A tracepoint's probe is a function whose first argument is the module's own. */
#define TL_ARCH_TRACEPOINT_REGS		(TL_ARCH_KERNEL_ENTRY_REGS & ~BIT(TRACECTL_REG_DI))

/* The registers of TL_ARCH_KERNEL_ENTRY_REGS, kept from a call's entry to its exit. */
struct tl_arch_args {
	u64 di, si, dx, cx, r8, r9, sp;
};

/* The offset in struct pt_regs of each general register. */
extern const u8 tl_arch_reg_offset[TRACECTL_REG_IP + 1];

u64 tl_x86_read_live_reg(u8 reg);
void tl_arch_record_stack_regs(struct tracectl_record_stack *to, const struct pt_regs *user);

static __always_inline bool tl_arch_is_general_reg(u8 reg)
{
	return reg <= TRACECTL_REG_IP;
}

/* Reads a general register by its offset, which comes from tl_arch_reg_offset[]. */
static __always_inline u64 tl_arch_reg_at(const struct pt_regs *regs, unsigned int offset)
{
	return *(const u64 *)((const void *)regs + offset);
}

static __always_inline void tl_arch_set_reg_at(struct pt_regs *regs, unsigned int offset, u64 value)
{
	*(u64 *)((void *)regs + offset) = value;
}

/* Returns one of the first four arguments, counted from 0, at the entry of a kernel function. */
static __always_inline unsigned long tl_arch_kernel_arg(const struct pt_regs *regs, unsigned int n)
{
	return n == 0 ? regs->di : n == 1 ? regs->si : n == 2 ? regs->dx : regs->cx;
}

/* Changes the third argument, in a hook that ftrace calls at the entry of a kernel function. */
static __always_inline void tl_arch_set_third_kernel_arg(struct pt_regs *regs, unsigned long value)
{
	regs->dx = value;
}

/*
 * Reads any register of TL_ARCH_USER_REGS, or 0 for TRACECTL_REG_NONE. A vector
 * register or the FS base is not in @regs: it is the current task's, and needs
 * preemption off.
 */
static __always_inline u64 tl_arch_read_reg(const struct pt_regs *regs, u8 reg)
{
	if (tl_arch_is_general_reg(reg))
		return tl_arch_reg_at(regs, tl_arch_reg_offset[reg]);
	return reg == TRACECTL_REG_NONE ? 0 : tl_x86_read_live_reg(reg);
}

static __always_inline unsigned long tl_arch_ip(const struct pt_regs *regs)
{
	return regs->ip;
}

static __always_inline unsigned long tl_arch_sp(const struct pt_regs *regs)
{
	return regs->sp;
}

static __always_inline u64 tl_arch_return_value(const struct pt_regs *regs)
{
	return regs->ax;
}

/* Returns the address of the return address, at a function's entry or at its ret. */
static __always_inline unsigned long tl_arch_return_slot(const struct pt_regs *regs)
{
	return regs->sp;
}

/* Returns the same address just after the function has returned. */
static __always_inline unsigned long tl_arch_popped_return_slot(const struct pt_regs *regs)
{
	return regs->sp - sizeof(long);
}

/* Returns the return address at the entry of a kernel function. */
static __always_inline unsigned long tl_arch_kernel_caller(const struct pt_regs *regs)
{
	return *(unsigned long *)regs->sp;
}

/*
 * Fills in TL_ARCH_TRACEPOINT_REGS as they were at the entry of a tracepoint's probe, into
 * which this must be inlined. Any further arguments are on the stack, above @regs->sp.
 */
static __always_inline void tl_arch_tracepoint_regs(struct pt_regs *regs, u64 arg1, u64 arg2,
						    u64 arg3, u64 arg4, u64 arg5)
{
	regs->si = arg1;
	regs->dx = arg2;
	regs->cx = arg3;
	regs->r8 = arg4;
	regs->r9 = arg5;
	regs->sp = (unsigned long)__builtin_frame_address(0) + sizeof(long);
	regs->ip = 0;
}

/* Go code keeps the address of the running goroutine's descriptor, "g", in a register. */
static __always_inline unsigned long tl_arch_goroutine(const struct pt_regs *regs)
{
	return regs->r14;
}

static __always_inline void tl_arch_save_args(struct tl_arch_args *args,
					      const struct pt_regs *regs)
{
	args->di = regs->di;
	args->si = regs->si;
	args->dx = regs->dx;
	args->cx = regs->cx;
	args->r8 = regs->r8;
	args->r9 = regs->r9;
	args->sp = regs->sp;
}

/* Fills @regs with the saved registers, and with zero for the others. */
static __always_inline void tl_arch_restore_args(struct pt_regs *regs,
						 const struct tl_arch_args *args)
{
	*regs = (struct pt_regs) {
		.di = args->di, .si = args->si, .dx = args->dx, .cx = args->cx,
		.r8 = args->r8, .r9 = args->r9, .sp = args->sp,
	};
}

#endif /* TRACECTL_ARCH_X86_REGS_H */
