/* SPDX-License-Identifier: GPL-2.0-only */
/* Hooking the entries of a set of kernel functions by name, for the module's own needs. */
#ifndef TRACECTL_HOOKS_FUNCTIONS_H
#define TRACECTL_HOOKS_FUNCTIONS_H

#include <linux/ftrace.h>

/*
 * The handler runs with preemption off, and gets the function's arguments in @regs.
 * If it returns true, the function is skipped and returns 0 to its caller.
 */
struct tl_function {
	const char *name;
	bool (*handler)(struct pt_regs *regs);
};

struct tl_function_set {
	const struct tl_function *functions;
	unsigned int count;
	bool may_skip;		/* this keeps live patches off the functions meanwhile */

	unsigned long *addresses;	/* room for @count, zero until they are looked up */
	struct ftrace_ops ops;
};

/* These need the batch mutex, and may sleep. */
int tl_functions_hook(struct tl_function_set *set);
void tl_functions_unhook(struct tl_function_set *set);

#endif /* TRACECTL_HOOKS_FUNCTIONS_H */
