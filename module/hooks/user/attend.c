// SPDX-License-Identifier: GPL-2.0-only
/*
 * Noticing what a process does to its traced code, and having it seen to in time.
 *
 * The news comes from the uprobe filter, from forks, from the notifiers of mappings and
 * from stray breakpoints. None of those may take the locks that the answer needs, so each
 * sets a bit in the process's image (model/image.h), and the work is done later:
 *
 *	a traced file is mapped		its mappings are surveyed (mappings.c)
 *	traced code is unmapped		a copy that takes its place is mended (copy.c)
 *	its pages are discarded		the breakpoints are inserted again (upkeep.c)
 *	the file has been touched	it is examined before it gets breakpoints (upkeep.c)
 *	a debugger has the process	the module steps aside (debugger.c)
 *
 * If the process itself has caused the news, it does the work or waits for it on its way
 * back to user space, so that it runs no further instruction before. Otherwise the batch
 * in progress does it, or else the review in upkeep.c.
 */
#include <linux/kdebug.h>
#include <linux/mman.h>
#include <linux/sched/mm.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include "base/compat.h"
#include "base/deferred.h"
#include "base/pages.h"
#include "base/resume.h"
#include "event/drain.h"
#include "hooks/user/attend.h"
#include "hooks/user/copy.h"
#include "hooks/user/mappings.h"
#include "model/file.h"
#include "model/scope.h"
#include "model/space.h"

static const struct mmu_interval_notifier_ops mapping_ops;

static bool catching_traps;	/* the die notifier is registered */
static bool work_is_left;	/* for tl_attend_all() */

static bool has_breakpoint_at(struct mm_struct *mm, unsigned long address)
{
	struct vm_area_struct *vma;
	struct page *page;
	bool found = true;

	if (mmap_read_lock_killable(mm))
		return found;
	vma = vma_lookup(mm, address);
	page = vma && tl_vma_may_be_copy(vma) ? tl_code_page(vma, address) : NULL;
	if (!IS_ERR_OR_NULL(page)) {
		found = ((u8 *)page_address(page))[offset_in_page(address)] == TL_ARCH_BREAKPOINT;
		put_page(page);
	}
	mmap_read_unlock(mm);
	return found;
}

/* Does the work that needs no batch. Returns whether a copy was found. */
static bool attend(struct tl_image *image)
{
	unsigned long trapped_at;
	bool copied = false;
	int todo;

	if (!mmget_not_zero(image->mm))
		return false;
	mutex_lock(&image->lock);
	todo = atomic_fetch_andnot(TL_IMAGE_OWN_WORK, &image->todo);
	if (image->removed)
		goto out;

	trapped_at = xchg(&image->trapped_at, 0);
	if (todo & TL_IMAGE_REPAIR || trapped_at)
		copied = tl_copies_repair(image);
	if (trapped_at && !(atomic_read(&image->todo) & TL_IMAGE_REPAIR) &&
	    has_breakpoint_at(image->mm, trapped_at))
		WRITE_ONCE(image->not_ours, trapped_at);
	if (todo & TL_IMAGE_SURVEY && tl_mappings_survey(image, &mapping_ops))
		atomic_or(TL_IMAGE_SURVEY, &image->todo);
out:
	mutex_unlock(&image->lock);
	mmput_async(image->mm);
	return copied;
}

static bool has_jumps(struct mm_struct *mm)
{
	bool found;

	rcu_read_lock();
	found = tl_space_find(mm);
	rcu_read_unlock();
	return found;
}

static void attend_own_image(void *unused)
{
	struct tl_image *image = current->mm ? tl_image_get(current->mm) : NULL;

	if (!image)
		return;
	preempt_disable();
	tl_drain_pending();
	preempt_enable();
	if (attend(image) && has_jumps(image->mm))
		tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
	if (atomic_read(&image->todo))
		tl_defer_and_wait(TL_DEFER_REVIEW_IMAGES);
	tl_image_put(image);
}

static void attend_and_wait_for_review(void *unused)
{
	attend_own_image(NULL);
	tl_defer_and_wait(TL_DEFER_REVIEW_IMAGES);
}

/* Returns whether @task will see to its own image. If not, that is left to a batch or the review. */
static bool pass_on(struct tl_image *image, struct task_struct *task, int todo)
{
	/* A review that has already taken the bit may still be at work on it. */
	void (*work)(void *) = todo & ~TL_IMAGE_OWN_WORK ? attend_and_wait_for_review :
							   attend_own_image;

	if (task->mm == image->mm && !(task->flags & PF_KTHREAD) && tl_on_resume(task, work, NULL))
		return true;
	WRITE_ONCE(work_is_left, true);
	if (task != READ_ONCE(tl_batch_worker) || todo & ~TL_IMAGE_OWN_WORK)
		tl_defer(TL_DEFER_REVIEW_IMAGES);
	return false;
}

/*
 * Returns false if the work is new, and the current task will not wait for it. This does not
 * sleep. The caller holds RCU, or is a notifier of one of the image's mappings.
 */
static bool request(struct tl_image *image, int todo)
{
	return (atomic_read(&image->todo) & todo) == todo ||
	       (atomic_fetch_or(todo, &image->todo) & todo) == todo ||
	       pass_on(image, current, todo);
}

static bool is_vacated(struct tl_image *image, unsigned long address)
{
	struct tl_mapping *mapping;

	list_for_each_entry_lockless(mapping, &image->mappings, node) {
		if (address >= READ_ONCE(mapping->vacated_start) &&
		    address < READ_ONCE(mapping->vacated_end))
			return true;
	}
	return false;
}

/*
 * A breakpoint in a vacated span may be one that the program has copied. The thread is put
 * back before it, and has the copy mended. If the breakpoint is still there after that, it
 * is let through when the thread meets it again.
 */
static int on_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;
	unsigned long address;
	struct tl_image *image;

	address = tl_arch_trap_is_breakpoint(event) ? tl_arch_trap_address(event, args) : 0;
	image = address ? tl_image_find(current->mm) : NULL;
	if (!image || !is_vacated(image, address) || tl_arch_is_long_breakpoint(address) ||
	    cmpxchg(&image->not_ours, address, 0) == address)
		return NOTIFY_DONE;

	instruction_pointer_set(args->regs, address);
	WRITE_ONCE(image->trapped_at, address);
	atomic_or(TL_IMAGE_OWN_WORK, &image->todo);
	pass_on(image, current, TL_IMAGE_OWN_WORK);
	return NOTIFY_STOP;
}

static struct notifier_block trap_notifier = {
	.notifier_call = on_trap,
	/* Uprobes would take the breakpoint, find no file there, and send SIGTRAP. */
	.priority = INT_MAX,
};

/* This is task work, which get_signal() runs before it picks a signal. */
static void withhold_trap_if_mended(void *data)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long address = (unsigned long)data;

	if (!current->mm)
		return;
	attend_own_image(NULL);
	if (has_breakpoint_at(current->mm, address) || tl_arch_breakpoint_before(regs) != address)
		return;
	instruction_pointer_set(regs, address);
	/* A thread's own synchronous signals are dequeued before any other. */
	if (sigismember(&current->pending.signal, SIGTRAP))
		kernel_dequeue_signal();
}

/*
 * The kernel is forcing SIGTRAP on the current task. If another thread has put a copy in
 * place between this one's breakpoint and uprobes' look at it, on_trap() came too early to
 * see that. The signal is then taken back, though the kernel has already unblocked it if it
 * was blocked. The caller holds the signal lock.
 */
void tl_attend_forced_trap(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long address = tl_arch_breakpoint_before(regs);
	struct tl_image *image = tl_image_find(current->mm);

	if (!image || tl_arch_in_syscall(regs) || !is_vacated(image, address) ||
	    tl_arch_is_long_breakpoint(address))
		return;
	atomic_or(TL_IMAGE_REPAIR, &image->todo);
	tl_on_resume_vital(current, withhold_trap_if_mended, (void *)address);
}

/* Reclaim, migration and uprobes itself clear pages too, but their contents are kept. */
static bool is_discarding(const struct mmu_notifier_range *range)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long args[6];
	long number;
	int advice;

	if (range->event != MMU_NOTIFY_CLEAR || range->mm != current->mm ||
	    current->flags & (PF_KTHREAD | PF_MEMALLOC))
		return false;
	number = syscall_get_nr(current, regs);
	if (number != __NR_madvise && number != __NR_process_madvise)
		return false;
	syscall_get_arguments(current, regs, args);
	advice = args[number == __NR_madvise ? 2 : 3];
	return advice == MADV_DONTNEED || advice == MADV_DONTNEED_LOCKED;
}

static bool has_sites_between(const struct tl_mapping *mapping, unsigned long start,
			      unsigned long end)
{
	struct tl_file *file;
	bool found;

	rcu_read_lock();
	file = tl_file_find(mapping->inode);
	found = file && tl_file_has_sites_in(file, start - mapping->bias, end - start);
	rcu_read_unlock();
	return found;
}

/* The kernel is about to change the pages in @range. This may be called under any of its locks. */
static bool on_invalidate(struct mmu_interval_notifier *notifier,
			  const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct tl_mapping *mapping = container_of(notifier, struct tl_mapping, notifier);
	unsigned long start = max(range->start, mapping->start), end = min(range->end, mapping->end);

	/* When the address space ends, it is unmapped with no user left. */
	if (!atomic_read(&range->mm->mm_users))
		return true;

	if (range->event == MMU_NOTIFY_UNMAP && has_sites_between(mapping, start, end)) {
		if (!xchg(&catching_traps, true))
			register_die_notifier(&trap_notifier);
		tl_mapping_vacate(mapping, start, end);
		request(mapping->image, TL_IMAGE_OWN_WORK);
	} else if (range->event == MMU_NOTIFY_PROTECTION_VMA && tl_mapping_is_vacated(mapping)) {
		request(mapping->image, TL_IMAGE_REPAIR);
	} else if (is_discarding(range) && has_sites_between(mapping, start, end) &&
		   (start < mapping->vacated_start || end > mapping->vacated_end)) {
		bool all_wait = get_nr_threads(current) == 1;

		if (!request(mapping->image, TL_IMAGE_MISSING | (all_wait ? 0 : TL_IMAGE_DISCARDED)))
			request(mapping->image, TL_IMAGE_DISCARDED);
	}
	return true;
}

static const struct mmu_interval_notifier_ops mapping_ops = {
	.invalidate = on_invalidate,
};

/* A batch asks about each of a file's sites, but one survey finds all of the file's mappings. */
static bool batch_has_asked(struct tl_image *image, const struct tl_file *file)
{
	if (current != READ_ONCE(tl_batch_worker))
		return false;
	if (image->surveyed_for == file && image->surveyed_in == tl_gen())
		return true;
	image->surveyed_for = file;
	image->surveyed_in = tl_gen();
	return false;
}

static void request_for_mm(struct mm_struct *mm, const struct tl_file *file, int todo)
{
	struct tl_image *image;

	rcu_read_lock();
	image = tl_image_find(mm);
	if (unlikely(!image)) {
		rcu_read_unlock();
		tl_image_add(tl_image_alloc(mm, GFP_KERNEL | __GFP_NOFAIL));
		rcu_read_lock();
		image = tl_image_find(mm);
	}
	/* Its debugger has gone, and the review has not seen that yet. */
	if (image && todo == TL_IMAGE_SURVEY && READ_ONCE(image->debugged) &&
	    xchg(&image->debugged, false))
		todo |= TL_IMAGE_MISSING;
	/* A process that cannot wait for its breakpoints has a gap, as if it had discarded them. */
	if (image && (todo != TL_IMAGE_SURVEY || !batch_has_asked(image, file)) &&
	    !request(image, todo) && todo == TL_IMAGE_MISSING)
		request(image, TL_IMAGE_DISCARDED);
	rcu_read_unlock();
}

/*
 * This is the uprobe filter. It tells whether @mm is to have the breakpoint of @site now,
 * and arranges for whatever follows from the answer. It may be called under mmap_lock.
 */
bool tl_attend_admit(const struct tl_site *site, struct mm_struct *mm)
{
	int todo = TL_IMAGE_SURVEY;

	if (!tl_scope_covers(site, mm))
		return false;
	/* A batch has examined the files beforehand, but a process that maps one has not. */
	if (mm == current->mm && tl_file_was_touched(site->file))
		todo = TL_IMAGE_MISSING;
	else if (tl_file_is_rewritten(site->file))
		return false;
	else if (tl_is_debugged(mm))
		todo = TL_IMAGE_DEBUGGED;
	request_for_mm(mm, site->file, todo);
	return todo == TL_IMAGE_SURVEY;
}

/* A child has its parent's breakpoints, whether or not it is traced. Preemption is off. */
void tl_attend_fork(struct task_struct *parent, struct task_struct *child)
{
	struct tl_image *parents = child->mm != parent->mm ? tl_image_find(parent->mm) : NULL;
	struct tl_image *image = parents ? tl_image_alloc(child->mm, GFP_ATOMIC) : NULL;

	if (!image)
		return;
	image->debugged = READ_ONCE(parents->debugged);
	tl_mappings_inherit(image, parents);
	tl_image_add(image);

	image = tl_image_find(child->mm);
	if (!image)
		return;
	atomic_or(TL_IMAGE_OWN_WORK, &image->todo);
	pass_on(image, child, TL_IMAGE_OWN_WORK);
}

/*
 * Does the work that the processes could not be asked to do themselves. If @thorough, it
 * also does the work that they have not got round to, or have failed at.
 */
void tl_attend_all(bool thorough)
{
	struct tl_image *image;

	tl_assert_batch();
	if (!xchg(&work_is_left, false) && !thorough)
		return;
	tl_for_each_image(image) {
		if (atomic_read(&image->todo) & TL_IMAGE_OWN_WORK)
			attend(image);
		cond_resched();
	}
}

/* A copied breakpoint is known by its site, so this is the last chance to mend it. */
void tl_attend_before_sites_go(void)
{
	struct tl_image *image;
	bool copied = false;

	tl_assert_batch();
	if (!READ_ONCE(catching_traps))
		return;
	tl_for_each_image(image) {
		atomic_or(TL_IMAGE_REPAIR, &image->todo);
		copied |= attend(image);
		cond_resched();
	}
	/* A thread that has just met such a breakpoint has interrupts off until on_trap(). */
	if (copied)
		synchronize_rcu();
}

/* No image is left, and so no notifier that could start the catching of traps again. */
void tl_attend_stop(void)
{
	tl_assert_batch();
	if (xchg(&catching_traps, false))
		unregister_die_notifier(&trap_notifier);
}
