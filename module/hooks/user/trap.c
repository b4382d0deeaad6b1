// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the trap of a uprobe into a hit, and delivers it to the sessions that
 * hold the task.
 *
 * A trap is handled in two halves. The first may sleep: it reads the return address
 * from the user's stack, claims that stack if the process has jumps
 * (hooks/jump/claim.c), drains the hits that stubs have logged, and brings in the
 * pages that the rules will read. The second runs inside the recursion guard, like
 * any other event: it reads the generation and the clock, and has event/user_hit.h
 * write the records. The kernel's own uprobe locks are held throughout, so neither
 * half may wait for a batch or a reader.
 */
#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include "base/compat.h"
#include "base/guard.h"
#include "event/frame.h"
#include "event/user_hit.h"
#include "hooks/jump/claim.h"
#include "hooks/user/consumer.h"
#include "hooks/user/emulate.h"
#include "hooks/user/fault_in.h"
#include "hooks/user/trap.h"

/* This is the offset of stack.hi, the top of a goroutine's stack, in Go's struct g. */
#define GO_STACK_TOP	8

static bool deliver_to_all_holders(struct tl_user_hit *hit)
{
	struct tl_member *member;
	struct tl_walk walk;
	bool used = false;
	u32 outer;

	preempt_disable_notrace();
	tl_drain_pending();
	preempt_enable_notrace();
	if (hit->roles & TL_ROLE_READS)
		tl_fault_in_fields(hit);

	outer = tl_guard_begin();
	tl_walk_init(&walk, current);
	tl_hit_set_process(hit, walk.process, tl_gen());
	hit->event.time = tl_gen_time(hit->gen);
	tl_for_each_holder(member, &walk, hit->gen)
		used |= tl_hit_serve(hit, member);
	tl_guard_end(outer);
	return used;
}

/*
 * Serves the usual case, in which one session holds the task, and returns
 * whether it had a use for the hit. In any other case, and if the rule finds a
 * page absent, it does nothing, and returns -EAGAIN.
 */
static __always_inline int deliver_to_sole_holder(struct tl_user_hit *hit)
{
	struct tl_process *process;
	struct tl_member *member;
	int used = -EAGAIN;

	preempt_disable_notrace();
	tl_drain_pending();
	tl_guard_enter();
	process = tl_process_find(current);
	tl_hit_set_process(hit, process, tl_steady_gen());
	member = tl_sole_holder(process, hit->gen);
	if (likely(member)) {
		hit->event.time = tl_steady_time(hit->gen);
		used = tl_hit_serve(hit, member);
		if (hit->must_retry)
			used = -EAGAIN;
	}
	tl_guard_end(0);
	return used;
}

/* Tells whether a uretprobe, of any tool, has put its trampoline's address in @slot. */
static bool slot_is_hijacked(unsigned long slot)
{
	const struct return_instance *pending = current->utask->return_instances;

	while (unlikely(pending) && pending->stack != slot)
		pending = pending->next;
	return pending;
}

/*
 * Returns whether any session had a use for the hit. With @directly it tries
 * only the usual case, and may return -EAGAIN.
 */
static __always_inline int handle_trap(const struct tl_site *site, struct pt_regs *regs, u8 roles,
				       bool directly)
{
	/* User space was running, so this interrupts no event. */
	struct tl_user_hit hit = {
		.event = {
			.regs = regs, .has_frame = true, .outermost = true,
			.may_retry = directly && roles & TL_ROLE_READS,
		},
		.site = site,
		.uretprobe = !directly && site->key.returns,
		.roles = roles,
		.slot = tl_arch_return_slot(regs),
	};
	unsigned long on_stack = 0, top;
	int used;

	if (roles & TL_ROLES_EXIT)
		tl_hit_classify_exit(&hit, regs);
	if (roles & (TL_ROLE_CALLS | TL_ROLES_EXIT)) {
		if (get_user(on_stack, (unsigned long __user *)hit.slot))
			on_stack = 0;
		hit.return_address = slot_is_hijacked(hit.slot) ? 0 : on_stack;
	}
	if (roles & (TL_ROLE_CALLS | TL_ROLE_EXIT) && !(roles & TL_ROLES_GO))
		tl_claim_for_trap(tl_arch_sp(regs));
	if (roles & TL_ROLES_GO &&
	    !get_user(top, (unsigned long __user *)(tl_arch_goroutine(regs) + GO_STACK_TOP))) {
		hit.go_slot = top - hit.slot;
		hit.event.frame = tl_go_frame(tl_arch_goroutine(regs), hit.go_slot);
	} else {
		hit.event.frame = tl_frame(tl_own_stack(current->mm), hit.slot);
	}
	/* Under uretprobes, the function that has jumped here has left a trampoline in the slot. */
	if (hit.uretprobe && slot_is_hijacked(hit.slot))
		hit.event.frame |= TRACECTL_FRAME_TAIL;

	used = directly ? deliver_to_sole_holder(&hit) : deliver_to_all_holders(&hit);

	/* Another tool's handler must find the registers as they were at the ret. */
	if (used >= 0 && hit.leaves && READ_ONCE(site->exit.kind) == TRACECTL_EXIT_RET &&
	    !(roles & TL_ROLES_ENTRY) && tl_consumer_is_last(site))
		tl_emulate_ret(regs, on_stack);
	return used;
}

static noinline bool handle_any_trap(const struct tl_site *site, struct pt_regs *regs, u8 roles)
{
	return handle_trap(site, regs, roles, false);
}

/*
 * Where a site has only one rule for a session, its fields are read without first looking for
 * absent pages. If there is one, the hit has had no effect yet, and can be served again.
 */
static noinline int handle_reading_trap(const struct tl_site *site, struct pt_regs *regs, u8 roles)
{
	switch (roles & ~TL_ROLE_READS) {
	case TL_ROLE_ENTRY | TL_ROLE_CALLS:
		return handle_trap(site, regs, TL_ROLE_ENTRY | TL_ROLE_CALLS | TL_ROLE_READS, true);
	case TL_ROLE_ENTRY:
		if (site->key.returns)
			break;
		return handle_trap(site, regs, TL_ROLE_ENTRY | TL_ROLE_READS, true);
	case TL_ROLE_MARKER:
		return handle_trap(site, regs, TL_ROLE_MARKER | TL_ROLE_READS, true);
	case TL_ROLE_LINE:
		return handle_trap(site, regs, TL_ROLE_LINE | TL_ROLE_READS, true);
	}
	return -EAGAIN;
}

static noinline void close_buffer_if_in_doubt(void)
{
	guard(preempt_notrace)();
	if (tl_drain_may_be_pending() && tl_trees_in_doubt(current))
		tl_drain_here();
}

/* Returns whether any session had a use for the hit. May emulate a ret. */
bool tl_trap_hit(const struct tl_site *site, struct pt_regs *regs)
{
	tl_assert_may_sleep();

	/* Pairs with tl_site_add_roles(). */
	u8 roles = smp_load_acquire(&site->roles);
	int used = -EAGAIN;

	/* Most sites have one role, and get code that knows it. */
	if (roles == (TL_ROLE_ENTRY | TL_ROLE_CALLS))
		used = handle_trap(site, regs, TL_ROLE_ENTRY | TL_ROLE_CALLS, true);
	else if (roles == TL_ROLE_EXIT)
		used = handle_trap(site, regs, TL_ROLE_EXIT, true);
	else if (roles == TL_ROLE_ENTRY && !site->key.returns)
		used = handle_trap(site, regs, TL_ROLE_ENTRY, true);
	else if (roles == TL_ROLE_MARKER)
		used = handle_trap(site, regs, TL_ROLE_MARKER, true);
	else
		used = handle_reading_trap(site, regs, roles);
	if (unlikely(used < 0))
		used = handle_any_trap(site, regs, roles);

	/* An unwinder is hooked as a line. It may have left the thread in doubt of its trees. */
	if (unlikely(roles & TL_ROLE_LINE))
		close_buffer_if_in_doubt();
	return used;
}

/* Handles the uretprobe of the function whose entry is @site. */
void tl_trap_return(const struct tl_site *site, struct pt_regs *regs)
{
	struct tl_user_hit hit = {
		.event.regs = regs,
		.site = site,
		.uretprobe = true,
		.roles = TL_ROLE_EXIT | (READ_ONCE(site->roles) & TL_ROLE_READS),
		.leaves = true,
		.slot = tl_arch_popped_return_slot(regs),
	};

	tl_assert_may_sleep();
	hit.event.frame = tl_frame(tl_own_stack(current->mm), hit.slot);
	deliver_to_all_holders(&hit);
}
