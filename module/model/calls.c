// SPDX-License-Identifier: GPL-2.0-only
/*
 * The operations on a table of open calls that take a chain's lock or walk the
 * whole table. calls.h explains the table. A chain is locked only inside the
 * recursion guard, which tl_calls_filter() enters by itself. Nothing here sleeps.
 */
#include <linux/irqflags.h>
#include <linux/slab.h>

#include "model/calls.h"

/* With TL_CALL_BITS, this bounds a process at 32,768 open calls. */
#define MAX_CHAIN	64

struct tl_calls *tl_calls_alloc(void)
{
	return kzalloc(sizeof(struct tl_calls), GFP_ATOMIC | __GFP_NOWARN);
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
			tl_call_destroy(call);
		}
	}
	kfree(calls);
}

static __always_inline struct tl_call *lock_chain(unsigned long *bucket, unsigned long *flags)
{
	tl_assert_guard();
	raw_local_irq_save(*flags);
	while (unlikely(test_and_set_bit_lock(0, bucket)))
		cpu_relax();
	return (struct tl_call *)(READ_ONCE(*bucket) & ~1UL);
}

static __always_inline void unlock_chain(unsigned long *bucket, struct tl_call *first,
					 unsigned long flags)
{
	/* Pairs with lock_chain(). */
	smp_store_release(bucket, (unsigned long)first);
	raw_local_irq_restore(flags);
}

static bool call_is_at(const struct tl_call *call, unsigned long stack, unsigned long slot,
		       u32 lineage)
{
	return call->key.slot == slot && call->key.stack == stack && call->key.lineage == lineage;
}

struct tl_call *__tl_calls_take(unsigned long *bucket, unsigned long stack, unsigned long slot,
				u32 lineage)
{
	struct tl_call *first, *before = NULL, *taken, *last;
	unsigned long flags;

	first = lock_chain(bucket, &flags);
	/* The calls of one key were put in together, so they are neighbours. */
	for (taken = first; taken && !call_is_at(taken, stack, slot, lineage); taken = taken->next)
		before = taken;
	if (likely(taken)) {
		for (last = taken; last->next && call_is_at(last->next, stack, slot, lineage);)
			last = last->next;
		if (before)
			before->next = last->next;
		else
			first = last->next;
		last->next = NULL;
	}
	unlock_chain(bucket, first, flags);
	return taken;
}

/* Tells whether a call of @function is open at @key. */
bool tl_calls_contain(struct tl_calls *calls, struct tl_call_key key, unsigned long function)
{
	unsigned long *bucket = tl_calls_bucket(calls, key), flags;
	struct tl_call *first = lock_chain(bucket, &flags), *call = first;

	while (call && !(call_is_at(call, key.stack, key.slot, key.lineage) &&
			 call->function == function))
		call = call->next;
	unlock_chain(bucket, first, flags);
	return call;
}

struct tl_call *__tl_calls_put(unsigned long *bucket, struct tl_call *list)
{
	struct tl_call *call = list, *evicted;
	unsigned int length = 1;
	unsigned long flags;

	while (call->next)
		call = call->next;
	call->next = lock_chain(bucket, &flags);

	for (call = list; call->next && length < MAX_CHAIN; call = call->next)
		length++;
	evicted = call->next;
	call->next = NULL;
	unlock_chain(bucket, list, flags);
	return evicted;
}

/*
 * Returns copies of the calls that the thread @tid has opened, outermost first,
 * as calls of @new_tid. @lose is called for each that there is no memory to
 * copy. The caller holds the recursion guard.
 */
struct tl_call *tl_calls_copy(struct tl_calls *calls, pid_t tid, pid_t new_tid,
			      void (*lose)(const struct tl_call *call))
{
	struct tl_call *list = NULL, *first, *call, *copy;
	unsigned long flags;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(calls->buckets); i++) {
		if (!READ_ONCE(calls->buckets[i]))
			continue;
		tl_calls_restock(MAX_CHAIN);
		first = lock_chain(&calls->buckets[i], &flags);
		for (call = first; call; call = call->next) {
			if (call->tid != tid)
				continue;
			copy = tl_call_duplicate(call);
			if (!copy) {
				lose(call);
				continue;
			}
			copy->tid = new_tid;
			copy->next = list;
			list = copy;
		}
		unlock_chain(&calls->buckets[i], first, flags);
	}
	return list;
}

/* Frees the calls for which @keep returns false. @keep runs under a chain's lock. */
void tl_calls_filter(struct tl_calls *calls,
		     bool (*keep)(const struct tl_call *call, const void *data), const void *data)
{
	struct tl_call *first, **link, *call;
	u32 outer = tl_guard_begin();
	unsigned long flags;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(calls->buckets); i++) {
		if (!READ_ONCE(calls->buckets[i]))
			continue;
		first = lock_chain(&calls->buckets[i], &flags);
		for (link = &first; (call = *link);) {
			if (keep(call, data)) {
				link = &call->next;
			} else {
				*link = call->next;
				tl_call_free(call);
			}
		}
		unlock_chain(&calls->buckets[i], first, flags);
		tl_calls_restock(0);
	}
	tl_guard_end(outer);
}
