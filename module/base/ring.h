/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The writer's side of one CPU's ring of records. uapi/ring.h describes the
 * reader's.
 *
 * Only that CPU writes to the ring, with preemption off, so there is no lock
 * and no atomic instruction between CPUs. But writers can nest: a task is
 * interrupted by a softirq, an interrupt or an NMI, which writes a record too
 * and cannot wait. Each writer therefore reserves its space with a CPU-local
 * cmpxchg, and counts itself in @nest. Only the outermost writer publishes the
 * new head to the reader, since only it knows that all the records before the
 * head are complete.
 *
 * Times never decrease within a ring. A writer whose time is older than the
 * last record's takes that record's time instead.
 *
 * A reservation seldom has more to do: wrapping at the end of the ring, looking
 * at the reader's position, overwriting old records, waking the reader or
 * reporting losses. The fast path tests for all of these with one comparison
 * against @limit. Whoever needs the next writer to take the slow path, in
 * ring.c, sets @limit to 0.
 *
 * The reader's cursor is writable by user space, and may hold any value.
 * Positions that the module relies on are kept where user space cannot write.
 */
#ifndef TRACECTL_BASE_RING_H
#define TRACECTL_BASE_RING_H

#include <linux/irq_work.h>
#include <linux/lockdep.h>
#include <asm/local.h>

#include "uapi/record.h"
#include "uapi/ring.h"

struct tl_ring {
	u64 reserved;			/* the end of what writers have taken */
	u64 limit;			/* the fast path may reserve up to here */
	u64 last_time;
	u64 mask;
	void *data;
	struct tracectl_ring *header;	/* read-only to user space */
	local_t nest;
	bool in_slow_path;
	bool overwrite;

	struct tracectl_cursor *cursor;	/* written by user space; not trusted */
	struct irq_work *wakeup;	/* NULL while there is no consumer */
	const u64 *frozen_at;		/* the time of a trigger that has fired, or 0 */
	local_t lost[__TRACECTL_LOST_MAX];
	unsigned long reported[__TRACECTL_LOST_MAX];
};

/*
 * The more important a record is, the further it may fill the ring. So a ring
 * that is too full for hits still takes notices, and then still the count of
 * what was lost.
 */
enum tl_ring_rank {
	TL_RING_HIT,
	TL_RING_NOTICE,
	TL_RING_LOSSES,
};

int tl_ring_init(struct tl_ring *ring, int cpu, u32 size, bool overwrite,
		 struct tracectl_cursor *cursor, const u64 *frozen_at);
void tl_ring_destroy(struct tl_ring *ring);
void *tl_ring_reserve_slow(struct tl_ring *ring, u32 size, u64 time, enum tl_ring_rank rank);
bool tl_ring_has_losses(struct tl_ring *ring);
void tl_ring_flush(struct tl_ring *ring, u64 time);
u64 tl_ring_start(const struct tl_ring *ring);

/* Packs the first four members of a struct tracectl_record, to be stored at once. */
static __always_inline u64 tl_record_head(u16 size, u8 type, u8 flags, u32 probe)
{
	return size | type << 16 | (u64)flags << 24 | (u64)probe << 32;
}

static inline u64 tl_ring_size(const struct tl_ring *ring)
{
	return ring->mask + 1;
}

static inline u64 tl_ring_unread(const struct tl_ring *ring)
{
	return READ_ONCE(ring->header->head) - READ_ONCE(ring->cursor->position);
}

/* Wakes the consumer, if there is one. This works in any context, with preemption off. */
static inline void tl_ring_wake(const struct tl_ring *ring)
{
	struct irq_work *wakeup = READ_ONCE(ring->wakeup);

	/* Work queued by a CPU on its way down would never run. */
	if (wakeup && cpu_online(raw_smp_processor_id()))
		irq_work_queue(wakeup);
}

/* Counts a lost record, which the next writer reports with a LOST record. */
static __always_inline void tl_ring_lose(struct tl_ring *ring, enum tracectl_lost_cause cause)
{
	lockdep_assert_preemption_disabled();
	local_inc(&ring->lost[cause]);
	WRITE_ONCE(ring->limit, 0);
}

static inline void tl_ring_lose_many(struct tl_ring *ring, enum tracectl_lost_cause cause,
				     u32 count)
{
	lockdep_assert_preemption_disabled();
	local_add(count, &ring->lost[cause]);
	WRITE_ONCE(ring->limit, 0);
}

/* Commits a record, for a writer that knows that it has interrupted no other. */
static __always_inline void tl_ring_commit_outermost(struct tl_ring *ring)
{
	u64 head;

	barrier();
	for (;;) {
		head = READ_ONCE(ring->reserved);
		/* This is barrier B in uapi/ring.h. */
		smp_store_release(&ring->header->head, head);
		local_set(&ring->nest, 0);
		/* A writer that nested just now has left its record to us. */
		if (likely(head == READ_ONCE(ring->reserved)))
			return;
		local_set(&ring->nest, 1);
	}
}

static __always_inline void tl_ring_commit(struct tl_ring *ring)
{
	barrier();
	if (unlikely(local_read(&ring->nest) > 1))
		local_dec(&ring->nest);
	else
		tl_ring_commit_outermost(ring);
}

/*
 * Returns a record of @size bytes, to be filled and committed, or NULL with the
 * loss counted. Its time is set: @time, or as much later as keeps the order.
 */
static __always_inline struct tracectl_record *tl_ring_reserve(struct tl_ring *ring, u32 size,
							       u64 time, enum tl_ring_rank rank)
{
	struct tracectl_record *record;
	u64 head;

	lockdep_assert_preemption_disabled();
	local_inc(&ring->nest);
	barrier();
	head = ring->reserved;
	barrier();
	if (unlikely(head + size > ring->limit || time < ring->last_time))
		return tl_ring_reserve_slow(ring, size, time, rank);

	ring->last_time = time;
	/* If a writer has nested since, we may have erased its time: read the clock anew. */
	if (unlikely(cmpxchg_local(&ring->reserved, head, head + size) != head))
		return tl_ring_reserve_slow(ring, size, 0, rank);

	record = ring->data + (head & ring->mask);
	record->time = time;
	/* This lets the compiler drop the caller's test for NULL on the fast path. */
	if (!record)
		__builtin_unreachable();
	return record;
}

#endif /* TRACECTL_BASE_RING_H */
