// SPDX-License-Identifier: GPL-2.0-only
/*
 * Has the breakpoints refreshed when a process takes or gives up a traced name.
 *
 * An exec needs nothing, because it sets the name before it maps the new program. That
 * leaves prctl() and /proc/PID/comm, and a fork from a thread that has a name of its own.
 * The kernel's tracepoint comes before the name changes, when the uprobe filter would
 * still see the old one. So the task that caused the change sees to it on its way back
 * to user space, and waits there if its process needs new breakpoints. Where it cannot be
 * asked to, the breakpoints are refreshed at once, and again when the name must have changed.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "arch/arch.h"
#include "base/deferred.h"
#include "base/resume.h"
#include "event/drain.h"
#include "hooks/functions.h"
#include "hooks/names.h"
#include "model/scope.h"

#define SECOND_REFRESH_DELAY	(HZ / 10)

struct renaming {
	struct tl_resume resume;
	char from[TASK_COMM_LEN];
	char to[TASK_COMM_LEN];
};

/* Tells whether a new name for @task is a new name for a program that is running. */
static bool names_running_program(const struct task_struct *task)
{
	return task == task->group_leader && !(task->flags & PF_KTHREAD) && !task->in_execve;
}

/*
 * This is __set_task_comm(task, name, exec). Hits are judged by the name that their process
 * had, so those that other threads have logged are served first. The tracepoint cannot wait
 * for other CPUs, since it may hold the task's lock.
 */
static bool before_rename(struct pt_regs *regs)
{
	struct task_struct *task = (struct task_struct *)tl_arch_kernel_arg(regs, 0);

	if (names_running_program(task) && !thread_group_empty(task))
		tl_drain_buffers();
	return false;
}

static const struct tl_function rename_function = { "__set_task_comm", before_rename };
static unsigned long rename_address;
static bool hooked;

static struct tl_function_set rename_hook = {
	.functions = &rename_function,
	.count = 1,
	.addresses = &rename_address,
};

static void refresh_all_names(struct work_struct *work)
{
	rcu_read_lock();
	if (tl_scope_mark_named()) {
		tl_defer(TL_DEFER_DROP_UNWATCHED);
		tl_defer(TL_DEFER_REFRESH_CROSSED);
	}
	rcu_read_unlock();
}

static DECLARE_DELAYED_WORK(second_refresh, refresh_all_names);

/* Hooks the function that renames tasks if any name is traced, and else unhooks it. */
void tl_names_update_hook(void)
{
	bool wanted = READ_ONCE(tl_scopes.nr_names);

	tl_assert_batch();
	if (wanted && !hooked) {
		hooked = !tl_functions_hook(&rename_hook);
	} else if (!wanted && hooked) {
		tl_functions_unhook(&rename_hook);
		hooked = false;
	}
	/* The reaper calls this once more, a grace period after the last name has gone. */
	if (!wanted)
		cancel_delayed_work_sync(&second_refresh);
}

/* Starts the refresh of the scopes that are concerned, and returns TL_SCOPE_* for them. */
static unsigned int refresh_scopes(const char *from, const char *to)
{
	unsigned int crossed;

	rcu_read_lock();
	crossed = tl_scope_mark_renamed(from, to);
	rcu_read_unlock();
	if (crossed) {
		tl_defer(TL_DEFER_DROP_UNWATCHED);
		tl_defer(TL_DEFER_REFRESH_CROSSED);
	}
	return crossed;
}

static void finish_renaming(struct tl_resume *resume)
{
	struct renaming *renaming = container_of(resume, struct renaming, resume);
	unsigned int crossed = refresh_scopes(renaming->from, renaming->to);

	kfree(renaming);
	/* A task that is exiting will hit nothing, and a signal could no longer end its wait. */
	if (crossed & TL_SCOPE_ENTERED && !(current->flags & PF_EXITING))
		tl_defer_and_wait(TL_DEFER_REFRESH_CROSSED);
}

static void begin_renaming(struct task_struct *waiter, const char *from, const char *to)
{
	struct renaming *renaming = kmalloc(sizeof(*renaming), GFP_ATOMIC | __GFP_NOWARN);

	lockdep_assert_preemption_disabled();
	if (renaming) {
		strscpy(renaming->from, from, sizeof(renaming->from));
		strscpy(renaming->to, to, sizeof(renaming->to));
		if (tl_resume_queue(waiter, &renaming->resume, finish_renaming, false))
			return;
		kfree(renaming);
	}
	if (refresh_scopes(from, to))
		mod_delayed_work(system_long_wq, &second_refresh, SECOND_REFRESH_DELAY);
}

/*
 * The current task is about to rename @task. This does not ask whether any name is traced,
 * because a batch may add one and then read the old name.
 */
void tl_names_task_renamed(struct task_struct *task, const char *name)
{
	if (names_running_program(task))
		begin_renaming(current, task->comm, name);
}

/* A child has the name of the thread that forked, and the breakpoints of its process. */
void tl_names_task_forked(struct task_struct *parent, struct task_struct *child)
{
	const char *from = parent->group_leader->comm;

	if (READ_ONCE(tl_scopes.nr_names) && child->mm && strcmp(from, child->comm))
		begin_renaming(child, from, child->comm);
}
