/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Gives the records of a session's rings in time order. merge.c explains how, and
 * uapi/ring.h has the protocol. This code touches only the mapped memory; the system
 * calls are in live.c.
 */
#ifndef LIB_READ_MERGE_H
#define LIB_READ_MERGE_H

#include <stdbool.h>
#include <stddef.h>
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
	uint64_t release_at;			/* where the cursor is next stored */
	uint64_t fast_end;			/* merge_step() may go up to here */
	uint64_t hits;				/* as tracectl_cursor.hits */
	uint32_t cpu;
	bool loss_pending;			/* @overwritten is still to be given */
	const struct tracectl_ring *header;
	struct tracectl_cursor *cursor;
	char *copy;
	struct lost_record overwritten;
};

struct merge_entry {
	uint64_t time;
	struct ring *ring;
};

#define MERGE_OVERWRITE	(1 << 0)	/* the session overwrites its oldest records */
#define MERGE_SNAPSHOT	(1 << 1)	/* the cursors belong to another reader */

struct merge {
	struct merge_entry *heap;
	unsigned int heap_size;
	unsigned int flags;
	uint64_t limit;
	bool released;			/* a cursor has moved; the caller clears it */
	bool damaged;			/* a ring was malformed, and was skipped */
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

/* Returns the ring whose record is next, or NULL at the end of the round. */
static inline struct ring *merge_first(const struct merge *merge)
{
	return merge->heap_size ? merge->heap[0].ring : NULL;
}

/* Moves past the first record, which the module may then write over. */
void merge_advance(struct merge *merge);
/*
 * Does the usual case of merge_advance() in a few instructions, and returns the new
 * merge_first(). In any other case it changes nothing and returns NULL.
 */
struct ring *merge_step(struct merge *merge);
/*
 * Finds the run of records that follow the first one in its ring and are also next in
 * time. The run lasts while records end by the address returned and are earlier than
 * *@limit. The caller must check their sizes.
 */
const void *merge_run(const struct merge *merge, uint64_t *limit);
/* Makes a record of that run the first. */
void merge_skip(struct merge *merge, const struct tracectl_record *record);
/* Ends the round before the first record, which waits for the next one. */
void merge_stop(struct merge *merge);
/* Lets the module reuse the room of all records that were passed, as the end of a round does. */
void merge_release(struct merge *merge);

#endif /* LIB_READ_MERGE_H */
