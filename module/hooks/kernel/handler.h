/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The handlers of kernel functions' entries and exits. They run in any context, and
 * never sleep or allocate. They take no lock, except that of a chain of open calls
 * when they drain the hits of jumps.
 */
#ifndef TRACECTL_HOOKS_KERNEL_HANDLER_H
#define TRACECTL_HOOKS_KERNEL_HANDLER_H

#include <linux/types.h>

#include "hooks/kernel/call.h"

struct ftrace_ops;
struct ftrace_regs;
struct pt_regs;

/* A function hooked with and without its return is two sites, so the key tells them apart. */
static __always_inline unsigned long tl_kernel_key(unsigned long ip, bool returns)
{
	return ip + returns;
}

void tl_kernel_entry_only(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			  struct ftrace_regs *fregs);

/* These take the parameters of an fprobe's handlers, so that those are just a jump. */
int tl_kernel_entry(void *unused, unsigned long ip, unsigned long caller,
		    const struct pt_regs *regs, struct tl_kcall *call);
void tl_kernel_exit(void *unused, unsigned long ip, unsigned long caller,
		    const struct pt_regs *regs, const struct tl_kcall *call);

#endif /* TRACECTL_HOOKS_KERNEL_HANDLER_H */
