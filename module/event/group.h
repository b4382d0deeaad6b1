/* SPDX-License-Identifier: GPL-2.0-only */
/* The hits of rules with RULE_GROUP. */
#ifndef TRACECTL_EVENT_GROUP_H
#define TRACECTL_EVENT_GROUP_H

#include "event/record.h"

/* This is for a rule that counts its entries. One that is judged at the exit has ordinary ones. */
struct tl_opened tl_group_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
				unsigned long caller, u64 frame, unsigned int how);

/* The exit has been prepared, and has passed the predicate. */
void tl_group_exit(struct tl_binding *binding, const struct tl_event *event,
		   const struct tl_return *call, const struct tracectl_record_sched *split,
		   struct tl_scratch *scratch);

/*
 * This is a shortcut for the kernel's entries, under a rule with TL_SHORTCUT_GROUP. It needs no
 * time, and runs inside the recursion guard, having interrupted no other event. It returns a
 * handle of the group for tl_group_add_duration(). If anything is unusual, as a key that this
 * CPU has not met, it returns 0, and has done nothing.
 */
u64 tl_group_count_direct(const struct tl_binding *binding, const struct pt_regs *regs);
void tl_group_add_duration(const struct tl_binding *binding, u64 handle, u64 duration);

#endif /* TRACECTL_EVENT_GROUP_H */
