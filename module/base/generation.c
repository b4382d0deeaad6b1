// SPDX-License-Identifier: GPL-2.0-only
/*
 * The commit of a generation, its starting time, and the freeing of dead
 * objects. generation.h explains the scheme.
 */
#include <linux/atomic.h>
#include <linux/minmax.h>
#include <linux/sched.h>

#include "base/generation.h"

struct tl_epoch tl_epoch = { .gen = 1, .steady = 1 };

/*
 * Returns the starting time of @gen, which has been committed. The first caller
 * reads the clock and decides it, so an event in any context never waits for
 * the committer.
 */
u64 tl_gen_start(u64 gen)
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

/* Moves @time, if need be, to just within the span of the generation @gen. */
u64 tl_gen_clamp(u64 gen, u64 time)
{
	if (gen != tl_gen())
		return min(time, tl_gen_start(gen + 1) - 1);
	return max(time, tl_gen_start(gen) + 1);
}

/* Commits the batch being prepared, and returns the starting time of its generation. */
u64 tl_gen_advance(void)
{
	u64 gen = tl_next_gen(), began;

	WRITE_ONCE(tl_epoch.steady, 0);
	WRITE_ONCE(tl_epoch.began[gen & 1], TL_FOREVER);
	/* This is fully ordered: after the stamps (see tl_gen()), and before the clock. */
	xchg(&tl_epoch.gen, gen);
	began = tl_gen_start(gen);
	/* Pairs with tl_steady_gen(), whose caller reads the clock later than we did. */
	smp_store_release(&tl_epoch.steady, gen);
	return began;
}

/*
 * Concludes a batch for one object, and tells whether the object is now dead. A
 * stamp that still lies in the future belongs to a batch that failed, and is
 * taken back: an object that it would have created is dead, and one that it
 * would have removed lives on.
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
 * Moves every dead object one step towards being freed, and returns whether any
 * are left. A grace period must pass between two calls. @unlink may be NULL.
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
