// SPDX-License-Identifier: GPL-2.0-only
#include "compat.h"
#include "event.h"
#include "guard.h"
#include "kevent.h"
#include "scope.h"

static_assert(sizeof(struct tl_kcall) <= 120);

static noinline void count_recursion(unsigned long key)
{
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen = tl_gen();

	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		if (tl_binding_find(key, member->session, gen))
			tl_event_lose(member->session, TRACECTL_LOST_RECURSION);
	}
}

/* Whether a listing is needed to tell that the rule wanted a call's exit. */
static bool is_selective(const struct tl_rule *rule)
{
	return !rule->deferred && (rule->nr_tests || rule->sample > 1);
}

static __always_inline void remember(struct tl_kcall *call, const struct tl_member *member,
				     const struct tl_rule *rule, const struct pt_regs *regs)
{
	if (likely(call->count < TL_KCALL_LINEAGES))
		call->lineage[call->count++] = member->lineage;
	else if (is_selective(rule))
		tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
	else
		call->overflowed = true;

	if (unlikely(rule->deferred)) {
		call->has_regs = true;
		call->di = regs->di;
		call->si = regs->si;
		call->dx = regs->dx;
		call->cx = regs->cx;
		call->r8 = regs->r8;
		call->r9 = regs->r9;
		call->sp = regs->sp;
	}
}

/* With preemption off. @call is NULL, at compile time, where no exit will come. */
static __always_inline void enter(unsigned long key, unsigned long caller,
				  const struct pt_regs *regs, struct tl_process *process,
				  struct tl_kcall *call)
{
	struct tl_walk walk = { .task = current, .process = process };
	struct tl_member *member;
	struct tl_event event;
	u32 outer;

	if (unlikely(!tl_guard_enter(&outer))) {
		count_recursion(key);
		return;
	}

	event.regs = regs;
	event.caller = caller;
	event.gen = tl_gen_and_time(&event.time);
	tl_for_each_holder(member, &walk, event.gen) {
		struct tl_binding *binding = tl_binding_find(key, member->session, event.gen);

		if (binding && tl_event_entry(binding, &event, TRACECTL_RECORD_ENTRY, NULL) && call)
			remember(call, member, binding->rule, regs);
	}
	if (call) {
		call->time = event.time;
		call->gen = event.gen;
	}
	tl_guard_leave(outer);
}

/* Apart, so that a task out of scope does not pay for saving registers. */
static noinline void enter_only(unsigned long ip, unsigned long caller,
				struct tl_process *process, const struct pt_regs *regs)
{
	enter(tl_kernel_key(ip, false), caller, regs, process, NULL);
}

/* The ftrace callback, for rules that want no exit. */
void tl_kevent_ftrace(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs)
{
	struct tl_walk walk;

	preempt_disable_notrace();
	if (tl_rcu_watching() && tl_walk_init(&walk, current))
		enter_only(ip, caller, walk.process, tl_ftrace_regs(fregs));
	preempt_enable_notrace();
}

/* Returns whether anybody wants the exit. */
bool tl_kevent_entry(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		     struct tl_kcall *call)
{
	struct tl_walk walk;

	call->count = 0;
	call->overflowed = false;
	call->has_regs = false;

	preempt_disable_notrace();
	if (tl_rcu_watching() && tl_walk_init(&walk, current))
		enter(tl_kernel_key(ip, true), caller, regs, walk.process, call);
	preempt_enable_notrace();
	return call->count;
}

static __always_inline bool wanted_by(const struct tl_kcall *call, const struct tl_member *member,
				      const struct tl_binding *binding)
{
	unsigned int i;

	for (i = 0; i < call->count; i++) {
		if (likely(call->lineage[i] == member->lineage))
			return tl_event_may_end(binding, member->life.born, call->gen);
	}
	return call->overflowed && !is_selective(binding->rule) &&
	       member->life.born <= call->gen && binding->life.born <= call->gen;
}

/* There is no room to keep what the arguments point to: it is read now. */
static noinline void exit_with_args(struct tl_binding *binding, struct tl_event *event,
				    const struct tl_kcall *call)
{
	const struct pt_regs entry_regs = {
		.di = call->di, .si = call->si, .dx = call->dx, .cx = call->cx,
		.r8 = call->r8, .r9 = call->r9, .sp = call->sp,
	};
	const struct tl_return ending = { .began = call->time, .entry_regs = &entry_regs };

	tl_event_exit(binding, event, &ending);
}

void tl_kevent_exit(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		    const struct tl_kcall *call)
{
	const struct tl_return ending = { .began = call->time };
	unsigned long key = tl_kernel_key(ip, true);
	struct tl_member *member;
	struct tl_event event;
	struct tl_walk walk;
	u32 outer;

	preempt_disable_notrace();
	if (!tl_rcu_watching() || !tl_walk_init(&walk, current))
		goto out;
	if (unlikely(!tl_guard_enter(&outer))) {
		count_recursion(key);
		goto out;
	}

	event.regs = regs;
	event.caller = caller;
	event.gen = tl_gen_and_time(&event.time);
	tl_for_each_holder(member, &walk, event.gen) {
		struct tl_binding *binding = tl_binding_find(key, member->session, event.gen);

		if (!binding || !wanted_by(call, member, binding))
			continue;
		if (unlikely(call->has_regs))
			exit_with_args(binding, &event, call);
		else
			tl_event_exit(binding, &event, &ending);
	}
	tl_guard_leave(outer);
out:
	preempt_enable_notrace();
}
