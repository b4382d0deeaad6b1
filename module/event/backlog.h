/* SPDX-License-Identifier: GPL-2.0-only */
/* Serving the hits that one buffer holds; see backlog.c. */
#ifndef TRACECTL_EVENT_BACKLOG_H
#define TRACECTL_EVENT_BACKLOG_H

#include "model/space.h"

/* CLOCK_MONOTONIC and the cycle counter, read at one moment. */
struct tl_clock_sample {
	u64 time;
	u64 cycles;
};

/* The hits of the current task that a buffer holds. Offsets are in the buffer. */
struct tl_backlog {
	const struct tl_space *space;
	const struct tl_hit_buffer *buffer;
	unsigned long oldest;		/* where the oldest hit ends */
	unsigned long latest;		/* where the latest begins */
	struct tl_clock_sample opened, now;
	u64 gen;			/* when the buffer was opened */
};

enum tl_point_kind tl_point_kind_of(const struct tl_site *site);

/* This needs the recursion guard, which must interrupt no event, and interrupts off. */
void tl_backlog_serve(const struct tl_backlog *backlog);

#endif /* TRACECTL_EVENT_BACKLOG_H */
