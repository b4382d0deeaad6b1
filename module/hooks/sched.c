// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the totals of model/sched.h as threads are switched and woken. No event is written.
 *
 * A thread is asleep from when it blocks until sched_wakeup, which the kernel fires as it
 * puts the thread back on a run queue. From then on, or from when it is preempted or yields,
 * it is runnable until it is switched in. The earlier sched_waking is of no use here, since
 * it can come before the switch that it undoes. These two tracepoints instead hold the lock
 * of the thread's run queue, with interrupts off, and that orders all changes to its totals.
 * A thread that wakes itself holds no such lock, but it is on the CPU, and nothing changes.
 *
 * Whether a thread is on a run queue says nothing: from Linux 6.12 on, one that has blocked
 * may stay there for a while. It still gets its sched_wakeup before it runs again.
 */
#include "event/drain.h"
#include "hooks/sched.h"
#include "hooks/tracepoints.h"
#include "model/binding.h"
#include "model/sched.h"

static bool hooked;

/* Adds the time up to @now to the total of the thread's present state. */
static void account(struct tl_sched *sched, u64 now)
{
	/* The state may have begun on a CPU whose clock is a little ahead. */
	u64 spent = max(now, sched->since) - sched->since;

	if (sched->sleeping)
		sched->totals.asleep += spent;
	else
		sched->totals.runnable += spent;
	sched->since += spent;
	sched->sleeping = false;
}

static void on_sched_switch(void *unused, bool preempt, struct task_struct *prev,
			    struct task_struct *next, unsigned int prev_state)
{
	struct tl_sched *leaving, *coming;
	u64 now;

	/* The thread's first entry may still be in its buffer, and then it has no totals yet. */
	tl_drain_pending();
	leaving = tl_thread_find(&tl_sched_part, prev);
	coming = tl_thread_find(&tl_sched_part, next);
	if (!leaving && !coming)
		return;

	now = ktime_get_mono_fast_ns();
	if (leaving) {
		/*
		 * A thread that is preempted stays runnable, whatever state it has set. And
		 * @prev_state may be out of date: a signal may have kept the thread from
		 * blocking, or it may have been woken while the scheduler chose the next one.
		 */
		leaving->sleeping = !preempt && !task_is_running(prev);
		leaving->since = now;
	}
	if (coming && coming->since) {
		account(coming, now);
		coming->since = 0;
	}
}

static void on_sched_wakeup(void *unused, struct task_struct *task)
{
	struct tl_sched *sched = tl_thread_find(&tl_sched_part, task);

	if (sched && sched->sleeping)
		account(sched, ktime_get_mono_fast_ns());
}

static struct tl_tracepoint hooks[] = {
	{ .name = "sched_wakeup", .probe = on_sched_wakeup },
	{ .name = "sched_switch", .probe = on_sched_switch },
};

int tl_sched_hook_if_wanted(void)
{
	int err;

	tl_assert_batch();
	if (hooked || !tl_nr_sched_bindings)
		return 0;
	err = tl_tracepoints_hook(hooks, ARRAY_SIZE(hooks));
	if (err)
		return err;
	err = tl_sched_open();
	if (err)
		tl_tracepoints_unhook(hooks, ARRAY_SIZE(hooks));
	hooked = !err;
	return err;
}

void tl_sched_unhook_if_unwanted(void)
{
	tl_assert_batch();
	if (!hooked || tl_nr_sched_bindings)
		return;
	tl_tracepoints_unhook(hooks, ARRAY_SIZE(hooks));
	tl_sched_close();
	hooked = false;
}
