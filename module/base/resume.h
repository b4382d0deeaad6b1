/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work that a task does on its way back to user space, where it holds no lock
 * and may sleep. The module stays loaded until the work is done. The task is the
 * current one, or its new child in the fork tracepoint. A request fails while the
 * module is being removed, or when memory and the reserve have both run out. It
 * may fail in an interrupt, and in a task that is exiting.
 *
 * A request is vital if the program could crash without it. Where requests are
 * limited in number (carrier.c), others fail first.
 */
#ifndef TRACECTL_BASE_RESUME_H
#define TRACECTL_BASE_RESUME_H

#include "base/carrier.h"

/* A caller that must not fail for want of memory provides one of these. */
struct tl_resume {
	struct tl_task_work work;
	void (*func)(struct tl_resume *resume);
};

int tl_resume_init(void);
void tl_resume_exit(void);
bool tl_resume_queue(struct task_struct *task, struct tl_resume *resume,
		     void (*func)(struct tl_resume *resume), bool vital);
bool __tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data, bool vital);

static inline bool tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data)
{
	return __tl_on_resume(task, func, data, false);
}

static inline bool tl_on_resume_vital(struct task_struct *task, void (*func)(void *data), void *data)
{
	return __tl_on_resume(task, func, data, true);
}

#endif /* TRACECTL_BASE_RESUME_H */
