/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A held event is one that a reader keeps in order to give it later. It is a copy of the
 * record without the raw stack. The frames and the symbols are named when the copy is made,
 * because the unwinder's view of a process only moves forwards in time.
 */
#ifndef LIB_READ_HELD_H
#define LIB_READ_HELD_H

#include "lib/read/reader.h"

/* All the distinct stacks of a reader's held events take at most so much. */
#define MAX_NAMES_BYTES	(256UL << 20)

/* The frames and the symbols of an event. Held events that have the same ones share them. */
struct names {
	uint64_t key;		/* in the pool */
	uint64_t stack_hash;	/* of the frames alone */
	uint32_t users;
	uint16_t nr_frames;
	uint8_t nr_symbols;
	bool cut;
	const struct tctl_frame *frames[];	/* the symbols follow the frames */
};

/* A zeroed structure is an empty pool. */
struct name_pool {
	struct table by_key;
	size_t bytes;
};

/* The record follows this. */
struct held {
	struct names *names;	/* NULL if it has no stack and no symbols */
	uint16_t cpu;
	uint16_t flags;		/* these two are for whoever holds it */
	uint32_t number;
};

/* There is room in this for any record. */
union record_room {
	struct tracectl_record header;
	char bytes[UINT16_MAX & ~7];
};

static inline const struct tracectl_record *held_record(const struct held *held)
{
	return (const void *)(held + 1);
}

static inline bool event_has_names(const struct tctl_event *event)
{
	return event->flags & TCTL_EVENT_HAS_STACK || event_has_symbols(event);
}

/* Returns the bytes that a copy of the reader's event takes, with its struct held. */
size_t held_size(const struct tctl_reader *reader);
/* Copies the reader's event to @held. Returns false if there is no room for its names. */
bool held_fill(struct name_pool *pool, struct tctl_reader *reader, struct held *held);
/* Ends the use of @names, which may be NULL. */
void names_put(struct name_pool *pool, struct names *names);
bool names_have_same_stack(const struct names *a, const struct names *b);
void name_pool_free(struct name_pool *pool);

/*
 * Makes @record the reader's event, with the names and the CPU of @held, and returns as
 * event_decode() does. The record and the names must last until the reader's next event.
 */
int held_give(struct tctl_reader *reader, const struct held *held,
	      const struct tracectl_record *record);

/*
 * Builds a SPAN or an OPEN of the hit in @first, which may be an OPEN itself. Returns its
 * payload, which is zeroed but for the result.
 */
void *held_derive(union record_room *room, const struct held *first, unsigned int type,
		  uint64_t time);

#endif /* LIB_READ_HELD_H */
