// SPDX-License-Identifier: GPL-2.0-only
/*
 * Dropping the open calls that no session watches any more.
 *
 * When a process leaves a scope, or is handed to a session that does not hook a
 * function's exits, a call that is open can return unseen and stay in the
 * table. If its lineage were watched again later, after another hand-over or on
 * a return to a cgroup, the old entry would be paired with the exit of a newer
 * call from the same place, and give a wrong duration. So such calls are
 * dropped whenever scopes change. This runs in task context, and takes
 * tl_scope_lock.
 */
#include "event/event.h"
#include "event/unwatched.h"
#include "model/calls.h"
#include "model/scope.h"

static bool hooks_exits(const struct tl_binding *binding)
{
	return READ_ONCE(binding->nr_used) && (binding->nr_exits || binding->site->key.returns);
}

static bool call_is_watched(const struct tl_call *call, const void *data)
{
	const struct tl_process *process = data;
	struct task_struct *task = pid_task(find_pid_ns(call->tid, &init_pid_ns), PIDTYPE_PID);
	const struct tl_binding *binding;
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen = tl_gen();

	/* A fiber outlives the thread that it began on. */
	if (!task || tl_process_find(task) != process)
		task = pid_task(process->pid, PIDTYPE_TGID);
	if (!task)
		return false;

	tl_walk_init(&walk, task);
	tl_for_each_holder(member, &walk, gen) {
		if (member->lineage != call->key.lineage)
			continue;
		binding = tl_binding_find(call->function, member->session, gen);
		return binding && hooks_exits(binding) &&
		       tl_event_may_end(binding, member->life.born, call->gen);
	}
	return false;
}

static void drop_unwatched(struct tl_process *process)
{
	lockdep_assert_held(&tl_scope_lock);
	rcu_read_lock();
	if (process->calls)
		tl_calls_filter(process->calls, call_is_watched, process);
	rcu_read_unlock();
}

static void drop_unwatched_if_marked(struct tl_process *process)
{
	if (process->check_calls)
		drop_unwatched(process);
	process->check_calls = false;
}

/*
 * Drops the unwatched calls in the processes of the stamped members that are
 * not alive. A batch calls this twice. Before the commit those are the new
 * members, which could revive an old call. After it they are the dead members,
 * which may have left a call behind.
 */
void tl_unwatched_drop_stamped(void)
{
	struct tl_member *member;
	bool some = false, all = false;

	tl_assert_batch();
	spin_lock(&tl_scope_lock);
	list_for_each_entry(member, &tl_stamped_members, batch_node) {
		if (tl_alive(&member->life, tl_gen()))
			continue;
		if (!member->process)
			all = true;
		else
			member->process->check_calls = true;
		some = true;
	}
	spin_unlock(&tl_scope_lock);

	if (some)
		tl_processes_for_each(all ? drop_unwatched : drop_unwatched_if_marked);
}

static bool keep_none(const struct tl_call *call, const void *data)
{
	return false;
}

/* Drops all the open calls of the process of @mm, which has lost its breakpoints for a while. */
void tl_unwatched_drop_process(struct mm_struct *mm)
{
	struct tl_process *process;
	struct task_struct *owner;

	rcu_read_lock();
	spin_lock(&tl_scope_lock);
	owner = rcu_dereference(mm->owner);
	process = owner && pid_alive(owner) ? tl_process_find(owner) : NULL;
	if (process && process->calls)
		tl_calls_filter(process->calls, keep_none, NULL);
	spin_unlock(&tl_scope_lock);
	rcu_read_unlock();
}

/*
 * Drops the unwatched calls of every process, after one has changed its cgroup.
 * It does not take the batch mutex, so that a long batch cannot delay it until
 * the process is back.
 */
void tl_unwatched_drop_all(void)
{
	tl_processes_for_each(drop_unwatched);
}
