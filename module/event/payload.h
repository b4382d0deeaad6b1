/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads a few simple fields onto the stack, just as a record has them. It gives up on any that is
 * unreadable, truncated or long. The caller has page faults off.
 */
#ifndef TRACECTL_EVENT_PAYLOAD_H
#define TRACECTL_EVENT_PAYLOAD_H

#include "event/load.h"
#include "model/rule.h"

#define TL_DIRECT_BYTES	128

/* A string is copied in whole words, and then padded, so it may run over by one. */
struct tl_payload {
	u64 words[TL_DIRECT_FIELDS + TL_DIRECT_BYTES / sizeof(u64) + 1];
};

static __always_inline bool tl_try_loads(const struct tracectl_field *field, u64 *value,
					 unsigned int last_size, bool kernel)
{
	const s32 *offset = field->offset, *end = offset + field->loads;

	if (offset == end)
		return true;
	for (; offset + 1 != end; offset++) {
		if (!tl_try_number(value, sizeof(u64), kernel))
			return false;
		*value += *offset;
	}
	if (!tl_try_number(value, last_size, kernel))
		return false;
	*value += *offset;
	return true;
}

/* Returns the number in the low bytes of @value, as event/fetch.c would have read it. */
static __always_inline u64 tl_whole_number(const struct tracectl_field *field, u64 value)
{
	unsigned int shift = 64 - BITS_PER_BYTE * field->size;

	value <<= shift;
	return field->flags & TRACECTL_FIELD_EXTEND ? (s64)value >> shift : value >> shift;
}

/*
 * Reads the rule's first nr_direct fields. Returns the size of the slots and the data, with
 * their padding, or 0. Unless @exact, a slot may have anything above its number.
 */
static __always_inline size_t tl_read_payload(struct tl_payload *payload, const struct tl_rule *rule,
					      const struct pt_regs *regs, bool kernel, bool exact)
{
	const struct tracectl_field *field = rule->fields;
	size_t used = rule->nr_direct * sizeof(u64), i = 0;
	char *bytes = (char *)payload->words;

	do {
		u64 value = tl_arch_reg_at(regs, rule->base_offset[i]) + field->value;

		if (field->type != TRACECTL_TYPE_STR) {
			if (!tl_try_loads(field, &value, field->size, kernel))
				return 0;
			if (exact)
				value = tl_whole_number(field, value);
		} else {
			size_t room = min_t(size_t, field->size, sizeof(*payload) - sizeof(u64) - used);

			if (!tl_try_loads(field, &value, sizeof(u64), kernel))
				return 0;
			value = tl_try_string(bytes + used, value, room, kernel);
			if (value > room)
				return 0;
			used += value;
		}
		payload->words[i] = value;
		field++;
	} while (++i < rule->nr_direct);

	*(u64 *)(bytes + used) = 0;
	return round_up(used, sizeof(u64));
}

#endif /* TRACECTL_EVENT_PAYLOAD_H */
