// SPDX-License-Identifier: GPL-2.0-only
/*
 * The handlers of kernel functions' entries and exits.
 *
 * They run for every task that calls a hooked function, in any context, so they
 * never sleep or allocate, and take no lock but what a drain takes (event/drain.c).
 * Each serves the usual case inline: one session holds the task, no commit is under
 * way, no other event is interrupted, and the task has no buffer of hits to drain
 * first. Every other case goes to a walk over the task's holders, out of line.
 *
 * An exit belongs in the sessions that wanted the entry, but a batch may commit
 * during the call, which can sleep for days. So the entry notes the lineages of
 * the members that wanted it (call.h). The exit looks the sessions and bindings up
 * afresh, and serves those whose lineage is listed. As a shortcut the usual entry
 * also stores its binding, which the exit uses if the generation is still the same.
 *
 * The list has room for only so many lineages. A selective rule turns some calls down at
 * their entry, so its exit is known to be wanted only if it is listed. For any other rule,
 * every call that began while it was alive was wanted, listed or not.
 */
#include "event/group.h"
#include "hooks/kernel/handler.h"
#include "model/sched.h"
#include "model/stash.h"

/* Serves an entry for one member. @call is NULL if the hook will report no exit. */
static void enter_for_member(const struct tl_member *member, struct tl_binding *binding,
			     struct tl_event event, struct tl_kcall_details *call)
{
	struct tl_opened opened = tl_event_entry(binding, event);
	const struct tl_rule *rule = binding->rule;

	if (!call || !opened.time)
		return;

	call->time = opened.time;
	if (rule->kept || rule->lists_calls) {
		call->has_regs = true;
		tl_arch_save_args(&call->args, event.regs);
	}
	if (rule->sched) {
		call->has_mark = true;
		call->mark = tl_sched_mark();
	}
	if (call->count < TL_KCALL_LINEAGES) {
		call->stash[call->count] = opened.stash;
		call->lineage[call->count++] = member->lineage;
	} else if (rule->selective) {
		tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
		if (opened.stash)
			tl_stash_free(opened.stash);
		if (rule->acts)
			tl_trees_forget_call(member->session->id, binding->key, 0, opened.time);
	} else {
		call->overflowed = true;
	}
}

/* Returns where the list of @call has the lineage of @member, or else the list's length. */
static unsigned int place_in_list(const struct tl_kcall_details *call,
				  const struct tl_member *member)
{
	unsigned int i = 0;

	while (i < call->count && call->lineage[i] != member->lineage)
		i++;
	return i;
}

/* Tells whether @member is to get the exit of @call. */
static bool exit_wanted_by(const struct tl_kcall_details *call, const struct tl_member *member,
			   const struct tl_binding *binding)
{
	if (place_in_list(call, member) < call->count)
		return tl_event_may_end(binding, member->life.born, call->gen);
	return call->overflowed && !binding->rule->selective &&
	       member->life.born <= call->gen && binding->life.born <= call->gen;
}

/* Tells whether @member may have wanted the exit of @call, and needs what was evicted. */
static bool exit_lost_to(const struct tl_kcall_details *call, const struct tl_member *member,
			 const struct tl_binding *binding)
{
	if (!call->evicted || !tl_event_may_end(binding, member->life.born, call->gen))
		return false;
	if (binding->rule->kept)
		return true;
	/* A member that is younger than the call may have been handed a lineage that was listed. */
	return member->lineage != call->lineage[0] &&
	       (binding->rule->selective || member->life.born > call->gen);
}

/* Serves the exit for a rule that needs more of the entry than its time. */
static noinline void exit_with_kept(const struct tl_member *member, struct tl_binding *binding,
				    struct tl_event event, struct tl_kcall_details *call)
{
	struct tl_kept kept = { .mark = call->has_mark ? &call->mark : NULL };
	unsigned int place = place_in_list(call, member);
	u16 stash = place < call->count ? call->stash[place] : 0;
	struct pt_regs regs;

	if (call->has_regs) {
		tl_arch_restore_args(&regs, &call->args);
		kept.regs = &regs;
	}
	if (stash) {
		call->stash[place] = 0;
		kept.values = tl_stash_take(stash, call->owner);
		if (!kept.values) {
			tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
			return;
		}
	}
	tl_event_exit(binding, event, (struct tl_return) { .began = call->time, .kept = &kept });
	if (stash)
		tl_stash_free(stash);
}

static void time_group(const struct tl_binding *binding, u64 group, u64 began, u64 ended)
{
	if (binding->rule->kept)
		tl_group_add_duration(binding, group, tl_duration(began, ended));
}

/* Serves an entry, or with @ending an exit, for every session that holds the task. */
static noinline void serve_all_holders(unsigned long key, unsigned long caller,
				       const struct pt_regs *regs,
				       struct tl_kcall_details *opening,
				       struct tl_kcall_details *ending)
{
	struct tl_event event = { .regs = regs, .caller = caller };
	struct tl_member *member;
	struct tl_walk walk;
	u32 outer;
	u64 gen;

	tl_drain_pending();
	outer = tl_guard_enter();
	gen = tl_gen();
	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = tl_binding_find(key, member->session, gen);

		if (!binding)
			continue;
		if (ending && exit_lost_to(ending, member, binding)) {
			tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
			continue;
		}
		if (ending && !exit_wanted_by(ending, member, binding))
			continue;
		if (tl_guard_recursed(outer)) {
			if (ending || !binding->rule->under || tl_drain_may_be_pending() ||
			    !tl_is_in_no_tree())
				tl_event_lose(member->session, TRACECTL_LOST_RECURSION);
			continue;
		}

		if (!event.time)
			event.time = tl_gen_time(gen);
		if (!ending)
			enter_for_member(member, binding, event, opening);
		else if (ending->group && binding->rule->shortcut == TL_SHORTCUT_GROUP)
			time_group(binding, ending->group, ending->time, event.time);
		else if (binding->rule->keeps)
			exit_with_kept(member, binding, event, ending);
		else
			tl_event_exit(binding, event, (struct tl_return) { .began = ending->time });
	}
	if (opening)
		opening->gen = gen;
	if (ending && !tl_guard_recursed(outer))
		tl_trees_call_ended(key, ending->time);
	tl_guard_leave(outer);
}

void tl_kernel_entry_slow(unsigned long key, unsigned long caller, const struct pt_regs *regs,
			  struct tl_kcall *call)
{
	struct tl_kcall_details details;
	unsigned int i;

	details.count = 0;
	details.overflowed = false;
	details.has_regs = false;
	details.has_mark = false;
	details.evicted = false;
	details.owner = call;
	details.group = 0;
	details.key = key;
	details.tid = current->pid;
	serve_all_holders(key, caller, regs, call ? &details : NULL, NULL);
	for (i = 0; i < details.count; i++) {
		if (details.stash[i])
			tl_stash_hand_to(details.stash[i], call);
	}
	if (details.count)
		tl_kcall_store(call, &details);
}

noinline void tl_kernel_entry_in_group(const struct tl_binding *binding, u64 gen,
				       unsigned long caller, const struct pt_regs *regs,
				       struct tl_kcall *call)
{
	u64 group = 0;

	if (likely(!raw_cpu_read(tl_guard))) {
		tl_guard_enter();
		/* See enter_binding(). */
		if (likely(gen == tl_steady_gen()))
			group = tl_group_count_direct(binding, regs);
		if (call && group && binding->rule->kept) {
			call->time = ktime_get_mono_fast_ns();
			call->unusual = TL_KCALL_UNUSUAL | group << TL_KCALL_SHIFT;
		}
		tl_guard_leave(0);
	}
	if (unlikely(!group))
		tl_kernel_entry_slow(binding->key, caller, regs, call);
}

/* Serves the exit of such a call if there has been no commit since, and otherwise returns false. */
static bool exit_from_group(unsigned long key, const struct tl_kcall *call)
{
	u64 group = call->unusual >> TL_KCALL_SHIFT, gen;
	const struct tl_binding *binding = NULL;
	const struct tl_member *member;

	if ((call->unusual & (TL_KCALL_UNUSUAL | TL_KCALL_HAS_DETAILS)) != TL_KCALL_UNUSUAL ||
	    !group || raw_cpu_read(tl_guard))
		return false;

	tl_guard_enter();
	gen = tl_gen();
	member = call->gen == (u32)gen ? tl_sole_holder(tl_process_find(current), gen) : NULL;
	if (member && member->lineage == call->lineage)
		binding = tl_binding_find(key, member->session, gen);
	if (binding)
		tl_group_add_duration(binding, group,
				      tl_duration(call->time, ktime_get_mono_fast_ns()));
	tl_guard_leave(0);
	return binding;
}

static noinline void exit_for_all_holders(unsigned long key, unsigned long caller,
					  const struct pt_regs *regs, const struct tl_kcall *call)
{
	struct tl_kcall_details details;
	unsigned int i;

	tl_kcall_take(call, &details);
	serve_all_holders(key, caller, regs, NULL, &details);

	/* These belong to sessions that have gone, or that no longer want the exit. */
	for (i = 0; i < details.count; i++) {
		if (details.stash[i] && tl_stash_take(details.stash[i], call))
			tl_stash_free(details.stash[i]);
	}
}

void tl_kernel_exit_slow(unsigned long key, unsigned long caller, const struct pt_regs *regs,
			 const struct tl_kcall *call)
{
	if (!exit_from_group(key, call))
		exit_for_all_holders(key, caller, regs, call);
}

/* This is the ftrace callback, for rules that want no exit. */
void tl_kernel_entry_only(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			  struct ftrace_regs *fregs)
{
	handle_entry(ip, caller, tl_arch_ftrace_regs(fregs), false, NULL);
}
