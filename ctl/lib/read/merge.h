/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The records of a session's rings, in time order; uapi/ring.h has the
 * protocol. This is memory alone: the system calls are in live.c.
 */
#ifndef LIB_READ_MERGE_H
#define LIB_READ_MERGE_H

#include <stdbool.h>
#include <stdint.h>

#include "uapi/record.h"
#include "uapi/ring.h"

struct lost_record {
	struct tracectl_record header;
	struct tracectl_record_lost lost;
};

struct ring {
	const struct tracectl_record *record;	/* the next, while in the heap */
	const char *data;			/* the mapping, or a copy */
	uint64_t mask;
	uint64_t position;			/* of @record */
	uint64_t head;				/* as the round began */
	uint64_t release_at;
	uint64_t plain_end;			/* before it, moving on needs no other work */
	uint64_t hits;				/* as tracectl_cursor.hits */
	uint32_t cpu;
	bool overtaken;				/* @overwritten is still to be given */
	const struct tracectl_ring *header;
	struct tracectl_cursor *cursor;
	char *copy;
	struct lost_record overwritten;
};

struct merge_entry {
	uint64_t time;
	struct ring *ring;
};

#define MERGE_OVERWRITE	(1 << 0)	/* the session does */
#define MERGE_SNAPSHOT	(1 << 1)	/* the cursors are somebody else's */

struct merge {
	struct merge_entry *heap;
	unsigned int heap_size;
	unsigned int flags;
	uint64_t limit;
	bool released;			/* a cursor has moved; the caller clears it */
	bool damaged;			/* a ring made no sense, and was skipped */
	unsigned int nr_rings;
	struct ring *rings;
};

/* Even if this fails, @merge needs merge_free(). */
int merge_init(struct merge *merge, const struct tracectl_open *layout, const void *rings,
	       struct tracectl_cursor *cursors, unsigned int flags);
void merge_free(struct merge *merge);

/*
 * Begins a round, which gives the records earlier than @limit. @now is a time
 * for losses that no record follows; it must be below @limit.
 */
void merge_begin(struct merge *merge, uint64_t limit, uint64_t now);

/* The ring whose record is next, or NULL at the end of the round. */
static inline struct ring *merge_first(const struct merge *merge)
{
	return merge->heap_size ? merge->heap[0].ring : NULL;
}

/* Moves past the first record, which the module may then write over. */
void merge_advance(struct merge *merge);
/*
 * The usual case of merge_advance(), in a few instructions; it returns the new
 * merge_first(). NULL if this is not that case, and then nothing has changed.
 */
struct ring *merge_step(struct merge *merge);
/*
 * The records behind the first one come next, as long as they end by the
 * address returned and are earlier than @limit. They have not been checked.
 */
const void *merge_run(const struct merge *merge, uint64_t *limit);
/* Makes a record of that run the first. */
void merge_skip(struct merge *merge, const struct tracectl_record *record);
/* Gives back all that has been moved past; the end of a round does so too. */
void merge_release(struct merge *merge);

#endif /* LIB_READ_MERGE_H */
