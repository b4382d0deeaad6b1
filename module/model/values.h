/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The values of a rule's fields at one hit. event/fetch.c fills them in, and an
 * open call keeps those that its exit needs.
 */
#ifndef TRACECTL_MODEL_VALUES_H
#define TRACECTL_MODEL_VALUES_H

#include <linux/limits.h>
#include <linux/stddef.h>

#include "uapi/rule.h"

struct tl_rule;

/* The bit masks and the arrays go by the index of the field. */
struct tl_values {
	u32 unreadable;
	u32 truncated;
	u32 used;				/* bytes of @data */
	u64 slot[TRACECTL_MAX_FIELDS];		/* the number, or the length of the data */
	u16 start[TRACECTL_MAX_FIELDS];		/* of the data in @data; a NUL follows it */
	/* Strings are copied in whole words, so the last may run over. */
	char data[TRACECTL_MAX_DATA + TRACECTL_MAX_FIELDS + sizeof(long)];
};

/* These are the values of a rule's kept fields, without the room that they do not need. */
struct tl_packed_values {
	u64 digest;		/* of the rule */
	u32 unreadable;
	u32 truncated;
	u64 slot[];		/* one for each readable field; their data follows */
};

#define TL_MAX_PACKED	(sizeof(struct tl_packed_values) + TRACECTL_MAX_FIELDS * sizeof(u64) + \
			 TRACECTL_MAX_DATA)

size_t tl_values_max_packed(const struct tl_rule *rule);
size_t tl_values_packed_size(const struct tl_rule *rule, const struct tl_values *values);
void tl_values_pack(struct tl_packed_values *to, const struct tl_rule *rule,
		    const struct tl_values *values);
bool tl_values_unpack(struct tl_values *values, const struct tl_rule *rule,
		      const struct tl_packed_values *from);

static inline void tl_values_reset(struct tl_values *values)
{
	values->unreadable = U32_MAX;
	values->truncated = 0;
	values->used = 0;
}

/* Makes field @i the @length bytes that have been put at the end of the data. */
static __always_inline void tl_values_add_data(struct tl_values *values, unsigned int i, u32 length)
{
	u32 start = values->used;

	values->data[start + length] = '\0';
	values->start[i] = start;
	values->used = start + length + 1;
	values->slot[i] = length;
}

#endif /* TRACECTL_MODEL_VALUES_H */
