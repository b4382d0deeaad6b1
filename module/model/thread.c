// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of threads; see thread.h. It is open-addressed, and has no lock. A slot is
 * claimed with cmpxchg(), by its own thread or before that has run, and is freed only once
 * the thread is dead. So no two CPUs ever claim or free a slot for the same thread.
 */
#include <linux/cpu.h>
#include <linux/log2.h>
#include <linux/moduleparam.h>
#include <linux/rculist.h>
#include <linux/vmalloc.h>

#include "base/quota.h"
#include "model/thread.h"

#define MAX_REACH	255U
#define MIN_SLOTS	16U
#define MAX_SLOTS	(1U << 22)

static unsigned int max_threads = 32768;
module_param(max_threads, uint, 0644);
MODULE_PARM_DESC(max_threads, "Slots for threads with traced system calls, --sched or --under");

struct tl_thread_table tl_threads __read_mostly;

static LIST_HEAD(open_parts);
static DEFINE_PER_CPU(bool, claiming);

static struct tl_thread_slot *slot_at(unsigned long home, unsigned int distance)
{
	return &tl_threads.slots[(home + distance) & tl_threads.mask];
}

/* Returns the index of the slot of @task, or -1. Some part must be open. */
long tl_thread_search(const struct task_struct *task)
{
	unsigned long home = tl_thread_home(task);
	unsigned int reach = READ_ONCE(tl_threads.slots[home].reach), i;

	tl_assert_rcu();
	for (i = 0; i <= reach; i++) {
		if (READ_ONCE(slot_at(home, i)->task) == task)
			return slot_at(home, i) - tl_threads.slots;
	}
	return -1;
}

static void extend_reach(struct tl_thread_slot *home, unsigned int distance)
{
	unsigned int reach = READ_ONCE(home->reach);

	while (reach < distance && !try_cmpxchg(&home->reach, &reach, distance))
		;
}

static long claim_free_slot(const struct task_struct *task)
{
	unsigned long home = tl_thread_home(task);
	unsigned int i;

	for (i = 0; i <= min(MAX_REACH, tl_threads.mask); i++) {
		struct tl_thread_slot *slot = slot_at(home, i);

		if (!READ_ONCE(slot->task) && !cmpxchg(&slot->task, NULL, task)) {
			extend_reach(&tl_threads.slots[home], i);
			return slot - tl_threads.slots;
		}
	}
	return -1;
}

/* Returns the index of the slot of @task, which is claimed if need be, or -1. */
long tl_thread_claim(const struct task_struct *task)
{
	long index = tl_thread_search(task);
	unsigned long flags;

	/* An NMI that has interrupted a claim must not give the thread a second slot. */
	if (index >= 0 || raw_cpu_read(claiming))
		return index;

	raw_local_irq_save(flags);
	raw_cpu_write(claiming, true);
	barrier();
	index = tl_thread_search(task);
	if (index < 0)
		index = claim_free_slot(task);
	barrier();
	raw_cpu_write(claiming, false);
	raw_local_irq_restore(flags);
	return index;
}

/* Gives up the slot of @task, if it has one. The task has run for the last time. */
void tl_thread_free(const struct task_struct *task)
{
	struct tl_thread_part *part;
	long index;

	lockdep_assert_preemption_disabled();
	if (!list_first_or_null_rcu(&open_parts, struct tl_thread_part, node))
		return;
	/* Pairs with tl_thread_part_open(): the table is there if a part is. */
	smp_rmb();
	index = tl_thread_search(task);
	if (index < 0)
		return;

	list_for_each_entry_rcu(part, &open_parts, node, true) {
		void *states = READ_ONCE(part->states);

		if (!states)
			continue;
		if (part->release)
			part->release(states + index * part->size);
		memset(states + index * part->size, 0, part->size);
	}
	/* Pairs with the cmpxchg() of the next owner, which must find zeroes. */
	smp_store_release(&tl_threads.slots[index].task, NULL);
}

/*
 * Allocates @size bytes of zeroes for each slot, or returns an error pointer.
 * /proc/vmallocinfo shows the memory under this function's name.
 */
static noinline void *alloc_thread_array(size_t size)
{
	size_t bytes = (tl_threads.mask + 1) * size;
	int err = tl_quota_charge(bytes);
	void *array;

	if (err)
		return ERR_PTR(err);
	array = vzalloc(bytes);
	if (!array)
		tl_quota_uncharge(bytes);
	return array ?: ERR_PTR(-ENOMEM);
}

static void free_thread_array(void *array, size_t size)
{
	vfree(array);
	tl_quota_uncharge((tl_threads.mask + 1) * size);
}

static int open_table(void)
{
	struct tl_thread_slot *slots;

	if (tl_threads.slots)
		return 0;
	tl_threads.mask = roundup_pow_of_two(clamp(READ_ONCE(max_threads), MIN_SLOTS, MAX_SLOTS)) - 1;
	slots = alloc_thread_array(sizeof(*slots));
	if (IS_ERR(slots))
		return PTR_ERR(slots);
	tl_threads.slots = slots;
	return 0;
}

static void close_table_if_unused(void)
{
	if (!list_empty(&open_parts))
		return;
	free_thread_array(tl_threads.slots, sizeof(*tl_threads.slots));
	tl_threads.slots = NULL;
}

int tl_thread_part_open(struct tl_thread_part *part)
{
	void *states;
	int err;

	tl_assert_batch();
	if (part->states)
		return 0;
	err = open_table();
	if (err)
		return err;
	states = alloc_thread_array(part->size);
	if (IS_ERR(states)) {
		close_table_if_unused();
		return PTR_ERR(states);
	}
	list_add_rcu(&part->node, &open_parts);
	/* Whoever sees the part sees the table. */
	smp_store_release(&part->states, states);
	return 0;
}

void tl_thread_part_close(struct tl_thread_part *part)
{
	void *states = part->states;
	unsigned int i;

	tl_assert_batch();
	if (!states)
		return;
	WRITE_ONCE(part->states, NULL);
	list_del_rcu(&part->node);
	/* A CPU on its way up or down runs traced functions that RCU does not wait for. */
	cpus_read_lock();
	synchronize_rcu();
	cpus_read_unlock();
	for (i = 0; part->release && i <= tl_threads.mask; i++)
		part->release(states + i * part->size);
	free_thread_array(states, part->size);
	close_table_if_unused();
}
