/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How a trace file stores the frame with which a user record ends. The file calls it a
 * position, because a frame there is a line of a stack.
 *
 * Eight more bytes would make an entry half as large again, and an item has no spare
 * bits that release 0.1.0 would ignore. But a function is mostly called where it was
 * called last, or else near the call before it. So the writer and the reader both keep
 * the last position of each probe, and an event with that position stores nothing. Any
 * other has the flag EVENT_MOVED, and adds a small difference to the chunk's one
 * ITEM_POSITIONS. All of this starts afresh in each chunk.
 */
#ifndef LIB_FILE_POSITIONS_H
#define LIB_FILE_POSITIONS_H

#include "lib/file/tracefile.h"
#include "uapi/record.h"

#define EVENT_MOVED		(1U << 7)
#define POSITION_SLOTS		512
#define POSITION_BASES		64
#define MAX_POSITION_SIZE	9	/* 62 bits, seven to a byte */

struct positions {
	uint64_t by_probe[POSITION_SLOTS];
	uint64_t by_cpu[POSITION_BASES];	/* that of its last event that moved */
};

/* Threads on other CPUs run the same functions on other stacks, so they get other slots. */
static inline uint64_t *position_slot(struct positions *positions, uint32_t probe, uint32_t cpu)
{
	return &positions->by_probe[(probe + 97 * cpu) % POSITION_SLOTS];
}

/* Writes @frame as a difference at @to, and returns the end. */
static inline uint8_t *position_put(struct positions *positions, uint8_t *to, uint64_t frame,
				    uint32_t cpu)
{
	uint64_t *base = &positions->by_cpu[cpu % POSITION_BASES];
	int64_t words = (int64_t)((frame & ~7ULL) - *base) >> 3;
	uint64_t code = ((uint64_t)words << 1 ^ words >> 63) << 1 | (frame & TRACECTL_FRAME_TAIL);

	*base = frame & ~7ULL;
	for (; code >= 0x80; code >>= 7)
		*to++ = code | 0x80;
	*to++ = code;
	return to;
}

/* Takes the next difference from *@from, and returns the frame; 0 if none is left. */
static inline uint64_t position_get(struct positions *positions, const uint8_t **from,
				    const uint8_t *end, uint32_t cpu)
{
	uint64_t *base = &positions->by_cpu[cpu % POSITION_BASES], code = 0;

	for (int shift = 0; *from < end && shift < 7 * MAX_POSITION_SIZE; shift += 7) {
		uint8_t byte = *(*from)++;

		code |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80) {
			*base += (code >> 2 ^ -(code >> 1 & 1)) << 3;
			return *base | (code & TRACECTL_FRAME_TAIL);
		}
	}
	return 0;
}

#endif /* LIB_FILE_POSITIONS_H */
