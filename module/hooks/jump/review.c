// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starting and stopping the use of jumps, and looking after the spaces.
 *
 * The hooks of watch.c cost every context switch a little, so they are set only when
 * a site gets hot, by a worker, while the site stays a trap. In two cases a batch
 * sets them earlier; see tl_jumps_expect_sites(). While they are set, the worker
 * reviews the spaces, once a second and whenever it is asked. It demotes what has
 * been doomed or refused, releases a space that has no windows or whose process has
 * ended, and takes the hooks away again once they have long been idle.
 *
 * Everything here runs under the batch mutex, except tick() and the setting of a
 * module parameter.
 */
#include <linux/moduleparam.h>
#include <linux/sched/mm.h>

#include "base/compat.h"
#include "base/deferred.h"
#include "event/drain.h"
#include "hooks/jump/demote.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/region.h"
#include "hooks/jump/review.h"
#include "hooks/jump/watch.h"

/* A thread that never leaves its CPU has its hits drained this many times a second. */
#define TICKS_A_SECOND	20

/* A space that has been refused is remembered so long, and then gets another try. */
#define REFUSAL_TIME	(60 * HZ)

#define IDLE_TIME	(5 * HZ)

unsigned short tl_jump_after = 64;
module_param_named(jump_after, tl_jump_after, ushort, 0644);
MODULE_PARM_DESC(jump_after, "Hits within a second after which a user site becomes a jump");

static bool jumps = true;

static bool watching;		/* the hooks are set */
static bool requested;		/* a hot site is waiting for them */
static bool started_early;	/* they stay for as long as there are sessions */
static int start_error;		/* of the last try to set them */
static unsigned long busy_at;	/* when they were last needed, in jiffies */

static int set_jumps(const char *value, const struct kernel_param *param)
{
	int err = param_set_bool(value, param);

	if (!err && READ_ONCE(watching))
		tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
	return err;
}

static const struct kernel_param_ops jumps_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_jumps,
	.get = param_get_bool,
};

module_param_cb(jumps, &jumps_ops, &jumps, 0644);
MODULE_PARM_DESC(jumps, "Turn hot user sites from traps into jumps (default: Y)");

static void tick(struct work_struct *work);
static DECLARE_DELAYED_WORK(ticker, tick);

static void tick(struct work_struct *work)
{
	static unsigned int ticks;

	tl_drain_buffers();
	if (!(++ticks % TICKS_A_SECOND))
		tl_defer(TL_DEFER_REVIEW_JUMPS);
	queue_delayed_work(TL_UNBOUND_WQ, &ticker, HZ / TICKS_A_SECOND);
}

static bool jumps_are_allowed(void)
{
	return READ_ONCE(jumps) && tl_arch_has_jumps();
}

static void start_watching(void)
{
	if (watching || !jumps_are_allowed())
		return;
	start_error = tl_watch_start();
	if (start_error)
		return;
	WRITE_ONCE(watching, true);
	busy_at = jiffies;
	queue_delayed_work(TL_UNBOUND_WQ, &ticker, HZ / TICKS_A_SECOND);
}

static void stop_watching(void)
{
	cancel_delayed_work_sync(&ticker);
	tl_watch_stop();
	WRITE_ONCE(watching, false);
}

/* A site is hot. Returns 0 if it may be promoted now, and -EAGAIN if it may be soon. */
int tl_jumps_request(void)
{
	tl_assert_batch();
	if (!jumps_are_allowed())
		return -EOPNOTSUPP;
	busy_at = jiffies;
	if (watching)
		return 0;
	requested = true;
	tl_defer(TL_DEFER_REVIEW_JUMPS);
	return start_error ?: -EAGAIN;
}

/*
 * A batch is about to hook user sites. It sets the hooks first if the very first hit
 * is to promote a site, or if they are the only way to learn of other tools' uprobes.
 * Returns false if that was needed and could not be done: the sites must then stay traps.
 */
bool tl_jumps_expect_sites(void)
{
	tl_assert_batch();
	if (!TL_UPROBE_HIDES_NEWER && READ_ONCE(tl_jump_after) > 1)
		return true;
	start_watching();
	started_early = watching;
	return watching || !TL_UPROBE_HIDES_NEWER;
}

/* Returns why the threads that use @mm cannot have jumps, or 0. */
enum tracectl_trap_reason tl_threads_refusal(struct mm_struct *mm)
{
	enum tracectl_trap_reason reason = TRACECTL_TRAP_NONE;
	struct task_struct *owner, *thread;

	rcu_read_lock();
	owner = rcu_dereference(mm->owner);
	if (owner && pid_alive(owner)) {
		for_each_thread(owner, thread) {
			if (READ_ONCE(thread->ptrace))
				reason = TRACECTL_TRAP_DEBUGGER;
			else if (tl_arch_task_forbids_stubs(thread))
				reason = TRACECTL_TRAP_PROCESS;
		}
	}
	rcu_read_unlock();
	return reason;
}

/* Leaves the reason with the sites, for status to show. */
static void explain_demotion(struct tl_space *space, u8 reason)
{
	struct tl_window *window;
	unsigned int i;

	list_for_each_entry(window, &space->windows, node) {
		for (i = 0; i < window->nr_points; i++)
			WRITE_ONCE(window->points[i].site->jump.refusal, reason);
	}
}

/* Returns whether there is any more use for @space. */
static bool review_space(struct tl_space *space, bool check_threads)
{
	u8 refusal = READ_ONCE(space->refusal), reason = refusal;
	bool alive = atomic_read(&space->mm->mm_users);

	if (!jumps_are_allowed())
		reason = TRACECTL_TRAP_MACHINE;
	else if (!reason && check_threads)
		reason = tl_threads_refusal(space->mm);

	if (reason)
		explain_demotion(space, reason);
	if (!alive || (reason && space->nr_windows) || tl_forks_overdue(space))
		tl_demote(space, reason);

	if (refusal && !space->refused_at)
		space->refused_at = jiffies;
	if (space->nr_windows)
		return true;
	return alive && refusal && time_before(jiffies, space->refused_at + REFUSAL_TIME);
}

/* Frees spaces that have been unlinked. */
static void release_spaces(struct list_head *spaces)
{
	struct tl_stack_claim *claim, *next_claim;
	struct tl_space *space, *next;

	if (list_empty(spaces))
		return;
	/* After this no CPU knows of them. */
	tl_drain_all_cpus();

	list_for_each_entry_safe(space, next, spaces, node) {
		mutex_lock(&space->lock);
		list_for_each_entry_safe(claim, next_claim, &space->claims, node)
			tl_claim_remove(claim);
		mutex_unlock(&space->lock);
		tl_regions_free(space);
		cond_resched();
	}
}

static void review_spaces(bool release_all)
{
	bool check_threads = xchg(&tl_watch_threads_changed, false);
	struct tl_space *space, *next;
	LIST_HEAD(unused);

	list_for_each_entry_safe(space, next, &tl_spaces, node) {
		/*
		 * The lock's holder may be waiting for the process, so a routine review skips a
		 * space whose lock is taken.
		 */
		if (release_all || check_threads || READ_ONCE(space->refusal) || !jumps_are_allowed())
			mutex_lock(&space->lock);
		else if (!mutex_trylock(&space->lock))
			continue;
		if (!review_space(space, check_threads) || release_all) {
			tl_space_unlink(space);
			list_add(&space->node, &unused);
		}
		mutex_unlock(&space->lock);
		cond_resched();
	}
	release_spaces(&unused);
}

void tl_jumps_review(void)
{
	tl_assert_batch();
	if (requested)
		start_watching();
	requested = false;
	if (!watching)
		return;

	tl_demote_doomed();
	review_spaces(false);
	if (!list_empty(&tl_spaces))
		busy_at = jiffies;
	else if (!started_early && time_after(jiffies, busy_at + IDLE_TIME))
		stop_watching();
}

int __init tl_jumps_init(void)
{
	int err = tl_forks_init();

	if (err)
		return err;
	err = tl_regions_init();
	if (err)
		tl_forks_exit();
	return err;
}

void tl_jumps_exit(void)
{
	tl_regions_exit();
	tl_forks_exit();
}

/* The last session has gone, and with it every site and window. */
void tl_jumps_stop(void)
{
	tl_assert_batch();
	requested = false;
	started_early = false;
	if (!watching)
		return;
	review_spaces(true);
	stop_watching();
}
