/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work that a task does on its way back to user space, where it holds no lock
 * and may sleep. The module stays loaded until the work is done. A kernel that
 * does not export task_work_add() cannot do this, and has no jumps. A request
 * also fails while the module is being removed, or when memory and the reserve
 * have both run out.
 */
#ifndef TRACECTL_BASE_RESUME_H
#define TRACECTL_BASE_RESUME_H

#include <linux/types.h>

struct task_struct;

/* A caller that must not fail for want of memory provides one of these. */
struct tl_resume {
	struct callback_head head;
	void (*func)(struct tl_resume *resume);
};

int tl_resume_init(void);
void tl_resume_exit(void);
bool tl_resume_queue(struct task_struct *task, struct tl_resume *resume,
		     void (*func)(struct tl_resume *resume));
bool tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data);

#endif /* TRACECTL_BASE_RESUME_H */
