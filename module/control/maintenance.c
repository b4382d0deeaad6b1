// SPDX-License-Identifier: GPL-2.0-only
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/workqueue.h>

#include "control/batch.h"
#include "control/maintenance.h"
#include "control/operation.h"
#include "event/unwatched.h"
#include "hooks/kernel/ftrace.h"
#include "model/binding.h"
#include "model/scope.h"

static void unhook_throttled(struct work_struct *work)
{
	struct tl_session *session;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (xchg(&session->throttled, false))
			tl_bindings_throttle(session);
	}
	tl_batch_end(true);
}

static DECLARE_WORK(throttle_work, unhook_throttled);

static void queue_throttle_work(struct irq_work *work)
{
	queue_work(system_long_wq, &throttle_work);
}

static DEFINE_IRQ_WORK(throttle_irq_work, queue_throttle_work);

/* Any context. */
void tl_upkeep_throttle(void)
{
	irq_work_queue(&throttle_irq_work);
}

static bool has_cgroup(struct tl_session *session)
{
	struct tl_member *member;
	bool found = false;

	spin_lock(&tl_scope_lock);
	if (session->nr_irregular) {
		list_for_each_entry(member, &session->members, session_node)
			found |= member->kind == TRACECTL_SCOPE_CGROUP;
	}
	spin_unlock(&tl_scope_lock);
	return found;
}

static void refresh_cgroups(struct work_struct *work)
{
	struct tl_session *session;

	/* A refresh goes both ways, whichever it is asked for. */
	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (has_cgroup(session))
			tl_session_touch(session, TL_SESSION_SHRANK);
	}
	tl_batch_end(true);
}

static DECLARE_WORK(cgroup_work, refresh_cgroups);

/* By itself, so that a long batch cannot delay it until the process is back. */
static void drop_stale_calls(struct work_struct *work)
{
	tl_stale_drop_all();
}

static DECLARE_WORK(stale_work, drop_stale_calls);

/* A process has changed cgroups: move the breakpoints. Sleeps only to @wait. */
void tl_upkeep_cgroups(bool wait)
{
	queue_work(system_long_wq, &stale_work);
	queue_work(system_long_wq, &cgroup_work);
	if (wait)
		flush_work(&cgroup_work);
}

/* Destroys the sessions of an owner that is gone. It cannot fail. */
void tl_upkeep_disown(const void *owner)
{
	struct tracectl_changes changes = {};
	struct tl_session *session;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (session->owner == owner)
			tl_destroy(session, &changes);
	}
	tl_batch_end(true);
}

static bool is_leaving(const struct tl_site *site, const struct module *module, unsigned long state)
{
	if (site->key.inode)
		return false;
	return state == MODULE_STATE_LIVE ? within_module_init(site->key.address, module) :
					    within_module(site->key.address, module);
}

/*
 * Drops the rules on code that is about to be freed: a module, or once it is
 * live its init section. A rule may slip in between that and the freeing, so
 * the same is done for the place of a module that is coming.
 */
static int on_module(struct notifier_block *block, unsigned long state, void *module)
{
	struct tl_session *session;
	struct tl_binding *binding;

	if (module == THIS_MODULE)
		return NOTIFY_DONE;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		list_for_each_entry(binding, &session->bindings, session_node) {
			if (is_leaving(binding->site, module, state))
				tl_unbind(binding);
		}
	}
	if (state != MODULE_STATE_LIVE)
		tl_kreturn_forget(module);
	tl_batch_end(true);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = {
	.notifier_call = on_module,
	/* Ahead of kprobes and fprobes, which tear their own hooks out. */
	.priority = INT_MAX - 1,
};

int __init tl_upkeep_init(void)
{
	return register_module_notifier(&module_notifier);
}

/* With no session and no client left. Each of these works may queue the reaper. */
void tl_upkeep_exit(void)
{
	unregister_module_notifier(&module_notifier);
	tl_batch_wait_for_freeing();
	irq_work_sync(&throttle_irq_work);
	flush_work(&throttle_work);
	flush_work(&stale_work);
	flush_work(&cgroup_work);
	tl_batch_wait_for_freeing();
}
