// SPDX-License-Identifier: GPL-2.0-only
/*
 * The batches that no client sends. The module runs one when a probe has
 * exceeded its rate, a process has entered or left a traced cgroup or name, the owner
 * of a session has gone, or a kernel module comes or goes.
 *
 * The first two are noticed where a batch cannot run, and arrive here as deferred
 * work (base/deferred.h). None of these batches adds a binding or a member, so none
 * can fail. They run in task context, and take the batch mutex. The review of jumps
 * and the reporting of gaps are started from here too. They hold the mutex, but are
 * no batches, because they change no lifetime.
 */
#include <linux/module.h>

#include "base/deferred.h"
#include "control/batch.h"
#include "control/maintenance.h"
#include "control/operation.h"
#include "event/unwatched.h"
#include "hooks/arm.h"
#include "hooks/jump/review.h"
#include "hooks/user/upkeep.h"
#include "model/binding.h"
#include "model/scope.h"

static void unhook_throttled(void)
{
	struct tl_session *session;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (xchg(&session->bindings.throttled, false))
			tl_bindings_throttle(session);
	}
	tl_batch_end(true);
}

static void review_jumps(void)
{
	tl_batch_exclude(tl_jumps_review);
}

static void report_gaps(void)
{
	tl_batch_exclude(tl_hooks_report_gaps);
}

static void refresh_cgroups(void)
{
	struct tl_session *session;

	/*
	 * Marking a scope as shrunk has its sites refreshed, which also inserts
	 * the breakpoints that are missing.
	 */
	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (xchg(&session->scope.crossed, false))
			tl_session_touch(session, TL_SESSION_SHRANK);
	}
	tl_batch_end(true);
}

static void review_images(void)
{
	tl_batch_exclude(tl_upkeep_begin_review);
	if (tl_upkeep_wants_batch()) {
		tl_batch_begin();
		tl_upkeep_touch_sessions();
		tl_batch_end(true);
	}
	tl_batch_exclude(tl_upkeep_end_review);
}

/* Destroys the sessions that @owner, a client that is being closed, has owned. */
void tl_destroy_sessions_of(const void *owner)
{
	struct tracectl_changes changes = {};
	struct tl_session *session;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		if (session->owner == owner)
			tl_op_destroy_session(session, &changes);
	}
	tl_batch_end(true);
}

/*
 * Drops the rules on code that is about to be freed: a module, or once it is
 * live its init section. A rule may slip in between that and the freeing, so
 * the same is done for the place of a module that is coming.
 */
static int on_module_change(struct notifier_block *block, unsigned long state, void *module)
{
	struct tl_session *session;
	struct tl_binding *binding;

	if (module == THIS_MODULE)
		return NOTIFY_DONE;

	tl_batch_begin();
	list_for_each_entry(session, &tl_sessions, node) {
		list_for_each_entry(binding, &session->bindings.list, session_node) {
			if (tl_site_in_module(binding->site, module, state == MODULE_STATE_LIVE))
				tl_unbind(binding);
		}
	}
	if (state != MODULE_STATE_LIVE)
		tl_hooks_forget_module(module);
	tl_batch_end(true);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = {
	.notifier_call = on_module_change,
	/* This runs ahead of kprobes and fprobes, which remove their own hooks. */
	.priority = INT_MAX - 1,
};

int __init tl_maintenance_init(void)
{
	tl_deferred_register(TL_DEFER_UNHOOK_THROTTLED, unhook_throttled);
	tl_deferred_register(TL_DEFER_DROP_UNWATCHED, tl_unwatched_drop_all);
	tl_deferred_register(TL_DEFER_REFRESH_CROSSED, refresh_cgroups);
	tl_deferred_register(TL_DEFER_REVIEW_JUMPS, review_jumps);
	tl_deferred_register(TL_DEFER_REPORT_GAPS, report_gaps);
	tl_deferred_register(TL_DEFER_REVIEW_IMAGES, review_images);
	return register_module_notifier(&module_notifier);
}

/*
 * Waits for all background work, once no session and no client is left. The
 * reaper comes first, because it unhooks the tracepoints that raise flags. It
 * comes last too, because the deferred batches queue it again.
 */
void tl_maintenance_exit(void)
{
	unregister_module_notifier(&module_notifier);
	tl_batch_wait_for_freeing();
	tl_deferred_flush();
	tl_batch_wait_for_freeing();
}
