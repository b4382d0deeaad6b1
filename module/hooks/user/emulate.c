// SPDX-License-Identifier: GPL-2.0-only
/*
 * Not every kernel skips the single step when a handler moves the instruction
 * pointer, and on one that does not, a popped stack would be popped again.
 *
 * So the first few rets are trials that do no harm either way: the handler moves
 * the pointer and leaves the stack. Before the task is back in user space we
 * look at what the kernel made of it. If it has set up a step, that does the
 * whole ret, and we never try again. If not, we pop the stack then.
 */
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "base/compat.h"
#include "base/resume.h"
#include "hooks/user/emulate.h"

/* More than one, since a step may also be missing for want of memory. */
#define TRIALS	3

/* Trials passed; far below zero once one has failed. */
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

/* In the handler, at a plain ret that is no function's entry. */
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
