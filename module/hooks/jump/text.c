// SPDX-License-Identifier: GPL-2.0-only
/*
 * Giving patched code back before somebody else writes to it or moves it: uprobes, on
 * behalf of any tool, and the program itself.
 *
 * These are handlers of watch.c, and run with preemption off. They doom the windows in
 * question, and have the calling task wait for the demotion on its way back to user
 * space. So when its system call returns, the jumps are gone.
 */
#include <linux/mman.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include "base/compat.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/patch.h"
#include "hooks/jump/text.h"
#include "hooks/jump/wait.h"

/* Returns the window of @mm that holds @address. *@is_copy is set if it is a parent's. */
static struct tl_window *window_at(struct mm_struct *mm, unsigned long address, bool *is_copy)
{
	struct tl_space *space = tl_space_find(mm);
	u64 serial = U64_MAX;
	struct tl_range *range;

	*is_copy = !space;
	space = space ?: tl_fork_parent(mm, &serial);
	range = space ? tl_range_find(space, address, 1) : NULL;
	if (!range || range->kind != TL_RANGE_TEXT || tl_range_window(range)->serial > serial)
		return NULL;
	return tl_range_window(range);
}

/*
 * This is uprobe_write_opcode(probe, mm or vma, address, opcode), by which uprobes
 * inserts and removes every breakpoint, whoever it is for.
 *
 * Uprobes looks at a single byte. It would take a trap under a jump for a breakpoint
 * of its own, and "restore" it, which would send the jump astray. So a write under a
 * jump is skipped, and is noted in the window instead, to be carried out when the
 * window is restored. A new breakpoint anywhere in a window would never be reached, so
 * it also dooms the window.
 */
bool tl_before_uprobe_write(struct pt_regs *regs)
{
	struct mm_struct *mm = tl_uprobe_write_mm(tl_arch_kernel_arg(regs, 1));
	bool inserting = (u8)tl_arch_kernel_arg(regs, 3) == TL_ARCH_BREAKPOINT, is_copy, logged;
	unsigned long address = tl_arch_kernel_arg(regs, 2), offset;
	struct tl_window *window = window_at(mm, address, &is_copy);

	if (!window)
		return false;
	if (!tl_patch_is_present(mm, window)) {
		if (!is_copy)
			tl_window_doom(window);
		return false;
	}

	offset = address - tl_window_address(window);
	logged = window->logged & BIT_ULL(offset);
	/* A batch writes the breakpoint of a site again whenever a scope grows. */
	if (inserting && !(logged && READ_ONCE(tl_batch_worker) == current)) {
		tl_window_doom(window);
		/* The task is in mremap() itself if that is under way, and waits there. */
		if (mm != current->mm || !atomic_read(&window->space->nr_remaps))
			tl_review_before_resuming();
	}
	if (offset >= TRACECTL_JUMP_SIZE)
		return false;

	/* The breakpoint of a logged site stays until the batch that removes it has demoted. */
	if (inserting)
		set_bit(offset, &window->breakpoints);
	else if (!logged && !is_copy)
		clear_bit(offset, &window->breakpoints);
	return true;
}

/* This is uprobe_register(inode, offset, ...), on a kernel that hides newer consumers. */
bool tl_before_uprobe_register(struct pt_regs *regs)
{
	if (READ_ONCE(tl_batch_worker) != current)
		tl_sites_veto_jumps((void *)tl_arch_kernel_arg(regs, 0),
				    tl_arch_kernel_arg(regs, 1), TRACECTL_TRAP_SHARED);
	return false;
}

/* Dooms the windows in @size bytes at @start, which are now @moved_by further on. */
static bool doom_windows_in(struct tl_space *space, unsigned long start, unsigned long size,
			    long moved_by)
{
	struct tl_window *window;
	bool found = false;

	rcu_read_lock();
	if (!tl_range_find(space, start, PAGE_ALIGN(size)))
		goto out;
	list_for_each_entry_rcu(window, &space->windows, node) {
		if (tl_window_address(window) - start >= PAGE_ALIGN(size))
			continue;
		if (moved_by)
			WRITE_ONCE(window->moved_by, moved_by);
		tl_window_doom(window);
		found = true;
	}
out:
	rcu_read_unlock();
	return found;
}

/* This follows the system call, so that no promotion can slip in while the code is read-only. */
static void follow_mprotect(void *unused)
{
	struct tl_space *space = current->mm ? tl_space_get(current->mm) : NULL;
	unsigned long args[6];
	bool found;

	if (!space)
		return;
	syscall_get_arguments(current, task_pt_regs(current), args);
	found = doom_windows_in(space, args[0], args[1], 0);
	tl_space_put(space);
	if (found)
		tl_wait_for_review(NULL);
}

/* A program that makes its code writable is going to patch it. */
bool tl_before_mprotect(struct pt_regs *regs)
{
	struct tl_space *space = tl_space_find(current->mm);
	unsigned long args[6];
	bool vital;

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (!space || !(args[2] & PROT_WRITE))
		return false;
	/* Most of these calls are malloc's, which are far from any jump. */
	vital = tl_range_find(space, args[0], PAGE_ALIGN(args[1]));
	if (!__tl_on_resume(current, follow_mprotect, NULL, vital) &&
	    doom_windows_in(space, args[0], args[1], 0))
		tl_defer(TL_DEFER_REVIEW_JUMPS);
	return false;
}

/* The system call is over, and its arguments and result are in the task's registers. */
static void follow_mremap(void *data)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long args[6], to = syscall_get_return_value(current, regs);
	struct tl_space *space = data;

	syscall_get_arguments(current, regs, args);
	if (!IS_ERR_VALUE(to) && to != args[0])
		doom_windows_in(space, args[0], min(args[1], args[2]), to - args[0]);

	/* Pairs with try_to_demote(). */
	atomic_dec_return_release(&space->nr_remaps);
	tl_space_put(space);
	tl_wait_for_review(NULL);
}

/* A jump that is moved leads nowhere, so it is taken out at its new place. */
bool tl_before_mremap(struct pt_regs *regs)
{
	struct tl_space *space = tl_space_find(current->mm);
	unsigned long args[6];

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (!space || !tl_range_find(space, args[0], PAGE_ALIGN(args[1])) ||
	    !kref_get_unless_zero(&space->refs))
		return false;
	atomic_inc(&space->nr_remaps);
	if (!tl_on_resume_vital(current, follow_mremap, space)) {
		atomic_dec(&space->nr_remaps);
		tl_space_put(space);
	}
	return false;
}
