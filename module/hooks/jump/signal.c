// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping signals from showing a stub, and from being caused by one.
 *
 * Before a signal is delivered, the thread is put back at the instruction that it
 * stands for, so a handler, a debugger and a core dump see the program's own
 * addresses. Two kinds of signal would not have been raised without the jumps, or not
 * in the same way. They are withheld, and the thread runs its instruction again.
 *
 * These are handlers of watch.c. They run in the thread that gets the signal, with
 * preemption off.
 */
#include <linux/pagemap.h>
#include <linux/sched/task_stack.h>

#include "base/resume.h"
#include "event/drain.h"
#include "hooks/jump/signal.h"
#include "hooks/jump/wait.h"

/* Returns the range of the current task's space that holds @address, or NULL. */
static struct tl_range *own_range_at(unsigned long address)
{
	struct tl_space *space = raw_cpu_read(tl_jump_cpu.space);

	return space && space->mm == current->mm ? tl_range_find(space, address, 1) : NULL;
}

static struct tl_window *own_window_at(unsigned long address)
{
	struct tl_range *range = own_range_at(address);

	return range && range->kind == TL_RANGE_TEXT ? tl_range_window(range) : NULL;
}

/* The kernel runs this before it picks a signal. */
static void bring_in_saved_registers(void *unused)
{
	const char __user *saved;

	do {
		saved = (const char __user *)tl_arch_sp(task_pt_regs(current));
	} while (current->mm && !tl_drain_here() && !fatal_signal_pending(current) &&
		 !fault_in_readable(saved, TL_ARCH_SAVED_SIZE));
}

/*
 * This is get_signal(). A stub keeps some registers on the stack, whose page may have
 * been swapped out since. By the time of the tracepoint it is too late to wait for it.
 */
bool tl_before_get_signal(struct pt_regs *regs)
{
	unsigned long ip = tl_arch_ip(task_pt_regs(current));
	struct tl_range *range = own_range_at(ip);

	if (range && range->kind == TL_RANGE_STUB &&
	    !tl_arch_mark_is_copy(tl_window_mark(tl_range_window(range), ip)) && !tl_drain_here())
		tl_on_resume(current, bring_in_saved_registers, NULL);
	return false;
}

/* Some signals carry the address of the faulting instruction, which may be that of a copy. */
static void correct_fault_address(struct kernel_siginfo *info)
{
	unsigned long address = (unsigned long)info->si_addr;
	struct tl_range *range = own_range_at(address);
	struct tl_window *window;

	if (!range || range->kind == TL_RANGE_TEXT)
		return;
	window = tl_range_window(range);
	info->si_addr = (void __user *)tl_window_address(window);
	if (range->kind == TL_RANGE_STUB)
		info->si_addr += tl_window_mark(window, address)->origin;
}

/* The kernel holds the signal lock, with interrupts off. */
void tl_on_signal_deliver(void *unused, int signal, struct kernel_siginfo *info,
			  struct k_sigaction *action)
{
	bool of_code = signal == SIGILL || signal == SIGFPE || signal == SIGTRAP;

	if (!raw_cpu_read(tl_jump_cpu.space))
		return;
	if (!(of_code || signal == SIGSEGV || signal == SIGBUS) ||
	    info == SEND_SIG_NOINFO || !SI_FROMKERNEL(info)) {
		tl_drain_here();
		return;
	}
	if (of_code)
		correct_fault_address(info);
	tl_drain_for_fault();
}

/*
 * This is force_sig_fault(signal, code, address). A page fault at a logged site may be
 * the stub's own, on a stack that is nearly used up. If it is the program's, the wait
 * for the page may have taken the hit back. Either way the site goes back to a trap for
 * good, and the instruction then faults again or not, just as it would have.
 */
bool tl_before_fault_signal(struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);
	int signal = tl_arch_kernel_arg(regs, 0);
	struct tl_window *window;
	unsigned int i;

	if ((signal != SIGSEGV && signal != SIGBUS) || !in_task() || tl_arch_in_syscall(user) ||
	    !own_range_at(tl_arch_ip(user)) || !tl_drain_here())
		return false;

	window = own_window_at(tl_arch_ip(user));
	for (i = 0; window && i < window->nr_points; i++) {
		if (window->points[i].address != tl_arch_ip(user))
			continue;
		WRITE_ONCE(window->points[i].site->veto, TRACECTL_TRAP_FAULT);
		WRITE_ONCE(window->points[i].site->jump.refusal, TRACECTL_TRAP_FAULT);
		tl_window_doom(window);
		tl_review_before_resuming();
		return true;
	}
	return false;
}

/*
 * This is force_sig(signal). A thread can wait long between a breakpoint and uprobes'
 * look at it. If that uprobe has gone and a jump has put a trap in its place, uprobes
 * takes the trap for one of the program's own.
 */
bool tl_before_forced_signal(struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);
	unsigned long address = tl_arch_breakpoint_before(user), offset;
	struct tl_window *window;

	if ((int)tl_arch_kernel_arg(regs, 0) != SIGTRAP || !in_task() || tl_arch_in_syscall(user))
		return false;
	window = own_window_at(address);
	if (!window || READ_ONCE(window->doomed))
		return false;

	offset = address - tl_window_address(window);
	if (offset >= TRACECTL_JUMP_SIZE || window->entries[offset] < 0 ||
	    window->original[offset] == TL_ARCH_BREAKPOINT)
		return false;
	instruction_pointer_set(user, address);
	return true;
}
