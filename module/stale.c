// SPDX-License-Identifier: GPL-2.0-only
/*
 * An open call that no session watches can return unseen. Were its lineage to
 * be watched again, after a hand-over or on a return to a cgroup, it would be
 * paired with the exit of a later call from the same place. So it is dropped.
 */
#include "calls.h"
#include "event.h"
#include "scope.h"
#include "stale.h"

static bool is_watched(const struct tl_call *call, const void *data)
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
		return binding && binding->nr_used &&
		       tl_event_may_end(binding, member->life.born, call->gen);
	}
	return false;
}

static void drop(struct tl_process *process)
{
	guard(rcu)();
	if (process->calls)
		tl_calls_filter(process->calls, is_watched, process);
}

/* In the processes whose members the batch changes. */
void tl_stale_drop_stamped(void)
{
	struct tl_process *last = NULL;
	struct tl_member *member;

	guard(spinlock)(&tl_scope_lock);
	list_for_each_entry(member, &tl_stamped_members, batch_node) {
		if (member->process && member->process != last)
			drop(member->process);
		last = member->process;
	}
}

void tl_stale_drop_all(void)
{
	tl_processes_for_each(drop);
}
