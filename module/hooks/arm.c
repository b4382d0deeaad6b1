// SPDX-License-Identifier: GPL-2.0-only
/*
 * Bringing the kernel's hooks in line with what a batch has changed.
 *
 * The operations of a batch only count who needs each site, and leave the site on
 * the list of touched sites. This file has each source go through that list twice.
 * Before the commit the source adds hooks, which can fail; their hits find no
 * living binding yet, and are ignored. After the commit, or after a failure, it
 * removes the hooks that nobody needs, which cannot fail. So a site is hooked
 * whenever one of its bindings is alive, and a source can switch all its sites
 * with one update of the kernel's code.
 *
 * Everything here may sleep, and all but tl_hooks_sync() and tl_hooks_count_missed()
 * need the batch mutex.
 */
#include "hooks/arm.h"
#include "hooks/sources.h"
#include "model/binding.h"

/* Touches the per-process sites of the sessions whose scope has changed in the way @how. */
static void touch_sites_of_scopes(unsigned int how, u8 todo)
{
	struct tl_session *session;

	list_for_each_entry(session, &tl_touched_sessions, batch_node) {
		if (session->touched & how)
			tl_uses_touch(&session->uses, todo);
	}
}

/*
 * Tells whether a site that was already hooked has been refused. That can happen
 * when a scope grows, because the kernel looks at a user instruction only when it
 * first finds a process to put the breakpoint in.
 */
static bool hooked_site_was_refused(void)
{
	struct tl_site *site;

	tl_for_each_touched_site(site) {
		if (site->refused && site->hook)
			return true;
	}
	return false;
}

/*
 * Adds the hooks that the batch needs, before its commit. If the batch fails
 * because the kernel has refused a site, *@refused is a binding that needs the
 * site; otherwise it is NULL.
 */
int tl_hooks_arm(struct tl_binding **refused)
{
	unsigned int i;
	int err = 0;

	tl_assert_batch();
	*refused = NULL;
	touch_sites_of_scopes(TL_SESSION_GREW, TL_TODO_INSERT);
	for (i = 0; i < tl_nr_sources && !err; i++) {
		if (tl_sources[i]->arm)
			err = tl_sources[i]->arm(tl_sources[i]);
	}
	if (err)
		return err;

	*refused = tl_bindings_check_hooked(&err);
	if (!*refused && hooked_site_was_refused())
		*refused = tl_bindings_find_refused(&err);
	return err;
}

static void disarm_sources(void *unused)
{
	unsigned int i = tl_nr_sources;

	while (i--) {
		if (tl_sources[i]->disarm)
			tl_sources[i]->disarm(tl_sources[i]);
	}
	tl_sites_settle();
}

/* Removes the hooks that are needless, once the batch's bindings and scopes have settled. */
void tl_hooks_disarm(bool committed)
{
	struct tl_site *site;

	tl_assert_batch();
	touch_sites_of_scopes(committed ? TL_SESSION_SHRANK : TL_SESSION_GREW, TL_TODO_REMOVE);
	tl_for_each_touched_site(site) {
		site->refused = 0;
		if (!committed && site->todo & TL_TODO_INSERT)
			site->todo |= TL_TODO_REMOVE;
	}
	if (!list_empty(&tl_touched_sites))
		tl_batch_call_in_worker(disarm_sources, NULL);
}

/* Waits for the running handlers that an RCU grace period does not wait for. */
void tl_hooks_sync(void)
{
	unsigned int i;

	tl_assert_may_sleep();
	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->sync)
			tl_sources[i]->sync();
	}
}

/* Adds what the kernel says that hooks have missed to the losses of the sessions concerned. */
void tl_hooks_count_missed(void)
{
	unsigned int i;

	tl_assert_may_sleep();
	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->count_missed)
			tl_sources[i]->count_missed();
	}
}

/* Tells the sessions whose hooks have been switched off from outside. */
void tl_hooks_report_gaps(void)
{
	unsigned int i;

	tl_assert_batch();
	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->report_gaps)
			tl_sources[i]->report_gaps();
	}
}

/* Tells whether @site is in a kernel module, or with @init_only in its init section. */
bool tl_site_in_module(const struct tl_site *site, const struct module *module, bool init_only)
{
	const struct tl_source *source = site->key.source;

	tl_assert_batch();
	return source->in_module && source->in_module(site, module, init_only);
}

/* Tells the sources that what they know of a kernel module's addresses no longer holds. */
void tl_hooks_forget_module(const struct module *module)
{
	unsigned int i;

	tl_assert_batch();
	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->forget_module)
			tl_sources[i]->forget_module(module);
	}
}
