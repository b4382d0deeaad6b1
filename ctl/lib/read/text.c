// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives text to the values that people know by a name: enums, flags, network addresses and
 * addresses of code. The decoder comes here only for a probe that has such a value.
 */
#include <inttypes.h>
#include <stdio.h>

#include "lib/read/address.h"
#include "lib/read/reader.h"

_Static_assert(VALUE_TEXT_SIZE >= ADDRESS_TEXT_SIZE, "an address fits in a value's text");

/* This much of a function's name leaves room for an offset. */
#define MAX_SYMBOL (VALUE_TEXT_SIZE - 24)

/* The event keeps the frame too, so that a trace file can store it. */
static bool name_code(struct event *event, uint64_t address, char *text)
{
	const struct tctl_frame *frame = reader_symbol(event_reader(&event->pub), address);

	event->symbols[event->nr_symbols++] = frame;
	if (!frame || !frame->function)
		return false;
	snprintf(text, VALUE_TEXT_SIZE, frame->offset ? "%.*s+%#" PRIx64 : "%.*s", MAX_SYMBOL,
		 frame->function, frame->offset);
	return true;
}

void event_add_text(struct event *event, struct tctl_value *value, uint32_t field)
{
	const struct labels *labels = &probe_of(event->pub.probe)->labels;
	char *text = event->texts[value == &event->ret ? TRACECTL_MAX_FIELDS : value - event->args];
	bool named = false;

	if (value->flags & TCTL_VALUE_NULL)
		return;
	switch (value->type) {
	case TCTL_VALUE_ERRNO:
		if (value->s < 0 && value->s >= -MAX_ERRNO)
			break;
		__attribute__((__fallthrough__));
	case TCTL_VALUE_SIGNED ... TCTL_VALUE_PTR:
		if (field == LABELS_OF_RESULT ? labels->result : labels->fields & field)
			named = labels_name(labels, field, value->u, value->size, text, VALUE_TEXT_SIZE);
		break;
	case TCTL_VALUE_IPV4:
	case TCTL_VALUE_IPV6:
	case TCTL_VALUE_SOCKADDR:
		named = address_text(value, text);
		if (!named)
			value->flags = TCTL_VALUE_NULL;
		break;
	case TCTL_VALUE_SYM:
		named = name_code(event, value->u, text);
		break;
	}
	value->text = named ? text : NULL;
}
