// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a script of records that are each well formed, but may come in any order. A
 * live reader makes trees, spans and open calls of them, and a file of those is read back.
 */
#include "../unit/scripted.h"

#define MAX_STEPS	1000

/* Numbers are small, so that keys, frames and the times of calls often meet. */
struct step {
	uint8_t action, probe, a, b;
};

static void read_values(struct tctl_reader *reader)
{
	const struct tctl_event *event;
	int ret;

	while ((ret = tctl_reader_next(reader, &event)) > 0) {
		for (unsigned int i = 0; tctl_event_arg(event, i); i++)
			assert_true(i < probe_of(event->probe)->nr_fields);
		tctl_event_frame(event, 0);
	}
	assert_int_equal(ret, 0);
}

static void read_a_round(uint8_t how)
{
	struct tctl_reader *file;
	int in_runs = 0;

	if (how % 4) {
		read_values(script.reader);
		return;
	}
	file = record_round(how & 4 ? TCTL_READER_OPEN : 0, &in_runs);
	read_values(file);
	tctl_reader_close(file);
}

/* Each slot is at most 7, which the data that follows can hold if the field is a string. */
static void put_hit(unsigned int type, uint32_t id, struct step step)
{
	bool with_args = type != EXIT || step.b & 0x80;
	uint64_t words[8] = { step.a % 16, step.b % 8 };
	size_t count = type == EXIT ? 2 : 0;
	bool has_data = false;

	for (unsigned int i = 0; i < probes[id].nr_fields; i++) {
		const struct tracectl_field *field = &probes[id].fields[i];

		if (field->flags & TRACECTL_FIELD_AT_EXIT ? type != EXIT : !with_args)
			continue;
		words[count++] = step.b % 8;
		has_data |= field->type == TRACECTL_TYPE_STR && step.b % 8;
	}
	if (type == EXIT && with_args)
		script.flags |= TRACECTL_RECORD_F_ARGS;
	put_record(type, id, words, (count + has_data) * sizeof(*words));
}

static void take_step(struct step step)
{
	uint32_t id = 1 + step.probe % (NR_PROBES - 1);
	bool is_marker = probes[id].pub.kind == TCTL_PROBE_MARKER;
	uint64_t began = script.now - step.a % 16;

	switch (step.action % 16) {
	case 0 ... 2:
		put_hit(is_marker ? MARKER : ENTRY, id, step);
		break;
	case 3 ... 4:
		put_hit(is_marker ? MARKER : EXIT, id, step);
		break;
	case 5 ... 6:
		put(TRACECTL_RECORD_TREE, 0, began, step.b % 16,
		    step.probe % 8 | (uint64_t)(step.probe >> 7) << 32);
		script.now -= step.b >> 7;
		break;
	case 7:
		script.cpu = step.probe % 2;
		script.pid = 7 + step.a % 2;
		script.tid = step.b % 4 ? 6 + step.b % 4 : 0;
		break;
	case 8:
		script.frame = 8 * (step.a % 8 + 1) | (uint64_t)step.probe << 62 | step.b % 2;
		break;
	case 9:
		script.stack = STACK(step.a % 4);
		break;
	case 10:
		script.frame = script.stack = 0;
		lose(step.a % __TRACECTL_LOST_MAX, step.b % 2 ? id : 0);
		break;
	case 11:
		script.flags = step.a % 2 ? TRACECTL_RECORD_F_THREAD : 0;
		put(step.b % 2 ? TRACECTL_RECORD_EXEC : TRACECTL_RECORD_TASK_EXIT, 0, 0);
		break;
	case 12:
		script.stack = 0;
		list_call(step.b % 2 ? id : 0, began);
		break;
	case 13:
		script.now += step.a;
		break;
	case 14:
		script.flags = step.a & (TRACECTL_RECORD_F_TAIL | TRACECTL_RECORD_F_NO_VALUE);
		break;
	default:
		read_a_round(step.a);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct step *steps = (const struct step *)data;
	size_t count = MIN(size / sizeof(*steps), MAX_STEPS);

	if (!count)
		return 0;
	set_up(NULL);
	open_reader(TCTL_READ_LIVE, steps->action & (TCTL_READER_OPEN | TCTL_READER_FINISHES));
	/* Low bounds let a short script reach them. */
	script.reader->stage->trees.max_bytes >>= steps->a % 20;
	script.reader->stage->trees.max_all_bytes >>= steps->a % 20;
	for (size_t i = 1; i < count; i++)
		take_step(steps[i]);
	finish();
	read_a_round(steps->b);
	return tear_down(NULL);
}
