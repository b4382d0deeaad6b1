/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A batch is the one way in which sessions, rules and scopes change.
 *
 * Between tl_batch_begin() and tl_batch_end(), the caller holds the batch mutex
 * and stamps its changes, which no event can see yet. If it has added anything
 * that needs a hook, it calls tl_batch_prepare(), which can fail.
 * tl_batch_end() then commits the changes or takes them back, and cannot fail.
 * batch.c has the details.
 */
#ifndef TRACECTL_CONTROL_BATCH_H
#define TRACECTL_CONTROL_BATCH_H

#include <linux/types.h>

struct tl_binding;

void tl_batch_begin(void);
int tl_batch_begin_killable(void);
int tl_batch_open_event_path(void);
int tl_batch_prepare(struct tl_binding **refused);
u64 tl_batch_end(bool commit);
void tl_batch_exclude(void (*func)(void));
bool tl_batch_wait_for_freeing(void);

#endif /* TRACECTL_CONTROL_BATCH_H */
