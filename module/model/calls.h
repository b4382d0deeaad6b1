/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The open calls of user functions in one process. They are found by where
 * their return address lies, not by thread or order: fibers and goroutines
 * return out of order and on other threads, and an exception returns not at all.
 *
 * Task context, with preemption off.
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
	unsigned long stack;	/* 0; or the goroutine; or a uretprobe's site */
	unsigned long slot;	/* of the return address; in Go, below the stack's top */
	u32 lineage;
};

struct tl_call {
	struct tl_call *next;
	struct tl_call_key key;
	unsigned long function;		/* the key of its binding */
	struct tl_binding *binding;	/* good only while @gen is in force */
	unsigned long return_address;	/* 0 if a uretprobe hides it */
	u64 time;
	u64 gen;
	u32 session;			/* 0 if it is to have no exit record */
	pid_t tid;
	u64 digest;			/* of the rule that made @saved */
	struct tl_values *saved;
};

/* Chains, newest first. Bit 0 is the lock, so threads seldom share a line. */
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

/* Spares the usual call the allocator, which can itself be traced. */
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
 * Takes out the calls at @key, innermost first: there are several after tail
 * jumps. Only the thread that runs on that stack has any business with them.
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
 * Puts in a list of calls with one key. Returns those that had to make room:
 * the oldest, which most likely an exception has long since skipped.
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
