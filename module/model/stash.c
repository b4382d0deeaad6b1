// SPDX-License-Identifier: GPL-2.0-only
/*
 * Room for the values that an open kernel call has read from memory.
 *
 * The handler of a kernel function cannot allocate, and its hook keeps only a few words for
 * each call. So the values go into a stash, from one of three pools with stashes of
 * different sizes. A pool is allocated when the first rule comes that could need it, and
 * stays until the last session has gone.
 *
 * Nobody is told when a call will never return, so its stash stays taken. A call that finds
 * no free stash near its place therefore evicts the oldest there. The exit of an evicted
 * call finds that it is no longer the owner, and is counted as lost. Stashes are claimed by
 * cmpxchg(), and nobody waits for one.
 */
#include <linux/cache.h>
#include <linux/hash.h>
#include <linux/vmalloc.h>

#include "base/context.h"
#include "model/stash.h"

#define SEARCH_LENGTH	32

/* A stash's number has its index in the low bits, and above them its pool's plus one. */
#define INDEX_BITS	14

#define OWNER_NONE	0UL
#define OWNER_BUSY	1UL

struct stash {
	unsigned long owner;
	u64 time;
	u64 values[];	/* a struct tl_packed_values */
};

static struct pool {
	void *stashes;
	unsigned int size;	/* of each */
	unsigned int bits;	/* of an index */
} pools[] __read_mostly = {
	{ .size = 256, .bits = INDEX_BITS },
	{ .size = 1152, .bits = 12 },
	{ .size = L1_CACHE_ALIGN(sizeof(struct stash) + TL_MAX_PACKED), .bits = 10 },
};

static struct pool *pool_for(size_t size)
{
	struct pool *pool = pools;

	while (sizeof(struct stash) + size > pool->size)
		pool++;
	return pool;
}

/* Provides every pool that the values of @rule could go to. */
int tl_stashes_open(const struct tl_rule *rule)
{
	struct pool *last = pool_for(tl_values_max_packed(rule)), *pool;

	tl_assert_batch();
	/* The commit orders these stores before any event of the rule. */
	for (pool = pools; pool <= last; pool++) {
		if (!pool->stashes)
			pool->stashes = vzalloc(pool->size << pool->bits);
		if (!pool->stashes)
			return -ENOMEM;
	}
	return 0;
}

void tl_stashes_close(void)
{
	unsigned int i;

	tl_assert_batch();
	for (i = 0; i < ARRAY_SIZE(pools); i++) {
		vfree(pools[i].stashes);
		pools[i].stashes = NULL;
	}
}

static struct stash *stash_at(const struct pool *pool, unsigned int index)
{
	return pool->stashes + index * pool->size;
}

static struct stash *stash_of(u16 number)
{
	return stash_at(&pools[(number >> INDEX_BITS) - 1], number & (BIT(INDEX_BITS) - 1));
}

static bool claim_stash(struct stash *stash, unsigned long owner)
{
	return owner != OWNER_BUSY && cmpxchg(&stash->owner, owner, OWNER_BUSY) == owner;
}

/* Returns the index of a stash that is marked as busy, or -1 if another CPU was faster. */
static int claim_free_or_oldest_stash(const struct pool *pool, unsigned long place)
{
	unsigned int first = hash_long(place, pool->bits), oldest = first, i;

	for (i = 0; i < SEARCH_LENGTH; i++) {
		unsigned int index = (first + i) & (BIT(pool->bits) - 1);
		struct stash *stash = stash_at(pool, index);

		if (READ_ONCE(stash->owner) == OWNER_NONE && claim_stash(stash, OWNER_NONE))
			return index;
		if (READ_ONCE(stash->time) < READ_ONCE(stash_at(pool, oldest)->time))
			oldest = index;
	}
	if (claim_stash(stash_at(pool, oldest), READ_ONCE(stash_at(pool, oldest)->owner)))
		return oldest;
	return -1;
}

/* Returns a stash with the kept @values, or 0. @place should differ between open calls. */
u16 tl_stash_fill(const struct tl_rule *rule, const struct tl_values *values,
		  unsigned long place, u64 time)
{
	const struct pool *pool = pool_for(tl_values_packed_size(rule, values));
	int index = claim_free_or_oldest_stash(pool, place);
	struct stash *stash;

	lockdep_assert_preemption_disabled();
	if (index < 0)
		return 0;
	stash = stash_at(pool, index);
	WRITE_ONCE(stash->time, time);
	tl_values_pack((void *)stash->values, rule, values);
	return (pool - pools + 1) << INDEX_BITS | index;
}

/* @owner is an address that no other open call has. */
void tl_stash_hand_to(u16 stash, const void *owner)
{
	/* Pairs with claim_stash(). */
	smp_store_release(&stash_of(stash)->owner, (unsigned long)owner);
}

/* Returns the values, or NULL if @owner has been evicted. */
const struct tl_packed_values *tl_stash_take(u16 stash, const void *owner)
{
	lockdep_assert_preemption_disabled();
	if (!claim_stash(stash_of(stash), (unsigned long)owner))
		return NULL;
	return (const void *)stash_of(stash)->values;
}

void tl_stash_free(u16 stash)
{
	/* Pairs with claim_stash(). */
	smp_store_release(&stash_of(stash)->owner, OWNER_NONE);
}

/*
 * Copies the values, and returns false if @owner does not have them. The copy may be torn if
 * the call has ended meanwhile, so the caller must make sure afterwards that it has not.
 */
bool tl_stash_copy(u16 stash, const void *owner, struct tl_packed_values *to)
{
	const struct pool *pool = &pools[(stash >> INDEX_BITS) - 1];
	const struct stash *from;

	lockdep_assert_preemption_disabled();
	from = stash_of(stash);
	/* Pairs with tl_stash_hand_to(). */
	if (smp_load_acquire(&from->owner) != (unsigned long)owner)
		return false;

	/* A torn copy is noticed below. */
	data_race(memcpy(to, from->values, min(pool->size - sizeof(*from), TL_MAX_PACKED)));
	/* Pairs with claim_stash(), by which a later call would have evicted @owner. */
	smp_rmb();
	return READ_ONCE(from->owner) == (unsigned long)owner;
}
