/* SPDX-License-Identifier: GPL-2.0-only */
/* Room for the values that an open kernel call has read from memory; see stash.c. */
#ifndef TRACECTL_MODEL_STASH_H
#define TRACECTL_MODEL_STASH_H

#include <linux/types.h>

#include "model/values.h"

/* These need the batch mutex. Closing is for when nothing is hooked any more. */
int tl_stashes_open(const struct tl_rule *rule);
void tl_stashes_close(void);

/*
 * These work in any context, with preemption off. A stash is known by a number, which is
 * never 0. Filling or taking it makes it busy, and the same event must then hand it to an
 * owner or free it.
 */
u16 tl_stash_fill(const struct tl_rule *rule, const struct tl_values *values,
		  unsigned long place, u64 time);
void tl_stash_hand_to(u16 stash, const void *owner);
const struct tl_packed_values *tl_stash_take(u16 stash, const void *owner);
void tl_stash_free(u16 stash);

/* This is for other tasks than the owner. @to has room for TL_MAX_PACKED bytes. */
bool tl_stash_copy(u16 stash, const void *owner, struct tl_packed_values *to);

#endif /* TRACECTL_MODEL_STASH_H */
