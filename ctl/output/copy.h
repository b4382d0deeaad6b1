/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An event of a reader lasts only until the next one, so whatever must wait is copied. The
 * library cannot give the values of a copy. Formats therefore ask the functions here, which
 * work on both.
 */
#ifndef OUTPUT_COPY_H
#define OUTPUT_COPY_H

#include <stdbool.h>
#include <stdlib.h>
#include <tracectl.h>

#define EVENT_IS_COPY		(1U << 31)	/* among the flags of an event */
#define MAX_EVENT_VALUES	64		/* more than a rule can have, with its result */

struct event_copy {
	struct tctl_event event;
	uint32_t size;		/* of the allocation */
	uint16_t nr_args, nr_frames;
	bool has_ret, has_position, stack_is_cut;
	struct tctl_position position;
	const struct tctl_frame **frames;
	struct tctl_value values[];	/* the fields, and then the result */
};

/*
 * Returns a copy of @event for free(), or NULL if memory is short. If @entry is not NULL, it
 * is that of the call which @event ends. The copy then stands for the whole call, and has the
 * fields, the stack and the position of @entry too.
 */
struct event_copy *event_copy(const struct tctl_event *event, const struct tctl_event *entry);

static inline const struct event_copy *as_copy(const struct tctl_event *event)
{
	return event->flags & EVENT_IS_COPY ? (const struct event_copy *)event : NULL;
}

static inline const struct tctl_value *event_arg(const struct tctl_event *event, unsigned int index)
{
	const struct event_copy *copy = as_copy(event);

	if (!copy)
		return tctl_event_arg(event, index);
	return index < copy->nr_args ? &copy->values[index] : NULL;
}

static inline const struct tctl_value *event_ret(const struct tctl_event *event)
{
	const struct event_copy *copy = as_copy(event);

	if (!copy)
		return tctl_event_ret(event);
	return copy->has_ret ? &copy->values[copy->nr_args] : NULL;
}

static inline const struct tctl_frame *event_caller(const struct tctl_event *event,
						    unsigned int index)
{
	const struct event_copy *copy = as_copy(event);

	if (!copy)
		return tctl_event_frame(event, index);
	return index < copy->nr_frames ? copy->frames[index] : NULL;
}

static inline bool event_stack_is_cut(const struct tctl_event *event)
{
	const struct event_copy *copy = as_copy(event);

	return copy ? copy->stack_is_cut : tctl_event_stack_is_cut(event);
}

static inline const struct tctl_position *event_position(const struct tctl_event *event)
{
	const struct event_copy *copy = as_copy(event);

	if (!copy)
		return tctl_event_position(event);
	return copy->has_position ? &copy->position : NULL;
}

#endif /* OUTPUT_COPY_H */
