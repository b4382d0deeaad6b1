// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooks entries and exits of kernel functions from Linux 6.14 on, where an
 * fprobe is built on the function graph tracer and its set of functions cannot
 * be changed. Each batch gets one fprobe, called a group here, for the
 * functions that it adds.
 *
 * Moving a function to another fprobe would lose the exits of its calls in
 * progress. So a function that is no longer wanted stays in its group, to no
 * effect, until none of the others is wanted either. If it is wanted again
 * meanwhile, it is found there. The groups are protected by the batch mutex.
 *
 * A call costs less with a kretprobe than with the graph tracer. So a function
 * that is hooked alone, while no other is, gets a kretprobe, and keeps it for as
 * long as it is wanted. As no group exists then, it cannot fire twice.
 *
 * There is never a second kretprobe. Kprobes do not nest, so a busy function would
 * make another one miss the calls in its interrupts, even in another session. Each
 * would also need an update of ftrace and a pool of its own.
 */
#include "arch/arch.h"
#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/return_kprobe.h"

#ifdef TL_KRETURN_GRAPH
#include <linux/fprobe.h>
#include <linux/hashtable.h>
#include <linux/module.h>

/* This many calls can be in progress under the kretprobe. Any more are missed. */
#define KRETPROBE_POOL_SIZE	16384

struct function {
	struct hlist_node node;
	unsigned long ip;
	struct group *group;
};

struct group {
	struct tl_return_hook head;
	struct fprobe fprobe;
	unsigned int wanted;
	unsigned int count;
	struct function functions[];
};

static DEFINE_HASHTABLE(functions, 12);
static unsigned int nr_hooks;	/* the groups and the kretprobe */

static bool is_kretprobe(const struct tl_return_hook *hook)
{
	return TL_KRETURN_SOME_KPROBES && hook->is_kretprobe;
}

static int on_fprobe_entry(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct ftrace_regs *fregs, void *call)
{
	return tl_kernel_entry(fp, ip, caller, tl_arch_ftrace_regs(fregs), call);
}

static void on_fprobe_exit(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct ftrace_regs *fregs, void *call)
{
	tl_kernel_exit(fp, ip, caller, tl_arch_ftrace_regs(fregs), call);
}

static struct group *group_of(unsigned long ip)
{
	struct function *function;

	hash_for_each_possible(functions, function, node, ip) {
		if (function->ip == ip)
			return function->group;
	}
	return NULL;
}

static int add_group(unsigned long *ips, unsigned int count)
{
	struct group *group = kvzalloc(struct_size(group, functions, count), GFP_KERNEL);
	unsigned int i;
	int err;

	if (!group)
		return -ENOMEM;
	group->fprobe.entry_handler = on_fprobe_entry;
	group->fprobe.exit_handler = on_fprobe_exit;
	group->fprobe.entry_data_size = sizeof(struct tl_kcall);
	err = register_fprobe_ips(&group->fprobe, ips, count);
	if (err) {
		kvfree(group);
		return err;
	}

	nr_hooks++;
	group->count = count;
	for (i = 0; i < count; i++) {
		group->functions[i].ip = ips[i];
		group->functions[i].group = group;
		hash_add(functions, &group->functions[i].node, ips[i]);
	}
	return 0;
}

static int hook_in_groups(struct tl_site_set *set)
{
	unsigned long *fresh = kvmalloc_array(set->count, sizeof(*fresh), GFP_KERNEL);
	unsigned int i, count = 0;
	int err;

	tl_assert_batch();
	if (!fresh)
		return -ENOMEM;
	for (i = 0; i < set->count; i++) {
		if (!group_of(set->ips[i]))
			fresh[count++] = set->ips[i];
	}
	err = count ? add_group(fresh, count) : 0;
	kvfree(fresh);
	if (err)
		return err;

	for (i = 0; i < set->count; i++) {
		struct group *group = group_of(set->ips[i]);

		group->wanted++;
		WRITE_ONCE(set->sites[i]->hook, group);
	}
	return 0;
}

int tl_kreturn_hook(struct tl_site_set *set)
{
	int err;

	tl_assert_batch();
	if (TL_KRETURN_SOME_KPROBES && set->count == 1 && !nr_hooks) {
		/* Kprobes would put a breakpoint at an address that ftrace does not know. */
		err = tl_ftrace_refuse_unknown(set);
		if (err || !set->count)
			return err;

		/* A function that kprobes refuses can still have an fprobe. */
		if (!tl_kretprobe_hook(set->sites[0], KRETPROBE_POOL_SIZE)) {
			nr_hooks++;
			return 0;
		}
	}
	return hook_in_groups(set);
}

void tl_kreturn_unhook(struct tl_site_set *set)
{
	struct tl_site *lone = NULL;
	unsigned int i, j;

	tl_assert_batch();
	for (i = 0; i < set->count; i++) {
		struct group *group = set->sites[i]->hook;

		if (is_kretprobe(set->sites[i]->hook)) {
			lone = set->sites[i];
			continue;
		}
		WRITE_ONCE(set->sites[i]->hook, NULL);
		if (--group->wanted)
			continue;
		unregister_fprobe(&group->fprobe);
		for (j = 0; j < group->count; j++)
			hash_del(&group->functions[j].node);
		tl_hook_retire(&group->head.hook);
		nr_hooks--;
	}

	if (lone) {
		set->sites[0] = lone;
		set->count = 1;
		tl_kretprobes_unhook(set);
		nr_hooks--;
	}
}

/* Forgets a module's functions, which the kernel takes out of their fprobes when it goes. */
void tl_kreturn_forget(const struct module *module)
{
	struct function *function;
	struct hlist_node *next;
	unsigned int bucket;

	tl_assert_batch();
	hash_for_each_safe(functions, bucket, next, function, node) {
		if (within_module(function->ip, module))
			hash_del(&function->node);
	}
}

u64 tl_kreturn_missed(const void *hook)
{
	const struct group *group = hook;

	return is_kretprobe(hook) ? tl_kretprobe_missed(hook) : READ_ONCE(group->fprobe.nmissed);
}
#endif
