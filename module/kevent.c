// SPDX-License-Identifier: GPL-2.0-only
/*
 * Each handler serves the usual case itself: one session holds the task, and no
 * event is interrupted. It leaves every other case to a walk, out of line.
 */
#include "compat.h"
#include "event.h"
#include "guard.h"
#include "kevent.h"
#include "scope.h"

static_assert(sizeof(struct tl_kcall) <= 120);

/* Whether a listing is needed to tell that the rule wanted a call's exit. */
static bool is_selective(const struct tl_rule *rule)
{
	return !rule->deferred && (rule->nr_tests || rule->sample > 1);
}

static noinline void save_regs(struct tl_kcall *call, const struct pt_regs *regs)
{
	call->has_regs = true;
	call->di = regs->di;
	call->si = regs->si;
	call->dx = regs->dx;
	call->cx = regs->cx;
	call->r8 = regs->r8;
	call->r9 = regs->r9;
	call->sp = regs->sp;
}

/* @call is NULL where no exit will come. Returns whether the session wants it. */
static __always_inline bool enter(struct tl_binding *binding, struct tl_event event,
				  struct tl_kcall *call)
{
	u64 time;

	if (call && unlikely(!binding->plain_entry) && binding->rule->deferred)
		save_regs(call, event.regs);
	time = tl_event_entry(binding, event).time;
	if (!call || !time)
		return false;
	call->time = time;
	return true;
}

static void list(struct tl_kcall *call, const struct tl_member *member, const struct tl_rule *rule)
{
	if (call->count < TL_KCALL_LINEAGES)
		call->lineage[call->count++] = member->lineage;
	else if (is_selective(rule))
		tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
	else
		call->overflowed = true;
}

static __always_inline bool wanted_by(const struct tl_kcall *call, const struct tl_member *member,
				      const struct tl_binding *binding)
{
	unsigned int i = 0;

	do {
		if (likely(call->lineage[i] == member->lineage))
			return tl_event_may_end(binding, member->life.born, call->gen);
	} while (++i < call->count);
	return call->overflowed && !is_selective(binding->rule) &&
	       member->life.born <= call->gen && binding->life.born <= call->gen;
}

/* There is no room to keep what the arguments point to: it is read now. */
static noinline void leave_with_args(struct tl_binding *binding, struct tl_event event,
				     const struct tl_kcall *call)
{
	const struct pt_regs regs = {
		.di = call->di, .si = call->si, .dx = call->dx, .cx = call->cx,
		.r8 = call->r8, .r9 = call->r9, .sp = call->sp,
	};

	tl_event_exit(binding, event,
		      (struct tl_return) { .began = call->time, .entry_regs = &regs });
}

static __always_inline void leave(struct tl_binding *binding, struct tl_event event,
				  const struct tl_kcall *call)
{
	if (unlikely(call->has_regs))
		leave_with_args(binding, event, call);
	else
		tl_event_exit(binding, event, (struct tl_return) { .began = call->time });
}

/* An entry, or with @ending an exit, for every session that holds the task. */
static noinline void walk_holders(unsigned long key, unsigned long caller,
				  const struct pt_regs *regs, struct tl_kcall *opening,
				  const struct tl_kcall *ending)
{
	struct tl_event event = { .regs = regs, .caller = caller };
	u32 outer = tl_guard_enter();
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen = tl_gen();

	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = tl_binding_find(key, member->session, gen);

		if (!binding || (ending && !wanted_by(ending, member, binding)))
			continue;
		if (tl_guard_recursed(outer)) {
			tl_event_lose(member->session, TRACECTL_LOST_RECURSION);
			continue;
		}

		if (!event.time)
			event.time = tl_gen_time(gen);
		if (ending)
			leave(binding, event, ending);
		else if (enter(binding, event, opening))
			list(opening, member, binding->rule);
	}
	if (opening)
		opening->gen = gen;
	tl_guard_leave(outer);
}

/*
 * With preemption off. In the usual case, takes the guard and returns true with
 * *@member and *@gen set. Otherwise it has dealt with the hit.
 */
static __always_inline bool begin(unsigned long key, unsigned long caller,
				  const struct pt_regs *regs, struct tl_kcall *opening,
				  const struct tl_kcall *ending, struct tl_member **member, u64 *gen)
{
	struct tl_process *process;

	if (!tl_rcu_watching())
		return false;
	process = tl_process_find(current);
	if (!tl_may_be_held(process))
		return false;

	if (likely(!raw_cpu_read(tl_guard))) {
		tl_guard_enter();
		*gen = tl_gen();
		*member = tl_sole_holder(process, *gen);
		if (likely(*member))
			return true;
		tl_guard_leave(0);
	}
	walk_holders(key, caller, regs, opening, ending);
	return false;
}

static __always_inline void on_entry(unsigned long key, unsigned long caller,
				     const struct pt_regs *regs, struct tl_kcall *call)
{
	struct tl_binding *binding;
	struct tl_member *member;
	u64 gen;

	preempt_disable_notrace();
	if (begin(key, caller, regs, call, NULL, &member, &gen)) {
		binding = tl_binding_find(key, member->session, gen);
		if (call) {
			call->gen = gen;
			call->lineage[0] = member->lineage;
		}
		if (likely(binding) &&
		    enter(binding, (struct tl_event) { tl_gen_time(gen), regs, caller }, call))
			call->count = 1;
		tl_guard_leave(0);
	}
	preempt_enable_notrace();
}

/* The ftrace callback, for rules that want no exit. */
void tl_kevent_ftrace(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs)
{
	on_entry(tl_kernel_key(ip, false), caller, tl_ftrace_regs(fregs), NULL);
}

/* As the kernel's return hooks expect: 0 if the exit is wanted. */
int tl_kevent_entry(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		    struct tl_kcall *call)
{
	call->count = 0;
	call->overflowed = false;
	call->has_regs = false;
	on_entry(tl_kernel_key(ip, true), caller, regs, call);
	return !call->count;
}

void tl_kevent_exit(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		    const struct tl_kcall *call)
{
	unsigned long key = tl_kernel_key(ip, true);
	struct tl_binding *binding;
	struct tl_member *member;
	u64 gen;

	preempt_disable_notrace();
	if (begin(key, caller, regs, NULL, call, &member, &gen)) {
		binding = tl_binding_find(key, member->session, gen);
		if (likely(binding) && wanted_by(call, member, binding))
			leave(binding, (struct tl_event) { tl_gen_time(gen), regs, caller }, call);
		tl_guard_leave(0);
	}
	preempt_enable_notrace();
}
