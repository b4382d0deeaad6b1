/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The layout of a trace file. Documentation/trace-format.md is its definition.
 *
 * A file must be readable without the traced binaries, through a pipe, and after a
 * crash or a full disk has cut it short. So it is only ever appended to, and has no
 * index. It is a series of chunks, each with a magic number and a checksum, so that a
 * reader can find the next one after damage.
 *
 * A chunk holds items. Most are events: records of the rings with a shorter header,
 * whose time is a delay and whose task is the one last set for that CPU. The clock and
 * the tasks start afresh in each chunk. Probes and stack frames are defined once, with
 * their names, before their first use. positions.h says how the frames at the end of
 * user records are stored.
 */
#ifndef LIB_FILE_TRACEFILE_H
#define LIB_FILE_TRACEFILE_H

#include <stddef.h>
#include <stdint.h>

#include "lib/file/crc32c.h"

#define FILE_MAGIC	"\x89TRACECTL\r\n\x1a"
#define FILE_VERSION	1

struct file_header {
	char magic[12];
	uint32_t version;
};

#define CHUNK_MAGIC	"\367CNK"
#define CHUNK_MAX	(1U << 20)	/* of both sizes */
#define CHUNK_ZSTD	(1U << 0)

struct chunk_header {
	char magic[4];
	uint32_t checksum;	/* of the rest of the header, and the stored bytes */
	uint32_t stored_size;
	uint32_t size;		/* of the items */
	uint32_t flags;
	uint32_t positions;	/* where in the items ITEM_POSITIONS is, or 0 */
};

/* @chunk is followed by its @stored_size bytes, and need not be aligned. */
static inline uint32_t chunk_checksum(const void *chunk, size_t stored_size)
{
	size_t skip = offsetof(struct chunk_header, stored_size);

	return crc32c((const char *)chunk + skip, sizeof(struct chunk_header) - skip + stored_size);
}

/* Lower types are events: enum tracectl_record_type. */
enum item_type {
	ITEM_INFO = 128,
	ITEM_PROBE,
	ITEM_FRAME,
	ITEM_TASK,
	ITEM_TIME,
	ITEM_STACK,
	ITEM_END,
	ITEM_POSITIONS,
	ITEM_SYMBOLS,
	ITEM_PART,
};

/* An item begins as a record of a ring does. */
struct item {
	uint16_t size;		/* of the whole item; a multiple of 8 */
	uint8_t type;
	uint8_t flags;
	uint32_t id;
};

/* The id is the probe. The record's payload follows, without its raw stack. */
struct item_event {
	struct item item;
	uint32_t delay;		/* since the last event or ITEM_TIME */
	uint32_t cpu;
};

/*
 * The id is the number of CPUs, and the flags are TCTL_INFO_*. The session's name
 * follows, and then that of the architecture, which is missing or empty in a file of
 * release 0.1.0.
 */
struct item_info {
	struct item item;
	int64_t clock_offset;
};

/*
 * This follows ITEM_INFO in each file of a rotation. The id is the number of events at the
 * start of the file that only repeat gaps of the earlier ones.
 */
struct item_part {
	struct item item;
	uint64_t number;	/* from 1 */
	uint64_t events_before;	/* in all earlier files, without those that repeat */
};

/*
 * The id is the probe. Its fields follow, and then its name, file and text. With PROBE_LABELS,
 * the next multiple of 8 bytes has the size of its labels, as a uint64_t, and then those.
 */
#define PROBE_LABELS	(1U << 0)	/* a flag of the item */

struct item_probe {
	struct item item;
	uint64_t address;
	uint64_t slower_than;
	uint32_t kind;
	uint32_t flags;
	uint32_t sample;
	uint32_t max_rate;
	uint32_t ret_type;
	uint32_t nr_fields;
};

/*
 * The id is the frame, and the flags are TCTL_FRAME_*. Its function and its file
 * follow, each "" if it is unknown.
 */
struct item_frame {
	struct item item;
	uint64_t address;
	uint64_t offset;
};

#define TASK_SLOTS	256

/* These members lie as they do in struct tracectl_record. */
struct file_task {
	uint32_t pid;
	uint32_t tid;
	char comm[16];
};

/* The id is a slot. An event's task is the one in slot cpu % TASK_SLOTS. */
struct item_task {
	struct item item;
	struct file_task task;
};

struct item_time {
	struct item item;
	uint64_t time;
};

#define STACK_CUT	(1U << 0)	/* a flag: some callers are missing */

#define NO_SYMBOL	UINT32_MAX	/* in place of a frame: the code has no name */

/*
 * The id is the number of frames. They belong to the next event. Those of ITEM_STACK are its
 * callers, and those of ITEM_SYMBOLS are what its readable values of type SYM point to.
 */
struct item_stack {
	struct item item;
	uint32_t frames[];
};

#endif /* LIB_FILE_TRACEFILE_H */
