/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the module keeps for a process: its members, its open calls, and whether
 * it is a client. A struct tl_process exists only while there is something to
 * keep.
 *
 * A process is known by its struct pid. That survives an exec from any thread
 * and the exit of the main thread, and a reference keeps it from being reused.
 *
 * Processes are changed under tl_scope_lock, and read under RCU or with
 * preemption off.
 */
#ifndef TRACECTL_MODEL_PROCESS_H
#define TRACECTL_MODEL_PROCESS_H

#include <linux/pid_namespace.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>

#include "base/context.h"

#define TL_PROCESS_BUCKETS	4096

struct tl_calls;
struct tl_member;

struct tl_process {
	struct hlist_node node;
	struct pid *pid;
	struct hlist_head members;	/* see scope.h */
	struct tl_member __rcu *sole;	/* its only member, unless conditional */
	struct tl_calls *calls;		/* see calls.h; NULL until the first */
	unsigned int clients;		/* its descriptors of the device */
	bool check_calls;		/* for event/unwatched.c */

	/*
	 * This is its nearest ancestor that has a struct tl_process. A
	 * hand-over needs it to find descendants that were orphaned, whose
	 * real_parent no longer tells.
	 */
	struct tl_process *ancestor;
	struct list_head descendants;
	struct list_head sibling;
	struct rcu_head rcu;
};

/*
 * This protects processes and members. It is taken in task context only, and
 * never by the handler of a kernel function.
 */
extern spinlock_t tl_scope_lock;
extern struct hlist_head tl_processes[TL_PROCESS_BUCKETS];

static __always_inline struct hlist_head *tl_process_bucket(const struct task_struct *task)
{
	return &tl_processes[task->tgid & (TL_PROCESS_BUCKETS - 1)];
}

static __always_inline struct tl_process *tl_process_find(const struct task_struct *task)
{
	struct tl_process *process;

	tl_assert_rcu();
	hlist_for_each_entry_rcu_notrace(process, tl_process_bucket(task), node) {
		if (likely(process->pid == task->signal->pids[PIDTYPE_TGID]))
			return process;
	}
	return NULL;
}

/* Does what pid_nr_ns() does. That function can be traced, so the event path avoids it. */
static inline u32 tl_pid_in(const struct pid *pid, const struct pid_namespace *ns)
{
	if (!pid || pid->level < ns->level || pid->numbers[ns->level].ns != ns)
		return 0;
	return pid->numbers[ns->level].nr;
}

bool tl_pid_descends(struct pid *pid, const struct pid *ancestor);
struct tl_process *tl_process_of_parent(struct task_struct *task);

/* These need tl_scope_lock. */
struct tl_process *tl_process_get(struct task_struct *task);
void tl_process_free_if_unused(struct tl_process *process);
void tl_process_set_ancestor(struct tl_process *ancestor, struct tl_process *child);
bool tl_process_descends(const struct tl_process *process, const struct tl_process *from);
void tl_process_forget_calls(struct tl_process *process);

struct tl_calls *tl_process_calls(struct task_struct *task);
struct tl_process *tl_process_add_client(void);
void tl_process_drop_client(struct tl_process *process);
void tl_processes_for_each(void (*func)(struct tl_process *process));
void tl_processes_purge(void);

#endif /* TRACECTL_MODEL_PROCESS_H */
