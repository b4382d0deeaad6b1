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

static bool name_whole(const struct labels *labels, uint32_t field, uint64_t number, char *text,
		       size_t size)
{
	const struct tracectl_label *label;

	for_each_label(label, labels) {
		if (label->value == number && !label->mask && holds_for(label, field) &&
		    label->style == TRACECTL_LABEL_NAME && *label->name)
			return memccpy(text, label->name, 0, size);
	}
	return false;
}

/* Returns what @label calls its bits of @number, or NULL. The result may be in @digits. */
static const char *name_part(const struct tracectl_label *label, uint64_t number,
			     char digits[NUMBER_ROOM])
{
	uint64_t bits = number & label->mask;

	switch (label->style) {
	case TRACECTL_LABEL_NAME:
		return bits == label->value && *label->name ? label->name : NULL;
	case TRACECTL_LABEL_OCTAL:
		snprintf(digits, NUMBER_ROOM, "%#" PRIo64, bits);
		return digits;
	case TRACECTL_LABEL_HEX:
		snprintf(digits, NUMBER_ROOM, "%#" PRIx64, bits);
		return digits;
	default:
		return NULL;
	}
}

bool labels_name(const struct labels *labels, uint32_t field, uint64_t number, unsigned int bytes,
		 char *text, size_t size)
{
	const struct tracectl_label *label;
	char digits[NUMBER_ROOM], *end = text;
	uint64_t named = 0, rest;
	bool has_flags = false;

	if (name_whole(labels, field, number, text, size))
		return true;
	for_each_label(label, labels) {
		const char *part;

		if (!label->mask || label->mask & named || !holds_for(label, field))
			continue;
		has_flags = true;
		part = name_part(label, number, digits);
		if (!part || strlen(part) + 1 + NUMBER_ROOM > size - (end - text))
			continue;
		end = stpcpy(stpcpy(end, end > text ? "|" : ""), part);
		named |= label->mask;
	}

	rest = number & ~named & (UINT64_MAX >> (64 - 8 * bytes));
	if (has_flags && rest)
		end += snprintf(end, NUMBER_ROOM, "%s%#" PRIx64, end > text ? "|" : "", rest);
	return end > text;
}
