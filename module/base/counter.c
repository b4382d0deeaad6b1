// SPDX-License-Identifier: GPL-2.0-only
/*
 * The allocator of per-CPU counters; see counter.h. Its lock is its own, and is
 * also taken in softirq context, where RCU callbacks free counters.
 */
#include <linux/bitmap.h>
#include <linux/slab.h>
#include <linux/spinlock.h>

#include "base/context.h"
#include "base/counter.h"

#define BLOCK_COUNTERS	256
#define COUNTER_SIZE	(TL_COUNTER_PARTS * sizeof(u64))

struct tl_counter_block {
	struct list_head node;		/* in with_room, unless it is full */
	u64 __percpu *values;
	unsigned int nr_used;
	DECLARE_BITMAP(used, BLOCK_COUNTERS);
};

static DEFINE_SPINLOCK(counter_lock);
static LIST_HEAD(with_room);

/* Takes a counter from a block with room, after adding @fresh if there is one. */
static bool take_free_counter(struct tl_counter *counter, struct tl_counter_block *fresh)
{
	struct tl_counter_block *block;
	unsigned int index;

	spin_lock_bh(&counter_lock);
	if (fresh)
		list_add(&fresh->node, &with_room);
	block = list_first_entry_or_null(&with_room, struct tl_counter_block, node);
	if (block) {
		index = find_first_zero_bit(block->used, BLOCK_COUNTERS);
		__set_bit(index, block->used);
		if (++block->nr_used == BLOCK_COUNTERS)
			list_del(&block->node);
		counter->value = block->values + index * TL_COUNTER_PARTS;
		counter->block = block;
	}
	spin_unlock_bh(&counter_lock);
	return block;
}

/* Allocates a counter, which starts at zero. */
int tl_counter_init(struct tl_counter *counter)
{
	struct tl_counter_block *block;

	tl_assert_may_sleep();
	if (take_free_counter(counter, NULL))
		return 0;

	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return -ENOMEM;
	block->values = __alloc_percpu(BLOCK_COUNTERS * COUNTER_SIZE, COUNTER_SIZE);
	if (!block->values) {
		kfree(block);
		return -ENOMEM;
	}
	take_free_counter(counter, block);
	return 0;
}

/* Frees a counter, in task or softirq context. A zeroed @counter is ignored. */
void tl_counter_destroy(struct tl_counter *counter)
{
	struct tl_counter_block *block = counter->block;
	bool empty;
	int cpu;

	if (!block)
		return;
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(counter->value, cpu), 0, COUNTER_SIZE);

	spin_lock_bh(&counter_lock);
	__clear_bit((counter->value - block->values) / TL_COUNTER_PARTS, block->used);
	if (block->nr_used-- == BLOCK_COUNTERS)
		list_add(&block->node, &with_room);
	empty = !block->nr_used;
	if (empty)
		list_del(&block->node);
	spin_unlock_bh(&counter_lock);

	if (empty) {
		free_percpu(block->values);
		kfree(block);
	}
}

u64 tl_counter_part(const struct tl_counter *counter, unsigned int part)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(counter->value, cpu)[part]);
	return sum;
}

u64 tl_counter_sum(const struct tl_counter *counter)
{
	return tl_counter_part(counter, TL_BY_TRAP) + tl_counter_part(counter, TL_BY_JUMP);
}
