// SPDX-License-Identifier: GPL-2.0-only
/*
 * The table of processes; see process.h. The functions that do not assert
 * tl_scope_lock take it themselves, and all allocation is atomic.
 */
#include <linux/slab.h>

#include "model/calls.h"
#include "model/process.h"

DEFINE_SPINLOCK(tl_scope_lock);
struct hlist_head tl_processes[TL_PROCESS_BUCKETS];

/*
 * Finds or makes the entry of @task's process, or returns NULL. Unless the
 * caller adds something to it, it calls tl_process_free_if_unused() before it
 * unlocks.
 */
struct tl_process *tl_process_get(struct task_struct *task)
{
	struct tl_process *process = tl_process_find(task);
	struct pid *pid = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);

	lockdep_assert_held(&tl_scope_lock);
	if (process || !pid)
		return process;

	process = kzalloc(sizeof(*process), GFP_ATOMIC | __GFP_NOWARN);
	if (!process)
		return NULL;
	process->pid = get_pid(pid);
	INIT_LIST_HEAD(&process->descendants);
	INIT_LIST_HEAD(&process->sibling);
	hlist_add_head_rcu(&process->node, tl_process_bucket(task));
	return process;
}

static void free_process(struct rcu_head *rcu)
{
	struct tl_process *process = container_of(rcu, struct tl_process, rcu);

	put_pid(process->pid);
	kfree(process);
}

void tl_process_set_ancestor(struct tl_process *ancestor, struct tl_process *child)
{
	lockdep_assert_held(&tl_scope_lock);
	child->ancestor = ancestor;
	list_del_init(&child->sibling);
	if (ancestor)
		list_add(&child->sibling, &ancestor->descendants);
}

/* Frees @process if nothing is kept for it. */
void tl_process_free_if_unused(struct tl_process *process)
{
	struct tl_process *child, *next;

	lockdep_assert_held(&tl_scope_lock);
	if (!hlist_empty(&process->members) || process->calls || process->clients)
		return;

	list_for_each_entry_safe(child, next, &process->descendants, sibling)
		tl_process_set_ancestor(process->ancestor, child);
	list_del(&process->sibling);
	hlist_del_rcu(&process->node);
	call_rcu(&process->rcu, free_process);
}

/* Tells whether the process @pid is @ancestor, or a descendant by the kernel's parent links. */
bool tl_pid_descends(struct pid *pid, const struct pid *ancestor)
{
	struct task_struct *task;
	bool descends;

	rcu_read_lock();
	task = pid_task(pid, PIDTYPE_TGID);
	while (task && pid_alive(task) && !is_idle_task(task) && task_tgid(task) != ancestor) {
		struct task_struct *parent = rcu_dereference(task->real_parent);

		/* A parent that has just been reaped has given its children to another. */
		if (pid_alive(parent) || parent == rcu_access_pointer(task->real_parent))
			task = parent;
	}
	descends = task && task_tgid(task) == ancestor;
	rcu_read_unlock();
	return descends;
}

/* Returns the entry of the parent of @task, or NULL. */
struct tl_process *tl_process_of_parent(struct task_struct *task)
{
	tl_assert_rcu();
	return pid_alive(task) ? tl_process_find(rcu_dereference(task->real_parent)) : NULL;
}

/* Tells whether @process is @from or a descendant of it. */
bool tl_process_descends(const struct tl_process *process, const struct tl_process *from)
{
	lockdep_assert_held(&tl_scope_lock);
	for (; process; process = process->ancestor) {
		if (process == from || tl_pid_descends(process->pid, from->pid))
			return true;
	}
	return false;
}

/* Frees the open calls. No thread of the process may be in a user probe's handler. */
void tl_process_forget_calls(struct tl_process *process)
{
	struct tl_calls *calls = process->calls;

	lockdep_assert_held(&tl_scope_lock);
	/* An interrupt may drain the current task's buffer at any time. */
	WRITE_ONCE(process->calls, NULL);
	barrier();
	tl_calls_free(calls);
}

/*
 * Returns the table of open calls of @task, which is current or has not run
 * yet. It is made if need be, and the result is NULL if there is no memory.
 */
struct tl_calls *tl_process_calls(struct task_struct *task)
{
	struct tl_calls *calls = NULL;
	struct tl_process *process;

	spin_lock(&tl_scope_lock);
	process = tl_process_get(task);
	if (process) {
		if (!process->calls) {
			/*
			 * Other threads read the pointer without the lock, and
			 * must see an empty table.
			 */
			smp_store_release(&process->calls, tl_calls_alloc());
		}
		calls = process->calls;
		tl_process_free_if_unused(process);
	}
	spin_unlock(&tl_scope_lock);
	return calls;
}

/*
 * Notes that the calling process has the device open. Wide members then leave
 * it out, so that a reader does not trace itself.
 */
struct tl_process *tl_process_add_client(void)
{
	struct tl_process *process;

	spin_lock(&tl_scope_lock);
	process = tl_process_get(current);
	if (process)
		WRITE_ONCE(process->clients, process->clients + 1);
	spin_unlock(&tl_scope_lock);
	return process;
}

void tl_process_drop_client(struct tl_process *process)
{
	spin_lock(&tl_scope_lock);
	WRITE_ONCE(process->clients, process->clients - 1);
	tl_process_free_if_unused(process);
	spin_unlock(&tl_scope_lock);
}

/* Calls @func for each process, under the lock. @func may free that process. */
void tl_processes_for_each(void (*func)(struct tl_process *process))
{
	struct tl_process *process;
	struct hlist_node *next;
	unsigned int i;

	tl_assert_may_sleep();
	for (i = 0; i < TL_PROCESS_BUCKETS; i++) {
		if (hlist_empty(&tl_processes[i]))
			continue;
		spin_lock(&tl_scope_lock);
		hlist_for_each_entry_safe(process, next, &tl_processes[i], node)
			func(process);
		spin_unlock(&tl_scope_lock);
		cond_resched();
	}
}

static void purge_process(struct tl_process *process)
{
	tl_process_forget_calls(process);
	tl_process_free_if_unused(process);
}

/* Frees all open calls once nothing is hooked, since no exit will be seen that could. */
void tl_processes_purge(void)
{
	tl_assert_batch();
	tl_processes_for_each(purge_process);
}
