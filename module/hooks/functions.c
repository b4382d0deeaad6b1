// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooking the entries of a set of kernel functions, all or none, where the module
 * must know of something that has no tracepoint.
 *
 * The hooks are there to keep processes safe, so they must not be switched off from
 * outside. Kprobes can be, and a permanent ftrace_ops cannot.
 */
#include <linux/kprobes.h>
#include <linux/slab.h>

#include "arch/arch.h"
#include "base/compat.h"
#include "base/context.h"
#include "hooks/functions.h"

static int skipped_function(void)
{
	return 0;
}

static void on_function(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			struct ftrace_regs *fregs)
{
	struct tl_function_set *set = container_of(ops, struct tl_function_set, ops);
	struct pt_regs *regs = tl_arch_ftrace_regs(fregs);
	unsigned int i;

	guard(preempt)();
	for (i = 0; i < set->count; i++) {
		if (set->addresses[i] == ip && set->functions[i].handler(regs) &&
		    !WARN_ON_ONCE(!set->may_skip))
			instruction_pointer_set(regs, (unsigned long)skipped_function);
	}
}

/* A kprobe that is never enabled is how a module learns where a function can be hooked. */
static int find_functions(struct tl_function_set *set)
{
	struct kprobe *probes = kcalloc(set->count, sizeof(*probes), GFP_KERNEL);
	struct kprobe **list = kcalloc(set->count, sizeof(*list), GFP_KERNEL);
	int err = -ENOMEM;
	unsigned int i;

	if (!probes || !list)
		goto out;
	for (i = 0; i < set->count; i++) {
		probes[i].symbol_name = set->functions[i].name;
		probes[i].flags = KPROBE_FLAG_DISABLED;
		list[i] = &probes[i];
	}
	err = register_kprobes(list, set->count);
	if (err)
		goto out;
	for (i = 0; i < set->count; i++)
		set->addresses[i] = (unsigned long)probes[i].addr;
	unregister_kprobes(list, set->count);
out:
	kfree(list);
	kfree(probes);
	return err;
}

int tl_functions_hook(struct tl_function_set *set)
{
	int err = set->addresses[0] ? 0 : find_functions(set);

	tl_assert_batch();
	if (err)
		return err;
	set->ops = (struct ftrace_ops) {
		.func = on_function,
		.flags = FTRACE_OPS_FL_PERMANENT | (set->may_skip ? FTRACE_OPS_FL_IPMODIFY : 0),
	};
	err = ftrace_set_filter_ips(&set->ops, set->addresses, set->count, 0, 0) ?:
	      register_ftrace_function(&set->ops);
	if (err)
		ftrace_free_filter(&set->ops);
	return err;
}

/* This also waits for the handlers that are running. */
void tl_functions_unhook(struct tl_function_set *set)
{
	tl_assert_batch();
	unregister_ftrace_function(&set->ops);
	ftrace_free_filter(&set->ops);
}
