/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The writer's side of one CPU's ring; uapi/ring.h has the reader's.
 *
 * Only that CPU writes, with preemption off, but writers nest: task, softirq,
 * interrupt, NMI. Each takes its space with a CPU-local cmpxchg, and only the
 * outermost publishes. Everything that is seldom needed (the end of the ring,
 * the reader's position, waking it, losses) hides behind one comparison with
 * @limit.
 */
#ifndef TRACECTL_RING_H
#define TRACECTL_RING_H

#include <linux/irq_work.h>
#include <linux/timekeeping.h>
#include <asm/local.h>

#include "../uapi/record.h"
#include "../uapi/ring.h"

struct tl_ring {
	u64 reserved;			/* the end of what writers have taken */
	u64 limit;			/* up to here, no questions asked */
	u64 last_time;
	u64 mask;
	void *data;
	struct tracectl_ring *header;	/* read-only to user space */
	unsigned int nest;
	bool in_slow_path;
	bool overwrite;

	struct tracectl_cursor *cursor;	/* user space writes this: any value */
	struct irq_work *wakeup;	/* NULL while there is no consumer */
	local_t lost[__TRACECTL_LOST_MAX];
	unsigned long reported[__TRACECTL_LOST_MAX];
};

/* The less a record can be done without, the further it may fill the ring. */
enum tl_ring_rank {
	TL_RING_HIT,
	TL_RING_NOTICE,
	TL_RING_LOSSES,
};

int tl_ring_init(struct tl_ring *ring, int cpu, u32 size, bool overwrite,
		 struct tracectl_cursor *cursor);
void tl_ring_destroy(struct tl_ring *ring);
void *tl_ring_reserve_slow(struct tl_ring *ring, u32 size, u64 *time, enum tl_ring_rank rank);
bool tl_ring_has_losses(struct tl_ring *ring);
void tl_ring_flush(struct tl_ring *ring, u64 time);
u64 tl_ring_start(const struct tl_ring *ring);

static inline u64 tl_ring_size(const struct tl_ring *ring)
{
	return ring->mask + 1;
}

static inline u64 tl_ring_unread(const struct tl_ring *ring)
{
	return READ_ONCE(ring->header->head) - READ_ONCE(ring->cursor->position);
}

static __always_inline void tl_ring_lose(struct tl_ring *ring, enum tracectl_lost_cause cause)
{
	local_inc(&ring->lost[cause]);
	WRITE_ONCE(ring->limit, 0);
}

static __always_inline void tl_ring_commit(struct tl_ring *ring)
{
	u64 head;

	barrier();
	if (unlikely(ring->nest > 1)) {
		WRITE_ONCE(ring->nest, ring->nest - 1);
		return;
	}
	for (;;) {
		head = READ_ONCE(ring->reserved);
		/* B in uapi/ring.h. */
		smp_store_release(&ring->header->head, head);
		WRITE_ONCE(ring->nest, 0);
		/* A writer that nested just now has left its record to us. */
		if (likely(head == READ_ONCE(ring->reserved)))
			return;
		WRITE_ONCE(ring->nest, 1);
	}
}

/*
 * Returns room for @size bytes, to be filled and committed, or NULL with the
 * loss counted. Raises *@time as far as needed to keep the ring in order.
 */
static __always_inline void *tl_ring_reserve(struct tl_ring *ring, u32 size, u64 *time,
					     enum tl_ring_rank rank)
{
	u64 head;

	WRITE_ONCE(ring->nest, ring->nest + 1);
	head = READ_ONCE(ring->reserved);
	if (likely(head + size <= READ_ONCE(ring->limit) && *time >= READ_ONCE(ring->last_time))) {
		WRITE_ONCE(ring->last_time, *time);
		if (likely(cmpxchg_local(&ring->reserved, head, head + size) == head))
			return ring->data + (head & ring->mask);
		/* A nested writer came first, and we may have erased its time. */
		*time = max(*time, ktime_get_mono_fast_ns());
	}
	return tl_ring_reserve_slow(ring, size, time, rank);
}

#endif /* TRACECTL_RING_H */
