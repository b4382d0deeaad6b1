/* SPDX-License-Identifier: GPL-2.0-only */
/* Noticing what a process does to its traced code; see attend.c. */
#ifndef TRACECTL_HOOKS_USER_ATTEND_H
#define TRACECTL_HOOKS_USER_ATTEND_H

#include "model/image.h"

struct tl_site;

bool tl_attend_admit(const struct tl_site *site, struct mm_struct *mm);
void tl_attend_fork(struct task_struct *parent, struct task_struct *child);
void tl_attend_forced_trap(void);

/* These need the batch mutex. */
void tl_attend_all(bool thorough);
void tl_attend_before_sites_go(void);
void tl_attend_stop(void);

#endif /* TRACECTL_HOOKS_USER_ATTEND_H */
