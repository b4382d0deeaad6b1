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

bool tl_read(void *to, unsigned long from, size_t size, bool kernel);
unsigned long tl_fetch(struct tl_values *values, const struct tl_rule *rule, u32 fields,
		       const struct pt_regs *regs);
bool tl_predicate(const struct tl_rule *rule, const struct tl_values *values);

#endif /* TRACECTL_EVENT_FETCH_H */
