// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stepping aside for a debugger.
 *
 * A debugger and uprobes cannot share a byte. The debugger takes the module's breakpoint
 * for the program's code, and writes it back after the trace has ended, which kills the
 * process. And uprobes takes the debugger's breakpoint for its own, so that never fires.
 *
 * So the uprobe filter says no to a debugged process (tl_is_debugged()). A debugger that
 * attaches waits, before ptrace() returns, until the review in upkeep.c has had the
 * breakpoints removed. The same review puts them back once the debugger has gone.
 */
#include <linux/pagemap.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>

#include "arch/arch.h"
#include "base/compat.h"
#include "base/deferred.h"
#include "base/pages.h"
#include "base/resume.h"
#include "hooks/user/debugger.h"
#include "model/image.h"

static void wait_for_review(void *unused)
{
	tl_defer_and_wait(TL_DEFER_REVIEW_IMAGES);
}

/*
 * The kernel is sending SIGSTOP to @task. PTRACE_ATTACH has no tracepoint, but it is known
 * by doing that to its new tracee. The caller holds the task's signal lock.
 */
void tl_debugger_stops(struct task_struct *task)
{
	if (!task->ptrace || rcu_access_pointer(task->parent) != current ||
	    !tl_image_find(READ_ONCE(task->mm)))
		return;
	if (!tl_on_resume_vital(current, wait_for_review, NULL))
		tl_defer(TL_DEFER_REVIEW_IMAGES);
}

static bool is_private(struct page *page, const void *unused)
{
	return PageAnon(page);
}

static bool adds_breakpoint(const u8 *code, const u8 *original)
{
	unsigned int i;

	for (i = 0; i < PAGE_SIZE; i++) {
		if (code[i] == TL_ARCH_BREAKPOINT && original[i] != TL_ARCH_BREAKPOINT)
			return true;
	}
	return false;
}

/* If that cannot be told without waiting for the file, the answer is yes. */
static bool may_have_breakpoint(struct vm_area_struct *vma, unsigned long address)
{
	pgoff_t index = vma->vm_pgoff + ((address - vma->vm_start) >> PAGE_SHIFT);
	struct page *original = find_get_page(vma->vm_file->f_mapping, index), *page;
	bool found = true;

	if (!original)
		return true;
	if (PageUptodate(original) && tl_get_user_page(vma->vm_mm, address, FOLL_FORCE, &page) == 1) {
		found = adds_breakpoint(page_address(page), page_address(original));
		put_page(page);
	}
	put_page(original);
	return found;
}

static bool has_breakpoints(struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	unsigned long address;

	for_each_vma(iterator, vma) {
		if (!vma->vm_file || !vma->anon_vma || !(vma->vm_flags & VM_EXEC))
			continue;
		for (address = vma->vm_start; address < vma->vm_end; address += PAGE_SIZE) {
			if (tl_test_page(mm, address, is_private, NULL) &&
			    may_have_breakpoint(vma, address))
				return true;
			cond_resched();
		}
	}
	return false;
}

/*
 * The module's breakpoints are gone from @mm, but their uprobes stay registered for other
 * processes. As long as @mm is marked as having uprobes, the kernel would take a
 * debugger's breakpoint at one of them, and would remove it along with the uprobe. So the
 * mark is cleared, unless another tool has a breakpoint there. The kernel sets it again,
 * under the mmap_lock, with the next breakpoint that it inserts.
 */
void tl_debugger_make_way(struct mm_struct *mm)
{
	if (!tl_mm_has_uprobes(mm) || !mmget_not_zero(mm))
		return;
	/* A thread that has just met a breakpoint has interrupts off until it has seen the mark. */
	synchronize_rcu();
	mmap_write_lock(mm);
	if (!has_breakpoints(mm))
		tl_mm_clear_uprobes(mm);
	mmap_write_unlock(mm);
	mmput_async(mm);
}
