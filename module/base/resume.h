/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Work that a task does, free of all locks, on its way back to user space.
 * The module stays loaded until it is done.
 */
#ifndef TRACECTL_BASE_RESUME_H
#define TRACECTL_BASE_RESUME_H

#include <linux/types.h>

struct task_struct;

bool tl_on_resume(struct task_struct *task, void (*func)(void *data), void *data);

#endif /* TRACECTL_BASE_RESUME_H */
