// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/bit_spinlock.h>

#include "calls.h"
#include "fetch.h"

/* Together they bound a process at 32,768 open calls. */
#define BUCKET_BITS	9
#define MAX_CHAIN	64

#define MAX_CACHED	32
#define GFP_CALLS	(GFP_ATOMIC | __GFP_NOWARN)

/* Chains, newest first. Bit 0 is the lock, so threads seldom share a line. */
struct tl_calls {
	unsigned long buckets[1 << BUCKET_BITS];
};

/* Spares the usual call the allocator, which can itself be traced. */
struct cache {
	struct tl_call *first;
	unsigned int count;
};

static DEFINE_PER_CPU(struct cache, cache);

struct tl_call *tl_call_alloc(void)
{
	struct cache *mine = raw_cpu_ptr(&cache);
	struct tl_call *call = mine->first;

	if (unlikely(!call))
		return kmalloc(sizeof(*call), GFP_CALLS);
	mine->first = call->next;
	mine->count--;
	return call;
}

void tl_call_free(struct tl_call *call)
{
	struct cache *mine = raw_cpu_ptr(&cache);

	if (unlikely(call->saved))
		kfree(call->saved);
	if (unlikely(mine->count == MAX_CACHED)) {
		kfree(call);
		return;
	}
	call->next = mine->first;
	mine->first = call;
	mine->count++;
}

/* When the module is removed. */
void tl_call_cache_drain(void)
{
	struct tl_call *call, *next;
	int cpu;

	for_each_possible_cpu(cpu) {
		for (call = per_cpu(cache, cpu).first; call; call = next) {
			next = call->next;
			kfree(call);
		}
	}
}

struct tl_calls *tl_calls_alloc(void)
{
	return kzalloc(sizeof(struct tl_calls), GFP_CALLS);
}

void tl_calls_free(struct tl_calls *calls)
{
	struct tl_call *call, *next;
	unsigned int i;

	if (!calls)
		return;
	for (i = 0; i < ARRAY_SIZE(calls->buckets); i++) {
		for (call = (struct tl_call *)calls->buckets[i]; call; call = next) {
			next = call->next;
			tl_call_free(call);
		}
	}
	kfree(calls);
}

static unsigned long *bucket_of(struct tl_calls *calls, const struct tl_call_key *key)
{
	return &calls->buckets[hash_64(key->slot + 3 * key->stack + key->lineage, BUCKET_BITS)];
}

static __always_inline struct tl_call *lock_chain(unsigned long *bucket)
	__acquires(bitlock)
{
	bit_spin_lock(0, bucket);
	return (struct tl_call *)(*bucket & ~1UL);
}

static __always_inline void unlock_chain(unsigned long *bucket, struct tl_call *first)
	__releases(bitlock)
{
	WRITE_ONCE(*bucket, (unsigned long)first | 1);
	__bit_spin_unlock(0, bucket);
}

/*
 * Takes out the calls at @key, innermost first: there are several after tail
 * jumps. Only the thread that runs on that stack has any business with them.
 */
struct tl_call *tl_calls_take(struct tl_calls *calls, const struct tl_call_key *key)
{
	struct tl_call *first, **link = &first, *taken, **tail = &taken, *call;
	unsigned long *bucket = bucket_of(calls, key);

	if (!READ_ONCE(*bucket))
		return NULL;

	first = lock_chain(bucket);
	while ((call = *link)) {
		if (call->key.slot == key->slot && call->key.stack == key->stack &&
		    call->key.lineage == key->lineage) {
			*link = call->next;
			*tail = call;
			tail = &call->next;
		} else {
			link = &call->next;
		}
	}
	*tail = NULL;
	unlock_chain(bucket, first);
	return taken;
}

/*
 * Puts in a list of calls with one key. Returns those that had to make room:
 * the oldest, which most likely an exception has long since skipped.
 */
struct tl_call *tl_calls_put(struct tl_calls *calls, struct tl_call *list)
{
	unsigned long *bucket = bucket_of(calls, &list->key);
	struct tl_call *call = list, *evicted;
	unsigned int length = 1;

	while (call->next)
		call = call->next;
	call->next = lock_chain(bucket);

	for (call = list; call->next && length < MAX_CHAIN; call = call->next)
		length++;
	evicted = call->next;
	call->next = NULL;
	unlock_chain(bucket, list);
	return evicted;
}

/* Copies the calls that one thread has made, outermost first, as far as memory allows. */
struct tl_call *tl_calls_copy(struct tl_calls *calls, pid_t tid, pid_t new_tid)
{
	struct tl_call *list = NULL, *first, *call, *copy;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(calls->buckets); i++) {
		if (!READ_ONCE(calls->buckets[i]))
			continue;
		first = lock_chain(&calls->buckets[i]);
		for (call = first; call; call = call->next) {
			copy = call->tid == tid ? tl_call_alloc() : NULL;
			if (!copy)
				continue;
			*copy = *call;
			copy->tid = new_tid;
			if (call->saved)
				copy->saved = kmemdup(call->saved, tl_values_size(call->saved),
						      GFP_CALLS);
			copy->next = list;
			list = copy;
		}
		unlock_chain(&calls->buckets[i], first);
	}
	return list;
}
