/* SPDX-License-Identifier: GPL-2.0-only */
/* The review of images and files; see upkeep.c. */
#ifndef TRACECTL_HOOKS_USER_UPKEEP_H
#define TRACECTL_HOOKS_USER_UPKEEP_H

#include <linux/types.h>

void tl_upkeep_start(void);
void tl_upkeep_stop(void);

/* These make up a review. If the second says so, the third is called within a batch. */
void tl_upkeep_begin_review(void);
bool tl_upkeep_wants_batch(void);
void tl_upkeep_touch_sessions(void);
void tl_upkeep_end_review(void);

#endif /* TRACECTL_HOOKS_USER_UPKEEP_H */
