/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The open calls of user functions in one process: those that have been entered
 * and have not returned yet.
 *
 * An exit record needs the time of the entry, so something must be kept from
 * one to the other. A stack for each thread would not do. Fibers and goroutines
 * return out of order, and on other threads than they began on. A call that an
 * exception or longjmp() skips never returns at all.
 *
 * So a call is filed under its slot, the address at which its return address
 * lies on the user's stack. The slot is the same at the entry and at the exit,
 * whichever thread is running, and no two live frames share one. Go moves its
 * stacks, so there the key is the goroutine and the slot's distance from the
 * top of its stack. Several calls can be open at one slot, when one function
 * has jumped to the next as its tail call. A call that was skipped stays in the
 * table until its slot is used again, or until its hash chain grows too long
 * and the oldest calls are evicted.
 *
 * The table is a fixed array of chains, each locked by a bit of its head. A drain
 * may wait for that bit while it holds any lock of the kernel's. So the holder of a
 * chain has interrupts off, and neither takes a lock nor calls the allocator. The
 * functions that take calls out and put them in need the recursion guard.
 */
#ifndef TRACECTL_MODEL_CALLS_H
#define TRACECTL_MODEL_CALLS_H

#include <linux/atomic.h>
#include <linux/hash.h>

#include "model/call.h"

#define TL_CALL_BITS	9

/*
 * Each bucket is a chain, newest first, with bit 0 as its lock. There is no
 * lock for the whole table, so threads seldom write the same cache line.
 */
struct tl_calls {
	unsigned long buckets[1 << TL_CALL_BITS];
};

struct tl_calls *tl_calls_alloc(void);
void tl_calls_free(struct tl_calls *calls);
struct tl_call *tl_calls_copy(struct tl_calls *calls, pid_t tid, pid_t new_tid,
			      void (*lose)(const struct tl_call *call));
void tl_calls_filter(struct tl_calls *calls,
		     bool (*keep)(const struct tl_call *call, const void *data), const void *data);

bool tl_calls_contain(struct tl_calls *calls, struct tl_call_key key, unsigned long function);
struct tl_call *__tl_calls_take(unsigned long *bucket, unsigned long stack, unsigned long slot,
				u32 lineage);
struct tl_call *__tl_calls_put(unsigned long *bucket, struct tl_call *list);

static __always_inline unsigned long *tl_calls_bucket(struct tl_calls *calls,
						      struct tl_call_key key)
{
	return &calls->buckets[hash_32(key.slot + 3 * key.stack + key.lineage, TL_CALL_BITS)];
}

/*
 * Takes the calls at @key out of the table, and returns them innermost first.
 * Only the thread that runs on that stack opens or closes them, so it can work
 * on them without the lock.
 */
static __always_inline struct tl_call *tl_calls_take(struct tl_calls *calls,
						     struct tl_call_key key)
{
	unsigned long *bucket = tl_calls_bucket(calls, key);

	tl_assert_guard();
	if (!READ_ONCE(*bucket))
		return NULL;
	return __tl_calls_take(bucket, key.stack, key.slot, key.lineage);
}

/*
 * Puts a list of calls with one key into the table. Returns the calls that were
 * evicted to make room. Those are the oldest, which an exception has most
 * likely skipped long ago.
 */
static __always_inline struct tl_call *tl_calls_put(struct tl_calls *calls, struct tl_call *list)
{
	unsigned long *bucket = tl_calls_bucket(calls, list->key);

	tl_assert_guard();
	if (likely(!cmpxchg(bucket, 0, (unsigned long)list)))
		return NULL;
	return __tl_calls_put(bucket, list);
}

#endif /* TRACECTL_MODEL_CALLS_H */
