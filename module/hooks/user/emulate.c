// SPDX-License-Identifier: GPL-2.0-only
/*
 * Carries out a probed ret in the uprobe's handler. The kernel would otherwise
 * single-step a copy of it, which costs a second trap.
 *
 * Not every kernel skips the single step when a handler moves the instruction
 * pointer. On one that does not, a stack that we have popped would be popped
 * again. So the first few rets are trials, which do no harm either way: the
 * handler moves the instruction pointer and leaves the stack alone. Before the
 * task is back in user space, we look at what the kernel has done. If it has
 * set up a step, the step does the whole ret, and we never try again. If it has
 * not, we pop the stack then.
 *
 * This runs in the task that trapped, and takes no lock.
 */
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "base/compat.h"
#include "base/resume.h"
#include "hooks/user/emulate.h"

/* One trial is not enough, since a step may also be missing for want of memory. */
#define TRIALS	3

/* This counts the trials that have passed. It is far below zero once one has failed. */
static atomic_t passed;

static void check_ret_trial(void *unused)
{
	if (current->flags & PF_EXITING)
		return;
	if (current->utask->active_uprobe) {
		atomic_set(&passed, INT_MIN);
		return;
	}
	tl_arch_pop_return_address(task_pt_regs(current));
	if (!fatal_signal_pending(current))
		atomic_inc(&passed);
}

/*
 * Emulates the ret if that is safe. The site must be a plain ret that is no
 * function's entry.
 */
void tl_emulate_ret(struct pt_regs *regs, unsigned long return_address)
{
	int trials = atomic_read(&passed);

	if (!tl_arch_can_emulate_ret(regs, return_address))
		return;

	if (likely(trials >= TRIALS))
		tl_arch_pop_return_address(regs);
	else if (trials < 0 || !tl_on_resume(current, check_ret_trial, NULL))
		return;
	instruction_pointer_set(regs, return_address);
}
