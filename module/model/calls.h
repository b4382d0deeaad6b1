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
 * The table is a fixed array of chains, each locked by a bit of its head. It is
 * used in task context only, with preemption off, and calls are allocated
 * atomically.
 */
#ifndef TRACECTL_MODEL_CALLS_H
#define TRACECTL_MODEL_CALLS_H

#include <linux/atomic.h>
#include <linux/hash.h>
#include <linux/slab.h>

#define TL_CALL_BITS	9
#define TL_CALLS_CACHED	32
#define TL_GFP_CALLS	(GFP_ATOMIC | __GFP_NOWARN)

struct tl_binding;
struct tl_values;

struct tl_call_key {
	unsigned long stack;	/* the goroutine, a uretprobe's site, or 0 */
	unsigned long slot;	/* of the return address; in Go, below the stack's top */
	u32 lineage;
};

struct tl_call {
	struct tl_call *next;
	struct tl_call_key key;
	unsigned long function;		/* the key of its binding */
	struct tl_binding *binding;	/* valid only in the generation @gen */
	unsigned long return_address;	/* 0 if a uretprobe hides it */
	u64 time;
	u64 gen;
	u32 session;			/* 0 if it is to have no exit record */
	pid_t tid;
	u64 digest;			/* of the rule that made @saved */
	struct tl_values *saved;
};

/*
 * Each bucket is a chain, newest first, with bit 0 as its lock. There is no
 * lock for the whole table, so threads seldom write the same cache line.
 */
struct tl_calls {
	unsigned long buckets[1 << TL_CALL_BITS];
};

struct tl_calls *tl_calls_alloc(void);
void tl_calls_free(struct tl_calls *calls);
void tl_call_cache_drain(void);
struct tl_call *tl_calls_copy(struct tl_calls *calls, pid_t tid, pid_t new_tid,
			      void (*lose)(const struct tl_call *call));
void tl_calls_filter(struct tl_calls *calls,
		     bool (*keep)(const struct tl_call *call, const void *data), const void *data);

struct tl_call *__tl_calls_take(unsigned long *bucket, unsigned long stack, unsigned long slot,
				u32 lineage);
struct tl_call *__tl_calls_put(unsigned long *bucket, struct tl_call *list);

/*
 * Each CPU keeps some freed calls. The usual call then avoids the allocator,
 * which can itself be traced.
 */
struct tl_call_cache {
	struct tl_call *first;
	unsigned int count;
};

DECLARE_PER_CPU(struct tl_call_cache, tl_call_cache);

static __always_inline struct tl_call *tl_call_alloc(void)
{
	struct tl_call_cache *mine = raw_cpu_ptr(&tl_call_cache);
	struct tl_call *call = mine->first;

	lockdep_assert_preemption_disabled();
	if (unlikely(!call))
		return kmalloc(sizeof(*call), TL_GFP_CALLS);
	mine->first = call->next;
	mine->count--;
	return call;
}

static __always_inline void tl_call_free(struct tl_call *call)
{
	struct tl_call_cache *mine = raw_cpu_ptr(&tl_call_cache);

	lockdep_assert_preemption_disabled();
	if (unlikely(call->saved))
		kfree(call->saved);
	if (unlikely(mine->count == TL_CALLS_CACHED)) {
		kfree(call);
		return;
	}
	call->next = mine->first;
	mine->first = call;
	mine->count++;
}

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

	lockdep_assert_preemption_disabled();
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

	lockdep_assert_preemption_disabled();
	if (likely(!cmpxchg(bucket, 0, (unsigned long)list)))
		return NULL;
	return __tl_calls_put(bucket, list);
}

#endif /* TRACECTL_MODEL_CALLS_H */
