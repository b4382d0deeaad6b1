/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The values of a rule's fields at one hit. event/fetch.c fills them in, and an
 * open call keeps a copy if its rule is judged at the exit.
 */
#ifndef TRACECTL_MODEL_VALUES_H
#define TRACECTL_MODEL_VALUES_H

#include <linux/limits.h>
#include <linux/stddef.h>

#include "uapi/rule.h"

/* The bit masks and the arrays go by the index of the field. */
struct tl_values {
	u32 unreadable;
	u32 truncated;
	u32 used;				/* bytes of @data */
	u64 slot[TRACECTL_MAX_FIELDS];		/* the number, or the length of the data */
	u16 start[TRACECTL_MAX_FIELDS];		/* of the data in @data; a NUL follows it */
	char data[TRACECTL_MAX_DATA + TRACECTL_MAX_FIELDS];
};

static inline void tl_values_reset(struct tl_values *values)
{
	values->unreadable = U32_MAX;
	values->truncated = 0;
	values->used = 0;
}

/* Returns how many bytes of @values are in use, which is all that a copy needs. */
static inline size_t tl_values_size(const struct tl_values *values)
{
	return offsetof(struct tl_values, data) + values->used;
}

#endif /* TRACECTL_MODEL_VALUES_H */
