// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turning jumps back into breakpoints.
 *
 * A stub is never changed. When a window's sites come or go, when their rules need
 * more than it logs, or when anything else is amiss, the window is doomed, and is
 * then demoted together with all other doomed windows of its space. Its sites are
 * breakpoints again, and are promoted anew if they stay hot.
 *
 * A batch demotes twice. Before its commit, it takes out the stubs that would not
 * serve the new rules. Afterwards it takes out those of sites whose breakpoints are
 * about to be removed, so that uprobes finds the code as it left it.
 *
 * Demotion needs the batch mutex, the space's lock and the process's mmap_lock, and
 * may sleep.
 */
#include <linux/delay.h>
#include <linux/sched/mm.h>

#include "hooks/jump/demote.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/patch.h"
#include "hooks/jump/region.h"
#include "model/scope.h"

#define RETRY_MS	10

/* How long a demotion waits to be told where mremap() has put a window. */
#define REMAP_TRIES	100

/* Frees a window that is not linked, and its stub. */
void tl_window_discard(struct tl_window *window)
{
	const struct tl_range *stub = &window->ranges[TL_RANGE_STUB];

	if (READ_ONCE(window->occupied))
		window->space->keep_mappings = true;
	else if (stub->start)
		tl_region_free_stub(window->space, stub->start, stub->size);
	tl_window_free(window);
}

static int demote_windows(struct tl_space *space, bool all, bool mapped)
{
	struct tl_window *window, *next;
	LIST_HEAD(windows);
	int err;

	err = tl_forks_restore(space);
	if (err)
		return err;

	list_for_each_entry(window, &space->windows, node) {
		if (all || READ_ONCE(window->doomed))
			list_add_tail(&window->demote_node, &windows);
	}
	if (mapped && !list_empty(&windows)) {
		err = tl_patch_restore(space, &windows);
		if (err)
			return err;
	}

	list_for_each_entry_safe(window, next, &windows, demote_node) {
		tl_window_unlink(window);
		tl_window_discard(window);
	}
	return 0;
}

static int try_to_demote(struct tl_space *space, bool all, bool wait_for_remap)
{
	struct mm_struct *mm = space->mm;
	int err = -EAGAIN;

	tl_assert_batch();
	lockdep_assert_held(&space->lock);
	if (!mmget_not_zero(mm))
		return demote_windows(space, true, false);

	mmap_write_lock(mm);
	/* Pairs with follow_mremap(). */
	if (!wait_for_remap || !atomic_read_acquire(&space->nr_remaps))
		err = demote_windows(space, all, true);
	mmap_write_unlock(mm);
	mmput_async(mm);
	return err;
}

/*
 * Demotes the doomed windows of @space, or @all. This runs in a kernel worker, and does
 * not give up: a jump that stayed would kill the process once the module had gone. It can
 * only be short of a page to copy the code to, which the kernel provides in the end.
 */
void tl_demote(struct tl_space *space, bool all)
{
	unsigned int tries = 0;

	while (try_to_demote(space, all, tries++ < REMAP_TRIES))
		msleep(RETRY_MS);
}

/* Has a task demote the doomed windows of its own space, if no batch is in the way. */
int tl_demote_own(struct tl_space *space)
{
	int err = -EBUSY;

	lockdep_assert_held(&space->lock);
	if (mmap_write_lock_killable(space->mm))
		return -EINTR;
	if (!atomic_read_acquire(&space->nr_remaps) && mutex_trylock(&tl_batch_mutex)) {
		err = demote_windows(space, false, true);
		mutex_unlock(&tl_batch_mutex);
	}
	mmap_write_unlock(space->mm);
	return err;
}

void tl_demote_doomed(void)
{
	struct tl_space *space;

	tl_assert_batch();
	if (!xchg(&tl_spaces_have_doomed, false))
		return;
	list_for_each_entry(space, &tl_spaces, node) {
		if (!xchg(&space->has_doomed, false))
			continue;
		mutex_lock(&space->lock);
		tl_demote(space, false);
		mutex_unlock(&space->lock);
	}
}

static bool point_is_outdated(const struct tl_log_point *point, const struct tl_site *site)
{
	return site->jump.nr_traps || site->jump.regs & ~point->regs || site->roles != point->roles;
}

/* A uretprobe is a site of its own, which a jump at the same address would bypass. */
static void doom_under_uretprobe(const struct tl_site *site)
{
	struct tl_site_key key = site->key;
	struct tl_log_point *point;

	key.returns = false;
	site = tl_site_find(&key);
	if (!site)
		return;
	hlist_for_each_entry(point, &site->jump.points, site_node)
		tl_window_doom(point->window);
}

/* The batch has inserted its breakpoints. text.c has doomed the windows that they fell into. */
void tl_demote_before_commit(const struct tl_source *source)
{
	struct tl_log_point *point;
	struct tl_site *site;

	tl_assert_batch();
	if (list_empty(&tl_spaces))
		return;
	tl_for_each_touched_site(site) {
		if (site->key.source != source)
			continue;
		if (site->key.returns && site->users)
			doom_under_uretprobe(site);
		hlist_for_each_entry(point, &site->jump.points, site_node) {
			if (point_is_outdated(point, site))
				tl_window_doom(point->window);
		}
	}
	tl_demote_doomed();
}

void tl_demote_before_unhooking(const struct tl_source *source)
{
	struct tl_log_point *point;
	struct tl_site *site;

	tl_assert_batch();
	if (list_empty(&tl_spaces))
		return;
	tl_for_each_touched_site(site) {
		if (site->key.source != source || (site->users && !(site->todo & TL_TODO_REMOVE)))
			continue;
		hlist_for_each_entry(point, &site->jump.points, site_node) {
			if (!site->users || !tl_scope_wants(site, point->window->space->mm))
				tl_window_doom(point->window);
		}
		cond_resched();
	}
	tl_demote_doomed();
}
