/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the x86 instructions that end a user function do: whether a conditional
 * jump will be taken, and the effect of a ret. The module decodes nothing; user
 * space describes each such instruction in a struct tracectl_exit.
 */
#ifndef TRACECTL_ARCH_X86_INSN_H
#define TRACECTL_ARCH_X86_INSN_H

#include <linux/ptrace.h>

#include "arch/x86/compat.h"

/* The argument of an exit is a condition or a general register; there are 16 of each. */
#define TL_ARCH_EXIT_ARGS	16

bool tl_x86_condition_holds(unsigned long flags, u8 condition);

/* Tells whether the conditional jump of a TRACECTL_EXIT_TAIL_IF will be taken. */
static __always_inline bool tl_arch_jump_taken(const struct pt_regs *regs, u8 condition)
{
	return tl_x86_condition_holds(regs->flags, condition);
}

/*
 * Tells whether the current task's ret can be carried out in software. It is left
 * to the processor if a debugger is stepping, the task has a shadow stack or runs
 * 32-bit code, or the return address is bad.
 */
static __always_inline bool tl_arch_can_emulate_ret(struct pt_regs *regs,
						    unsigned long return_address)
{
	return likely(return_address && return_address < TASK_SIZE_MAX &&
		      return_address != regs->ip && !(regs->flags & X86_EFLAGS_TF) &&
		      user_64bit_mode(regs) && !tl_x86_has_shadow_stack(current));
}

/* A ret is this, and setting the instruction pointer. */
static __always_inline void tl_arch_pop_return_address(struct pt_regs *regs)
{
	regs->sp += sizeof(long);
}

#endif /* TRACECTL_ARCH_X86_INSN_H */
