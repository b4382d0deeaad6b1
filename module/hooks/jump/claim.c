// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping the hits of one stack in order when it moves between threads.
 *
 * A fiber can enter a function on one thread and return from it on another, while
 * the entry is still in the first CPU's buffer. The exit would then be served
 * first, find no open call, and be lost. A drain cannot mend that, because it cannot
 * wait for another CPU. So it is prevented.
 *
 * Each thread claims a range of addresses, and no two claims of a space overlap. A
 * stub logs a hit only if the stack pointer is in its thread's claim, and traps
 * otherwise. The thread then claims that place, and if it was another's, has the
 * other drained first. Hits of one stack are thus never in two buffers.
 *
 * The module does not know where stacks are. A claim takes all the free room around
 * the stack pointer, and two threads that meet divide it halfway between them, so
 * ordinary threads settle after a trap or two. A process whose threads keep taking
 * stacks from one another is better off on traps, and is sent back to them.
 *
 * Claims are changed by the thread that needs one, under the space's lock, where it
 * may sleep. The drain reads them under RCU.
 */
#include "hooks/jump/claim.h"

/* Two stack pointers that are this close are taken to be on one stack. */
#define SAME_STACK		SZ_8K

#define MAX_CONFLICTS_A_SECOND	256

static void set_claim(struct tl_stack_claim *claim, unsigned long low, unsigned long high)
{
	WRITE_ONCE(claim->low, low);
	WRITE_ONCE(claim->high, high);
}

/* Shrinks another thread's @claim so that it no longer covers @sp. */
static void give_way(struct tl_stack_claim *claim, unsigned long sp)
{
	unsigned long middle = sp / 2 + claim->sp / 2;

	if (abs((long)(sp - claim->sp)) < SAME_STACK)
		set_claim(claim, claim->sp, claim->sp);
	else if (sp > claim->sp)
		set_claim(claim, claim->low, middle);
	else
		set_claim(claim, middle, claim->high);
}

static void count_conflict(struct tl_space *space)
{
	if (!time_in_range(jiffies, space->conflicts_since, space->conflicts_since + HZ)) {
		space->conflicts_since = jiffies;
		space->nr_conflicts = 0;
	}
	if (++space->nr_conflicts > MAX_CONFLICTS_A_SECOND)
		tl_space_refuse(space, TRACECTL_TRAP_STACKS);
}

static struct tl_stack_claim *own_claim(struct tl_space *space)
{
	struct tl_stack_claim *claim;

	rcu_read_lock();
	claim = tl_claim_find(space, current);
	rcu_read_unlock();
	return claim;
}

/* Makes the claim of the current thread cover @sp. This needs the space's lock, and may sleep. */
int tl_claim_stack(struct tl_space *space, unsigned long sp)
{
	struct tl_stack_claim *own = own_claim(space), *other, *next;
	unsigned long low = 0, high = TASK_SIZE_MAX;
	bool is_new = !own, taken = false;

	lockdep_assert_held(&space->lock);
	if (tl_claim_covers(own, sp))
		return 0;
	if (sp >= TASK_SIZE_MAX)
		return -EFAULT;
	own = own ?: tl_claim_add(space);
	if (!own)
		return -ENOMEM;

	list_for_each_entry_safe(other, next, &space->claims, node) {
		if (other == own)
			continue;
		if (!pid_has_task(other->thread, PIDTYPE_PID)) {
			tl_claim_remove(other);
			continue;
		}
		if (tl_claim_covers(other, sp)) {
			give_way(other, sp);
			taken = true;
		}
		if (other->low == other->high)
			continue;
		if (other->high <= sp)
			low = max(low, other->high);
		else
			high = min(high, other->low);
	}

	/* This thread may be giving up a range, so its own hits go first too. */
	tl_drain_here();
	own->sp = sp;
	set_claim(own, low, high);
	if (taken)
		tl_drain_space(space);
	tl_drain_here();
	if (taken && !is_new)
		count_conflict(space);
	return 0;
}

static bool needs_claim(unsigned long sp)
{
	struct tl_space *space;
	bool needed;

	preempt_disable();
	space = this_cpu_read(tl_jump_cpu.space);
	needed = space && READ_ONCE(space->nr_windows) &&
		 !tl_claim_covers(tl_claim_find(space, current), sp);
	preempt_enable();
	return needed;
}

void __tl_claim_for_trap(unsigned long sp)
{
	struct tl_space *space = needs_claim(sp) ? tl_space_get(current->mm) : NULL;

	if (!space)
		return;
	mutex_lock(&space->lock);
	if (!space->released && tl_claim_stack(space, sp))
		tl_drain_space(space);
	mutex_unlock(&space->lock);
	tl_space_put(space);
}
