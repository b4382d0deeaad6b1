// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooks user sites with uprobes.
 *
 * A site has one uprobe consumer, whichever sessions use it. The kernel asks
 * the consumer's filter about each process that maps the file, and so only
 * processes in scope get the breakpoint. When a scope changes, the kernel has
 * to be made to ask again; see refresh_user_site().
 *
 * Registering and unregistering write to the memory of other processes, and are
 * done in the batch's worker. The filter may run under mmap_lock, and the
 * handlers run in the task that trapped; neither waits for the batch mutex.
 *
 * A site that is hot in a process becomes a jump there (hooks/jump/promote.c). Its
 * uprobe stays registered, and the jump is taken out before the breakpoint is.
 */
#include <linux/slab.h>

#include "hooks/jump/demote.h"
#include "hooks/jump/promote.h"
#include "hooks/jump/review.h"
#include "hooks/user/attend.h"
#include "hooks/user/consumer.h"
#include "hooks/user/trap.h"
#include "hooks/user/upkeep.h"
#include "hooks/user/uprobe.h"
#include "model/file.h"
#include "model/scope.h"

static struct tl_site *site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct tl_uprobe, consumer)->site;
}

static bool on_uprobe_filter(TL_UPROBE_FILTER_ARGS)
{
	return tl_attend_admit(site_of(consumer), mm);
}

static int on_uprobe_hit(TL_UPROBE_HANDLER_ARGS)
{
	struct tl_site *site = site_of(consumer);
	unsigned long address = tl_arch_ip(regs);
	bool used = tl_trap_hit(site, regs);

	tl_promote_if_hot(site, address);
	if (likely(used))
		return 0;
	/*
	 * No session wanted the hit. A child that was forked out of scope has
	 * inherited the breakpoint, and loses it now. We ask the filter first,
	 * since not every kernel does. In a debugged process, the breakpoint may
	 * be the debugger's.
	 */
	if (tl_scope_wants(site, current->mm) || tl_is_debugged(current->mm))
		return TL_UPROBE_NO_RETURN;
	return UPROBE_HANDLER_REMOVE;
}

static int on_uprobe_return(TL_UPROBE_RETURN_ARGS)
{
	tl_trap_return(site_of(consumer), regs);
	return 0;
}

static int ignore_uprobe_hit(TL_UPROBE_HANDLER_ARGS)
{
	return 0;
}

static struct tl_hook *alloc_consumer(gfp_t gfp)
{
	struct tl_uprobe *uprobe = kzalloc(sizeof(*uprobe), gfp);

	return uprobe ? &uprobe->hook : NULL;
}

static int register_consumer(struct tl_uprobe *uprobe, struct tl_site *site)
{
	uprobe->site = site;
	uprobe->consumer.filter = on_uprobe_filter;
	uprobe->handle = tl_uprobe_register(site->key.inode, site->key.address, site->semaphore,
					    &uprobe->consumer);
	return PTR_ERR_OR_ZERO(uprobe->handle);
}

static void unregister_consumer(struct tl_uprobe *uprobe)
{
	tl_uprobe_unregister(uprobe->handle, uprobe->site->key.address, &uprobe->consumer);
}

static int hook_user_site(struct tl_site *site, struct tl_hook *hook)
{
	struct tl_uprobe *uprobe = container_of(hook, struct tl_uprobe, hook);
	int err;

	uprobe->consumer.handler = on_uprobe_hit;
	if (site->key.returns)
		uprobe->consumer.ret_handler = on_uprobe_return;
	err = register_consumer(uprobe, site);
	if (!err)
		WRITE_ONCE(site->hook, hook);
	return err;
}

static void unhook_user_site(struct tl_site *site)
{
	unregister_consumer(container_of(site->hook, struct tl_uprobe, hook));
	WRITE_ONCE(site->hook, NULL);
}

/*
 * Makes every process have the breakpoint or not, as the filter now says.
 * uprobe_apply() would do that, but is not exported. Instead a second consumer,
 * @hook, is registered, which inserts the breakpoint wherever its filter says
 * yes. Unregistering it then removes the breakpoint wherever the remaining
 * filters all say no. @hook cannot be used again.
 */
static int refresh_user_site(struct tl_site *site, struct tl_hook *hook)
{
	struct tl_uprobe *uprobe = container_of(hook, struct tl_uprobe, hook);
	int err;

	uprobe->consumer.handler = ignore_uprobe_hit;
	err = register_consumer(uprobe, site);
	if (!err)
		unregister_consumer(uprobe);
	return err;
}

static bool needs_consumer(const struct tl_site *site, const struct tl_source *source)
{
	return site->key.source == source && site->users &&
	       (!site->hook || site->todo & TL_TODO_INSERT);
}

/* What the sender of a batch gives to the worker that inserts the breakpoints. */
struct insertion {
	const struct tl_source *source;
	struct task_struct *sender;
	u8 veto;			/* for the sites that get their first consumer */
	struct list_head consumers;	/* one for each site that needs one */
	int err;
};

static void insert_breakpoints(struct insertion *insertion)
{
	const struct tl_file *file = NULL;
	struct tl_site *site;

	tl_assert_batch();
	tl_for_each_touched_site(site) {
		struct tl_hook *hook;
		int err;

		if (!needs_consumer(site, insertion->source))
			continue;
		hook = list_first_entry(&insertion->consumers, struct tl_hook, node);
		list_del(&hook->node);

		if (!site->hook && insertion->veto)
			WRITE_ONCE(site->veto, insertion->veto);
		err = site->hook ? refresh_user_site(site, hook) : hook_user_site(site, hook);
		if (site->hook != hook)
			tl_hook_retire(hook);

		if (err == -ENOMEM || fatal_signal_pending(insertion->sender)) {
			insertion->err = err ?: -EINTR;
			return;
		}
		site->refused = err;
		/* The file's mappings are watched from its first breakpoint on. */
		if (site->file != file)
			tl_attend_all(false);
		file = site->file;
		cond_resched();
	}
}

static void insert_breakpoints_and_demote(void *data)
{
	struct insertion *insertion = data;

	insert_breakpoints(insertion);
	tl_attend_all(false);
	tl_demote_before_commit(insertion->source);
}

/* The sender of the batch allocates the consumers, and a worker registers them. */
int tl_uprobes_arm(const struct tl_source *source)
{
	struct insertion insertion = {
		.source = source,
		.sender = current,
		.consumers = LIST_HEAD_INIT(insertion.consumers),
	};
	struct tl_hook *hook, *next;
	struct tl_site *site;

	tl_assert_batch();
	tl_for_each_touched_site(site) {
		if (!needs_consumer(site, source))
			continue;
		hook = alloc_consumer(GFP_KERNEL);
		if (!hook) {
			insertion.err = -ENOMEM;
			break;
		}
		list_add(&hook->node, &insertion.consumers);
	}
	if (!list_empty(&insertion.consumers)) {
		tl_files_examine();
		tl_upkeep_start();
		if (!tl_jumps_expect_sites())
			insertion.veto = TRACECTL_TRAP_MACHINE;
	}
	if (!insertion.err && (!list_empty(&insertion.consumers) || !list_empty(&tl_spaces)))
		tl_batch_call_in_worker(insert_breakpoints_and_demote, &insertion);
	list_for_each_entry_safe(hook, next, &insertion.consumers, node)
		kfree(hook);
	return insertion.err;
}

static void remove_breakpoints(struct tl_site *site)
{
	struct tl_hook *hook = site->hook;

	if (!site->users) {
		unhook_user_site(site);
	} else if (site->todo & TL_TODO_REMOVE) {
		/* If the refresh fails, each needless breakpoint goes at its next hit. */
		hook = alloc_consumer(GFP_KERNEL | __GFP_NOFAIL);
		refresh_user_site(site, hook);
	} else {
		return;
	}
	tl_hook_retire(hook);
}

void tl_uprobes_disarm(const struct tl_source *source)
{
	bool sites_go = false;
	struct tl_site *site;

	tl_files_examine();
	tl_demote_before_unhooking(source);
	tl_for_each_touched_site(site) {
		if (site->key.source != source || !site->hook)
			continue;
		sites_go |= !site->users;
		remove_breakpoints(site);
		cond_resched();
	}
	tl_attend_all(false);
	if (sites_go)
		tl_attend_before_sites_go();
}
