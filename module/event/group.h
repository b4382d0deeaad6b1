/* SPDX-License-Identifier: GPL-2.0-only */
/* The hits of rules with RULE_GROUP. Only event.c calls these. */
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

#endif /* TRACECTL_EVENT_GROUP_H */
