/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning jumps back into breakpoints; see demote.c. */
#ifndef TRACECTL_HOOKS_JUMP_DEMOTE_H
#define TRACECTL_HOOKS_JUMP_DEMOTE_H

#include "model/space.h"

/* These need the space's lock, and may sleep. The last needs the batch mutex too. */
void tl_window_discard(struct tl_window *window);
int tl_demote_own(struct tl_space *space);
void tl_demote(struct tl_space *space, bool all);

/* These need the batch mutex, and run in a kernel worker: the batch's, or the review's. */
void tl_demote_doomed(void);
void tl_demote_before_commit(const struct tl_source *source);
void tl_demote_before_unhooking(const struct tl_source *source);

#endif /* TRACECTL_HOOKS_JUMP_DEMOTE_H */
