// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has the breakpoints refreshed when a process enters or leaves a traced cgroup.
 *
 * A refresh visits every user site of a session, and a busy machine moves processes all
 * the time. So only a move across the border of a traced cgroup causes one, and only
 * for that cgroup's sessions. The kernel's tracepoint comes after the move and does not
 * say where the task was, so while any cgroup is traced, the function that moves tasks
 * is hooked as well. Without that hook, a task may have come from anywhere.
 *
 * The handlers may not sleep, so the refresh is deferred.
 *
 * A scope holds a cgroup, not its path. So the removal of a traced cgroup is a gap: one that
 * is made in its place, as when systemd restarts a unit, is not traced.
 */
#include "arch/arch.h"
#include "base/deferred.h"
#include "base/resume.h"
#include "event/notice.h"
#include "hooks/cgroups.h"
#include "hooks/functions.h"
#include "model/scope.h"

/* The kernel's cgroup_mutex lets one task be moved at a time, and keeps @from alive. */
static struct {
	struct task_struct *task;
	struct cgroup *from;
} move;

/* This is cgroup_attach_task(destination, task, whole process). */
static bool before_task_move(struct pt_regs *regs)
{
	move.task = (struct task_struct *)tl_arch_kernel_arg(regs, 1);
	move.from = tl_cgroup_before_move(move.task, tl_arch_kernel_arg(regs, 2) & 0xff);
	return false;
}

static const struct tl_function task_move = { "cgroup_attach_task", before_task_move };
static unsigned long task_move_address;
static bool hooked;

static struct tl_function_set move_hook = {
	.functions = &task_move,
	.count = 1,
	.addresses = &task_move_address,
};

/* Hooks the function that moves tasks if any cgroup is traced, and else unhooks it. */
void tl_cgroups_update_hook(void)
{
	bool wanted = READ_ONCE(tl_scopes.nr_cgroups);

	tl_assert_batch();
	if (wanted && !hooked) {
		/* A move that failed may have left this behind. */
		WRITE_ONCE(move.task, NULL);
		/* Pairs with tl_cgroups_task_moved(). */
		smp_store_release(&hooked, !tl_functions_hook(&move_hook));
	} else if (!wanted && hooked) {
		WRITE_ONCE(hooked, false);
		tl_functions_unhook(&move_hook);
	}
}

static void wait_for_cgroup_refresh(void *unused)
{
	/* A task that is exiting will hit nothing, and a signal could no longer end its wait. */
	if (current->flags & PF_EXITING)
		tl_defer(TL_DEFER_REFRESH_CROSSED);
	else
		tl_defer_and_wait(TL_DEFER_REFRESH_CROSSED);
}

/*
 * If the task has entered a traced cgroup, @waiter waits for the refresh before it
 * returns to user space, so that no hit is missed. A fatal signal ends the wait.
 */
static void on_cgroup_change(struct task_struct *waiter, struct cgroup *from, struct cgroup *to)
{
	unsigned int crossed;

	lockdep_assert_preemption_disabled();
	if (from == to || !READ_ONCE(tl_scopes.nr_cgroups))
		return;
	crossed = tl_scope_mark_crossed(from, to);
	if (!crossed)
		return;
	tl_defer(TL_DEFER_DROP_UNWATCHED);
	if (!(crossed & TL_SCOPE_ENTERED) || waiter->flags & PF_KTHREAD ||
	    !tl_on_resume(waiter, wait_for_cgroup_refresh, NULL))
		tl_defer(TL_DEFER_REFRESH_CROSSED);
}

/* The current task has moved @task or its process, in any hierarchy. Only the unified one matters. */
void tl_cgroups_task_moved(struct task_struct *task, struct cgroup *to)
{
	/* Pairs with tl_cgroups_update_hook(). */
	bool seen = smp_load_acquire(&hooked) && xchg(&move.task, NULL) == task;

	if (to->root == tl_task_cgroup(task)->root)
		on_cgroup_change(current, seen ? move.from : NULL, to);
}

/* @cgroup has been removed, from any hierarchy. */
void tl_cgroups_removed(struct cgroup *cgroup)
{
	u64 id = cgroup_id(cgroup), gen = tl_gen();
	struct tl_member *member;

	rcu_read_lock();
	hlist_for_each_entry_rcu(member, tl_cgroup_bucket(id), node) {
		if (member->cgroup == id && cgroup->root == tl_task_cgroup(current)->root &&
		    tl_alive(&member->life, gen))
			tl_notice_gap(member->session, NULL, TRACECTL_GAP_CGROUP, 0);
	}
	rcu_read_unlock();
}

/* A child can be born into another cgroup than its parent's. */
void tl_cgroups_task_forked(struct task_struct *parent, struct task_struct *child)
{
	on_cgroup_change(child, tl_task_cgroup(parent), tl_task_cgroup(child));
}
