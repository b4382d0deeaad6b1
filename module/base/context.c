// SPDX-License-Identifier: GPL-2.0-only
/* The batch mutex, the worker that acts for its holder, and the recursion guard's state. */
#include <linux/workqueue.h>

#include "base/context.h"
#include "base/guard.h"

DEFINE_MUTEX(tl_batch_mutex);
struct task_struct *tl_batch_worker;

DEFINE_PER_CPU(u32, tl_guard);

struct batch_call {
	struct work_struct work;
	void (*func)(void *data);
	void *data;
};

static void run_batch_call(struct work_struct *work)
{
	struct batch_call *call = container_of(work, struct batch_call, work);

	WRITE_ONCE(tl_batch_worker, current);
	call->func(call->data);
	WRITE_ONCE(tl_batch_worker, NULL);
}

/*
 * Calls @func in a kernel worker and waits for it, so @func may touch all that
 * the batch mutex protects. This is for work that must not fail because the
 * batch's sender is being killed: in a task with a fatal signal the kernel
 * cannot look up user pages, and so would leave breakpoints behind.
 */
void tl_batch_call_in_worker(void (*func)(void *data), void *data)
{
	struct batch_call call = { .func = func, .data = data };

	lockdep_assert_held(&tl_batch_mutex);
	INIT_WORK_ONSTACK(&call.work, run_batch_call);
	queue_work(system_long_wq, &call.work);
	flush_work(&call.work);
	destroy_work_on_stack(&call.work);
}
