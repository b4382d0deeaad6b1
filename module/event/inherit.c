// SPDX-License-Identifier: GPL-2.0-only
/*
 * A child of fork() returns from the calls that its parent's thread had open. If
 * the child is traced too, it gets a copy of them, so that those returns have
 * exit records. This runs in the fork tracepoint, with preemption off, before the
 * child runs; it takes tl_scope_lock and allocates atomically.
 */
#include "event/inherit.h"
#include "event/user_hit.h"

void tl_inherit_calls(struct task_struct *parent, struct task_struct *child)
{
	struct tl_process *process = tl_process_find(parent);
	struct tl_calls *calls = process ? READ_ONCE(process->calls) : NULL;
	struct tl_call *call, *next;
	struct tl_walk walk;
	u32 outer;

	lockdep_assert_preemption_disabled();
	if (!calls || !tl_walk_init(&walk, child))
		return;

	outer = tl_guard_enter();
	call = tl_calls_copy(calls, parent->pid, child->pid, tl_call_lose_exit);
	calls = call ? tl_process_calls(child) : NULL;
	if (!calls)
		tl_calls_lose(call);
	for (; calls && call; call = next) {
		next = call->next;
		call->next = NULL;
		tl_calls_put_or_lose(calls, call);
	}
	tl_guard_leave(outer);
}
