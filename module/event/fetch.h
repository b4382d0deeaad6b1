/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading a rule's fields. Any context, with preemption off: it never faults. */
#ifndef TRACECTL_FETCH_H
#define TRACECTL_FETCH_H

#include <linux/ptrace.h>

#include "model/rule.h"

/* By the index of the field. */
struct tl_values {
	u32 unreadable;
	u32 truncated;
	u32 used;				/* of @data */
	u64 slot[TRACECTL_MAX_FIELDS];		/* the number, extended; or the length */
	u16 start[TRACECTL_MAX_FIELDS];		/* in @data, where a NUL follows it */
	char data[TRACECTL_MAX_DATA + TRACECTL_MAX_FIELDS];
};

/* Where the pt_regs member of each enum tracectl_reg is. */
extern const u8 tl_reg_offset[TRACECTL_REG_IP + 1];

bool tl_read(void *to, unsigned long from, size_t size, bool kernel);
unsigned long tl_fetch(struct tl_values *values, const struct tl_rule *rule, u32 fields,
		       const struct pt_regs *regs);
bool tl_predicate(const struct tl_rule *rule, const struct tl_values *values);

static __always_inline u64 tl_reg_at(const struct pt_regs *regs, unsigned int offset)
{
	return *(const u64 *)((const void *)regs + offset);
}

static inline void tl_values_reset(struct tl_values *values)
{
	values->unreadable = U32_MAX;
	values->truncated = 0;
	values->used = 0;
}

/* The part that is worth keeping. */
static inline size_t tl_values_size(const struct tl_values *values)
{
	return offsetof(struct tl_values, data) + values->used;
}

#endif /* TRACECTL_FETCH_H */
