/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one way in which anything changes.
 *
 * Between tl_batch_begin() and its end, the caller stamps sessions, bindings
 * and members with the next generation, which changes nothing that an event can
 * see. tl_batch_prepare() then does what else can fail, and tl_batch_end()
 * commits or takes the stamps back, and unhooks what is dead either way.
 */
#ifndef TRACECTL_CONTROL_BATCH_H
#define TRACECTL_CONTROL_BATCH_H

#include <linux/types.h>

struct tl_binding;

void tl_batch_begin(void);
int tl_batch_open_event_path(void);
int tl_batch_prepare(struct tl_binding **refused);
u64 tl_batch_end(bool commit);
bool tl_batch_wait_for_freeing(void);

#endif /* TRACECTL_CONTROL_BATCH_H */
