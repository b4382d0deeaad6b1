/* SPDX-License-Identifier: GPL-2.0-only */
/* Following processes into and out of the cgroups that are traced; see cgroups.c. */
#ifndef TRACECTL_HOOKS_CGROUPS_H
#define TRACECTL_HOOKS_CGROUPS_H

struct cgroup;
struct task_struct;

/* This needs the batch mutex. */
void tl_cgroups_update_hook(void);

/* These need preemption off. */
void tl_cgroups_task_moved(struct task_struct *task, struct cgroup *to);
void tl_cgroups_removed(struct cgroup *cgroup);
void tl_cgroups_task_forked(struct task_struct *parent, struct task_struct *child);

#endif /* TRACECTL_HOOKS_CGROUPS_H */
