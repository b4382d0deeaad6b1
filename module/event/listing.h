/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A listing is the OPEN records of a session's running calls, as TRACECTL_IOC_LIST_OPEN gives
 * them. Each source adds the calls that it keeps.
 */
#ifndef TRACECTL_EVENT_LISTING_H
#define TRACECTL_EVENT_LISTING_H

#include "event/event.h"

struct tl_listing {
	struct tl_session *session;
	u64 time;
	void *buffer;
	u32 size;
	u32 used;
	u32 left_out;
	int err;
};

/* These run in task context, and may sleep. */
void tl_listing_add_threads(struct tl_listing *listing);
void tl_listing_add_user_calls(struct tl_listing *listing);

/* These need the recursion guard. */
const struct tl_binding *tl_listing_binding(const struct tl_listing *listing,
					    struct task_struct *task, unsigned long function,
					    u64 call_gen, u32 *lineage);
struct tracectl_record *tl_listing_add(struct tl_listing *listing, struct task_struct *task,
				       const struct tl_binding *binding, struct tl_return call,
				       u64 frame);

#endif /* TRACECTL_EVENT_LISTING_H */
