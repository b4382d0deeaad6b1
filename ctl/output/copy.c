// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies an event with its values, texts and frames into one allocation. Probes, frames and
 * the names of fields last as long as their reader, so a copy only points to those.
 */
#include <string.h>

#include "output/copy.h"

#define MAX_FRAMES 512	/* no stack has more */

static bool has_data(const struct tctl_value *value)
{
	return !(value->flags & TCTL_VALUE_NULL) &&
	       (value->type == TCTL_VALUE_STR || value->type == TCTL_VALUE_BYTES ||
		value->type == TCTL_VALUE_IPV6 || value->type == TCTL_VALUE_SOCKADDR);
}

static size_t text_size(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

/* Copies what *@data points to, to @to, and points it there. Returns the end. */
static char *move_data(char *to, const char **data, size_t size)
{
	const char *from = *data;

	if (!from)
		return to;
	*data = to;
	return mempcpy(to, from, size);
}

static char *move_text(char *to, const char **text)
{
	return move_data(to, text, text_size(*text));
}

static unsigned int add_args(const struct tctl_value **values, unsigned int count,
			     const struct tctl_event *event)
{
	for (unsigned int i = 0; count < MAX_EVENT_VALUES - 1; i++, count++) {
		values[count] = event_arg(event, i);
		if (!values[count])
			break;
	}
	return count;
}

static size_t notice_size(const struct tctl_event *event)
{
	if (event->type == TCTL_EVENT_HANDOVER)
		return text_size(event->handover.from) + text_size(event->handover.to);
	return event->type == TCTL_EVENT_EXEC ? text_size(event->exec.path) : 0;
}

static void move_strings(struct event_copy *copy, char *to)
{
	for (int i = 0; i < copy->nr_args + copy->has_ret; i++) {
		struct tctl_value *value = &copy->values[i];

		if (has_data(value))
			to = move_data(to, &value->data, value->size);
		to = move_text(to, &value->text);
	}
	if (copy->event.type == TCTL_EVENT_EXEC)
		move_text(to, &copy->event.exec.path);
	if (copy->event.type == TCTL_EVENT_HANDOVER)
		move_text(move_text(to, &copy->event.handover.from), &copy->event.handover.to);
}

struct event_copy *event_copy(const struct tctl_event *event, const struct tctl_event *entry)
{
	const struct tctl_event *stack = entry && entry->flags & TCTL_EVENT_HAS_STACK ? entry : event;
	const struct tctl_position *position = event_position(entry ?: event);
	unsigned int nr_args, nr_values, nr_frames = 0;
	const struct tctl_value *values[MAX_EVENT_VALUES];
	const struct tctl_frame *frames[MAX_FRAMES];
	struct event_copy *copy;
	size_t size;

	nr_args = add_args(values, entry ? add_args(values, 0, entry) : 0, event);
	values[nr_args] = event_ret(event);
	nr_values = nr_args + !!values[nr_args];
	while (stack->flags & TCTL_EVENT_HAS_STACK && nr_frames < MAX_FRAMES &&
	       (frames[nr_frames] = event_caller(stack, nr_frames)))
		nr_frames++;

	size = sizeof(*copy) + nr_frames * sizeof(*frames) + notice_size(event);
	for (unsigned int i = 0; i < nr_values; i++)
		size += sizeof(*values[i]) + text_size(values[i]->text) +
			(has_data(values[i]) ? values[i]->size : 0);
	copy = malloc(size);
	if (!copy)
		return NULL;
	*copy = (struct event_copy){
		.event = *event,
		.size = size,
		.nr_args = nr_args,
		.nr_frames = nr_frames,
		.has_ret = nr_values > nr_args,
		.has_position = position,
		.stack_is_cut = event_stack_is_cut(stack),
		.position = position ? *position : (struct tctl_position){},
		.frames = (const struct tctl_frame **)(copy->values + nr_values),
	};
	copy->event.flags |= EVENT_IS_COPY | (stack->flags & TCTL_EVENT_HAS_STACK);
	if (entry)
		copy->event.flags = (copy->event.flags | TCTL_EVENT_NO_ENTRY) & ~TCTL_EVENT_NO_ARGS;
	for (unsigned int i = 0; i < nr_values; i++)
		copy->values[i] = *values[i];
	move_strings(copy, mempcpy(copy->frames, frames, nr_frames * sizeof(*frames)));
	return copy;
}
