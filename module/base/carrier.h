/* SPDX-License-Identifier: GPL-2.0-only */
/* Task work on a kernel that does not export task_work_add(). */
#ifndef TRACECTL_BASE_CARRIER_H
#define TRACECTL_BASE_CARRIER_H

#include <linux/preempt.h>
#include <linux/types.h>

struct file;
struct task_struct;

#ifdef TL_TASK_WORK
#include <linux/task_work.h>

struct tl_task_work {
	struct callback_head head;
};

static inline int tl_carriers_init(void) { return 0; }
static inline void tl_carriers_exit(void) { }
static inline void tl_carriers_admit_children(void) { }
static inline void tl_carriers_end_children(void) { }

static inline bool tl_task_work_add(struct task_struct *task, struct tl_task_work *work, bool vital)
{
	return !task_work_add(task, &work->head, TWA_RESUME);
}
#else
#ifndef CONFIG_PREEMPT_NOTIFIERS
#error "tracectl needs CONFIG_PREEMPT_NOTIFIERS, which CONFIG_KVM selects"
#endif

struct tl_task_work {
	struct callback_head head;
	/* These hold the request of a child until it first runs. */
	struct preempt_notifier notifier;
	struct file *carrier;
};

int tl_carriers_init(void);
void tl_carriers_exit(void);

/* Requests for children may be made only between these two, which need the batch mutex. */
void tl_carriers_admit_children(void);
void tl_carriers_end_children(void);

/* @task is the current one, or a child that has not yet run. This does not sleep. */
bool tl_task_work_add(struct task_struct *task, struct tl_task_work *work, bool vital);
#endif

#endif /* TRACECTL_BASE_CARRIER_H */
