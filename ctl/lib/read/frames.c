// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives the frames of an event. A held event and a file have them named already, and otherwise
 * the reader's unwinder finds them on the first request.
 */
#include "lib/read/held.h"
#include "lib/unwind/unwind.h"

const struct tctl_frame *tctl_event_frame(const struct tctl_event *event, unsigned int index)
{
	struct tctl_reader *reader = event_reader(event);
	const struct tracectl_record_stack *stack;

	if (!(event->flags & TCTL_EVENT_HAS_STACK))
		return NULL;
	if (reader->event.record == reader->event.named_record)
		return index < reader->event.names->nr_frames ? reader->event.names->frames[index] : NULL;
	if (reader->frame)
		return reader->frame(reader, index);
	if (!reader->unwinder && !reader_start_unwinder(reader))
		return NULL;

	/* This comes first, because decoding a new event's fields clears @unwound. */
	stack = event_stack(event);
	if (!reader->event.unwound) {
		reader->stack_is_cut = !unwinder_unwind(reader->unwinder, event,
							event_record(event)->time, stack);
		reader_pass_on_warning(reader);
	}
	reader->event.unwound = true;
	return unwinder_frame(reader->unwinder, index);
}

int tctl_event_stack_is_cut(const struct tctl_event *event)
{
	struct tctl_reader *reader = event_reader(event);

	if (!(event->flags & TCTL_EVENT_HAS_STACK))
		return 0;
	if (reader->event.record == reader->event.named_record)
		return reader->event.names->cut;
	tctl_event_frame(event, 0);
	return reader->stack_is_cut;
}
