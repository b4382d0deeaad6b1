// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooks entries and exits of kernel functions with a kretprobe each, which costs
 * an update of ftrace for each. Where there is no usable fprobe, as before Linux
 * 6.5, all functions are hooked in this way. From 6.14 on, return_graph.c uses
 * one for a lone function. Hooking and unhooking need the batch mutex.
 */
#include "arch/arch.h"
#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/return_kprobe.h"

#if TL_KRETURN_SOME_KPROBES
#include <linux/kprobes.h>
#include <linux/slab.h>

struct tl_kretprobe {
	struct tl_return_hook head;
	struct kretprobe probe;
	unsigned long ip;
};

static int on_kretprobe_entry(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);

	return !probe || tl_kernel_entry(probe, container_of(probe, struct tl_kretprobe, probe)->ip,
					 tl_arch_kernel_caller(regs), regs, (void *)instance->data);
}

static int on_kretprobe_exit(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);

	if (probe)
		tl_kernel_exit(probe, container_of(probe, struct tl_kretprobe, probe)->ip,
			       get_kretprobe_retaddr(instance), regs, (void *)instance->data);
	return 0;
}

/* Gives @site a kretprobe that has room for @pool_size calls in progress. */
int tl_kretprobe_hook(struct tl_site *site, unsigned int pool_size)
{
	struct tl_kretprobe *hook = kzalloc(sizeof(*hook), GFP_KERNEL);
	int err;

	tl_assert_batch();
	if (!hook)
		return -ENOMEM;

	hook->head.is_kretprobe = true;
	hook->ip = site->key.address;
	hook->probe.kp.addr = (kprobe_opcode_t *)hook->ip;
	hook->probe.entry_handler = on_kretprobe_entry;
	hook->probe.handler = on_kretprobe_exit;
	hook->probe.data_size = sizeof(struct tl_kcall);
	hook->probe.maxactive = pool_size;
	err = register_kretprobe(&hook->probe);
	if (err) {
		kfree(hook);
		return err;
	}
	WRITE_ONCE(site->hook, hook);
	return 0;
}

void tl_kretprobes_unhook(struct tl_site_set *set)
{
	tl_assert_batch();

	/* The array of addresses is no longer needed, and has the right size for this. */
	struct kretprobe **probes = (struct kretprobe **)set->ips;
	unsigned int i;

	for (i = 0; i < set->count; i++) {
		struct tl_kretprobe *hook = set->sites[i]->hook;

		WRITE_ONCE(set->sites[i]->hook, NULL);
		probes[i] = &hook->probe;
		tl_hook_retire(&hook->head.hook);
	}
	unregister_kretprobes(probes, set->count);
}

/* A call is missed if the pool is empty, or if it interrupts the handler of any kprobe. */
u64 tl_kretprobe_missed(const void *data)
{
	const struct tl_kretprobe *hook = data;

	return READ_ONCE(hook->probe.nmissed) + READ_ONCE(hook->probe.kp.nmissed);
}
#endif

#ifdef TL_KRETURN_KPROBE
/*
 * Each kretprobe has its own pool for calls in progress. The functions of a
 * batch share BATCH_POOL entries between them, within the bounds that follow.
 */
#define BATCH_POOL	32768U
#define MIN_POOL	64U
#define MAX_POOL	4096U

int tl_kreturn_hook(struct tl_site_set *set)
{
	unsigned int i;
	int err;

	for (i = 0; i < set->count; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		err = tl_kretprobe_hook(set->sites[i],
					clamp(BATCH_POOL / set->count, MIN_POOL, MAX_POOL));
		if (err == -ENOMEM)
			return err;
		set->sites[i]->refused = err;
	}
	return 0;
}

void tl_kreturn_unhook(struct tl_site_set *set)
{
	tl_kretprobes_unhook(set);
}

void tl_kreturn_forget(const struct module *module)
{
}

u64 tl_kreturn_missed(const void *hook)
{
	return tl_kretprobe_missed(hook);
}
#endif
