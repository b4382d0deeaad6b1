/* SPDX-License-Identifier: GPL-2.0-only */
/* Hits of user sites. In a uprobe's handler, so in task context; they may sleep. */
#ifndef TRACECTL_UEVENT_H
#define TRACECTL_UEVENT_H

#include <linux/types.h>

struct pt_regs;
struct task_struct;
struct tl_site;

bool tl_uevent_hit(const struct tl_site *site, struct pt_regs *regs);
void tl_uevent_return(const struct tl_site *site, struct pt_regs *regs);
void tl_uevent_fork(struct task_struct *parent, struct task_struct *child);

#endif /* TRACECTL_UEVENT_H */
