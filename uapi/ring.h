/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Reading a session through /dev/tracectl.
 *
 * TRACECTL_IOC_OPEN ties the descriptor to a session, for good. Two areas can
 * then be mapped, MAP_SHARED and each as a whole:
 *
 *	rings	read-only; for CPU i, at i * ring_stride, a tracectl_ring and
 *		data_offset bytes further on its data
 *	cursors	a tracectl_cursor for each CPU; writable only by the consumer
 *
 * Positions count bytes and never wrap; the record at position p is at
 * p % data_size. A record never crosses the end: a PAD fills the gap.
 *
 * Unless the session overwrites, [cursor.position, ring.head) is the reader's:
 *
 *	module				reader
 *	load cursor.position	(A)	load-acquire ring.head		(C)
 *	write records			read records
 *	store-release ring.head	(B)	store-release cursor.position	(D)
 *
 * B pairs with C, and D with A.
 *
 * If it overwrites, the module moves ring.tail ahead of what it writes. Copy
 * from max(cursor.position, ring.tail) to ring.head, issue a read barrier,
 * load ring.tail again and discard what lies before it. ring.tail_hits counts
 * the hits before ring.tail: one for an ENTRY, EXIT or MARKER, and its count
 * for a LOST other than NOTICE. A reader that keeps the same count in
 * cursor.hits, and is overtaken, has lost the difference. The two are
 * consistent if ring.sequence is even, and the same before and after.
 *
 * poll() gives the consumer POLLIN while a ring is a quarter full; and, until
 * the next TRACECTL_IOC_FLUSH, when records have waited for 10 to 100 ms or the
 * scope has become empty. It gives POLLHUP once the session is destroyed.
 * A session that has had a ROLE_TRIGGER gives POLLPRI while it is frozen or its
 * scope is empty.
 */
#ifndef _UAPI_TRACECTL_RING_H
#define _UAPI_TRACECTL_RING_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TRACECTL_DEVICE		"/dev/tracectl"
#define TRACECTL_RING_VERSION	1

struct tracectl_ring {
	__u32 version;
	__u32 cpu;
	__u64 data_offset;
	__u64 data_size;	/* a power of two */
	__u64 reserved[5];
	__u64 head;
	__u64 sequence;
	__u64 tail;
	__u64 tail_hits;
};

/* It outlives a reader, so the next one goes on where this one stopped. */
struct tracectl_cursor {
	__u64 position;
	__u64 hits;
	__u64 reserved[6];
};

/* Be the session's one consumer (EBUSY). Without it: look, as for a snapshot. */
#define TRACECTL_OPEN_CONSUME	(1 << 0)

struct tracectl_open {
	__u32 session;		/* in */
	__u32 flags;		/* in */
	__u32 nr_rings;
	__u32 on_full;		/* enum tracectl_on_full */
	__u64 ring_stride;
	__u64 rings_offset;	/* for mmap() */
	__u64 rings_size;
	__u64 cursors_offset;
	__u64 cursors_size;
	__u64 reserved[4];
};

#define TRACECTL_FLUSH_EMPTY	 (1 << 0)	/* the scope holds nothing */
#define TRACECTL_FLUSH_DESTROYED (1 << 1)

/*
 * A flush writes the pending LOST records, wakes blocked writers and waits for
 * the records being written. Every record not yet behind a ring.head then has
 * a time of at least @time, so merging up to it keeps the order. With a flag
 * set, all records from before that state are earlier than @time.
 */
struct tracectl_flush {
	__u64 time;
	__u32 flags;
	__u32 reserved;
};

/*
 * When a trigger fires, the rings freeze: they give up no record for one that is later than
 * the trigger's. Some later records may still fit, and the rest are lost. A flush then makes
 * sure of all that came before. Only the consumer can thaw the rings.
 */
struct tracectl_trigger {
	__u64 time;		/* of its record; 0 if the rings are not frozen */
	__u64 missed;		/* times that a trigger has found them frozen, in the session's life */
	__u32 cpu;		/* these three describe its record too */
	__u32 probe;
	__u32 type;
	__u32 reserved;
};

/*
 * Lists the session's calls that are running, as OPEN records:
 *
 *  - user calls and system calls whose entry was recorded;
 *  - calls of any kind whose rule is judged at the exit, if it would keep them now, with the
 *    time so far as their duration. If that depends on the result, they are listed only if the
 *    rule also asks for a duration, and they have reached it.
 *
 * The other kernel calls cannot be listed, and a reader must go by their records. So that it can
 * tell which threads still exist, there is a record with probe 0 for each that the session holds.
 */
struct tracectl_list_open {
	__u64 buffer;		/* in: the address */
	__u32 size;		/* in: of the buffer, at most MAX_LIST; out: of the records */
	__u32 left_out;		/* records that did not fit */
	__u64 time;
};

#define TRACECTL_MAX_LIST	(1U << 28)

#define TRACECTL_IOC_OPEN	_IOWR(0xb7, 0xc0, struct tracectl_open)
#define TRACECTL_IOC_FLUSH	_IOR(0xb7, 0xc1, struct tracectl_flush)
#define TRACECTL_IOC_TRIGGER	_IOR(0xb7, 0xc2, struct tracectl_trigger)
#define TRACECTL_IOC_THAW	_IO(0xb7, 0xc3)
#define TRACECTL_IOC_LIST_OPEN	_IOWR(0xb7, 0xc4, struct tracectl_list_open)

#endif /* _UAPI_TRACECTL_RING_H */
