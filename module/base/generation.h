/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Generations: how any number of changes take effect at one instant.
 *
 * A batch may change thousands of objects, while events on every CPU are
 * reading them without a lock. An event must see all of the changes or none:
 * otherwise a process that is handed from one session to another could have an
 * event recorded twice, or not at all. Swapping in a changed copy of all the
 * tables would do that too, but a batch would then cost as much as everything
 * that is enabled.
 *
 * So each object that events consult (a session, a binding or a member of a
 * scope) has a lifetime, which is a range of values of one global counter, the
 * generation. An event reads the counter once, and ignores every object that is
 * not alive in that generation. A batch links its new objects into the live
 * tables, born in the next generation, and sets the objects that it removes to
 * die in the next generation. This is called stamping them. No event can tell,
 * because none has read that value yet. The commit is then one store to the
 * counter. If the batch fails instead, its stamps are taken back.
 *
 * Records are merged by time, so the cut must be exact in time as well. An event
 * can read the old generation just before the commit, and the clock just after it.
 * Each generation therefore has a starting time, and an event's time is clamped to
 * the span of the generation that it has read. The starting time is read from the
 * clock after the store, by whoever needs it first, so that an event never waits
 * for the committer. A hit that a stub has logged reads no generation, and is later
 * assigned to one by its time (event/backlog.c).
 *
 * Reading the generation and the time works in any context. Stamping,
 * committing and freeing need the batch mutex.
 */
#ifndef TRACECTL_BASE_GENERATION_H
#define TRACECTL_BASE_GENERATION_H

#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/timekeeping.h>

#include "base/context.h"

#define TL_FOREVER	U64_MAX

/*
 * An object is alive in the generations from @born up to, but not including,
 * @dead. Only @dead ever changes, under the lock that protects the object.
 */
struct tl_life {
	u64 born;
	u64 dead;
};

struct tl_epoch {
	u64 gen;
	u64 steady;	/* the same as @gen, but 0 during a commit */
	u64 began[2];	/* starting times, by gen % 2; TL_FOREVER until first needed */
} ____cacheline_aligned;

extern struct tl_epoch tl_epoch;

u64 tl_gen_start(u64 gen);
u64 tl_gen_clamp(u64 gen, u64 time);
u64 tl_gen_advance(void);

static __always_inline u64 tl_gen(void)
{
	/* Pairs with tl_gen_advance(): all stamps up to this value are visible. */
	return smp_load_acquire(&tl_epoch.gen);
}

/* Returns the generation that the batch being prepared will begin. */
static inline u64 tl_next_gen(void)
{
	tl_assert_batch();
	return tl_gen() + 1;
}

/*
 * Returns what tl_gen() does, except during a commit. Then it returns 0, in
 * which nothing is alive, and that sends a fast path to its slow path.
 */
static __always_inline u64 tl_steady_gen(void)
{
	/* Pairs with tl_gen_advance(). */
	return smp_load_acquire(&tl_epoch.steady);
}

/*
 * Returns the time of an event that has read @gen. It is later than the start
 * of that generation, and earlier than the start of the next.
 */
static __always_inline u64 tl_gen_time(u64 gen)
{
	return tl_gen_clamp(gen, ktime_get_mono_fast_ns());
}

/* Does the same more cheaply, for a @gen that came from tl_steady_gen(). */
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

/* Tells whether the object will be alive once the batch being prepared has committed. */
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
 * Dead objects wait on these lists to be freed. That takes two steps, with an
 * RCU grace period before each. An object stays in the tables for the first,
 * because an event that read the old generation must still find it. It is then
 * unlinked, and stays allocated for the second, because an event that is
 * walking a table may be standing on it.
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
