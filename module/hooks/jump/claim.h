/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeping the hits of one stack in order when it moves between threads; see claim.c. */
#ifndef TRACECTL_HOOKS_JUMP_CLAIM_H
#define TRACECTL_HOOKS_JUMP_CLAIM_H

#include "event/drain.h"

int tl_claim_stack(struct tl_space *space, unsigned long sp);
void __tl_claim_for_trap(unsigned long sp);

/* A uprobe's handler calls this before it opens or closes a call. It may sleep. */
static __always_inline void tl_claim_for_trap(unsigned long sp)
{
	if (static_branch_unlikely(&tl_jumps_in_use) && this_cpu_read(tl_jump_cpu.space))
		__tl_claim_for_trap(sp);
}

#endif /* TRACECTL_HOOKS_JUMP_CLAIM_H */
