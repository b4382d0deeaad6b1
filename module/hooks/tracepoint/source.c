// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tracepoints of the kernel and of its modules as a source of events.
 *
 * A site is one struct tracepoint, which find.c looks up and probe.c hooks. The kernel
 * patches its code for each tracepoint separately, so a batch of thousands takes a while.
 * Their events still all begin with its commit.
 */
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>

#include "arch/arch.h"
#include "base/compat.h"
#include "event/notice.h"
#include "hooks/sources.h"
#include "hooks/tracepoint/find.h"
#include "hooks/tracepoint/probe.h"
#include "model/binding.h"

static const char *tracepoint_check_target(const struct tl_rule *rule, struct file *file,
					   const struct tl_target *target)
{
	/* The one probe cannot have the type that each tracepoint would check it for. */
	if (TL_CHECKS_CALL_TYPES)
		return "tracepoints cannot be probed in a kernel that is built with CFI";
	return target->semaphore ? "a tracepoint has no semaphore" : NULL;
}

static bool tracepoint_make_key(struct tl_site_key *key, struct file *file, u64 address)
{
	*key = (struct tl_site_key) {
		.source = &tl_tracepoint_source,
		.address = (unsigned long)tl_tracepoint_at(address),
	};
	return key->address;
}

static unsigned long tracepoint_binding_key(const struct tl_site *site)
{
	return site->key.address;
}

/* Another module may have taken the address since the client read it. */
static int tracepoint_bind(struct tl_binding *binding, const struct tl_rule *rule,
			   const struct tl_target *target)
{
	const char *colon = strrchr(target->name, ':');

	return colon && !strcmp(colon + 1, tl_site_tracepoint(binding->site)->name) ? 0 : -ENOENT;
}

static int tracepoint_arm(const struct tl_source *source)
{
	struct tl_site *site;
	int err;

	tl_for_each_touched_site(site) {
		if (site->key.source != source || !site->users || site->hook)
			continue;
		if (fatal_signal_pending(current))
			return -EINTR;
		err = tl_tracepoint_hook(site);
		if (err == -ENOMEM)
			return err;
		site->refused = err;
		cond_resched();
	}
	return 0;
}

static void tracepoint_disarm(const struct tl_source *source)
{
	struct tl_site *site;

	tl_for_each_touched_site(site) {
		if (site->key.source != source || site->users || !site->hook)
			continue;
		tl_tracepoint_unhook(site);
		cond_resched();
	}
}

static bool tracepoint_in_module(const struct tl_site *site, const struct module *module,
				 bool init_only)
{
	return !init_only && within_module(site->key.address, module);
}

/*
 * The batch has just ended the bindings in a module that is going. Should the module come
 * back, its tracepoints would fire unseen, so each session that had one is told, once.
 */
static void tracepoint_forget_module(const struct module *module)
{
	struct tl_session *session;
	struct tl_binding *binding;

	list_for_each_entry(session, &tl_sessions, node) {
		list_for_each_entry(binding, &session->bindings.list, session_node) {
			if (binding->rule->source == &tl_tracepoint_source &&
			    tracepoint_in_module(binding->site, module, false)) {
				tl_notice_gap(session, NULL, TRACECTL_GAP_MODULE, binding->id);
				break;
			}
		}
	}
}

const struct tl_source tl_tracepoint_source = {
	.kind = TRACECTL_KIND_TRACEPOINT,
	.features = TRACECTL_FEATURE_TRACEPOINTS,
	.record_type = TRACECTL_RECORD_MARKER,
	.reads_kernel = true,
	.entry_regs = TL_ARCH_TRACEPOINT_REGS,
	.cannot_block = "tracepoints cannot block for a reader: use drop or overwrite",
	.refusal = "the kernel cannot hook this tracepoint",

	.check_target = tracepoint_check_target,
	.make_key = tracepoint_make_key,
	.binding_key = tracepoint_binding_key,
	.bind = tracepoint_bind,

	.arm = tracepoint_arm,
	.disarm = tracepoint_disarm,
	.sync = tl_tracepoint_sync,
	.count_missed = tl_tracepoint_count_missed,
	.in_module = tracepoint_in_module,
	.forget_module = tracepoint_forget_module,
};
