/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Generations: how any number of changes take effect at one instant.
 *
 * Whatever the event path consults has a lifetime in a global counter. A batch
 * stamps its changes with the next value, where no event looks yet, and commits
 * with one store. An event reads the counter once and judges all by that value.
 */
#ifndef TRACECTL_BASE_GENERATION_H
#define TRACECTL_BASE_GENERATION_H

#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/timekeeping.h>

#include "base/context.h"

#define TL_FOREVER	U64_MAX

/* [born, dead). Only @dead changes, under the lock of the object that it is part of. */
struct tl_life {
	u64 born;
	u64 dead;
};

struct tl_epoch {
	u64 gen;
	u64 steady;	/* @gen once its beginning is past; 0 during a commit */
	u64 began[2];	/* by gen % 2; TL_FOREVER until somebody reads the clock */
} ____cacheline_aligned;

extern struct tl_epoch tl_epoch;

u64 tl_gen_clamp(u64 gen, u64 time);
u64 tl_gen_advance(void);

static __always_inline u64 tl_gen(void)
{
	/* Pairs with tl_gen_advance(): all stamps up to this value are visible. */
	return smp_load_acquire(&tl_epoch.gen);
}

/* The generation that the batch being prepared will begin. */
static inline u64 tl_next_gen(void)
{
	tl_assert_batch();
	return tl_gen() + 1;
}

/* As tl_gen(), but during a commit 0, in which nothing is alive. */
static __always_inline u64 tl_steady_gen(void)
{
	/* Pairs with tl_gen_advance(). */
	return smp_load_acquire(&tl_epoch.steady);
}

/*
 * The time of an event that has read @gen: later than that generation's
 * beginning, and earlier than the next one's.
 */
static __always_inline u64 tl_gen_time(u64 gen)
{
	return tl_gen_clamp(gen, ktime_get_mono_fast_ns());
}

/* The same, where @gen came from tl_steady_gen(). */
static __always_inline u64 tl_steady_time(u64 gen)
{
	u64 now = ktime_get_mono_fast_ns();

	return likely(gen == tl_steady_gen()) ? now : tl_gen_clamp(gen, now);
}

static __always_inline bool tl_alive(const struct tl_life *life, u64 gen)
{
	return life->born <= gen && gen < READ_ONCE(life->dead);
}

static inline bool tl_has_ended(const struct tl_life *life)
{
	return READ_ONCE(life->dead) <= tl_gen();
}

/* Whether it will be alive once the batch being prepared has committed. */
static inline bool tl_stays(const struct tl_life *life)
{
	return life->dead == TL_FOREVER;
}

static inline void tl_life_begin(struct tl_life *life)
{
	life->born = tl_next_gen();
	life->dead = TL_FOREVER;
}

static inline void tl_life_end(struct tl_life *life)
{
	WRITE_ONCE(life->dead, tl_next_gen());
}

bool tl_life_settle(struct tl_life *life);

/*
 * What has died is freed in two steps, a grace period before each: an event
 * that read the old generation must still find it, and one that is walking a
 * list must get past it.
 */
struct tl_reclaim {
	struct list_head dead;
	struct list_head to_unlink;
	struct list_head to_free;
};

#define TL_DEFINE_RECLAIM(name)					\
	struct tl_reclaim name = {				\
		.dead = LIST_HEAD_INIT(name.dead),		\
		.to_unlink = LIST_HEAD_INIT(name.to_unlink),	\
		.to_free = LIST_HEAD_INIT(name.to_free),	\
	}

bool tl_reclaim_advance(struct tl_reclaim *reclaim, void (*unlink)(struct list_head *entry),
			void (*free)(struct list_head *entry));

#endif /* TRACECTL_BASE_GENERATION_H */
