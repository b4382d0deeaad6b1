// SPDX-License-Identifier: GPL-2.0-only
/*
 * The slow path of a ring's writer: wrapping, overwriting, reporting losses and
 * waking the reader. ring.h explains the scheme. The slow path runs on the
 * ring's own CPU, in any context, and keeps other writers out by turning
 * interrupts off.
 */
#include <linux/irqflags.h>
#include <linux/minmax.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/timekeeping.h>
#include <linux/topology.h>
#include <linux/vmalloc.h>

#include "base/ring.h"

struct lost_record {
	struct tracectl_record header;
	struct tracectl_record_lost lost;
};

int tl_ring_init(struct tl_ring *ring, int cpu, u32 size, bool overwrite,
		 struct tracectl_cursor *cursor, const u64 *frozen_at)
{
	ring->header = vzalloc_node(PAGE_SIZE + size, cpu_to_node(cpu));
	if (!ring->header)
		return -ENOMEM;

	ring->header->version = TRACECTL_RING_VERSION;
	ring->header->cpu = cpu;
	ring->header->data_offset = PAGE_SIZE;
	ring->header->data_size = size;
	ring->data = (void *)ring->header + PAGE_SIZE;
	ring->mask = size - 1;
	ring->overwrite = overwrite;
	ring->cursor = cursor;
	ring->frozen_at = frozen_at;
	return 0;
}

void tl_ring_destroy(struct tl_ring *ring)
{
	vfree(ring->header);
}

/* Returns the position of the oldest record that a reader may still want. */
u64 tl_ring_start(const struct tl_ring *ring)
{
	return ring->overwrite ? READ_ONCE(ring->header->tail) : READ_ONCE(ring->cursor->position);
}

static unsigned long unreported_losses(struct tl_ring *ring, int cause)
{
	if (cause == TRACECTL_LOST_OVERWRITTEN)
		return 0;
	return local_read(&ring->lost[cause]) - READ_ONCE(ring->reported[cause]);
}

static unsigned int causes_to_report(struct tl_ring *ring)
{
	unsigned int causes = 0;
	int cause;

	for (cause = 0; cause < __TRACECTL_LOST_MAX; cause++)
		causes += !!unreported_losses(ring, cause);
	return causes;
}

bool tl_ring_has_losses(struct tl_ring *ring)
{
	return causes_to_report(ring);
}

/* Writes a LOST record for each cause that has new losses, but at most @room records. */
static void report_losses(struct tl_ring *ring, struct lost_record *record, unsigned int room,
			  u64 time)
{
	int cause;

	/* An NMI may have added a cause since they were counted. One of them then waits. */
	for (cause = 0; cause < __TRACECTL_LOST_MAX && room; cause++) {
		unsigned long count = unreported_losses(ring, cause);

		if (!count)
			continue;
		*record++ = (struct lost_record) {
			.header.size = sizeof(*record),
			.header.type = TRACECTL_RECORD_LOST,
			.header.time = time,
			.lost.count = count,
			.lost.cause = cause,
		};
		WRITE_ONCE(ring->reported[cause], ring->reported[cause] + count);
		room--;
	}
}

/* Gives up the oldest records, a little more than is needed to reach @end. */
static void overwrite_until(struct tl_ring *ring, u64 end)
{
	struct tracectl_ring *header = ring->header;
	u64 size = tl_ring_size(ring), tail = header->tail, hits = header->tail_hits;
	u64 seen = READ_ONCE(ring->cursor->position);
	long unseen = 0;

	if (end <= tail + size)
		return;

	end += min_t(u64, size / 16, SZ_4K);
	while (tail + size < end && tail < header->head) {
		const struct lost_record *record = ring->data + (tail & ring->mask);

		switch (record->header.type) {
		case TRACECTL_RECORD_ENTRY:
		case TRACECTL_RECORD_EXIT:
		case TRACECTL_RECORD_MARKER:
			hits++;
			unseen += tail >= seen;
			break;
		case TRACECTL_RECORD_LOST:
			if (record->lost.cause != TRACECTL_LOST_NOTICE)
				hits += record->lost.count;
			break;
		}
		tail += record->header.size;
	}
	local_add(unseen, &ring->lost[TRACECTL_LOST_OVERWRITTEN]);

	WRITE_ONCE(header->sequence, header->sequence + 1);
	smp_wmb();	/* Pairs with the reader's sequence check in uapi/ring.h. */
	WRITE_ONCE(header->tail, tail);
	WRITE_ONCE(header->tail_hits, hits);
	smp_wmb();	/* So does this. The tail also moves before the data changes. */
	WRITE_ONCE(header->sequence, header->sequence + 1);
}

/* Tells whether a record of this @time, where 0 means now, has come after a trigger. */
static bool is_frozen_for(const struct tl_ring *ring, u64 time)
{
	u64 frozen_at = READ_ONCE(*ring->frozen_at);

	return frozen_at && (!time || time > frozen_at);
}

/* Returns the position up to which a record of this rank may reach. */
static u64 fill_limit(struct tl_ring *ring, enum tl_ring_rank rank)
{
	u64 size = tl_ring_size(ring), start;

	if (ring->overwrite)
		return ring->header->tail + size;

	/* This is barrier A in uapi/ring.h. A senseless position leaves no room. */
	start = smp_load_acquire(&ring->cursor->position);
	if (start > ring->reserved)
		return 0;

	if (rank == TL_RING_HIT)
		return start + size - clamp_t(u64, size / 8, SZ_1K, SZ_64K);
	if (rank == TL_RING_NOTICE)
		return start + size - __TRACECTL_LOST_MAX * sizeof(struct lost_record);
	return start + size;
}

/*
 * Reserves @size bytes, with the pending LOST records in front of them. The
 * caller keeps all other writers out. Returns NULL if there is no room.
 */
static void *reserve_exclusively(struct tl_ring *ring, u32 size, u64 time, enum tl_ring_rank rank)
{
	u64 quarter = tl_ring_size(ring) / 4, head = ring->reserved;
	u64 to_end = tl_ring_size(ring) - (head & ring->mask);
	unsigned int causes = causes_to_report(ring);
	u32 total = causes * sizeof(struct lost_record) + size;
	u32 pad = total > to_end ? to_end : 0;
	u64 end = head + pad + total;
	struct lost_record *first;

	if (ring->overwrite && pad + total <= tl_ring_size(ring) && !is_frozen_for(ring, time))
		overwrite_until(ring, end);
	if (end > fill_limit(ring, rank))
		return NULL;

	if (pad) {
		struct tracectl_record *record = ring->data + (head & ring->mask);

		record->size = pad;
		record->type = TRACECTL_RECORD_PAD;
		record->flags = 0;
		record->probe = 0;
	}
	time = max(time ?: ktime_get_mono_fast_ns(), ring->last_time);
	first = ring->data + ((head + pad) & ring->mask);
	report_losses(ring, first, causes, time);
	if (size)
		first[causes].header.time = time;

	WRITE_ONCE(ring->last_time, time);
	WRITE_ONCE(ring->reserved, end);
	WRITE_ONCE(ring->limit, min(round_up(end, quarter), fill_limit(ring, TL_RING_HIT)));

	if (round_up(head, quarter) != round_up(end, quarter))
		tl_ring_wake(ring);
	return first + causes;
}

/*
 * Does what tl_ring_reserve() does, for a writer that is already counted in
 * @ring->nest. A @time of 0 means now.
 */
void *tl_ring_reserve_slow(struct tl_ring *ring, u32 size, u64 time, enum tl_ring_rank rank)
{
	enum tracectl_lost_cause cause = TRACECTL_LOST_RECURSION;
	unsigned long flags;
	void *record = NULL;

	/*
	 * With interrupts off, only an NMI can nest. The zero limit sends it
	 * here, where it is turned away.
	 */
	raw_local_irq_save(flags);
	if (!READ_ONCE(ring->in_slow_path)) {
		WRITE_ONCE(ring->in_slow_path, true);
		WRITE_ONCE(ring->limit, 0);
		barrier();
		record = reserve_exclusively(ring, size, time, rank);
		barrier();
		WRITE_ONCE(ring->in_slow_path, false);
		if (record && tl_ring_has_losses(ring))
			WRITE_ONCE(ring->limit, 0);
		cause = is_frozen_for(ring, time) ? TRACECTL_LOST_FROZEN : TRACECTL_LOST_FULL;
	}
	raw_local_irq_restore(flags);

	if (!record) {
		if (rank != TL_RING_LOSSES)
			tl_ring_lose(ring, rank == TL_RING_HIT ? cause : TRACECTL_LOST_NOTICE);
		tl_ring_commit(ring);
	}
	return record;
}

/*
 * Reports the losses so far, dated before @time if the ring's order allows, and
 * makes sure that no later record is earlier than @time. The caller acts as the
 * ring's writer.
 */
void tl_ring_flush(struct tl_ring *ring, u64 time)
{
	u64 last;

	lockdep_assert_preemption_disabled();
	if (tl_ring_has_losses(ring)) {
		local_inc(&ring->nest);
		if (tl_ring_reserve_slow(ring, 0, time - 1, TL_RING_LOSSES))
			tl_ring_commit(ring);
	}

	/* Only an NMI can come between, and its time will do as well. */
	last = READ_ONCE(ring->last_time);
	if (last < time)
		cmpxchg_local(&ring->last_time, last, time);
}
