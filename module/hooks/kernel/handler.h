/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The handlers of kernel functions' entries and exits. They run in any context, and
 * never sleep or allocate. They take no lock, except that of a chain of open calls
 * when they drain the hits of jumps. The usual case is here, to be compiled into the
 * callback of each kind of hook. handler.c has the others, and explains both.
 */
#ifndef TRACECTL_HOOKS_KERNEL_HANDLER_H
#define TRACECTL_HOOKS_KERNEL_HANDLER_H

#include "base/compat.h"
#include "base/guard.h"
#include "event/drain.h"
#include "event/event.h"
#include "event/tree.h"
#include "hooks/kernel/call.h"
#include "model/scope.h"

/* A function hooked with and without its return is two sites, so the key tells them apart. */
static __always_inline unsigned long tl_kernel_key(unsigned long ip, bool returns)
{
	return ip + returns;
}

void tl_kernel_entry_only(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			  struct ftrace_regs *fregs);

/* These serve every case but the usual one. @call is NULL if no exit will be reported. */
void tl_kernel_entry_slow(unsigned long key, unsigned long caller, const struct pt_regs *regs,
			  struct tl_kcall *call);
void tl_kernel_exit_slow(unsigned long key, unsigned long caller, const struct pt_regs *regs,
			 const struct tl_kcall *call);

/* Serves an entry for the sole holder, under a rule with TL_SHORTCUT_GROUP. @call may be NULL. */
void tl_kernel_entry_in_group(const struct tl_binding *binding, u64 gen, unsigned long caller,
			      const struct pt_regs *regs, struct tl_kcall *call);

static __always_inline struct tl_event outermost_event(u64 gen, const struct pt_regs *regs,
						       unsigned long caller)
{
	return (struct tl_event) {
		.time = tl_steady_time(gen), .regs = regs, .caller = caller, .outermost = true,
	};
}

/* Serves an entry under @binding, which was found in @gen, unless the case is not the usual one. */
static __always_inline bool enter_binding(struct tl_binding *binding, u64 gen, bool plain,
					  unsigned long caller, const struct pt_regs *regs,
					  bool returns, struct tl_kcall *call)
{
	struct tl_event event = { .regs = regs, .caller = caller, .outermost = true };
	u64 time;

	if (unlikely(raw_cpu_read(tl_guard) || tl_drain_may_be_pending()))
		return false;
	tl_guard_enter();
	event.time = ktime_get_mono_fast_ns();

	/*
	 * @gen was read outside the guard. If a commit has come since, a flush may have
	 * promised that there are no more events of that generation. Starting again from
	 * here, with the binding's key, spares every call a saved register.
	 */
	if (unlikely(gen != tl_steady_gen())) {
		tl_guard_leave(0);
		tl_kernel_entry_slow(binding->key, caller, regs, call);
		return true;
	}
	time = plain ? tl_event_plain_entry(binding, event).time :
		       tl_event_other_entry(binding, event).time;
	if (returns)
		call->time = time;
	tl_guard_leave(0);
	return true;
}

/* Serves an entry in the usual case. In any other it does nothing, and returns false. */
static __always_inline bool enter_for_sole_holder(const struct tl_process *process,
						  unsigned long key, unsigned long caller,
						  const struct pt_regs *regs, bool returns,
						  struct tl_kcall *call)
{
	u64 gen = tl_steady_gen();
	struct tl_member *member = tl_sole_holder(process, gen);
	struct tl_binding *binding;

	if (unlikely(!member))
		return false;
	binding = tl_binding_find(key, member->session, gen);
	if (unlikely(!binding))
		return true;

	if (returns) {
		call->gen = gen;
		call->lineage = member->lineage;
		call->binding = binding;
	}
	if (likely(binding->plain_entry))
		return enter_binding(binding, gen, true, caller, regs, returns, call);
	if (binding->rule->shortcut) {
		if (binding->rule->shortcut == TL_SHORTCUT_GROUP) {
			tl_kernel_entry_in_group(binding, gen, caller, regs, call);
			return true;
		}
		if (!tl_drain_may_be_pending() && tl_is_plainly_in_no_tree(false))
			return true;
	}
	if (tl_screen_rejects(&binding->rule->screen, regs))
		return true;
	if (returns && binding->rule->keeps)
		return false;
	return enter_binding(binding, gen, false, caller, regs, returns, call);
}

static __always_inline void handle_entry(unsigned long ip, unsigned long caller,
					 const struct pt_regs *regs, bool returns,
					 struct tl_kcall *call)
{
	unsigned long key = tl_kernel_key(ip, returns);
	struct tl_process *process;

	preempt_disable_notrace();
	if (!tl_rcu_watching())
		goto out;
	process = tl_process_find(current);
	if (!tl_may_be_held(process))
		goto out;

	if (unlikely(!enter_for_sole_holder(process, key, caller, regs, returns, call)))
		tl_kernel_entry_slow(key, caller, regs, call);
out:
	preempt_enable_notrace();
}

/* Serves an entry, and returns 0 if the exit is wanted, as the kernel's return hooks expect. */
static __always_inline int tl_kernel_entry(unsigned long ip, unsigned long caller,
					   const struct pt_regs *regs, struct tl_kcall *call)
{
	call->time = 0;
	handle_entry(ip, caller, regs, true, call);
	return !call->time;
}

/*
 * Serves an exit if there has been no commit since the entry. The binding that
 * the entry found is then still alive, and still the only one. Otherwise it
 * returns false.
 */
static __always_inline bool exit_for_sole_holder(unsigned long caller, const struct pt_regs *regs,
						 const struct tl_kcall *call)
{
	u64 gen = tl_gen();

	if (unlikely(call->gen != (u32)gen))
		return false;
	tl_event_exit(call->binding, outermost_event(gen, regs, caller),
		      (struct tl_return) { .began = call->time });
	return true;
}

static __always_inline void tl_kernel_exit(unsigned long ip, unsigned long caller,
					   const struct pt_regs *regs, const struct tl_kcall *call)
{
	bool done = false;

	preempt_disable_notrace();
	if (!tl_rcu_watching())
		goto out;

	if (likely(!(call->unusual & TL_KCALL_UNUSUAL) && !raw_cpu_read(tl_guard))) {
		tl_guard_enter();
		done = exit_for_sole_holder(caller, regs, call);
		tl_guard_leave(0);
	}
	if (unlikely(!done))
		tl_kernel_exit_slow(tl_kernel_key(ip, true), caller, regs, call);
out:
	preempt_enable_notrace();
}

#endif /* TRACECTL_HOOKS_KERNEL_HANDLER_H */
