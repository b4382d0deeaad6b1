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
#include "hooks/kernel/kprobe_switch.h"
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
	unsigned long ip;

	if (!probe)
		return 1;
	ip = container_of(probe, struct tl_kretprobe, probe)->ip;
	if (unlikely(tl_rethook_is_low(instance->node.rethook)))
		return tl_kernel_miss(ip);
	return tl_kernel_entry(ip, tl_arch_kernel_caller(regs), regs, (void *)instance->data);
}

static int on_kretprobe_exit(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct kretprobe *probe = get_kretprobe(instance);

	if (probe)
		tl_kernel_exit(container_of(probe, struct tl_kretprobe, probe)->ip,
			       get_kretprobe_retaddr(instance), regs, (void *)instance->data);
	return 0;
}

/* A call is missed if the pool is empty, or if it interrupts the handler of any kprobe. */
static u32 read_kretprobe_misses(const void *data)
{
	const struct tl_kretprobe *hook = data;

	return READ_ONCE(hook->probe.nmissed) + READ_ONCE(hook->probe.kp.nmissed);
}

/*
 * Gives @site a kretprobe that has room for @pool_size calls in progress. The caller
 * has the switch of kprobes watched.
 */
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
	hook->head.misses = (struct tl_misses) {
		.hook = hook, .ip = hook->ip, .read = read_kretprobe_misses,
	};
	tl_misses_watch(&hook->head.misses);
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
		tl_misses_unwatch(&hook->head.misses);
		tl_hook_retire(&hook->head.hook);
	}
	unregister_kretprobes(probes, set->count);
}
#endif

#ifdef TL_KRETURN_KPROBE
/*
 * Each kretprobe has its own pool for calls in progress. The functions of a batch share
 * max_kernel_calls between them, but each gets at least MIN_POOL, and at most a quarter.
 */
#define MIN_POOL	128U
#define MIN_SHARES	4U

static int hook_each_site(struct tl_site_set *set)
{
	unsigned int size = max(tl_max_kernel_calls() / max(set->count, MIN_SHARES), MIN_POOL), i;
	int err;

	for (i = 0; i < set->count; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		err = tl_kretprobe_hook(set->sites[i], size);
		if (err == -ENOMEM)
			return err;
		set->sites[i]->refused = err;
	}
	return 0;
}

int tl_kreturn_hook(struct tl_site_set *set)
{
	int err = tl_kprobe_switch_watch();

	if (err)
		return err;
	return tl_kprobes_are_off() ? tl_hooks_refuse(TL_KPROBES_OFF) : hook_each_site(set);
}

void tl_kreturn_unhook(struct tl_site_set *set)
{
	tl_kretprobes_unhook(set);
}

void tl_kreturn_forget(const struct module *module)
{
}

bool tl_kreturn_is_kprobe(const void *hook)
{
	return true;
}
#endif
