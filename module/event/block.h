/* SPDX-License-Identifier: GPL-2.0-only */
/* TRACECTL_ON_FULL_BLOCK: a thread that has filled a ring waits for the reader. */
#ifndef TRACECTL_EVENT_BLOCK_H
#define TRACECTL_EVENT_BLOCK_H

#include <linux/types.h>

struct tl_session;

bool tl_block_is_due(const struct tl_session *session);
void tl_block_if_full(struct tl_session *session);

#endif /* TRACECTL_EVENT_BLOCK_H */
