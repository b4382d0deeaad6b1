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

static char *put_json_value(char *p, const struct tctl_value *value, bool labels)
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

	for (unsigned int i = 0; (value = tctl_event_arg(event, i)); i++)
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

char *put_json_result(char *p, const struct tctl_event *event, bool labels)
{
	if (event->type != TCTL_EVENT_EXIT)
		return p;
	if (event->flags & TCTL_EVENT_TAIL)
		return put_literal(put_key(p, "tail"), "true");
	p = put_json_sched(p, event);
	return put_json_value(put_key(p, "ret"), tctl_event_ret(event), labels);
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

/* Returns the @nr_args fields of @event, then its result if it has one, then NULL. */
static const struct tctl_value *nth_value(const struct tctl_event *event, unsigned int nr_args,
					  unsigned int index)
{
	return index == nr_args ? tctl_event_ret(event) : tctl_event_arg(event, index);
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
static char *put_names(char *p, const char *key, const struct tctl_event *event,
		       unsigned int nr_args, const char *(*name_of)(const struct tctl_value *value))
{
	const struct tctl_value *value;
	char *start = NULL;

	for (unsigned int i = 0; (value = nth_value(event, nr_args, i)); i++) {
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

/* Adds the members "truncated", "errno" and "labels", which say what a JSON value cannot. */
static char *put_remarks(char *p, const struct tctl_event *event)
{
	const struct tctl_value *value = tctl_event_ret(event);
	bool any = value && may_need_remark(value);
	unsigned int nr_args;
	char *start = NULL;

	for (nr_args = 0; (value = tctl_event_arg(event, nr_args)); nr_args++)
		any |= may_need_remark(value);
	if (!any)
		return p;

	for (unsigned int i = 0; (value = nth_value(event, nr_args, i)); i++) {
		if (!(value->flags & TCTL_VALUE_TRUNCATED))
			continue;
		p = start ? put_literal(p, ",") : put_literal(p, ",\"truncated\":[");
		start = p;
		p = put_json(p, value->name);
	}
	if (start)
		*p++ = ']';

	p = put_names(p, "errno", event, nr_args, value_errno_name);
	return put_names(p, "labels", event, nr_args, label_of);
}

static char *put_json_or_null(char *p, const char *text)
{
	return text ? put_json(p, text) : put_literal(p, "null");
}

static char *put_stack(struct output *out, char *p, const struct tctl_event *event)
{
	const struct tctl_frame *frame;

	p = put_literal(put_key(p, "stack"), "[");
	for (unsigned int i = 0; (frame = tctl_event_frame(event, i)); i++) {
		p = put_string(output_advance(out, p), i ? ",{\"function\":" : "{\"function\":");
		p = put_json_or_null(p, frame->function);
		if (frame->function)
			p = put_unsigned(put_key(p, "offset"), frame->offset);
		p = put_json_or_null(put_key(p, "file"), frame->file);
		p = put_json_hex(put_key(p, "address"), frame->address);
		p = put_string(put_key(p, "kernel"), frame->flags & TCTL_FRAME_KERNEL ? "true" : "false");
		*p++ = '}';
	}
	p = put_literal(p, "]");
	return tctl_event_stack_is_cut(event) ? put_literal(put_key(p, "stack_cut"), "true") : p;
}

static char *put_hit(struct output *out, char *p, const struct tctl_event *event)
{
	bool exit = event->type == TCTL_EVENT_EXIT;

	if (!exit || event->flags & TCTL_EVENT_NO_ENTRY || tctl_event_arg(event, 0)) {
		p = put_key(p, "args");
		p = close_json_object(p, put_json_args(p, event, false));
	}
	if (exit && !(event->flags & TCTL_EVENT_TAIL))
		p = put_unsigned(put_key(p, "duration"), event->exit.duration);
	p = put_remarks(put_json_result(p, event, false), event);
	return event->flags & TCTL_EVENT_HAS_STACK ? put_stack(out, p, event) : p;
}

static void json_event(struct output *out, const struct tctl_event *event)
{
	const struct tctl_probe *probe = event_probe(event);
	char *p = put_literal(out->position, "{\"type\":\"");

	p = put_literal(put_string(p, event_type_name(event)), "\"");
	p = put_unsigned(put_key(p, "ts"), event->time);
	p = put_unsigned(put_key(p, "cpu"), event->cpu);
	if (event->type != TCTL_EVENT_LOST) {
		p = put_signed(put_key(p, "pid"), event->pid);
		p = put_signed(put_key(p, "tid"), event->tid);
		p = put_json(put_key(p, "comm"), event->comm);
	}
	if (probe) {
		p = put_json(put_key(p, "probe"), probe->spec);
		p = put_json(put_key(p, "name"), probe->name);
	}
	p = event->type <= TCTL_EVENT_MARKER ? put_hit(out, p, event) : put_json_notice(p, event);
	output_advance(out, put_literal(p, "}\n"));
}

const struct output_format json_format = {
	.name = "json",
	.size = sizeof(struct output),
	.live = true,
	.event = json_event,
};
