// SPDX-License-Identifier: GPL-2.0-only
/* Seeded property tests of lib/merge.c, on rings written as uapi/ring.h says. */
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/read/merge.h"

#define SIZE		4096
#define MAX_RINGS	256
#define SEEDS		60

struct model {
	struct {
		struct tracectl_ring header;
		char data[SIZE];
	} rings[MAX_RINGS];
	struct tracectl_cursor cursors[MAX_RINGS];
	uint32_t written[MAX_RINGS];	/* numbers the records of a ring */
	uint32_t read[MAX_RINGS];	/* given, or reported as overwritten */
	unsigned int nr_rings, flags;
	uint64_t clock, last_time;
};

static struct model *model_new(unsigned int nr_rings, unsigned int flags)
{
	struct model *m = calloc(1, sizeof(*m));

	m->nr_rings = nr_rings;
	m->flags = flags;
	m->clock = 1;
	for (unsigned int i = 0; i < nr_rings; i++)
		m->rings[i].header = (struct tracectl_ring){
			.version = TRACECTL_RING_VERSION, .cpu = i, .data_size = SIZE,
			.data_offset = sizeof(struct tracectl_ring),
		};
	return m;
}

static void start(struct merge *merge, struct model *m, unsigned int flags)
{
	struct tracectl_open layout = { .nr_rings = m->nr_rings, .ring_stride = sizeof(*m->rings) };

	assert_int_equal(merge_init(merge, &layout, m->rings, m->cursors, m->flags | flags), 0);
}

static struct tracectl_record *at(struct model *m, unsigned int cpu, uint64_t position)
{
	return (void *)(m->rings[cpu].data + position % SIZE);
}

#define store(to, value) __atomic_store_n(&(to), value, __ATOMIC_SEQ_CST)

/* A record's payload repeats its number, so that a torn one shows. */
static void write_record(struct model *m, unsigned int cpu, unsigned int size)
{
	struct tracectl_ring *ring = &m->rings[cpu].header;
	uint64_t left = SIZE - ring->head % SIZE, pad = size > left ? left : 0;
	uint64_t end = ring->head + pad + size;
	struct tracectl_record *record;

	if (!(m->flags & MERGE_OVERWRITE) && end > m->cursors[cpu].position + SIZE)
		return;
	while ((m->flags & MERGE_OVERWRITE) && end > ring->tail + SIZE) {
		record = at(m, cpu, ring->tail);
		store(ring->sequence, ring->sequence + 1);
		store(ring->tail_hits, ring->tail_hits + (record->type != TRACECTL_RECORD_PAD));
		store(ring->tail, ring->tail + record->size);
		store(ring->sequence, ring->sequence + 1);
	}
	if (pad)
		memcpy(at(m, cpu, ring->head), &(struct tracectl_record){ .size = pad }, 8);
	record = at(m, cpu, ring->head + pad);
	memset(record, m->written[cpu], size);
	*record = (struct tracectl_record){
		.size = size,
		.type = TRACECTL_RECORD_ENTRY,
		.time = m->clock,
		.probe = m->written[cpu]++,
	};
	store(ring->head, end);
}

static void write_some(struct model *m, int most)
{
	for (int n = random() % most; n; n--) {
		m->clock += random() % 3;
		write_record(m, random() % m->nr_rings, 40 + random() % 30 * 8);
	}
}

static void advance(struct merge *merge)
{
	if (!merge_step(merge))
		merge_advance(merge);
}

static void check_first(struct model *m, const struct merge *merge, uint32_t *read)
{
	const struct ring *ring = merge_first(merge);
	const struct tracectl_record *record = ring->record;

	assert_true(record->time >= m->last_time && record->time < merge->limit);
	m->last_time = record->time;
	if (record->type == TRACECTL_RECORD_LOST) {
		const struct lost_record *lost = (const void *)record;

		assert_true(m->flags & MERGE_OVERWRITE);
		assert_true(lost->lost.count && lost->lost.cause == TRACECTL_LOST_OVERWRITTEN);
		read[ring->cpu] += lost->lost.count;
		return;
	}
	assert_int_equal(record->probe, read[ring->cpu]++);
	for (size_t i = sizeof(*record); i < record->size; i++)
		assert_int_equal(((const uint8_t *)record)[i], (uint8_t)record->probe);
}

/* Takes records straight from the first ring, as the writer of a file does. */
static void check_run(struct model *m, struct merge *merge)
{
	uint64_t limit;
	const void *end = merge_run(merge, &limit);

	for (;;) {
		const struct tracectl_record *next = merge_first(merge)->record;

		next = (const void *)next + next->size;
		if ((const void *)(next + 1) > end || (const void *)next + next->size > end ||
		    next->type != TRACECTL_RECORD_ENTRY || next->time >= limit)
			return;
		merge_skip(merge, next);
		check_first(m, merge, m->read);
	}
}

/* A snapshot gives all that the consumer has not given back, and changes nothing. */
static void check_snapshot(struct model *m)
{
	struct tracectl_cursor before[MAX_RINGS];
	uint32_t read[MAX_RINGS];
	uint64_t time = m->last_time;
	struct merge merge;

	memcpy(read, m->read, sizeof(read));
	memcpy(before, m->cursors, sizeof(before));
	start(&merge, m, MERGE_SNAPSHOT);
	merge_begin(&merge, UINT64_MAX, m->clock);
	for (; merge_first(&merge); advance(&merge))
		check_first(m, &merge, read);
	merge_release(&merge);
	merge_free(&merge);
	assert_memory_equal(read, m->written, sizeof(read));
	assert_memory_equal(before, m->cursors, sizeof(before));
	m->last_time = time;
}

/* Writers run between any two steps, and readers stop anywhere. */
static void run(unsigned int nr_rings, unsigned int flags)
{
	struct model *m = model_new(nr_rings, flags);
	struct merge merge;

	start(&merge, m, 0);
	for (int round = 0; round <= 40; round++) {
		bool last = round == 40;
		uint64_t limit;

		write_some(m, random() % 2 ? 20 : 50 * nr_rings);
		limit = ++m->clock;
		if (!last)
			write_some(m, 5);
		merge_begin(&merge, limit, limit - 1);
		while (merge_first(&merge) && (last || random() % 100)) {
			if (!last)
				write_some(m, 2);
			check_first(m, &merge, m->read);
			if (random() % 2)
				check_run(m, &merge);
			advance(&merge);
		}
		assert_false(merge.damaged);
		if (merge_first(&merge)) {
			merge_release(&merge);
			merge_free(&merge);
			start(&merge, m, 0);
		}
		if (random() % 4 == 0)
			check_snapshot(m);
	}
	assert_memory_equal(m->read, m->written, sizeof(m->read));
	for (unsigned int i = 0; i < nr_rings; i++)
		assert_int_equal(m->cursors[i].position, m->rings[i].header.head);
	merge_free(&merge);
	free(m);
}

static void run_seeds(unsigned int flags)
{
	for (int seed = 1; seed <= SEEDS; seed++) {
		srandom(seed);
		run(seed == SEEDS ? MAX_RINGS : 1 + seed % 9, flags);
	}
}

static void each_record_comes_once_in_order(void **state)
{
	run_seeds(0);
}

static void overwritten_records_are_counted_exactly(void **state)
{
	run_seeds(MERGE_OVERWRITE);
}

static void *race(void *model)
{
	for (int n = 0; n < 1000000; n++)
		write_record(model, 0, 40 + n % 13 * 8);
	return NULL;
}

static void a_racing_writer_tears_nothing(void **state)
{
	struct model *m = model_new(1, MERGE_OVERWRITE);
	struct merge merge;
	pthread_t writer;
	bool done;

	start(&merge, m, 0);
	assert_int_equal(pthread_create(&writer, NULL, race, m), 0);
	do {
		done = !pthread_tryjoin_np(writer, NULL);
		for (merge_begin(&merge, UINT64_MAX, 1); merge_first(&merge); advance(&merge))
			check_first(m, &merge, m->read);
	} while (!done);
	assert_false(merge.damaged);
	assert_int_equal(m->read[0], m->written[0]);
	merge_free(&merge);
	free(m);
}

static void room_is_given_back_within_a_round(void **state)
{
	struct model *m = model_new(1, 0);
	struct merge merge;

	for (int n = 0; n < SIZE / 64; n++)
		write_record(m, 0, 64);
	start(&merge, m, 0);
	for (merge_begin(&merge, 2, 1); merge_first(&merge); advance(&merge))
		assert_in_range(merge_first(&merge)->position - m->cursors[0].position, 0,
				SIZE / 16);
	assert_true(merge.released);
	merge_free(&merge);
	free(m);
}

static void a_wrong_cursor_costs_one_round(void **state)
{
	static const uint64_t positions[] = { 4, 24, 72, SIZE, -8ULL };

	for (size_t i = 0; i < sizeof(positions) / sizeof(*positions); i++) {
		struct model *m = model_new(1, 0);
		struct merge merge;

		write_record(m, 0, 64);
		m->cursors[0].position = positions[i];
		start(&merge, m, 0);
		merge_begin(&merge, 2, 1);
		assert_true(!merge_first(&merge) && merge.damaged);
		write_record(m, 0, 64);
		merge_begin(&merge, 2, 1);
		assert_int_equal(merge_first(&merge)->record->probe, 1);
		merge_free(&merge);
		free(m);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_record_comes_once_in_order),
		cmocka_unit_test(overwritten_records_are_counted_exactly),
		cmocka_unit_test(a_racing_writer_tears_nothing),
		cmocka_unit_test(room_is_given_back_within_a_round),
		cmocka_unit_test(a_wrong_cursor_costs_one_round),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
