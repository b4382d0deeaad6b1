/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Per-CPU counters of hits, one for each probe. They are cut from larger blocks,
 * because the kernel's per-CPU allocator slows down with each small object that it
 * has handed out. The event path increments @value directly.
 *
 * A counter has two parts, so that hits by trap and by jump can be told apart
 * for the price of one increment.
 */
#ifndef TRACECTL_BASE_COUNTER_H
#define TRACECTL_BASE_COUNTER_H

#include <linux/percpu.h>

enum { TL_BY_TRAP, TL_BY_JUMP, TL_COUNTER_PARTS };

struct tl_counter_block;

struct tl_counter {
	u64 __percpu *value;		/* an array of the parts */
	struct tl_counter_block *block;
};

int tl_counter_init(struct tl_counter *counter);
void tl_counter_destroy(struct tl_counter *counter);
u64 tl_counter_part(const struct tl_counter *counter, unsigned int part);
u64 tl_counter_sum(const struct tl_counter *counter);

#endif /* TRACECTL_BASE_COUNTER_H */
