// SPDX-License-Identifier: GPL-2.0-only
/* A wrapper of task_work_add() that holds a reference to the module; see resume.h. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/task_work.h>

#include "base/compat.h"
#include "base/resume.h"

struct resume {
	struct callback_head head;
	void (*func)(void *data);
	void *data;
};

static void run_resume_work(struct callback_head *head)
{
	struct resume *resume = container_of(head, struct resume, head);

	resume->func(resume->data);
	kfree(resume);
	/* The module's exit waits for a Tasks RCU grace period, and so for our return. */
	module_put(THIS_MODULE);
}

/* Asks @task to call @func, and returns whether it will. This does not sleep. */
bool tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data)
{
	struct resume *resume;

	if (!TL_CAN_RESUME)
		return false;
	resume = kmalloc(sizeof(*resume), GFP_ATOMIC | __GFP_NOWARN);
	if (!resume)
		return false;
	init_task_work(&resume->head, run_resume_work);
	resume->func = func;
	resume->data = data;

	if (try_module_get(THIS_MODULE)) {
		if (!task_work_add(task, &resume->head, TWA_RESUME))
			return true;
		module_put(THIS_MODULE);
	}
	kfree(resume);
	return false;
}
