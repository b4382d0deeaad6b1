/* SPDX-License-Identifier: GPL-2.0-only */
/* Taking the jumps out of a child that fork() has copied them into; see fork.c. */
#ifndef TRACECTL_HOOKS_JUMP_FORK_H
#define TRACECTL_HOOKS_JUMP_FORK_H

#include "model/space.h"

int tl_forks_init(void);
void tl_forks_exit(void);

/* These need preemption off. */
void tl_fork_began(struct mm_struct *parent, struct mm_struct *child);
void tl_fork_done(struct task_struct *child);
struct tl_space *tl_fork_parent(const struct mm_struct *child, u64 *serial);

/* These need the space's lock, and may sleep. */
bool tl_forks_overdue(struct tl_space *space);
int tl_forks_restore(struct tl_space *space);

#endif /* TRACECTL_HOOKS_JUMP_FORK_H */
