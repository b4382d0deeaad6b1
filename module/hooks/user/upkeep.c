// SPDX-License-Identifier: GPL-2.0-only
/*
 * The review of images and files, which keeps breakpoints where they belong.
 *
 * A review finds the processes that lack breakpoints or must lose them, and the files that
 * have changed. If need be it has a batch refresh the user sites, so that the uprobe filter
 * is asked again. Then it tells the sessions of the gaps in what they see.
 *
 * attend.c asks for a review when it has news. But nothing tells of a debugger that has
 * gone, of a file that was written, or of an address space that has ended. So while there
 * are user sites, a timer looks for those.
 */
#include "base/compat.h"
#include "base/deferred.h"
#include "event/notice.h"
#include "event/unwatched.h"
#include "hooks/user/attend.h"
#include "hooks/user/debugger.h"
#include "hooks/user/mappings.h"
#include "hooks/user/upkeep.h"
#include "model/binding.h"
#include "model/file.h"
#include "model/scope.h"

#define TICK	(HZ / 10)

static bool started;
static bool wants_batch;

static void tick(struct work_struct *work);
static DECLARE_DELAYED_WORK(ticker, tick);

static bool has_ended(const struct tl_image *image)
{
	return !atomic_read(&image->mm->mm_users);
}

static bool needs_review(void)
{
	struct tl_image *image;
	struct tl_file *file;

	if (list_empty(&tl_files))
		return true;
	list_for_each_entry_lockless(file, &tl_files, list_node) {
		bool rewritten = tl_file_is_rewritten(file);

		if (tl_file_was_touched(file) || READ_ONCE(file->was_rewritten) != rewritten ||
		    READ_ONCE(file->reported) != (rewritten || READ_ONCE(file->replaced)))
			return true;
	}
	tl_for_each_image(image) {
		if (has_ended(image) || atomic_read(&image->todo) ||
		    READ_ONCE(image->debugged) != tl_is_debugged(image->mm))
			return true;
	}
	return false;
}

static void tick(struct work_struct *work)
{
	rcu_read_lock();
	if (needs_review())
		tl_defer(TL_DEFER_REVIEW_IMAGES);
	rcu_read_unlock();
	queue_delayed_work(TL_UNBOUND_WQ, &ticker, TICK);
}

/* A batch is about to insert breakpoints. */
void tl_upkeep_start(void)
{
	tl_assert_batch();
	if (started)
		return;
	started = true;
	tl_images_allow(true);
	queue_delayed_work(TL_UNBOUND_WQ, &ticker, TICK);
}

static void remove_image(struct tl_image *image)
{
	mutex_lock(&image->lock);
	image->removed = true;
	tl_mappings_drop(image);
	mutex_unlock(&image->lock);
	tl_image_remove(image);
}

static void remove_images(bool all)
{
	struct tl_image *image, *next;

	list_for_each_entry_safe(image, next, &tl_images, node) {
		if (all || has_ended(image))
			remove_image(image);
		cond_resched();
	}
}

/* No user site is left. */
void tl_upkeep_stop(void)
{
	tl_assert_batch();
	if (!started)
		return;
	started = false;
	cancel_delayed_work_sync(&ticker);
	tl_images_allow(false);
	remove_images(true);
	tl_attend_stop();
}

static void report_file(const struct tl_file *file)
{
	struct tl_session *session;
	struct tl_binding *binding;

	list_for_each_entry(session, &tl_sessions, node) {
		list_for_each_entry(binding, &session->bindings.list, session_node) {
			if (binding->site->file != file)
				continue;
			tl_notice_gap(session, NULL, TRACECTL_GAP_FILE_CHANGED, binding->id);
			break;
		}
		cond_resched();
	}
}

static void review_file(struct tl_file *file)
{
	bool changed;

	tl_file_examine(file);
	changed = file->rewritten || file->replaced;
	if (changed && !file->reported)
		report_file(file);
	/* Its old contents are back, as when it was caught in the middle of being copied over. */
	wants_batch |= file->was_rewritten && !file->rewritten;
	WRITE_ONCE(file->was_rewritten, file->rewritten);
	WRITE_ONCE(file->reported, changed);
}

static void review_image(struct tl_image *image)
{
	int todo = atomic_fetch_and(TL_IMAGE_OWN_WORK, &image->todo);
	bool debugged = tl_is_debugged(image->mm), denied = todo & TL_IMAGE_DEBUGGED;
	bool was_debugged = xchg(&image->debugged, debugged);

	if (todo & TL_IMAGE_DISCARDED)
		tl_notice_process_gap(image->mm, TRACECTL_GAP_CODE_DISCARDED, true);

	image->stepping_aside = (debugged || denied) && !was_debugged;
	image->announce = denied;
	if (debugged)
		wants_batch |= image->stepping_aside && tl_mm_has_uprobes(image->mm);
	else
		wants_batch |= was_debugged || denied;
	wants_batch |= todo & TL_IMAGE_MISSING;
}

void tl_upkeep_begin_review(void)
{
	struct tl_image *image;
	struct tl_file *file;

	tl_assert_batch();
	wants_batch = false;
	if (list_empty(&tl_files))
		tl_upkeep_stop();
	remove_images(false);
	tl_attend_all(true);
	tl_for_each_image(image)
		review_image(image);
	/* This comes last, so that it follows whatever has made an image lack its breakpoints. */
	list_for_each_entry(file, &tl_files, list_node)
		review_file(file);
}

/* Only one review runs at a time, so this needs no lock. */
bool tl_upkeep_wants_batch(void)
{
	return wants_batch;
}

/* A process may have inherited breakpoints from any session, so all are refreshed. */
void tl_upkeep_touch_sessions(void)
{
	struct tl_session *session;

	tl_assert_batch();
	list_for_each_entry(session, &tl_sessions, node) {
		if (!list_empty(&session->uses.list))
			tl_session_touch(session, TL_SESSION_SHRANK);
	}
}

void tl_upkeep_end_review(void)
{
	struct tl_image *image;

	tl_assert_batch();
	tl_for_each_image(image) {
		if (image->stepping_aside && tl_is_debugged(image->mm))
			tl_debugger_make_way(image->mm);
		if (image->stepping_aside)
			tl_unwatched_drop_process(image->mm);
		if (image->stepping_aside || image->announce)
			tl_notice_process_gap(image->mm, TRACECTL_GAP_DEBUGGER,
					      image->stepping_aside);
		image->stepping_aside = false;
		image->announce = false;
	}
}
