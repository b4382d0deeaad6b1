/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A screen turns most of the hits away that a predicate would, in a few instructions and
 * before the clock is read. It is one comparison of a register with a constant, without
 * which the predicate cannot hold. A hit that passes still has the whole predicate tested.
 */
#ifndef TRACECTL_MODEL_SCREEN_H
#define TRACECTL_MODEL_SCREEN_H

#include "arch/arch.h"

struct tl_rule;

/*
 * The register's number passes if it is at most @span above @low. The subtraction wraps
 * around, so this can stand for any comparison, with a sign or without.
 */
struct tl_screen {
	u64 mask;	/* the number's bits */
	u64 low;
	u64 span;
	u8 offset;	/* in struct pt_regs */
};

void tl_screen_compile(struct tl_rule *rule);

static __always_inline bool tl_screen_rejects(const struct tl_screen *screen,
					      const struct pt_regs *regs)
{
	return (tl_arch_reg_at(regs, screen->offset) & screen->mask) - screen->low > screen->span;
}

#endif /* TRACECTL_MODEL_SCREEN_H */
