/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reading a rule's fields, and testing its predicate on them. These work in any
 * context, with preemption off. They never take a page fault: a field in a page
 * that is absent is marked as unreadable.
 */
#ifndef TRACECTL_EVENT_FETCH_H
#define TRACECTL_EVENT_FETCH_H

#include <linux/ptrace.h>

#include "model/rule.h"
#include "model/values.h"

struct tl_session;

/*
 * This is the reading of one hit's fields. They are read as they are asked for, so a hit
 * that the predicate turns down costs only those that it has looked at.
 */
struct tl_fetch {
	const struct tl_rule *rule;
	const struct pt_regs *regs;
	const struct tl_session *session;
	u64 duration;
	unsigned long fault;	/* the last user address that could not be read, or 0 */
	u32 pending;		/* the fields that can be read now, and have not been yet */
	struct tl_values values;
};

bool tl_read(void *to, unsigned long from, size_t size, bool kernel);
void __tl_fetch(struct tl_fetch *fetch, u32 fields);
unsigned int tl_predicate_run(struct tl_fetch *fetch, u32 tests);

/* Returns false if those of the predicate's tests that are in the set @tests reject the hit. */
static __always_inline bool tl_predicate(struct tl_fetch *fetch, u32 tests)
{
	return tl_predicate_run(fetch, tests) != TRACECTL_TEST_REJECT;
}

/* Reads those of @fields that are pending. They must include their inputs. */
static __always_inline void tl_fetch(struct tl_fetch *fetch, u32 fields)
{
	fields &= fetch->pending;
	if (fields)
		__tl_fetch(fetch, fields);
}

#endif /* TRACECTL_EVENT_FETCH_H */
