// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps what does not fit in a struct tl_kcall: what the exit of a call needs of its
 * entry, and the lineages of a call that several sessions want.
 *
 * The kernel reserves a hook's data for every call, and from Linux 6.14 on it does so
 * on a shadow stack of one page. So that data is as small as the usual call allows,
 * and any other call also gets a slot in a table here. A slot is owned by the address
 * of the struct tl_kcall, which no two open calls share.
 *
 * Nobody is told when a call will never return, as when its task exits or its hook
 * goes. Such a call's slot stays taken. So a call that finds no free slot evicts the
 * oldest one near its own place, and if that call does return, its exit is counted as
 * lost in the sessions that needed the slot. Slots are claimed by cmpxchg(), and nobody
 * waits for one.
 */
#include <linux/hash.h>
#include <linux/ktime.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "base/generation.h"
#include "event/listing.h"
#include "hooks/hook.h"
#include "hooks/kernel/call.h"
#include "model/stash.h"

#define SLOT_BITS	15
#define NR_SLOTS	BIT(SLOT_BITS)
#define SEARCH_LENGTH	32
#define SLOTS_AT_ONCE	256	/* that a listing looks at with preemption off */

/* These are the owners of a slot that no call has, and of one that is being copied. */
#define OWNER_NONE	0UL
#define OWNER_BUSY	1UL

struct slot {
	unsigned long owner;
	struct tl_kcall_details details;
};

static struct table {
	struct tl_hook hook;
	struct slot slots[NR_SLOTS] ____cacheline_aligned;
} *table;

int tl_kcalls_open(void)
{
	tl_assert_batch();
	if (!table)
		WRITE_ONCE(table, vzalloc(sizeof(*table)));
	return table ? 0 : -ENOMEM;
}

void tl_kcalls_close(void)
{
	tl_assert_batch();
	if (table)
		tl_hook_retire(&table->hook);
	WRITE_ONCE(table, NULL);
}

static bool claim_slot(struct slot *slot, unsigned long owner)
{
	return owner != OWNER_BUSY && cmpxchg(&slot->owner, owner, OWNER_BUSY) == owner;
}

/* Returns a slot that is marked as busy, or NULL if another CPU was faster. */
static struct slot *claim_free_or_oldest_slot(struct slot *slots, const struct tl_kcall *call)
{
	unsigned int first = hash_ptr(call, SLOT_BITS), i;
	struct slot *oldest = NULL;

	for (i = 0; i < SEARCH_LENGTH; i++) {
		struct slot *slot = &slots[(first + i) % NR_SLOTS];
		unsigned long owner = READ_ONCE(slot->owner);

		/* An earlier call at the same address has ended unseen. */
		if ((owner == OWNER_NONE || owner == (unsigned long)call) &&
		    claim_slot(slot, owner))
			return slot;
		if (!oldest || READ_ONCE(slot->details.time) < READ_ONCE(oldest->details.time))
			oldest = slot;
	}
	return claim_slot(oldest, READ_ONCE(oldest->owner)) ? oldest : NULL;
}

void tl_kcall_store(struct tl_kcall *call, const struct tl_kcall_details *details)
{
	struct table *in = READ_ONCE(table);
	struct slot *slot;

	lockdep_assert_preemption_disabled();
	call->time = details->time;
	call->gen = details->gen;
	call->lineage = details->lineage[0];
	call->unusual = TL_KCALL_UNUSUAL;
	if (details->count == 1 && !details->has_regs && !details->has_mark)
		return;

	/* Without a slot, the call is as if it had been evicted at once. */
	slot = in ? claim_free_or_oldest_slot(in->slots, call) : NULL;
	call->unusual |= TL_KCALL_HAS_DETAILS | (slot ? slot - in->slots : NR_SLOTS) << TL_KCALL_SHIFT;
	if (!slot)
		return;
	slot->details = *details;
	/* Pairs with claim_slot(). */
	smp_store_release(&slot->owner, (unsigned long)call);
}

void tl_kcall_take(const struct tl_kcall *call, struct tl_kcall_details *details)
{
	bool has_details = call->unusual & TL_KCALL_UNUSUAL && call->unusual & TL_KCALL_HAS_DETAILS;
	unsigned long index = call->unusual >> TL_KCALL_SHIFT;
	struct table *in = READ_ONCE(table);
	u64 gen = tl_gen();

	lockdep_assert_preemption_disabled();
	if (has_details && in && index < NR_SLOTS &&
	    claim_slot(&in->slots[index], (unsigned long)call)) {
		*details = in->slots[index].details;
		/* Pairs with claim_slot(). */
		smp_store_release(&in->slots[index].owner, OWNER_NONE);
		return;
	}

	details->time = call->time;
	details->gen = gen - (u32)(gen - call->gen);
	details->group = call->unusual & TL_KCALL_UNUSUAL && !has_details ? index : 0;
	details->count = 1;
	details->lineage[0] = call->lineage;
	details->stash[0] = 0;
	details->has_regs = false;
	details->has_mark = false;
	details->overflowed = has_details;
	details->evicted = has_details;
}

/* This is a copy of a slot. The slot cannot be claimed for that, or its exit would be lost. */
struct peek {
	struct tl_kcall_details details;
	struct pt_regs regs;
	u64 values[DIV_ROUND_UP(TL_MAX_PACKED, sizeof(u64))];
};

static bool still_holds(const struct slot *slot, const struct tl_kcall_details *details)
{
	/* Pairs with claim_slot(): a copy is whole if the slot has not been claimed by its end. */
	smp_rmb();
	return READ_ONCE(slot->owner) == (unsigned long)details->owner &&
	       READ_ONCE(slot->details.time) == details->time;
}

static void list_slot(struct tl_listing *listing, const struct slot *slot, struct peek *peek)
{
	struct tl_kcall_details *details = &peek->details;
	const struct tl_binding *binding;
	struct tl_kept kept = {};
	struct task_struct *task;
	unsigned int i;
	u32 lineage;
	u64 time;

	/* Pairs with tl_kcall_store(). */
	if (smp_load_acquire(&slot->owner) <= OWNER_BUSY)
		return;

	time = READ_ONCE(slot->details.time);
	/* Pairs with claim_slot(). */
	smp_rmb();
	*details = data_race(slot->details); /* a torn copy is noticed below */
	details->time = time;
	if (!still_holds(slot, details) || details->count > TL_KCALL_LINEAGES)
		return;

	/* A thread that has exited within the call may have left its number to another. */
	task = pid_task(find_pid_ns(details->tid, &init_pid_ns), PIDTYPE_PID);
	if (!task || task->start_time > details->time)
		return;

	binding = tl_listing_binding(listing, task, details->key, details->gen, &lineage);
	for (i = 0; binding && i < details->count && details->lineage[i] != lineage; i++)
		;
	if (!binding || !binding->rule->lists_calls || i == details->count)
		return;

	if (details->has_regs) {
		tl_arch_restore_args(&peek->regs, &details->args);
		kept.regs = &peek->regs;
	}
	if (details->stash[i] && tl_stash_copy(details->stash[i], details->owner, (void *)peek->values))
		kept.values = (void *)peek->values;
	if (still_holds(slot, details))
		tl_listing_add(listing, task, binding,
			       (struct tl_return) { .began = details->time, .kept = &kept }, 0);
}

/* Lists the calls of rules that are judged at the exit. Only those are sure to have a slot. */
void tl_kcalls_list(struct tl_listing *listing)
{
	struct peek *peek = kmalloc(sizeof(*peek), GFP_KERNEL);
	const struct table *in;
	unsigned int first, i;
	u32 outer;

	if (!peek) {
		listing->err = -ENOMEM;
		return;
	}
	for (first = 0; first < NR_SLOTS; first += SLOTS_AT_ONCE) {
		rcu_read_lock();
		outer = tl_guard_begin();
		in = READ_ONCE(table);
		for (i = first; in && i < first + SLOTS_AT_ONCE; i++)
			list_slot(listing, &in->slots[i], peek);
		tl_guard_end(outer);
		rcu_read_unlock();
		cond_resched();
	}
	kfree(peek);
}
