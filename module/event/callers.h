/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling stacks apart, for groups; callers.c says how. */
#ifndef TRACECTL_EVENT_CALLERS_H
#define TRACECTL_EVENT_CALLERS_H

#include <linux/hash.h>

#include "event/stack.h"
#include "model/frame_rules.h"

struct tl_callers {
	u64 hash;	/* two stacks that have the same are taken for one */
	u64 space;	/* 0 if there is no user stack */
	bool guessed;
};

struct tl_callers tl_identify_callers(const struct tl_stack *stack,
				      const struct tl_frame_rules *rules);

/* Takes one more word into a hash. Each bit of the word can change all of the result. */
static __always_inline u64 tl_hash_word(u64 hash, u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO_64;
	return hash ^ hash >> 32;
}

#endif /* TRACECTL_EVENT_CALLERS_H */
