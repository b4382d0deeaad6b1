/* SPDX-License-Identifier: GPL-2.0-only */
/* Giving a forked child the open calls of its parent. */
#ifndef TRACECTL_EVENT_INHERIT_H
#define TRACECTL_EVENT_INHERIT_H

struct task_struct;

void tl_inherit_calls(struct task_struct *parent, struct task_struct *child);

#endif /* TRACECTL_EVENT_INHERIT_H */
