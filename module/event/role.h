/* SPDX-License-Identifier: GPL-2.0-only */
/* The hits of rules that act: roots, triggers and unwinders. Only event.c calls these. */
#ifndef TRACECTL_EVENT_ROLE_H
#define TRACECTL_EVENT_ROLE_H

#include "event/record.h"

struct tl_opened tl_role_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			       unsigned long caller, u64 frame, unsigned int how);
void tl_role_exit(struct tl_binding *binding, const struct tl_event *event,
		  const struct tl_return *call, struct tl_scratch *scratch);

#endif /* TRACECTL_EVENT_ROLE_H */
