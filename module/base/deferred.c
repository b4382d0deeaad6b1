// SPDX-License-Identifier: GPL-2.0-only
/*
 * Deferred work; see deferred.h. A flag is raised through an irq_work, because
 * the caller may be in an NMI or hold the locks that queue_work() takes.
 */
#include <linux/irq_work.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "base/context.h"
#include "base/deferred.h"

static struct deferred {
	struct irq_work irq_work;
	struct work_struct work;
	void (*handler)(void);
	atomic_t asked;		/* counts the tasks that have come to wait */
	int served;		/* what that count was when the last finished run began */
} deferred[TL_NR_DEFERRED_FLAGS];

static DECLARE_WAIT_QUEUE_HEAD(waiters);

static void run_deferred_handler(struct work_struct *work)
{
	struct deferred *flag = container_of(work, struct deferred, work);
	int asked = atomic_read_acquire(&flag->asked);

	flag->handler();
	/* Pairs with has_run_since(). */
	smp_store_release(&flag->served, asked);
	wake_up_all(&waiters);
}

static void queue_deferred_handler(struct irq_work *irq_work)
{
	queue_work(system_long_wq, &container_of(irq_work, struct deferred, irq_work)->work);
}

/* Every flag gets its handler when the module is loaded, before anything is hooked. */
void __init tl_deferred_register(enum tl_deferred_flag flag, void (*handler)(void))
{
	init_irq_work(&deferred[flag].irq_work, queue_deferred_handler);
	INIT_WORK(&deferred[flag].work, run_deferred_handler);
	deferred[flag].handler = handler;
}

/* Raises @flag. This works in any context, except on a CPU that is already offline. */
void tl_defer(enum tl_deferred_flag flag)
{
	irq_work_queue(&deferred[flag].irq_work);
}

static bool has_run_since(struct deferred *flag, int ticket)
{
	/* Pairs with run_deferred_handler(). */
	return smp_load_acquire(&flag->served) - ticket >= 0;
}

/*
 * Raises @flag, and waits until its handler has run or the caller is killed. This does
 * not use flush_work(), which returns at once while another CPU is queueing the work.
 */
void tl_defer_and_wait(enum tl_deferred_flag flag)
{
	int ticket = atomic_inc_return(&deferred[flag].asked);

	tl_assert_may_sleep();
	lockdep_assert_not_held(&tl_batch_mutex);
	queue_work(system_long_wq, &deferred[flag].work);
	wait_event_killable(waiters, has_run_since(&deferred[flag], ticket));
}

/* Waits for the handlers of all the flags that have been raised. */
void tl_deferred_flush(void)
{
	unsigned int flag;

	tl_assert_may_sleep();
	lockdep_assert_not_held(&tl_batch_mutex);
	for (flag = 0; flag < TL_NR_DEFERRED_FLAGS; flag++) {
		irq_work_sync(&deferred[flag].irq_work);
		flush_work(&deferred[flag].work);
	}
}
