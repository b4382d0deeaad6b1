/* SPDX-License-Identifier: GPL-2.0-only */
/* Pairs the hits of the two sides of "RULE until RULE"; see struct tracectl_span. */
#ifndef LIB_READ_SPANS_H
#define LIB_READ_SPANS_H

#include "lib/read/open.h"

/* At most so many spans are open, and their first hits take at most so much. */
#define MAX_SPANS	(1UL << 20)
#define MAX_SPAN_BYTES	(1UL << 30)

struct span {
	struct span *next;	/* an earlier one in the same slot of the table */
	struct held first;	/* its number counts the later ones of its thread that had no room */
};

/* All but the first three members start as zeroes. */
struct spans {
	struct tctl_reader *reader;
	struct name_pool *pool;
	bool keep_detached;		/* for spans_list() */

	struct table by_pid;
	struct pairing *detached;
	size_t count, bytes;
	uint64_t lost;			/* hits that could not be paired; the caller clears it */
	uint64_t loss_time;		/* an end before this may have been missed */
};

/* Returns whether the rule that began a span turns it down for lasting only so long. */
static inline bool span_is_too_fast(const struct probe *opener, uint64_t duration)
{
	return opener->span.slower_than && duration <= opener->span.slower_than;
}

/* These three take the reader's event, which is a hit of a probe with a span. */

/* Takes the span that the hit ends out of the table, for spans_put(). It may return NULL. */
struct span *spans_end(struct spans *spans);
/* Begins a span. Without @hold it only makes sure that the span's end will end no other. */
void spans_begin(struct spans *spans, bool hold);
/* Forgets the span that the hit began, if it is still open. */
void spans_cancel(struct spans *spans);

void spans_put(struct spans *spans, struct span *span);

/* No hit will end the spans of this process, or of only this thread unless @tid is 0. */
void spans_detach(struct spans *spans, uint32_t pid, uint32_t tid, uint64_t time);
/* Adds the unfinished spans to @list. They last until spans_free(). */
int spans_list(struct spans *spans, struct open_list *list);
void spans_free(struct spans *spans);

#endif /* LIB_READ_SPANS_H */
