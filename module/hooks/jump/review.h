/* SPDX-License-Identifier: GPL-2.0-only */
/* Starting and stopping the use of jumps, and looking after the spaces; see review.c. */
#ifndef TRACECTL_HOOKS_JUMP_REVIEW_H
#define TRACECTL_HOOKS_JUMP_REVIEW_H

#include "model/space.h"

/* A site is promoted at this many hits; a module parameter. */
extern unsigned short tl_jump_after;

int tl_jumps_init(void);
void tl_jumps_exit(void);

/* These need the batch mutex, and may sleep. */
int tl_jumps_request(void);
bool tl_jumps_expect_sites(void);
enum tracectl_trap_reason tl_threads_refusal(struct mm_struct *mm);

/* These also need to run in a kernel worker. */
void tl_jumps_review(void);
void tl_jumps_stop(void);

#endif /* TRACECTL_HOOKS_JUMP_REVIEW_H */
