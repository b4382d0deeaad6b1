// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running a batch: any number of changes that take effect at one instant, or
 * not at all.
 *
 * Hooking a function takes time, can fail, and cannot be done for many
 * functions at once. So the order of the work is chosen such that all that can
 * fail comes first and is invisible, and what makes it visible cannot fail:
 *
 *   1. The caller stamps sessions, bindings and members with the next
 *      generation (base/generation.h). Events ignore them.
 *   2. The new sites are hooked. Their hits find no living binding.
 *   3. The commit stores the new generation. A batch that has failed skips this.
 *   4. The stamped objects are settled. After a failure, that takes the
 *      stamps back.
 *   5. The hooks that nobody needs are removed. These are the old ones after a
 *      commit, and the new ones after a failure.
 *   6. Dead objects are freed in the background, by the reaper, once no event
 *      can be using them. No batch waits for that.
 *
 * Steps 1 to 5 run under the batch mutex, in task context. This file is the only
 * one that waits for the mutex; hooks/jump/ only tries it.
 */
#include <linux/cpu.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "base/guard.h"
#include "control/batch.h"
#include "event/drain.h"
#include "event/event.h"
#include "event/notice.h"
#include "event/unwatched.h"
#include "hooks/arm.h"
#include "hooks/cgroups.h"
#include "hooks/hook.h"
#include "hooks/jump/promote.h"
#include "hooks/jump/review.h"
#include "hooks/lifecycle.h"
#include "hooks/names.h"
#include "hooks/sched.h"
#include "hooks/user/upkeep.h"
#include "model/scope.h"
#include "model/tree.h"

static void reap_dead_objects(struct work_struct *work);

static DECLARE_WORK(reaper, reap_dead_objects);
static bool event_path_open;

void tl_batch_begin(void)
{
	mutex_lock(&tl_batch_mutex);
	tl_hooks_count_missed();
}

/* Does the same for a client, which need not wait for other batches once it is killed. */
int tl_batch_begin_killable(void)
{
	if (mutex_lock_killable(&tl_batch_mutex))
		return -EINTR;
	tl_hooks_count_missed();
	return 0;
}

/*
 * Allocates the global tables and hooks the tracepoints, before a session is
 * created. The reaper undoes this after the last session, so that an idle
 * module costs nothing.
 */
int tl_batch_open_event_path(void)
{
	int err;

	tl_assert_batch();
	if (event_path_open)
		return 0;

	err = tl_sites_open();
	if (err)
		return err;
	err = tl_bindings_open();
	if (err)
		goto close_sites;
	err = tl_events_open();
	if (err)
		goto close_bindings;
	err = tl_promotion_open();
	if (err)
		goto close_events;
	err = tl_lifecycle_hook();
	if (err)
		goto close_promotion;
	event_path_open = true;
	return 0;

close_promotion:
	tl_promotion_close();
close_events:
	tl_events_close();
close_bindings:
	tl_bindings_close();
close_sites:
	tl_sites_close();
	return err;
}

static void close_event_path(void)
{
	tl_assert_batch();
	tl_jumps_stop();
	tl_upkeep_stop();
	tl_lifecycle_unhook();
	tl_processes_purge();
	tl_call_stocks_free();
	tl_promotion_close();
	tl_events_close();
	tl_bindings_close();
	tl_sites_close();
	event_path_open = false;
}

/* Hooks what the batch needs. On failure, *@refused is the binding at fault, or NULL. */
int tl_batch_prepare(struct tl_binding **refused)
{
	int err;

	tl_bindings_drop_unwinders();
	err = tl_hooks_arm(refused);
	if (!err)
		err = tl_sched_hook_if_wanted();
	if (!err && fatal_signal_pending(current))
		err = -EINTR;
	if (err)
		return err;
	tl_cgroups_update_hook();
	tl_names_update_hook();
	return 0;
}

/*
 * Begins the next generation, and marks the instant in the streams that change.
 * The scope lock keeps forks and exits from changing the stamped members meanwhile.
 * Interrupts are off so that no later event gets into this CPU's rings first.
 */
static void commit_generation(void)
{
	u32 outer;

	tl_assert_batch();
	rcu_read_lock();
	spin_lock_irq(&tl_scope_lock);
	outer = tl_guard_begin();
	tl_notice_batch(tl_gen_advance());
	tl_guard_end(outer);
	spin_unlock_irq(&tl_scope_lock);
	rcu_read_unlock();
}

/*
 * Commits the batch or takes it back, and returns the generation that is then
 * in force. Needless breakpoints are gone when this returns, but memory is
 * freed later.
 */
u64 tl_batch_end(bool commit)
{
	u64 gen;

	tl_assert_batch();
	if (commit) {
		tl_drain_buffers();
		tl_unwatched_drop_stamped();
		tl_hooks_count_missed();
		commit_generation();
		/* Hits that stubs logged before the commit need the bindings of their time. */
		tl_drain_all_cpus();
		tl_unwatched_drop_stamped();
	}
	gen = tl_gen();

	tl_scopes_settle();
	tl_bindings_settle();
	tl_hooks_disarm(commit);
	tl_sessions_settle();

	queue_work(system_long_wq, &reaper);
	mutex_unlock(&tl_batch_mutex);
	return gen;
}

/* Calls @func while no batch is in progress, for work that changes no lifetime. */
void tl_batch_exclude(void (*func)(void))
{
	mutex_lock(&tl_batch_mutex);
	func();
	mutex_unlock(&tl_batch_mutex);
}

/* Waits until every event that is running now has finished. */
static void wait_for_events(void)
{
	/* A CPU on its way up or down runs traced functions that RCU does not wait for. */
	cpus_read_lock();
	synchronize_rcu();
	cpus_read_unlock();
	tl_hooks_sync();
}

static void reap_dead_objects(struct work_struct *work)
{
	bool more;

	do {
		mutex_lock(&tl_batch_mutex);
		/* Sessions come last, because the others point to them. */
		more = tl_scopes_reap();
		more |= tl_bindings_reap();
		more |= tl_hooks_reap();
		more |= tl_sites_reap();
		more |= tl_sessions_reap();
		tl_cgroups_update_hook();
		tl_names_update_hook();
		tl_sched_unhook_if_unwanted();
		tl_trees_close_if_unwanted();
		if (!more && event_path_open && list_empty(&tl_sessions))
			close_event_path();
		mutex_unlock(&tl_batch_mutex);

		if (more)
			wait_for_events();
	} while (more);
}

/* Waits for the reaper, and returns whether it had anything left to do. */
bool tl_batch_wait_for_freeing(void)
{
	lockdep_assert_not_held(&tl_batch_mutex);
	return flush_work(&reaper);
}
