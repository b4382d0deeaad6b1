// SPDX-License-Identifier: GPL-2.0-only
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
/* How often to copy a ring that was all overwritten meanwhile. */
#define COPY_ATTEMPTS	8

#define load(value) __atomic_load_n(&(value), __ATOMIC_ACQUIRE)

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
	ring->position = load(ring->cursor->position);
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

static void release(struct merge *merge, struct ring *ring)
{
	ring->release_at = ring->position + ring->mask / RELEASE_PARTS;
	if ((merge->flags & MERGE_SNAPSHOT) || ring->overtaken ||
	    ring->cursor->position == ring->position)
		return;
	ring->cursor->hits = ring->hits;
	/* D in uapi/ring.h. */
	__atomic_store_n(&ring->cursor->position, ring->position, __ATOMIC_RELEASE);
	merge->released = true;
}

void merge_release(struct merge *merge)
{
	for (unsigned int i = 0; i < merge->nr_rings; i++)
		release(merge, &merge->rings[i]);
}

/* Moves past what the writers, or the real consumer, have taken away. */
static void catch_up(const struct merge *merge, struct ring *ring)
{
	const struct tracectl_ring *header = ring->header;
	uint64_t sequence, tail, hits = ring->hits;

	if (merge->flags & MERGE_OVERWRITE) {
		do {
			sequence = load(header->sequence);
			tail = load(header->tail);
			hits = load(header->tail_hits);
		} while (sequence % 2 || sequence != load(header->sequence));
	} else {
		tail = load(ring->cursor->position);
	}
	if (tail <= ring->position)
		return;
	if (hits > ring->hits) {
		if (!ring->overtaken)
			ring->overwritten.lost.count = 0;
		ring->overwritten.lost.count += hits - ring->hits;
		ring->overtaken = true;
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
			ring->head = load(ring->header->head);
		catch_up(merge, ring);
		if (ring->position > ring->head)
			continue;
		length = ring->head - ring->position;
		if (!length || length > size)
			return;
		at = ring->position & ring->mask;
		first = MIN(length, size - at);
		memcpy(ring->copy + at, data + at, first);
		memcpy(ring->copy, data, length - first);

		/* The copy is good from where the tail is after it. */
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		catch_up(merge, ring);
		if (ring->position < ring->head)
			return;
	}
	ring->head = ring->position;
}

/* Finds the ring's next record. False if it has none for this round. */
static bool peek(struct merge *merge, struct ring *ring)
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

/* Up to the head, the end of the data and the next release; overwriting needs hits counted. */
static void set_plain_end(const struct merge *merge, struct ring *ring)
{
	uint64_t end = MIN((ring->position | ring->mask) + 1, MIN(ring->head, ring->release_at));

	ring->plain_end = merge->flags & MERGE_OVERWRITE ? 0 : end;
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
	found = peek(merge, ring);
	set_plain_end(merge, ring);
	if (!ring->overtaken)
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

	/* C in uapi/ring.h. All heads first: a snapshot then ends at one instant. */
	for (ring = merge->rings; ring < end; ring++)
		ring->head = load(ring->header->head);

	merge->limit = limit;
	merge->heap_size = 0;
	for (ring = merge->rings; ring < end; ring++) {
		if (first_record(merge, ring, now))
			merge->heap[merge->heap_size++] =
				(struct merge_entry){ ring->record->time, ring };
		else
			release(merge, ring);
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
	} else if (ring->overtaken) {
		ring->overtaken = false;
	} else {
		ring->position += ring->record->size;
		ring->hits += hits_of(ring->record);
	}

	found = peek(merge, ring);
	if (found) {
		sift_down(merge, 0, (struct merge_entry){ ring->record->time, ring });
	} else {
		merge->heap_size--;
		sift_down(merge, 0, merge->heap[merge->heap_size]);
	}
	if (!found || ring->position >= ring->release_at)
		release(merge, ring);
	set_plain_end(merge, ring);
}

struct ring *merge_step(struct merge *merge)
{
	struct ring *ring = merge->heap[0].ring;
	size_t size = ring->record->size;
	const struct tracectl_record *next = (const void *)ring->record + size;
	uint64_t position = ring->position + size;

	if (position >= ring->plain_end)
		return NULL;
	size = next->size;
	if (size % 8 || size < sizeof(*next) || position + size > ring->plain_end ||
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
	return (const void *)ring->record + (MAX(ring->plain_end, ring->position) - ring->position);
}

void merge_skip(struct merge *merge, const struct tracectl_record *record)
{
	struct ring *ring = merge->heap[0].ring;

	ring->position += (const void *)record - (const void *)ring->record;
	ring->record = record;
}
