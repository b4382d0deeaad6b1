/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * State for each thread, which can be found and made in any context.
 *
 * A module cannot add to struct task_struct, and the event path may neither allocate nor
 * wait for a lock. So one hash table gives each thread a slot when it first needs one. The
 * key is the address of its task_struct, which unlike its id survives an exec from any
 * thread. The thread keeps the slot until the kernel frees it, and so all through its exit.
 *
 * The table holds no state itself. Each user declares a part, which is an array with one
 * element for each slot, and opens it for as long as it is needed. An element is all
 * zeroes when its part is opened and when its slot gets a new thread; a forked child
 * inherits nothing. The table exists only while a part is open.
 *
 * The table has max_threads slots, and a thread can only have one near the place that it
 * hashes to. So once the table is about three quarters full, some threads find none. The
 * user of a part must count or mark what it loses by that.
 *
 * Nothing here orders the accesses to an element. That is up to its user.
 */
#ifndef TRACECTL_MODEL_THREAD_H
#define TRACECTL_MODEL_THREAD_H

#include <linux/cache.h>
#include <linux/hash.h>

#include "base/context.h"

struct tl_thread_slot {
	const struct task_struct *task;	/* NULL if the slot is free */
	unsigned int reach;		/* how far on a thread that hashes here has been put */
};

struct tl_thread_table {
	struct tl_thread_slot *slots;
	unsigned int mask;
};

struct tl_thread_part {
	void *states;			/* NULL while the part is closed */
	size_t size;			/* of one element */
	/* If set, this frees what an element points to. It may not sleep, and must accept zeroes. */
	void (*release)(void *state);
	struct list_head node;
};

/* Elements are padded, so that threads on different CPUs share no cache line. */
#define TL_THREAD_PART(type, ...)	{ .size = L1_CACHE_ALIGN(sizeof(type)), __VA_ARGS__ }

extern struct tl_thread_table tl_threads;

/*
 * These need the batch mutex, and do nothing if the part is open or closed already. A part
 * may be open only while the event path is, since exits are not followed otherwise. Opening
 * fails with -ENOMEM or -EDQUOT, and closing waits for a grace period.
 */
int tl_thread_part_open(struct tl_thread_part *part);
void tl_thread_part_close(struct tl_thread_part *part);

void tl_thread_free(const struct task_struct *task);
long tl_thread_search(const struct task_struct *task);
long tl_thread_claim(const struct task_struct *task);

static __always_inline unsigned long tl_thread_home(const struct task_struct *task)
{
	return hash_ptr(task, 32) & tl_threads.mask;
}

static __always_inline void *tl_thread_lookup(const struct tl_thread_part *part,
					      const struct task_struct *task, bool make)
{
	/* Pairs with tl_thread_part_open(). */
	void *states = smp_load_acquire(&part->states);
	long index;

	lockdep_assert_preemption_disabled();
	if (unlikely(!states))
		return NULL;
	index = tl_thread_home(task);
	if (unlikely(READ_ONCE(tl_threads.slots[index].task) != task)) {
		if (!make && likely(!READ_ONCE(tl_threads.slots[index].reach)))
			return NULL;
		index = make ? tl_thread_claim(task) : tl_thread_search(task);
		if (index < 0)
			return NULL;
	}
	return states + index * part->size;
}

/*
 * Does the part of a lookup that needs no call, which would cost a handler saved registers.
 * It is for an open part. Returns the index of the current thread's element, -ENOENT if it has
 * none, or -EAGAIN if that takes a search.
 */
static __always_inline long tl_thread_peek(void)
{
	unsigned long index = tl_thread_home(current);

	if (likely(READ_ONCE(tl_threads.slots[index].task) == current))
		return index;
	return READ_ONCE(tl_threads.slots[index].reach) ? -EAGAIN : -ENOENT;
}

/*
 * Returns the element of @task, or NULL if it has no slot or the part is closed. This needs
 * preemption off, and the element may be used until it is turned on again.
 */
static __always_inline void *tl_thread_find(const struct tl_thread_part *part,
					    const struct task_struct *task)
{
	return tl_thread_lookup(part, task, false);
}

/* Does the same for the current thread, and gives it a slot if it has none and there is room. */
static __always_inline void *tl_thread_get(const struct tl_thread_part *part)
{
	return tl_thread_lookup(part, current, true);
}

/* Does the same for a @child of the current thread that has not run yet. */
static inline void *tl_thread_get_child(const struct tl_thread_part *part,
					const struct task_struct *child)
{
	return tl_thread_lookup(part, child, true);
}

#endif /* TRACECTL_MODEL_THREAD_H */
