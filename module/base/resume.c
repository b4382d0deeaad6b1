// SPDX-License-Identifier: GPL-2.0-only
/* A wrapper of task work that holds a reference to the module; see resume.h. */
#include <linux/mempool.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "base/resume.h"

/* This many requests can be pending while the allocator has no memory for them. */
#define RESERVED_REQUESTS	64

struct allocated_resume {
	struct tl_resume resume;
	void (*func)(void *data);
	void *data;
};

static mempool_t requests;

int tl_resume_init(void)
{
	int err = mempool_init_kmalloc_pool(&requests, RESERVED_REQUESTS,
					    sizeof(struct allocated_resume));

	if (err)
		return err;
	err = tl_carriers_init();
	if (err)
		mempool_exit(&requests);
	return err;
}

void tl_resume_exit(void)
{
	tl_carriers_exit();
	mempool_exit(&requests);
}

static void run_resume_work(struct callback_head *head)
{
	struct tl_resume *resume = container_of(head, struct tl_resume, work.head);

	resume->func(resume);
	/* The module's exit waits for a Tasks RCU grace period, and so for our return. */
	module_put(THIS_MODULE);
}

/* Asks @task to call @func, which may free @resume. Returns whether it will. */
bool tl_resume_queue(struct task_struct *task, struct tl_resume *resume,
		     void (*func)(struct tl_resume *resume), bool vital)
{
	if (!try_module_get(THIS_MODULE))
		return false;
	resume->work.head.func = run_resume_work;
	resume->func = func;
	if (tl_task_work_add(task, &resume->work, vital))
		return true;
	module_put(THIS_MODULE);
	return false;
}

static void run_and_free(struct tl_resume *resume)
{
	struct allocated_resume *work = container_of(resume, struct allocated_resume, resume);

	work->func(work->data);
	mempool_free(work, &requests);
}

/* Asks @task to call @func, and returns whether it will. This does not sleep. */
bool __tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data, bool vital)
{
	struct allocated_resume *work = mempool_alloc(&requests, GFP_ATOMIC);

	if (!work)
		return false;
	work->func = func;
	work->data = data;
	if (tl_resume_queue(task, &work->resume, run_and_free, vital))
		return true;
	mempool_free(work, &requests);
	return false;
}
