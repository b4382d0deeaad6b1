// SPDX-License-Identifier: GPL-2.0-only
/*
 * Deferred work; see deferred.h. A flag is raised through an irq_work, because
 * the caller may be in an NMI or hold the locks that queue_work() takes.
 */
#include <linux/irq_work.h>
#include <linux/workqueue.h>

#include "base/context.h"
#include "base/deferred.h"

static struct deferred {
	struct irq_work irq_work;
	struct work_struct work;
	void (*handler)(void);
} deferred[TL_NR_DEFERRED_FLAGS];

static void run_deferred_handler(struct work_struct *work)
{
	container_of(work, struct deferred, work)->handler();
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

/* Raises @flag, and waits until its handler has run. */
void tl_defer_and_wait(enum tl_deferred_flag flag)
{
	tl_assert_may_sleep();
	lockdep_assert_not_held(&tl_batch_mutex);
	queue_work(system_long_wq, &deferred[flag].work);
	flush_work(&deferred[flag].work);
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
