/* SPDX-License-Identifier: GPL-2.0-only */
/* Following processes into and out of the scopes that go by name; see names.c. */
#ifndef TRACECTL_HOOKS_NAMES_H
#define TRACECTL_HOOKS_NAMES_H

struct task_struct;

/* This needs the batch mutex. */
void tl_names_update_hook(void);

/* The tracepoints in lifecycle.c call these, with preemption off. */
void tl_names_task_renamed(struct task_struct *task, const char *name);
void tl_names_task_forked(struct task_struct *parent, struct task_struct *child);

#endif /* TRACECTL_HOOKS_NAMES_H */
