// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpu.h>
#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "base/guard.h"
#include "control/batch.h"
#include "event/event.h"
#include "event/notice.h"
#include "event/unwatched.h"
#include "hooks/arm.h"
#include "hooks/hook.h"
#include "hooks/lifecycle.h"
#include "model/scope.h"

static void reap_dead_objects(struct work_struct *work);

static DECLARE_WORK(reaper, reap_dead_objects);
static bool event_path_open;

void tl_batch_begin(void)
{
	mutex_lock(&tl_batch_mutex);
}

/* Before a session is created: without one, the module hooks and holds nothing. */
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
	err = tl_lifecycle_hook();
	if (err)
		goto close_events;
	event_path_open = true;
	return 0;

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
	tl_lifecycle_unhook();
	tl_processes_purge();
	tl_events_close();
	tl_bindings_close();
	tl_sites_close();
	event_path_open = false;
}

/* *@refused is the binding at fault, if there is one. */
int tl_batch_prepare(struct tl_binding **refused)
{
	int err = tl_hooks_arm(refused);

	if (!err && fatal_signal_pending(current))
		err = -EINTR;
	return err;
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

/* Returns the generation. Breakpoints are gone by then; memory goes later. */
u64 tl_batch_end(bool commit)
{
	u64 gen;

	tl_assert_batch();
	if (commit) {
		tl_unwatched_drop_stamped();
		commit_generation();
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
		/* Sessions last: the others point to them. */
		more = tl_scopes_reap();
		more |= tl_bindings_reap();
		more |= tl_hooks_reap();
		more |= tl_sites_reap();
		more |= tl_sessions_reap();
		if (!more && event_path_open && list_empty(&tl_sessions))
			close_event_path();
		mutex_unlock(&tl_batch_mutex);

		if (more)
			wait_for_events();
	} while (more);
}

/* Outside a batch. Returns whether there was anything to wait for. */
bool tl_batch_wait_for_freeing(void)
{
	lockdep_assert_not_held(&tl_batch_mutex);
	return flush_work(&reaper);
}
