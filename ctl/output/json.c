// SPDX-License-Identifier: GPL-2.0-only
/*
 * The json format: one object on a line for each event. Scripts depend on its keys and
 * their types, so keys may be added but never changed.
 */
#include <math.h>

#include "output/describe.h"
#include "output/json.h"

char *close_json_object(char *start, char *p)
{
	*start = '{';
	return put_literal(p + (p == start), "}");
}

static char *put_json_hex(char *p, uint64_t n)
{
	return put_literal(put_hex(put_literal(p, "\""), n), "\"");
}

char *put_json_value(char *p, const struct tctl_value *value, bool labels)
{
	if (value->flags & TCTL_VALUE_NULL)
		return put_literal(p, "null");
	if (value->text && (labels || !value_has_label(value)))
		return put_json(p, value->text);

	switch (value->type) {
	case TCTL_VALUE_SIGNED:
	case TCTL_VALUE_ERRNO:
		return put_signed(p, value->s);
	case TCTL_VALUE_UNSIGNED:
		return put_unsigned(p, value->u);
	case TCTL_VALUE_FLOAT:
		if (isfinite(value->f))
			return put_float(p, value->f, value->size);
		return put_json(p, isnan(value->f) ? "NaN" : value->f > 0 ? "Infinity" : "-Infinity");
	case TCTL_VALUE_STR:
		return put_json_data(p, value->data, value->size);
	case TCTL_VALUE_BYTES:
		return put_literal(put_hex_bytes(put_literal(p, "\""), value->data, value->size), "\"");
	default:
		return put_json_hex(p, value->u);
	}
}

static char *put_name_key(char *p, const struct tctl_value *value)
{
	return put_literal(put_json(put_literal(p, ","), value->name), ":");
}

char *put_json_args(char *p, const struct tctl_event *event, bool labels)
{
	const struct tctl_value *value;

	for (unsigned int i = 0; (value = event_arg(event, i)); i++)
		p = put_json_value(put_name_key(p, value), value, labels);
	return p;
}

/* The times are null if the rule asked for them, and the record does not have them. */
static char *put_json_sched(char *p, const struct tctl_event *event)
{
	if (event->flags & TCTL_EVENT_HAS_SCHED) {
		p = put_unsigned(put_key(p, "on_cpu"), event->exit.on_cpu);
		p = put_unsigned(put_key(p, "asleep"), event->exit.asleep);
		return put_unsigned(put_key(p, "runnable"), event->exit.runnable);
	}
	if (event->probe->flags & TCTL_RULE_SCHED)
		return put_literal(p, ",\"on_cpu\":null,\"asleep\":null,\"runnable\":null");
	return p;
}

static char *put_json_open(char *p, const struct tctl_event *event)
{
	p = put_unsigned(put_key(p, "age"), event->open.age);
	if (open_is_group(event))
		p = put_unsigned(put_key(p, "count"), event->open.count);
	if (event->flags & TCTL_EVENT_HAS_TOTAL)
		p = put_unsigned(put_key(p, "total"), event->open.total);
	return event->flags & TCTL_EVENT_INEXACT ? put_literal(put_key(p, "inexact"), "true") : p;
}

char *put_json_result(char *p, const struct tctl_event *event, bool labels)
{
	if (event->type != TCTL_EVENT_EXIT) {
		if (event->type == TCTL_EVENT_SPAN && event_ret(event))
			return put_json_value(put_key(p, "ret"), event_ret(event), labels);
		return event->type == TCTL_EVENT_OPEN ? put_json_open(p, event) : p;
	}
	if (event->flags & TCTL_EVENT_TAIL)
		return put_literal(put_key(p, "tail"), "true");
	p = put_json_sched(p, event);
	return put_json_value(put_key(p, "ret"), event_ret(event), labels);
}

char *put_json_notice(char *p, const struct tctl_event *event)
{
	switch (event->type) {
	case TCTL_EVENT_LOST:
		p = put_unsigned(put_key(p, "count"), event->lost.count);
		return put_json(put_key(p, "cause"), tctl_lost_cause_name(event->lost.cause));
	case TCTL_EVENT_GAP:
		return put_json(put_key(p, "cause"), tctl_gap_cause_name(event->gap.cause));
	case TCTL_EVENT_FORK:
		return put_signed(put_key(p, "child"), event->fork.child);
	case TCTL_EVENT_EXEC:
		return put_json(put_key(p, "path"), event->exec.path);
	case TCTL_EVENT_TASK_EXIT:
		return put_signed(put_key(p, "status"), event->task_exit.status);
	case TCTL_EVENT_RULES:
		return put_unsigned(put_key(p, "generation"), event->rules.generation);
	case TCTL_EVENT_HANDOVER:
		p = put_unsigned(put_key(p, "generation"), event->handover.generation);
		p = put_json(put_key(p, "from"), event->handover.from);
		return put_json(put_key(p, "to"), event->handover.to);
	case TCTL_EVENT_THROTTLE:
		return put_unsigned(put_key(p, "rate"), event->throttle.rate);
	default:
		return p;
	}
}

static bool may_need_remark(const struct tctl_value *value)
{
	return (value->flags & TCTL_VALUE_TRUNCATED) || value->type == TCTL_VALUE_ERRNO ||
	       value->text;
}

static const char *label_of(const struct tctl_value *value)
{
	return value_has_label(value) ? value->text : NULL;
}

/* Writes an object with the name that @name_of gives each value, unless it gives none. */
static char *put_names(char *p, const char *key, const struct tctl_value *values,
		       unsigned int count, const char *(*name_of)(const struct tctl_value *value))
{
	char *start = NULL;

	for (const struct tctl_value *value = values; value < values + count; value++) {
		const char *name = name_of(value);

		if (!name)
			continue;
		if (!start) {
			p = put_literal(put_json(put_literal(p, ","), key), ":");
			start = p;
		}
		p = put_json(put_name_key(p, value), name);
	}
	return start ? close_json_object(start, p) : p;
}

char *put_json_remarks(char *p, const struct tctl_value *values, unsigned int count)
{
	char *start = NULL;

	for (const struct tctl_value *value = values; value < values + count; value++) {
		if (!(value->flags & TCTL_VALUE_TRUNCATED))
			continue;
		p = start ? put_literal(p, ",") : put_literal(p, ",\"truncated\":[");
		start = p;
		p = put_json(p, value->name);
	}
	if (start)
		*p++ = ']';

	p = put_names(p, "errno", values, count, value_errno_name);
	return put_names(p, "labels", values, count, label_of);
}

static __attribute__((noinline)) char *put_some_remarks(char *p, const struct tctl_event *event)
{
	struct tctl_value values[MAX_EVENT_VALUES];
	const struct tctl_value *value;
	unsigned int count = 0;

	for (unsigned int i = 0; i < MAX_EVENT_VALUES - 1 && (value = event_arg(event, i)); i++)
		if (may_need_remark(value))
			values[count++] = *value;
	value = event_ret(event);
	if (value && may_need_remark(value))
		values[count++] = *value;
	return put_json_remarks(p, values, count);
}

static char *put_remarks(char *p, const struct tctl_event *event)
{
	const struct tctl_value *value = event->type == TCTL_EVENT_ENTRY ? NULL : event_ret(event);
	bool any = value && may_need_remark(value);

	for (unsigned int i = 0; (value = event_arg(event, i)); i++)
		any |= may_need_remark(value);
	return any ? put_some_remarks(p, event) : p;
}

static char *put_json_or_null(char *p, const char *text)
{
	return text ? put_json(p, text) : put_literal(p, "null");
}

char *put_json_frame(char *p, const struct tctl_frame *frame)
{
	p = put_json_or_null(put_literal(p, "{\"function\":"), frame->function);
	if (frame->function)
		p = put_unsigned(put_key(p, "offset"), frame->offset);
	p = put_json_or_null(put_key(p, "file"), frame->file);
	p = put_json_hex(put_key(p, "address"), frame->address);
	p = put_string(put_key(p, "kernel"), frame->flags & TCTL_FRAME_KERNEL ? "true" : "false");
	return put_literal(p, "}");
}

static char *put_stack(struct output *out, char *p, const struct tctl_event *event)
{
	const struct tctl_frame *frame;

	p = put_literal(put_key(p, "stack"), "[");
	for (unsigned int i = 0; (frame = event_caller(event, i)); i++)
		p = put_json_frame(put_string(output_advance(out, p), i ? "," : ""), frame);
	p = put_literal(p, "]");
	return event_stack_is_cut(event) ? put_literal(put_key(p, "stack_cut"), "true") : p;
}

static char *put_hit(struct output *out, char *p, const struct tctl_event *event)
{
	bool exit = event->type == TCTL_EVENT_EXIT;

	if (exit ? event->flags & TCTL_EVENT_NO_ENTRY || event_arg(event, 0) :
		   !(event->flags & TCTL_EVENT_NO_ARGS)) {
		p = put_key(p, "args");
		p = close_json_object(p, put_json_args(p, event, false));
	}
	if (exit ? !(event->flags & TCTL_EVENT_TAIL) : event->type == TCTL_EVENT_SPAN)
		p = put_unsigned(put_key(p, "duration"), event_length(event));
	if (event->type != TCTL_EVENT_ENTRY)
		p = put_json_result(p, event, false);
	p = put_remarks(p, event);
	return event->flags & TCTL_EVENT_HAS_STACK ? put_stack(out, p, event) : p;
}

static void json_event(struct output *out, const struct tctl_event *event)
{
	const struct tctl_probe *probe = event_probe(event);
	char *p = put_literal(out->position, "{\"type\":\"");

	p = put_literal(put_string(p, event_type_name(event)), "\"");
	p = put_unsigned(put_key(p, "ts"), event->time);
	p = put_unsigned(put_key(p, "cpu"), event->cpu);
	if (event->type != TCTL_EVENT_LOST || event_has_task(event)) {
		p = put_signed(put_key(p, "pid"), event->pid);
		p = put_signed(put_key(p, "tid"), event->tid);
		p = put_json(put_key(p, "comm"), event->comm);
	}
	if (probe) {
		p = put_json(put_key(p, "probe"), probe->spec);
		p = put_json(put_key(p, "name"), probe->name);
	}
	p = event_is_notice(event) ? put_json_notice(p, event) : put_hit(out, p, event);
	output_advance(out, put_literal(p, "}\n"));
}

const struct output_format json_format = {
	.name = "json",
	.size = sizeof(struct output),
	.live = true,
	.event = json_event,
};
