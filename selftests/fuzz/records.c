// SPDX-License-Identifier: GPL-2.0-only
/* The input is a probe, and two rings with their positions; all of it is merged and decoded. */
#include <stdlib.h>
#include <string.h>

#include "lib/read/merge.h"
#include "lib/read/reader.h"

#define SIZE 512

struct input {
	uint8_t flags, nr_fields, ret_type, ret_size;
	struct {
		uint8_t type, flags, size, is_ret;
	} fields[6];
	struct {
		uint16_t head, tail, tail_hits, position;
	} rings[2];
	char data[2][SIZE];
};

static void add_probe(struct probe_table *table, const struct input *input)
{
	struct tracectl_field fields[TRACECTL_MAX_FIELDS + 1] = {};
	struct probe probe = {
		.fields = fields, .nr_fields = input->nr_fields % (TRACECTL_MAX_FIELDS + 2),
		.ret_type = input->ret_type | input->ret_size << 8,
	};

	for (unsigned int i = 0; i < probe.nr_fields; i++) {
		fields[i].type = input->fields[i % 6].type;
		fields[i].flags = input->fields[i % 6].flags;
		fields[i].size = input->fields[i % 6].size;
		memcpy(fields[i].name, input->fields[i % 6].is_ret ? "ret" : "arg", 3);
	}
	probe_table_add(table, &probe);
}

static void within(const struct tracectl_record *record, const void *data, size_t size)
{
	if (size > record->size || (size_t)((char *)data - (char *)record) > record->size - size)
		abort();
}

static void check_value(const struct tracectl_record *record, const struct tctl_value *value)
{
	if (!(value->flags & TCTL_VALUE_NULL) && type_is_data(value->type))
		within(record, value->data, value->size);
	if (value->text && strlen(value->text) >= VALUE_TEXT_SIZE)
		abort();
}

/* From a copy of its exact size, so that ASan sees a read past it. */
static void decode(struct tctl_reader *reader, const struct tracectl_record *original)
{
	struct tracectl_record *record = memcpy(malloc(original->size), original, original->size);
	const struct tctl_event *event = &reader->event.pub;

	if (event_decode(reader, record, 0) > 0) {
		const struct tracectl_record_stack *stack = event_stack(event);

		for (unsigned int i = 0; tctl_event_arg(event, i); i++)
			check_value(record, tctl_event_arg(event, i));
		if (tctl_event_ret(event))
			check_value(record, tctl_event_ret(event));
		if (event->flags & TCTL_EVENT_HAS_SCHED && event->exit.on_cpu > event->exit.duration)
			abort();
		if (stack)
			within(record, stack,
			       sizeof(*stack) + stack->nr_kernel * 8UL + stack->user_size);
		if (event->type == TCTL_EVENT_EXEC)
			within(record, event->exec.path, strlen(event->exec.path) + 1);
		if (event->type == TCTL_EVENT_HANDOVER)
			within(record, event->handover.to, strlen(event->handover.to) + 1);
	}
	free(record);
}

static const struct tctl_frame *no_symbol(struct tctl_reader *reader, unsigned int index)
{
	if (index >= MAX_VALUES || !reader)
		abort();
	return NULL;
}

static void advance(struct merge *merge)
{
	if (!merge_step(merge))
		merge_advance(merge);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		struct tracectl_ring header;
		char data[SIZE];
	} rings[2];
	struct tracectl_open layout = { .nr_rings = 2, .ring_stride = sizeof(*rings) };
	struct tracectl_cursor cursors[2] = {};
	struct tctl_reader reader = { .symbol = no_symbol };
	struct input input = {};
	struct merge merge;

	memcpy(&input, data, size < sizeof(input) ? size : sizeof(input));
	add_probe(&reader.probes, &input);
	for (int i = 0; i < 2; i++) {
		rings[i].header = (struct tracectl_ring){
			.version = TRACECTL_RING_VERSION, .data_offset = sizeof(rings[i].header),
			.data_size = SIZE, .head = input.rings[i].head, .tail = input.rings[i].tail,
			.tail_hits = input.rings[i].tail_hits,
		};
		memcpy(rings[i].data, input.data[i], SIZE);
		cursors[i].position = input.rings[i].position;
	}

	if (merge_init(&merge, &layout, rings, cursors,
		       input.flags & (MERGE_OVERWRITE | MERGE_SNAPSHOT)))
		abort();
	for (int round = 0; round < 2; round++)
		for (merge_begin(&merge, round ? UINT64_MAX : 100, 1); merge_first(&merge);
		     advance(&merge))
			decode(&reader, merge_first(&merge)->record);
	merge_free(&merge);
	probe_table_free(&reader.probes);
	return 0;
}
