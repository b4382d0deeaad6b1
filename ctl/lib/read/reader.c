// SPDX-License-Identifier: GPL-2.0-only
/*
 * The public functions that are the same for every kind of reader. They dispatch to
 * the live reader or the file reader, and own the reader's unwinder.
 */
#include "lib/read/reader.h"
#include "lib/unwind/unwind.h"

int tctl_reader_next(struct tctl_reader *reader, const struct tctl_event **event)
{
	return reader->next(reader, event);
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

/* A raw stack holds the registers of its architecture, which must not be taken for another's. */
static bool start_unwinder(struct tctl_reader *reader)
{
	if (unwinder_supports(reader->info.arch)) {
		reader->unwinder = unwinder_new(reader->info.nr_cpus, -1);
	} else if (!reader->warned_arch) {
		reader_warn(reader, "skipping stacks: this tracectl cannot unwind those of %s",
			    reader->info.arch);
		reader->warned_arch = true;
	}
	return reader->unwinder;
}

static void pass_on_warning(struct tctl_reader *reader)
{
	const char *warning = unwinder_take_warning(reader->unwinder);

	if (warning)
		reader_warn(reader, "%s", warning);
}

const struct tctl_frame *tctl_event_frame(const struct tctl_event *event, unsigned int index)
{
	struct tctl_reader *reader = event_reader(event);
	const struct tracectl_record_stack *stack;

	if (!(event->flags & TCTL_EVENT_HAS_STACK))
		return NULL;
	if (reader->frame)
		return reader->frame(reader, index);
	if (!reader->unwinder && !start_unwinder(reader))
		return NULL;

	/* This comes first, because decoding a new event's fields clears @unwound. */
	stack = event_stack(event);
	if (!reader->event.unwound) {
		reader->stack_is_cut = !unwinder_unwind(reader->unwinder, event,
							event_record(event)->time, stack);
		pass_on_warning(reader);
	}
	reader->event.unwound = true;
	return unwinder_frame(reader->unwinder, index);
}

const struct tctl_frame *reader_symbol(struct tctl_reader *reader, uint64_t address)
{
	const struct event *event = &reader->event;
	const struct tctl_frame *frame;

	if (reader->symbol)
		return reader->symbol(reader, event->nr_symbols);
	if (!address || (!reader->unwinder && !start_unwinder(reader)))
		return NULL;
	frame = unwinder_symbol(reader->unwinder, &event->pub, event->record->time, address);
	pass_on_warning(reader);
	return frame;
}

int tctl_event_stack_is_cut(const struct tctl_event *event)
{
	struct tctl_reader *reader = event_reader(event);

	if (!(event->flags & TCTL_EVENT_HAS_STACK))
		return 0;
	tctl_event_frame(event, 0);
	return reader->stack_is_cut;
}

void tctl_reader_close(struct tctl_reader *reader)
{
	if (!reader)
		return;
	if (reader->unwinder)
		unwinder_free(reader->unwinder);
	probe_table_free(&reader->probes);
	reader->release(reader);
}
