/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The stacks of an event. They are measured first, so that the record can be
 * reserved, and then copied straight into the ring.
 */
#ifndef TRACECTL_EVENT_STACK_H
#define TRACECTL_EVENT_STACK_H

#include <linux/ptrace.h>

#include "model/rule.h"
#include "uapi/record.h"

#define TL_OWN_FRAMES		24	/* at most, above the probed function's caller */

struct tl_stack {
	const struct pt_regs *user;
	u32 user_size;
	u32 nr_kernel;
	const unsigned long *kernel;
	unsigned long frames[TL_OWN_FRAMES + TL_KERNEL_FRAMES];
};

u32 tl_stack_measure(struct tl_stack *stack, const struct pt_regs *regs,
		     unsigned long kernel_caller, u32 max_user_size);
void tl_stack_write(const struct tl_stack *stack, struct tracectl_record_stack *to);

#endif /* TRACECTL_EVENT_STACK_H */
