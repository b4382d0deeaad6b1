// SPDX-License-Identifier: GPL-2.0-only
/*
 * Follows tasks as they fork, exec, exit, change names and move between cgroups, to keep
 * scopes up to date and to write the notices about them. A forked child is also made to
 * take out the jumps that it has inherited (jump/fork.c).
 *
 * The probes run in tracepoints that may not sleep, and unless noted in task context.
 * Newer kernels leave preemption on in a tracepoint, so each probe turns it off. Those
 * in task context may take tl_scope_lock, but never the batch mutex.
 */
#include <linux/binfmts.h>
#include <trace/events/signal.h>

#include "base/carrier.h"
#include "base/compat.h"
#include "event/drain.h"
#include "event/inherit.h"
#include "event/notice.h"
#include "event/tree.h"
#include "hooks/cgroups.h"
#include "hooks/jump/fork.h"
#include "hooks/lifecycle.h"
#include "hooks/names.h"
#include "hooks/tracepoints.h"
#include "hooks/user/attend.h"
#include "hooks/user/debugger.h"
#include "model/sched.h"
#include "model/scope.h"

#define RECENT_EXITS	256

static void on_cgroup_attach(void *unused, struct cgroup *cgroup, const char *path,
			     struct task_struct *task, bool threadgroup)
{
	guard(preempt)();
	tl_cgroups_task_moved(task, cgroup);
}

static void on_cgroup_rmdir(void *unused, struct cgroup *cgroup, const char *path)
{
	guard(preempt)();
	tl_cgroups_removed(cgroup);
}

static void on_task_rename(void *unused, struct task_struct *task, const char *name)
{
	guard(preempt)();
	tl_names_task_renamed(task, name);
}

static void on_process_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	if (!thread_group_leader(child))
		return;

	guard(preempt)();
	tl_drain_pending();
	tl_attend_fork(parent, child);
	tl_fork_done(child);
	tl_scope_fork(parent, child);
	tl_inherit_calls(parent, child);
	if (tl_may_be_held(tl_process_find(child))) {
		tl_sched_fork(child);
		tl_trees_fork(child);
	}
	tl_notice_fork(parent, child);
	tl_cgroups_task_forked(parent, child);
	tl_names_task_forked(parent, child);
}

static void on_process_exec(void *unused, struct task_struct *task, pid_t old_pid,
			    struct linux_binprm *bprm)
{
	guard(preempt)();
	tl_trees_abandon(true);
	tl_scope_exec(task);
	tl_notice_exec(task, bprm->filename);
}

/*
 * Threads that exit together may each find that none is left. This returns true
 * for only one of them.
 */
static bool claim_last_exit(struct task_struct *task)
{
	static u64 recent[RECENT_EXITS];
	u64 process = task->group_leader->start_time + task->tgid;

	return xchg(&recent[task->tgid % RECENT_EXITS], process) != process;
}

static void on_process_exit(void *unused, TL_EXIT_ARGS)
{
	struct signal_struct *signal = task->signal;
	int status = task->exit_code;
	bool last;

	guard(preempt)();
	last = TL_EXIT_GROUP_DEAD && claim_last_exit(task);
	if (last && signal->flags & SIGNAL_GROUP_EXIT)
		status = signal->group_exit_code;
	tl_trees_abandon(false);
	tl_notice_exit(task, status, last);
	tl_scope_exit(task, last);
}

/* This runs in an RCU callback, once @task has been reaped and has left its CPU for good. */
static void on_process_free(void *unused, struct task_struct *task)
{
	guard(preempt)();
	tl_thread_free(task);
}

/* This runs under the signal lock of @task, with interrupts off. */
static void on_signal_generate(void *unused, int signal, struct kernel_siginfo *info,
			       struct task_struct *task, int group, int result)
{
	if (signal == SIGSTOP && info == SEND_SIG_PRIV && in_task())
		tl_debugger_stops(task);
	else if (signal == SIGTRAP && task == current && in_task() && info > SEND_SIG_PRIV &&
		 info->si_code == SI_KERNEL && result == TRACE_SIGNAL_DELIVERED)
		tl_attend_forced_trap();
}

static struct tl_tracepoint hooks[] = {
	{ .name = "sched_process_free", .probe = on_process_free },
	{ .name = "sched_process_exit", .probe = on_process_exit, .last = true },
	{ .name = "sched_process_exec", .probe = on_process_exec },
	{ .name = "sched_process_fork", .probe = on_process_fork },
	{ .name = "signal_generate", .probe = on_signal_generate },
	{ .name = "task_rename", .probe = on_task_rename },
	{ .name = "cgroup_attach_task", .probe = on_cgroup_attach },
	{ .name = "cgroup_rmdir", .probe = on_cgroup_rmdir },
};

int __init tl_lifecycle_init(void)
{
	return tl_tracepoints_find(hooks, ARRAY_SIZE(hooks));
}

int tl_lifecycle_hook(void)
{
	int err;

	tl_carriers_admit_children();
	err = tl_tracepoints_hook(hooks, ARRAY_SIZE(hooks));
	if (err)
		tl_carriers_end_children();
	return err;
}

/* Unhooks the tracepoints, and waits for the probes that are running. */
void tl_lifecycle_unhook(void)
{
	tl_tracepoints_unhook(hooks, ARRAY_SIZE(hooks));
	tl_carriers_end_children();
}
