/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling stacks apart, for groups; callers.c says how. */
#ifndef TRACECTL_EVENT_CALLERS_H
#define TRACECTL_EVENT_CALLERS_H

#include <linux/hash.h>
#include <linux/math64.h>

#include "event/stack.h"
#include "model/frame_rules.h"

struct tl_callers {
	u64 hash;	/* two stacks that have the same are taken for one */
	u64 space;	/* 0 if there is no user stack */
	bool guessed;
};

struct tl_callers tl_identify_callers(const struct tl_stack *stack,
				      const struct tl_frame_rules *rules);

/*
 * Takes one more word into a hash. The high half of the product makes the effect of each bit
 * depend on the hash so far, so that no change in the next word is known to undo it.
 */
static __always_inline u64 tl_hash_word(u64 hash, u64 word)
{
	hash ^= word;
	return hash * GOLDEN_RATIO_64 ^ mul_u64_u64_shr(hash, GOLDEN_RATIO_64, 64);
}

#endif /* TRACECTL_EVENT_CALLERS_H */
