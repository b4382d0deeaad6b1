// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checks the labels of a probe, which may come from a damaged file, and names numbers by
 * them. A name that does not fit is left out whole, so that its value shows as a number.
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/labels.h"
#include "uapi/rule.h"

/* This holds any 64 bits in octal, with a bar before them and a NUL after. */
#define NUMBER_ROOM 26

#define for_each_label(label, labels)							\
	for (label = (labels)->data; (const void *)label < (labels)->data + (labels)->size;	\
	     label = (const void *)label + label->size)

bool labels_check(struct labels *labels)
{
	struct tracectl_label label;

	labels->fields = 0;
	labels->result = false;
	if (labels->size > TRACECTL_MAX_LABELS)
		return false;
	for (size_t at = 0; at < labels->size; at += label.size) {
		const char *start = labels->data + at;

		if (labels->size - at < sizeof(label))
			return false;
		memcpy(&label, start, sizeof(label));
		if (label.size <= sizeof(label) || label.size % 8 || label.size > labels->size - at ||
		    !memchr(start + sizeof(label), 0, label.size - sizeof(label)))
			return false;
		labels->fields |= label.fields;
		labels->result |= !label.fields;
	}
	return true;
}

static bool holds_for(const struct tracectl_label *label, uint32_t field)
{
	return field == LABELS_OF_RESULT ? !label->fields : label->fields & field;
}

bool labels_name(const struct labels *labels, uint32_t field, uint64_t number, unsigned int bytes,
		 char *text, size_t size)
{
	const struct tracectl_label *label;

	(void)bytes;
	for_each_label(label, labels) {
		if (label->value == number && holds_for(label, field) && *label->name)
			return memccpy(text, label->name, 0, size);
	}
	return false;
}
