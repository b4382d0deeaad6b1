// SPDX-License-Identifier: GPL-2.0-only
/* The part of arch/x86/insn.h that is seldom needed, and so is kept out of line. */
#include "arch/x86/insn.h"

/* @condition is the low nibble of the opcode of a conditional jump. */
bool tl_x86_condition_holds(unsigned long flags, u8 condition)
{
	bool carry = flags & X86_EFLAGS_CF, zero = flags & X86_EFLAGS_ZF;
	bool sign = flags & X86_EFLAGS_SF, overflow = flags & X86_EFLAGS_OF;
	const bool holds[] = {
		overflow, carry, zero, carry || zero, sign, flags & X86_EFLAGS_PF,
		sign != overflow, zero || sign != overflow,
	};

	return holds[condition / 2] != (condition & 1);
}
