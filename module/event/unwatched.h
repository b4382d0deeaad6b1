/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Dropping the open calls whose exits no session would see; see unwatched.c.
 * Both functions may sleep, and the first needs the batch mutex.
 */
#ifndef TRACECTL_EVENT_UNWATCHED_H
#define TRACECTL_EVENT_UNWATCHED_H

struct mm_struct;

void tl_unwatched_drop_stamped(void);
void tl_unwatched_drop_process(struct mm_struct *mm);
void tl_unwatched_drop_all(void);

#endif /* TRACECTL_EVENT_UNWATCHED_H */
