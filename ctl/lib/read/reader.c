// SPDX-License-Identifier: GPL-2.0-only
/*
 * The public functions that are the same for every kind of reader. They dispatch to
 * the live reader or the file reader, and to the reader's unwinder.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/read/held.h"
#include "lib/read/stage.h"
#include "lib/unwind/unwind.h"

int tctl_reader_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	return reader->next(reader, event);
}

int tctl_reader_finish(struct tctl_reader *reader)
{
	if (!reader->finish)
		return lib_error(EINVAL, "a trace file has no running calls to ask for");
	return reader->finish(reader);
}

enum tctl_reader_state tctl_reader_state(const struct tctl_reader *reader)
{
	return reader->state;
}

int tctl_reader_fd(const struct tctl_reader *reader)
{
	int fd = reader->unwinder ? unwinder_fd(reader->unwinder) : -1;

	return fd >= 0 ? fd : reader->fd;
}

const struct tctl_reader_info *tctl_reader_info(const struct tctl_reader *reader)
{
	return &reader->info;
}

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

void tctl_reader_close(struct tctl_reader *reader)
{
	if (!reader)
		return;
	stage_free(reader->stage);
	if (reader->unwinder)
		unwinder_free(reader->unwinder);
	probe_table_free(&reader->probes);
	reader->release(reader);
}
