// SPDX-License-Identifier: GPL-2.0-only
/*
 * Kernel functions as a source of events.
 *
 * A function whose exit no rule wants is hooked by ftrace.c. One whose exit is
 * wanted is a different site, hooked by whichever of the return_*.c files suits the
 * kernel. Both kinds of hook call handler.c. Every update of ftrace patches the
 * kernel's code and interrupts all CPUs, so a batch gathers the sites of each kind
 * into a set, and switches the whole set at once.
 */
#include <linux/module.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "event/notice.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/kprobe_switch.h"
#include "hooks/kernel/missed.h"
#include "hooks/sources.h"
#include "model/binding.h"
#include "model/stash.h"

/* A tree belongs to a context, and these return in another than they were called in. */
static bool changes_context(const char *name)
{
	name += strspn(name, "_");
	return str_has_prefix(name, "irq_enter") || str_has_prefix(name, "irq_exit");
}

static const char *kernel_check_target(const struct tl_rule *rule, struct file *file,
				       const struct tl_target *target)
{
	if (rule->role == TRACECTL_ROLE_ROOT && changes_context(target->name))
		return "irq_enter() and irq_exit() cannot be roots: they begin and end an interrupt";
	return target->semaphore ? "a kernel function has no semaphore" : NULL;
}

static bool kernel_make_key(struct tl_site_key *key, struct file *file, u64 address)
{
	*key = (struct tl_site_key) {
		.source = &tl_kernel_source,
		.address = tl_arch_ftrace_address(address),
	};
	return key->address;
}

static bool kernel_hooks_return(const struct tl_rule *rule)
{
	return rule->has_exits;
}

static unsigned long kernel_binding_key(const struct tl_site *site)
{
	return tl_kernel_key(site->key.address, site->key.returns);
}

static int kernel_make_room(struct tl_binding *binding, const struct tl_rule *rule,
			    const struct tl_target *target)
{
	return rule->keeps_in_stash ? tl_stashes_open(rule) : 0;
}

/* Tells whether @site is of the kind @returns and is to be hooked, or without @hook unhooked. */
static bool needs_switching(const struct tl_site *site, bool returns, bool hook)
{
	return site->key.source == &tl_kernel_source && site->key.returns == returns &&
	       !site->refused && !!site->users == hook && !site->hook == hook;
}

/* Gathers the sites that need switching. The caller frees @set->sites with kvfree(). */
static int collect_site_set(struct tl_site_set *set, bool returns, bool hook)
{
	struct tl_site *site;
	unsigned int count = 0;

	tl_assert_batch();
	*set = (struct tl_site_set) {};
	tl_for_each_touched_site(site)
		count += needs_switching(site, returns, hook);
	if (!count)
		return 0;

	set->sites = kvmalloc_array(count, sizeof(*set->sites) + sizeof(*set->ips),
				    hook ? GFP_KERNEL : GFP_KERNEL | __GFP_NOFAIL);
	if (!set->sites)
		return -ENOMEM;
	set->ips = (unsigned long *)(set->sites + count);

	tl_for_each_touched_site(site) {
		if (!needs_switching(site, returns, hook))
			continue;
		set->sites[set->count] = site;
		set->ips[set->count++] = site->key.address;
	}
	return 0;
}

static int hook_kernel_sites(bool returns)
{
	int (*hook)(struct tl_site_set *set) = returns ? tl_kreturn_hook : tl_ftrace_hook;
	struct tl_site_set set;
	int err = collect_site_set(&set, returns, true);

	if (set.count && returns)
		err = tl_kcalls_open();
	if (set.count && !err)
		err = hook(&set);
	if (err == -EINVAL || err == -ENOENT) {
		err = tl_ftrace_refuse_unknown(&set);
		if (!err && set.count)
			err = hook(&set);
	}
	kvfree(set.sites);
	if (err == -EBUSY)
		return tl_hooks_refuse("ftrace is switched off: set the sysctl kernel.ftrace_enabled to 1");
	return err;
}

static void unhook_kernel_sites(bool returns)
{
	struct tl_site_set set;

	collect_site_set(&set, returns, false);
	if (set.count && returns)
		tl_kreturn_unhook(&set);
	else if (set.count)
		tl_ftrace_unhook(&set);
	kvfree(set.sites);
}

/* Tells whether @session has a rule on a kretprobe, or with @only_new is getting one. */
static bool needs_kprobes(const struct tl_session *session, bool only_new)
{
	const struct tl_binding *binding;

	tl_assert_batch();
	list_for_each_entry(binding, &session->bindings.list, session_node) {
		const struct tl_site *site = binding->site;

		if (site->key.source == &tl_kernel_source && site->key.returns && site->hook &&
		    tl_kreturn_is_kprobe(site->hook) && tl_stays(&binding->life) &&
		    (binding->origin || !only_new))
			return true;
	}
	return false;
}

static int kernel_arm(const struct tl_source *source)
{
	struct tl_session *session;

	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (TL_KRETURN_SOME_KPROBES && tl_kprobes_are_off() && needs_kprobes(session, true))
			return tl_hooks_refuse(TL_KPROBES_OFF);
	}
	return hook_kernel_sites(false) ?: hook_kernel_sites(true);
}

static void kernel_disarm(const struct tl_source *source)
{
	unhook_kernel_sites(false);
	unhook_kernel_sites(true);
	if (tl_misses_are_watched())
		return;
	tl_kcalls_close();
	if (TL_KRETURN_SOME_KPROBES)
		tl_kprobe_switch_unwatch();
}

static void kernel_report_gaps(void)
{
	struct tl_session *session;

	list_for_each_entry(session, &tl_sessions, node) {
		if (needs_kprobes(session, false))
			tl_notice_gap(session, NULL, TRACECTL_GAP_KPROBES, 0);
	}
}

static bool kernel_in_module(const struct tl_site *site, const struct module *module,
			     bool init_only)
{
	return init_only ? within_module_init(site->key.address, module) :
			   within_module(site->key.address, module);
}

const struct tl_source tl_kernel_source = {
	.kind = TRACECTL_KIND_KERNEL,
#ifdef TL_KRETURN_KPROBE
	.features = TRACECTL_FEATURE_KRETPROBES,
#endif
	.record_type = TRACECTL_RECORD_ENTRY,
	.has_exits = true,
	.reads_kernel = true,
	.keeps_entry_regs = true,
	.entry_regs = TL_ARCH_KERNEL_ENTRY_REGS,
	.exit_regs = TL_ARCH_KERNEL_EXIT_REGS,
	.cannot_block = "kernel functions cannot block for a reader: use drop or overwrite",
	.refusal = "the kernel cannot hook this function",

	.check_target = kernel_check_target,
	.make_key = kernel_make_key,
	.hooks_return = kernel_hooks_return,
	.binding_key = kernel_binding_key,
	.bind = kernel_make_room,

	.arm = kernel_arm,
	.disarm = kernel_disarm,
	.count_missed = tl_misses_collect,
	.report_gaps = kernel_report_gaps,
	.list_running = tl_kcalls_list,
	.in_module = kernel_in_module,
	.forget_module = tl_kreturn_forget,
};
