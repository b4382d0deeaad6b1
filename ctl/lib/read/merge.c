// SPDX-License-Identifier: GPL-2.0-only
/*
 * Merges the rings of a session, one for each CPU, into one stream in time order.
 *
 * Each ring is in order by itself, but a CPU may be about to commit a record that is
 * older than those already visible on the others. So reading goes in rounds. A round
 * begins with a limit, a time before which the module has promised that all records
 * are visible. It notes the head of each ring, and gives the records that are earlier
 * than the limit. Later ones wait for the next round. A binary heap holds the next
 * record of each ring, with the earliest at its root.
 *
 * Records are read in place. Storing a ring's cursor tells the module that it may
 * reuse the room. That does not protect the records of a session that overwrites, or
 * those that a snapshot reads beside the real reader. Such rings are copied first, and
 * the part of the copy that the tail has passed meanwhile is dropped. Overwritten hits
 * are given as a LOST record that is made up here.
 *
 * The cursors are written by user space, so no position or size is trusted. A ring
 * that is malformed is skipped up to its head, and reported.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/read/merge.h"

/*
 * A cursor shares a cache line with the ring's writers, so it moves only when
 * this part of the ring has been read.
 */
#define RELEASE_PARTS	16
/* A ring that was wholly overwritten while it was being copied is tried so many times. */
#define COPY_ATTEMPTS	8

#define load_acquire(value) __atomic_load_n(&(value), __ATOMIC_ACQUIRE)

static int init_ring(struct ring *ring, const struct tracectl_ring *header, uint64_t stride,
		     bool copy)
{
	uint64_t size = header->data_size, offset = header->data_offset;

	if (header->version != TRACECTL_RING_VERSION)
		return lib_error(EPROTO,
				 "the module's rings are of version %u, not %u: upgrade tracectl",
				 header->version, TRACECTL_RING_VERSION);
	if (size < 8 || (size & (size - 1)) || offset % 8 || offset > stride ||
	    size > stride - offset)
		return lib_error(EBADMSG, "the header of a ring is malformed");
	ring->header = header;
	ring->cpu = header->cpu;
	ring->mask = size - 1;
	ring->position = load_acquire(ring->cursor->position);
	ring->hits = ring->cursor->hits;
	ring->data = (const char *)header + offset;
	if (!copy)
		return 0;
	ring->copy = malloc(size);
	ring->data = ring->copy;
	return ring->copy ? 0 : lib_no_memory();
}

int merge_init(struct merge *merge, const struct tracectl_open *layout, const void *rings,
	       struct tracectl_cursor *cursors, unsigned int flags)
{
	int err = 0;

	*merge = (struct merge){ .flags = flags };
	merge->rings = calloc(layout->nr_rings, sizeof(*merge->rings));
	merge->heap = calloc(layout->nr_rings, sizeof(*merge->heap));
	if (!merge->rings || !merge->heap)
		return lib_no_memory();

	for (unsigned int i = 0; !err && i < layout->nr_rings; i++) {
		merge->rings[i].cursor = &cursors[i];
		err = init_ring(&merge->rings[i], rings + i * layout->ring_stride,
				layout->ring_stride, flags);
		merge->nr_rings += !err;
	}
	return err;
}

void merge_free(struct merge *merge)
{
	for (unsigned int i = 0; i < merge->nr_rings; i++)
		free(merge->rings[i].copy);
	free(merge->rings);
	free(merge->heap);
}

static void store_cursor(struct merge *merge, struct ring *ring)
{
	ring->release_at = ring->position + ring->mask / RELEASE_PARTS;
	if ((merge->flags & MERGE_SNAPSHOT) || ring->loss_pending ||
	    ring->cursor->position == ring->position)
		return;
	ring->cursor->hits = ring->hits;
	/* This is barrier D of uapi/ring.h. */
	__atomic_store_n(&ring->cursor->position, ring->position, __ATOMIC_RELEASE);
	merge->released = true;
}

void merge_release(struct merge *merge)
{
	for (unsigned int i = 0; i < merge->nr_rings; i++)
		store_cursor(merge, &merge->rings[i]);
}

void merge_stop(struct merge *merge)
{
	merge->heap_size = 0;
	merge_release(merge);
}

/* Moves past the records that writers have overwritten, or that the real reader has released. */
static void skip_reused(const struct merge *merge, struct ring *ring)
{
	const struct tracectl_ring *header = ring->header;
	uint64_t sequence, tail, hits = ring->hits;

	if (merge->flags & MERGE_OVERWRITE) {
		do {
			sequence = load_acquire(header->sequence);
			tail = load_acquire(header->tail);
			hits = load_acquire(header->tail_hits);
		} while (sequence % 2 || sequence != load_acquire(header->sequence));
	} else {
		tail = load_acquire(ring->cursor->position);
	}
	if (tail <= ring->position)
		return;
	if (hits > ring->hits) {
		if (!ring->loss_pending)
			ring->overwritten.lost.count = 0;
		ring->overwritten.lost.count += hits - ring->hits;
		ring->loss_pending = true;
	}
	ring->position = tail;
	ring->hits = hits;
}

static void copy_ring(const struct merge *merge, struct ring *ring)
{
	const char *data = (const char *)ring->header + ring->header->data_offset;
	uint64_t size = ring->mask + 1;

	for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
		uint64_t at, length, first;

		if (attempt)
			ring->head = load_acquire(ring->header->head);
		skip_reused(merge, ring);
		if (ring->position > ring->head)
			continue;
		length = ring->head - ring->position;
		if (!length || length > size)
			return;
		at = ring->position & ring->mask;
		first = MIN(length, size - at);
		memcpy(ring->copy + at, data + at, first);
		memcpy(ring->copy, data, length - first);

		/* The copy is valid from where the tail stands once the copy is complete. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		skip_reused(merge, ring);
		if (ring->position < ring->head)
			return;
	}
	ring->head = ring->position;
}

/* Finds the ring's next record. False if it has none for this round. */
static bool find_next_record(struct merge *merge, struct ring *ring)
{
	while (ring->position != ring->head) {
		uint64_t at = ring->position & ring->mask;
		const struct tracectl_record *record = (const void *)(ring->data + at);
		unsigned int size = record->size;

		if (size % 8 || size > ring->head - ring->position || at + size > ring->mask + 1)
			break;
		if (record->type != TRACECTL_RECORD_PAD && size >= sizeof(*record)) {
			ring->record = record;
			return record->time < merge->limit;
		}
		if (!size)
			break;
		ring->position += size;
	}
	if (ring->position != ring->head)
		merge->damaged = true;
	ring->position = ring->head;
	return false;
}

static inline void sift_down(struct merge *merge, size_t hole, struct merge_entry entry)
{
	struct merge_entry *heap = merge->heap;
	size_t size = merge->heap_size;

	for (size_t child; (child = 2 * hole + 1) < size; hole = child) {
		if (child + 1 < size && heap[child + 1].time < heap[child].time)
			child++;
		if (entry.time <= heap[child].time)
			break;
		heap[hole] = heap[child];
	}
	heap[hole] = entry;
}

/*
 * The fast path stops at the head, where the ring wraps, and where the cursor is due
 * to be stored. A session that overwrites cannot use it, because its hits must be
 * counted.
 */
static void set_fast_end(const struct merge *merge, struct ring *ring)
{
	uint64_t end = MIN((ring->position | ring->mask) + 1, MIN(ring->head, ring->release_at));

	ring->fast_end = merge->flags & MERGE_OVERWRITE ? 0 : end;
}

static bool first_record(struct merge *merge, struct ring *ring, uint64_t now)
{
	struct lost_record *lost = &ring->overwritten;
	bool found;

	if (ring->copy)
		copy_ring(merge, ring);
	if ((ring->position | ring->head) % 8 || ring->head - ring->position > ring->mask + 1) {
		merge->damaged = true;
		ring->position = ring->head;
	}
	ring->release_at = ring->position + ring->mask / RELEASE_PARTS;
	found = find_next_record(merge, ring);
	set_fast_end(merge, ring);
	if (!ring->loss_pending)
		return found;

	lost->header = (struct tracectl_record){
		.size = sizeof(*lost), .type = TRACECTL_RECORD_LOST,
		.time = found ? ring->record->time : now,
	};
	lost->lost.cause = TRACECTL_LOST_OVERWRITTEN;
	ring->record = &lost->header;
	return true;
}

void merge_begin(struct merge *merge, uint64_t limit, uint64_t now)
{
	struct ring *ring, *end = merge->rings + merge->nr_rings;

	/*
	 * This is barrier C of uapi/ring.h. All heads are read first, so that a
	 * snapshot ends at nearly one instant on every CPU.
	 */
	for (ring = merge->rings; ring < end; ring++)
		ring->head = load_acquire(ring->header->head);

	merge->limit = limit;
	merge->heap_size = 0;
	for (ring = merge->rings; ring < end; ring++) {
		if (first_record(merge, ring, now))
			merge->heap[merge->heap_size++] =
				(struct merge_entry){ ring->record->time, ring };
		else
			store_cursor(merge, ring);
	}
	for (size_t i = merge->heap_size / 2; i--;)
		sift_down(merge, i, merge->heap[i]);
}

static uint64_t hits_of(const struct tracectl_record *record)
{
	const struct lost_record *lost = (const void *)record;

	if (record->type != TRACECTL_RECORD_LOST)
		return record->type <= TRACECTL_RECORD_MARKER;
	if (record->size < sizeof(*lost) || lost->lost.cause == TRACECTL_LOST_NOTICE)
		return 0;
	return lost->lost.count;
}

void merge_advance(struct merge *merge)
{
	struct ring *ring = merge->heap[0].ring;
	bool found;

	if (!(merge->flags & MERGE_OVERWRITE)) {
		ring->position += ring->record->size;
	} else if (ring->loss_pending) {
		ring->loss_pending = false;
	} else {
		ring->position += ring->record->size;
		ring->hits += hits_of(ring->record);
	}

	found = find_next_record(merge, ring);
	if (found) {
		sift_down(merge, 0, (struct merge_entry){ ring->record->time, ring });
	} else {
		merge->heap_size--;
		sift_down(merge, 0, merge->heap[merge->heap_size]);
	}
	if (!found || ring->position >= ring->release_at)
		store_cursor(merge, ring);
	set_fast_end(merge, ring);
}

struct ring *merge_step(struct merge *merge)
{
	struct ring *ring = merge->heap[0].ring;
	size_t size = ring->record->size;
	const struct tracectl_record *next = (const void *)ring->record + size;
	uint64_t position = ring->position + size;

	if (position >= ring->fast_end)
		return NULL;
	size = next->size;
	if (size % 8 || size < sizeof(*next) || position + size > ring->fast_end ||
	    next->type == TRACECTL_RECORD_PAD || next->time >= merge->limit)
		return NULL;

	ring->position = position;
	ring->record = next;
	sift_down(merge, 0, (struct merge_entry){ next->time, ring });
	return merge->heap[0].ring;
}

const void *merge_run(const struct merge *merge, uint64_t *limit)
{
	const struct ring *ring = merge->heap[0].ring;

	*limit = merge->limit;
	for (unsigned int child = 1; child < MIN(merge->heap_size, 3); child++)
		*limit = MIN(*limit, merge->heap[child].time);
	return (const void *)ring->record + (MAX(ring->fast_end, ring->position) - ring->position);
}

void merge_skip(struct merge *merge, const struct tracectl_record *record)
{
	struct ring *ring = merge->heap[0].ring;

	ring->position += (const void *)record - (const void *)ring->record;
	ring->record = record;
}
