/* SPDX-License-Identifier: GPL-2.0-only */
/* Holds the events of trees until their verdicts come. uapi/record.h says what a tree is. */
#ifndef LIB_READ_TREES_H
#define LIB_READ_TREES_H

#include "lib/read/held.h"

/* The events that one thread holds, and those of all threads, take at most so much. */
#define MAX_TREE_BYTES		(64UL << 20)
#define MAX_ALL_TREES_BYTES	(256UL << 20)

/* All but the first five members start as zeroes. */
#define TREE_PLAIN_HEADS	1024

struct trees {
	struct tctl_reader *reader;
	struct name_pool *pool;
	size_t max_bytes, max_all_bytes;
	/* It is told that the calls which began in this time belong to a dropped tree. */
	void (*dropped)(struct trees *trees, uint32_t tid, uint64_t from, uint64_t to);

	struct table threads;		/* those that are in a tree */
	struct tree_thread *ready;	/* those that have events for trees_release() */
	struct tree_thread *spare_thread;
	struct tree_block *spare_blocks;
	size_t bytes, nr_spare_blocks;
	bool seen_pending, seen_wanted;
	uint64_t threshold;		/* the greatest that has been seen */
	uint64_t plain_heads[TREE_PLAIN_HEADS];	/* see extend_run() */
	uint64_t first_time;		/* of the first TREE record, or 0 */
	uint64_t loss_time;		/* a TREE record before this may have been lost */
};

enum tree_fate {
	TREE_PASSED,	/* the event is in no tree that waits */
	TREE_HELD,
	TREE_NO_ROOM,	/* it has been counted as lost */
};

/* Returns whether every tree so far has been wanted from its beginning. */
static inline bool trees_all_wanted(const struct trees *trees)
{
	return trees->seen_wanted && !trees->seen_pending;
}

/* Takes a TREE record. Returns 0 or a negative error. */
int trees_note(struct trees *trees, const struct tracectl_record *record, unsigned int cpu);

/*
 * Takes the reader's event, and returns its fate or a negative error. If that event is the
 * first of @merge, this may take the hits that follow it too. @merge may be NULL.
 */
int trees_take(struct trees *trees, struct merge *merge);

/* Judges the trees of a thread, or of a process if @tid is 0, by their age at @time. */
int trees_end_task(struct trees *trees, uint32_t pid, uint32_t tid, uint64_t time);
/* Does the same for all trees. */
int trees_end(struct trees *trees, uint64_t time);
/* Keeps all trees, and lets the rest of each pass. */
int trees_keep_all(struct trees *trees);

#define TREE_DROPPED_OPENER	2

/*
 * While @ready is set, this must be called before any of the above. It makes the next event
 * of a decided tree the reader's and returns 1, or returns 0 or a negative error. A hit that
 * began a span is given only if it was dropped, and then the result is TREE_DROPPED_OPENER.
 */
int trees_release(struct trees *trees);

void trees_free(struct trees *trees);

#endif /* LIB_READ_TREES_H */
