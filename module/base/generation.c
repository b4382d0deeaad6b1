// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/minmax.h>
#include <linux/sched.h>

#include "base/generation.h"

struct tl_epoch tl_epoch = { .gen = 1, .steady = 1 };

/* Any context. An event never waits for the committer: the first to ask decides. */
static u64 generation_start(u64 gen)
{
	u64 *began = &tl_epoch.began[gen & 1];
	u64 time = READ_ONCE(*began);

	if (time == TL_FOREVER) {
		u64 now = ktime_get_mono_fast_ns() + 1;

		time = cmpxchg(began, TL_FOREVER, now);
		if (time == TL_FOREVER)
			time = now;
	}
	return time;
}

u64 tl_gen_clamp(u64 gen, u64 time)
{
	if (gen != tl_gen())
		return min(time, generation_start(gen + 1) - 1);
	return max(time, generation_start(gen) + 1);
}

/* Commits the batch being prepared, and returns the instant. */
u64 tl_gen_advance(void)
{
	u64 gen = tl_next_gen(), began;

	WRITE_ONCE(tl_epoch.steady, 0);
	WRITE_ONCE(tl_epoch.began[gen & 1], TL_FOREVER);
	/* Fully ordered: after the stamps (see tl_gen()), and before the clock. */
	xchg(&tl_epoch.gen, gen);
	began = generation_start(gen);
	/* Pairs with tl_steady_gen(), whose caller reads the clock later than we did. */
	smp_store_release(&tl_epoch.steady, gen);
	return began;
}

/*
 * Ends a batch for one lifetime, and tells whether that is over. A stamp that
 * still lies in the future is one of a failed batch, and is taken back.
 */
bool tl_life_settle(struct tl_life *life)
{
	u64 gen = tl_gen();

	tl_assert_batch();
	if (life->born > gen)
		WRITE_ONCE(life->dead, 0);
	else if (life->dead > gen)
		WRITE_ONCE(life->dead, TL_FOREVER);
	return life->dead <= gen;
}

/*
 * Moves everything one step on; a grace period must pass between two calls.
 * Returns whether another is needed. May sleep.
 */
bool tl_reclaim_advance(struct tl_reclaim *reclaim, void (*unlink)(struct list_head *entry),
			void (*free)(struct list_head *entry))
{
	struct list_head *entry, *next;

	tl_assert_batch();
	list_for_each_safe(entry, next, &reclaim->to_free) {
		free(entry);
		cond_resched();
	}
	list_replace_init(&reclaim->to_unlink, &reclaim->to_free);
	list_replace_init(&reclaim->dead, &reclaim->to_unlink);

	if (unlink) {
		list_for_each(entry, &reclaim->to_free) {
			unlink(entry);
			cond_resched();
		}
	}
	return !list_empty(&reclaim->to_unlink) || !list_empty(&reclaim->to_free);
}
