// SPDX-License-Identifier: GPL-2.0-only
/* Names code for a reader. It starts the unwinder, which serves both stacks and values. */
#include "lib/read/held.h"
#include "lib/unwind/unwind.h"

/* A raw stack holds the registers of its architecture, which must not be taken for another's. */
bool reader_start_unwinder(struct tctl_reader *reader)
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

void reader_pass_on_warning(struct tctl_reader *reader)
{
	const char *warning = unwinder_take_warning(reader->unwinder);

	if (warning)
		reader_warn(reader, "%s", warning);
}

const struct tctl_frame *reader_symbol(struct tctl_reader *reader, uint64_t address)
{
	const struct event *event = &reader->event;
	const struct tctl_frame *frame;

	if (event->record == event->named_record)
		return event->nr_symbols < event->names->nr_symbols ?
		       event->names->frames[event->names->nr_frames + event->nr_symbols] : NULL;
	if (reader->symbol)
		return reader->symbol(reader, event->nr_symbols);
	if (!address || (!reader->unwinder && !reader_start_unwinder(reader)))
		return NULL;
	frame = unwinder_symbol(reader->unwinder, &event->pub, event->record->time, address);
	reader_pass_on_warning(reader);
	return frame;
}
