// SPDX-License-Identifier: GPL-2.0-only
/*
 * Decodes the records of uapi/record.h into events.
 *
 * A record may come from a damaged file, so no length in it is trusted. event_decode()
 * runs for every event and reads only the header. Many callers never look at the
 * fields, so those are decoded, and their lengths checked, on the first request.
 * Only an exit with times off the CPU is decoded at once, because those follow its fields.
 * Values point into the record, and nothing is allocated. A notice is any record that is
 * not an entry, an exit, a marker, a span or an open call.
 */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/read/reader.h"
#include "uapi/result.h"

SAME(TCTL_EVENT_ENTRY, TRACECTL_RECORD_ENTRY);
SAME(TCTL_EVENT_OPEN, TRACECTL_RECORD_OPEN);
SAME(TCTL_EVENT_HAS_STACK, TRACECTL_RECORD_F_STACK);
SAME(TCTL_EVENT_NO_ENTRY, TRACECTL_RECORD_F_ARGS);
SAME(TCTL_EVENT_TAIL, TRACECTL_RECORD_F_TAIL);
SAME(TCTL_VALUE_BYTES, TRACECTL_TYPE_BYTES);
SAME(TCTL_VALUE_SYM, TRACECTL_TYPE_SYM);
SAME(TCTL_LOST_FROZEN, TRACECTL_LOST_FROZEN);
SAME(TCTL_GAP_MODULE, TRACECTL_GAP_MODULE);
SAME(TCTL_GAP_CGROUP, TRACECTL_GAP_CGROUP);

#define PUBLIC_FLAGS (TCTL_EVENT_HAS_STACK | TCTL_EVENT_NO_ENTRY | TCTL_EVENT_TAIL)

static int bad_record(const struct tracectl_record *record)
{
	return lib_error(EBADMSG, "malformed record of type %u and %u bytes", record->type,
			 record->size);
}

/* A loss or a gap must be told even if the probe that it names cannot be found. */
static const struct tctl_probe *optional_probe(struct tctl_reader *reader, uint32_t id)
{
	if (id && reader->fetch_probe && !probe_table_find_any(&reader->probes, id))
		reader->fetch_probe(reader, id);
	return id ? (const void *)probe_table_find(&reader->probes, id) : NULL;
}

static int decode_derived(struct tctl_reader *reader, const struct tracectl_record *record)
{
	const struct span_payload *span = (const void *)(record + 1);
	const struct open_payload *open = (const void *)(record + 1);
	struct tctl_event *event = &reader->event.pub;

	if (record->size < sizeof(*record) + record_payload_size(record->type))
		return bad_record(record);
	event->flags &= TCTL_EVENT_HAS_STACK;
	if (record->type == TRACECTL_RECORD_SPAN) {
		event->span.duration = span->duration;
	} else {
		event->flags |= open->flags & OPEN_FLAGS;
		event->open.age = open->age;
		event->open.count = open->count;
		event->open.total = open->total;
	}
	event->probe = (const void *)probe_table_find(&reader->probes, record->probe);
	return event->probe ? 1 : reader_skip_probe(reader, record);
}

static __attribute__((noinline))
int decode_notice(struct tctl_reader *reader, const struct tracectl_record *record)
{
	const struct tracectl_record_handover *handover = (const void *)(record + 1);
	const struct tracectl_record_lost *lost = (const void *)(record + 1);
	const struct tracectl_record_gap *gap = (const void *)(record + 1);
	const uint64_t *number = (const void *)(record + 1);
	size_t size = record->size - sizeof(*record);
	struct tctl_event *event = &reader->event.pub;

	if (type_has_fields(record->type))
		return decode_derived(reader, record);
	if (size < sizeof(*number))
		return bad_record(record);
	event->flags = 0;
	event->probe = NULL;
	switch (record->type) {
	case TRACECTL_RECORD_LOST:
		if (size < sizeof(*lost))
			return bad_record(record);
		event->lost.count = lost->count;
		event->lost.cause = lost->cause;
		event->lost.probe = optional_probe(reader, record->probe);
		reader->lost_notices |= lost->cause == TRACECTL_LOST_NOTICE ||
					lost->cause == TRACECTL_LOST_OVERWRITTEN;
		break;
	case TRACECTL_RECORD_GAP:
		event->gap.cause = gap->cause;
		event->probe = optional_probe(reader, record->probe);
		reader->gaps |= gap->cause < 32 ? 1U << gap->cause : 0;
		break;
	case TRACECTL_RECORD_FORK:
		event->fork.child = *number;
		break;
	case TRACECTL_RECORD_EXEC:
		if (!memchr(record + 1, 0, size))
			return bad_record(record);
		event->exec.path = (const char *)(record + 1);
		break;
	case TRACECTL_RECORD_TASK_EXIT:
		event->task_exit.status = *number;
		break;
	case TRACECTL_RECORD_RULES:
		event->rules.generation = *number;
		break;
	case TRACECTL_RECORD_HANDOVER:
		if (size < sizeof(*handover) ||
		    !memchr(handover->from, 0, sizeof(handover->from)) ||
		    !memchr(handover->to, 0, sizeof(handover->to)))
			return bad_record(record);
		event->handover.generation = handover->generation;
		event->handover.from = handover->from;
		event->handover.to = handover->to;
		break;
	case TRACECTL_RECORD_THROTTLE:
		event->throttle.rate = *number;
		event->probe = (const void *)probe_table_find(&reader->probes, record->probe);
		return event->probe ? 1 : reader_skip_probe(reader, record);
	}
	return 1;
}

static void decode_fields(struct event *event);

static __attribute__((noinline)) int decode_at_once(struct event *event)
{
	decode_fields(event);
	return 1;
}

static __attribute__((noinline))
int decode_no_event(struct tctl_reader *reader, const struct tracectl_record *record,
		    unsigned int cpu)
{
	if (record->type == TRACECTL_RECORD_PAD)
		return 0;
	if (record->type != TRACECTL_RECORD_TREE || !reader->has_tree_records)
		return reader_skip_record(reader, record);
	if (record->size < sizeof(*record) + sizeof(struct tracectl_record_tree))
		return bad_record(record);
	reader->event.record = record;
	reader->event.pub.cpu = cpu;
	return DECODED_TREE;
}

int event_decode(struct tctl_reader *reader, const struct tracectl_record *record, unsigned int cpu)
{
	const struct tracectl_record_exit *exit = (const void *)(record + 1);
	struct tctl_event *event = &reader->event.pub;
	unsigned int type = record->type;
	const struct probe *probe;

	if (type == TRACECTL_RECORD_PAD || type > TRACECTL_RECORD_OPEN)
		return decode_no_event(reader, record, cpu);
	if (record->size < sizeof(*record))
		return bad_record(record);

	reader->event.record = record;
	reader->event.decoded = false;
	event->type = type;
	event->flags = record->flags & PUBLIC_FLAGS;
	event->time = MAX(record->time, reader->earliest) + reader->time_offset;
	event->pid = record->pid;
	event->tid = record->tid;
	memcpy(event->comm, record->comm, sizeof(event->comm));
	event->comm[sizeof(event->comm) - 1] = '\0';
	event->cpu = cpu;
	if (type > TRACECTL_RECORD_MARKER)
		return decode_notice(reader, record);

	if (type == TRACECTL_RECORD_EXIT) {
		if (record->size < sizeof(*record) + sizeof(*exit))
			return bad_record(record);
		event->exit.duration = exit->duration;
	}
	probe = probe_table_find(&reader->probes, record->probe);
	if (!probe)
		return reader_skip_probe(reader, record);
	event->probe = &probe->pub;
	return record->flags & TRACECTL_RECORD_F_SCHED ? decode_at_once(&reader->event) : 1;
}

static void decode_number(struct tctl_value *value, uint64_t bits, bool extend)
{
	unsigned int unused = 64 - 8 * value->size;

	value->u = bits << unused >> unused;
	if (value->type == TCTL_VALUE_FLOAT && value->size == sizeof(float)) {
		float single;

		memcpy(&single, &bits, sizeof(single));
		value->f = single;
	} else if (extend) {
		value->s = (int64_t)(bits << unused) >> unused;
	}
}

static const struct tctl_value unknown_ret = {
	.name = "ret", .type = TCTL_VALUE_HEX, .flags = TCTL_VALUE_NULL, .size = 8,
};

_Static_assert(offsetof(struct span_payload, value) == offsetof(struct tracectl_record_exit, value) &&
	       offsetof(struct open_payload, value) == offsetof(struct tracectl_record_exit, value),
	       "a result has one place in all records");

static void decode_ret(struct event *event, uint32_t ret_type)
{
	const struct tracectl_record_exit *exit = (const void *)(event->record + 1);
	struct tctl_value *ret = &event->ret;

	*ret = (struct tctl_value){ .name = "ret",
				    .type = ret_type & 0xff,
				    .size = ret_type >> 8 ?: 8 };
	if (!type_is_known(ret->type))
		*ret = unknown_ret;
	else if (ret_type == TRACECTL_RET_VOID)
		ret->flags = TCTL_VALUE_NULL | TCTL_VALUE_VOID;
	else if (ret_type == TRACECTL_RET_UNREADABLE ||
		 event->record->flags & TRACECTL_RECORD_F_NO_VALUE)
		ret->flags = TCTL_VALUE_NULL;
	else
		decode_number(ret, exit->value,
			      ret->type == TCTL_VALUE_SIGNED || ret->type == TCTL_VALUE_ERRNO);
}

/*
 * A function that returns an int writes only half of the register, so without a type
 * its errors come out as numbers just below 2^32.
 */
static void hint_at_int_result(struct event *event, const struct probe *probe)
{
	struct tctl_reader *reader = event_reader(&event->pub);

	if (reader->hinted_ret || probe->span.flags || event->record->flags & TRACECTL_RECORD_F_TAIL)
		return;
	for (unsigned int i = 0; i < probe->nr_fields; i++)
		if (!(probe->fields[i].flags & TRACECTL_FIELD_HIDDEN) &&
		    !strcmp(probe->fields[i].name, "ret"))
			return;
	reader->hinted_ret = true;
	reader_message(reader, TCTL_NOTE,
		       "%.200s returned %lu and has no prototype: if it returns an int, that is %d, and (ret:s32) in the rule shows it so",
		       probe->pub.name, event->ret.u, (int32_t)event->ret.u);
}

/* Fills @carried with the fields that @record has slots for, and counts them. */
static unsigned int carried_fields(const struct tracectl_record *record, const struct probe *probe,
				   const struct tracectl_field **carried)
{
	bool exit = record_is_of_exit(record);
	bool args = !exit || (record->flags & TRACECTL_RECORD_F_ARGS);
	unsigned int n = 0;

	for (unsigned int i = 0; i < probe->nr_fields; i++) {
		const struct tracectl_field *field = &probe->fields[i];

		if (!(field->flags & TRACECTL_FIELD_HIDDEN) &&
		    (field->flags & TRACECTL_FIELD_AT_EXIT ? exit : args))
			carried[n++] = field;
	}
	return n;
}

/* Takes the times that follow the fields, which end at @at, and returns where they end. */
static size_t decode_sched(struct event *event, size_t at)
{
	const struct tracectl_record_sched *sched;
	struct tctl_event *pub = &event->pub;

	at = (at + 7) & ~7UL;
	if (at + sizeof(*sched) > event->record->size)
		return event->record->size;
	sched = (const void *)event->record + at;
	if (!(pub->flags & TCTL_EVENT_TAIL) && sched->asleep <= pub->exit.duration &&
	    sched->runnable <= pub->exit.duration - sched->asleep) {
		pub->flags |= TCTL_EVENT_HAS_SCHED;
		pub->exit.on_cpu = pub->exit.duration - sched->asleep - sched->runnable;
		pub->exit.asleep = sched->asleep;
		pub->exit.runnable = sched->runnable;
	}
	return at + sizeof(*sched);
}

static const struct tracectl_record_stack *find_stack(const struct tracectl_record *record,
						      size_t at)
{
	const struct tracectl_record_stack *stack;

	at = (at + 7) & ~7UL;
	if (at + sizeof(*stack) > record->size)
		return NULL;
	stack = (const void *)record + at;
	if (at + sizeof(*stack) + stack->nr_kernel * 8UL + stack->user_size > record->size)
		return NULL;
	return stack;
}

/*
 * Returns where the data of later fields begins, given that the data of @field, if
 * it has any, is at @at. The ABI promises that the size tells whether it has.
 */
static size_t skip_unknown_field(const struct tracectl_record *record,
				 const struct tracectl_field *field, const uint64_t *slot,
				 size_t at)
{
	if (at > record->size || is_number_size(field->size))
		return at;
	return *slot > record->size - at ? record->size + 1U : at + *slot;
}

static void decode_fields(struct event *event)
{
	const struct tracectl_record *record = event->record;
	const struct probe *probe = probe_of(event->pub.probe);
	const struct tracectl_field *carried[TRACECTL_MAX_FIELDS];
	struct tracectl_record_masks masks = {};
	const char *bytes = (const char *)record;
	size_t at = sizeof(*record);
	const uint64_t *slots;
	unsigned int n;

	event->decoded = true;
	event->nr_args = 0;
	event->nr_symbols = 0;
	event->stack = NULL;
	event->unwound = false;
	if (!type_has_fields(record->type))
		return;
	at += record_payload_size(record->type);
	if (record_is_of_exit(record)) {
		decode_ret(event, probe->ret_type);
		if (!probe->ret_type && UINT32_MAX - event->ret.u < MAX_ERRNO)
			hint_at_int_result(event, probe);
		if (probe->has_text && !(record->flags & TRACECTL_RECORD_F_TAIL))
			event_add_text(event, &event->ret, LABELS_OF_RESULT);
	}

	n = event->pub.flags & TCTL_EVENT_NO_ARGS ? 0 : carried_fields(record, probe, carried);
	slots = (const void *)(bytes + at);
	at += n * sizeof(*slots) + (record->flags & TRACECTL_RECORD_F_MASKS ? sizeof(masks) : 0);
	if (at <= record->size && (record->flags & TRACECTL_RECORD_F_MASKS))
		memcpy(&masks, slots + n, sizeof(masks));

	for (unsigned int i = 0; i < n; i++) {
		const struct tracectl_field *field = carried[i];
		bool data = type_is_data(field->type);
		bool ret = (field->flags & TRACECTL_FIELD_AT_EXIT) && !strcmp(field->name, "ret");
		struct tctl_value *value;

		if (!type_is_known(field->type)) {
			at = skip_unknown_field(record, field, &slots[i], at);
			if (ret)
				event->ret = unknown_ret;
			continue;
		}
		value = ret ? &event->ret : &event->args[event->nr_args++];
		*value = (struct tctl_value){
			.name = field->name, .type = field->type, .size = data ? 0 : field->size,
		};
		/* After a length that does not fit, no later field can be trusted. */
		if (data && at <= record->size && slots[i] > record->size - at)
			at = record->size + 1;
		if (at > record->size || (masks.unreadable & 1U << i)) {
			value->flags = TCTL_VALUE_NULL;
		} else if (data) {
			value->data = bytes + at;
			value->size = slots[i];
			value->flags = masks.truncated & 1U << i ? TCTL_VALUE_TRUNCATED : 0;
			at += slots[i];
		} else {
			decode_number(value, slots[i], field->flags & TRACECTL_FIELD_EXTEND);
		}
		if (probe->has_text)
			event_add_text(event, value, 1U << (field - probe->fields));
	}
	if (record->flags & TRACECTL_RECORD_F_SCHED && record->type == TRACECTL_RECORD_EXIT)
		at = decode_sched(event, at);
	if (record->flags & TRACECTL_RECORD_F_STACK)
		event->stack = find_stack(record, at);
}

static const struct event *with_fields(const struct tctl_event *pub)
{
	struct event *event = &event_reader(pub)->event;

	if (!event->decoded)
		decode_fields(event);
	return event;
}

const struct event *event_with_fields(const struct tctl_event *pub)
{
	return with_fields(pub);
}

const struct tctl_value *tctl_event_arg(const struct tctl_event *pub, unsigned int index)
{
	const struct event *event = with_fields(pub);

	return index < event->nr_args ? &event->args[index] : NULL;
}

const struct tctl_value *tctl_event_ret(const struct tctl_event *pub)
{
	if (!type_has_fields(pub->type) || !record_is_of_exit(event_record(pub)) ||
	    (pub->flags & TCTL_EVENT_TAIL))
		return NULL;
	return &with_fields(pub)->ret;
}

const struct tracectl_record_stack *event_stack(const struct tctl_event *pub)
{
	return with_fields(pub)->stack;
}

const struct tctl_position *tctl_event_position(const struct tctl_event *pub)
{
	struct tctl_position *position = &event_reader(pub)->event.position;
	uint64_t frame = record_frame(event_record(pub));

	if (!frame)
		return NULL;
	*position = (struct tctl_position){
		.address = frame & (TRACECTL_FRAME_OTHER - 8),
		.stack = frame & TRACECTL_FRAME_OTHER ? TCTL_STACK_OTHER : TCTL_STACK_THREAD,
		.flags = frame & TRACECTL_FRAME_TAIL ? TCTL_POSITION_TAIL : 0,
	};
	if (frame & TRACECTL_FRAME_GO) {
		position->stack = TCTL_STACK_GOROUTINE;
		position->goroutine = position->address >> 32;
		position->address = (1ULL << 32) - (uint32_t)position->address;
	}
	return position;
}

const char *tctl_lost_cause_name(unsigned int cause)
{
	static const char *const names[] = { "full", "overwritten", "depth", "recursion",
					     "notice", "missed", "frozen" };

	if (cause == TCTL_LOST_TREE || cause == TCTL_LOST_SPAN)
		return cause == TCTL_LOST_TREE ? "tree" : "span";
	return cause <= TCTL_LOST_FROZEN ? names[cause] : "unknown";
}

const char *tctl_gap_cause_name(unsigned int cause)
{
	static const char *const names[] = { "ftrace", "kprobes", "file_changed", "code_copied",
					     "code_discarded", "debugger", "module_unloaded",
					     "cgroup_removed" };

	return cause <= TCTL_GAP_CGROUP ? names[cause] : "unknown";
}
