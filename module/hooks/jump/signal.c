// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping signals from showing a stub, and from being caused by one.
 *
 * Before a signal is delivered, the thread is put back at the instruction that it
 * stands for, so a handler, a debugger and a core dump see the program's own
 * addresses. Two kinds of signal would not have been raised without the jumps, or not
 * in the same way: a fault that a stub has caused or whose hit was taken back, and a
 * SIGTRAP for a breakpoint that a jump has since replaced. They are withheld, and the
 * thread runs its instruction again.
 *
 * These are handlers of watch.c. They run in the thread that gets the signal, with
 * preemption off.
 */
#include <linux/pagemap.h>
#include <linux/sched/task_stack.h>

#include "base/resume.h"
#include "event/drain.h"
#include "hooks/jump/patch.h"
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

/* Tells whether the current thread is in a stub: @at_copy, or else in the part that logs. */
static bool is_in_stub(bool at_copy)
{
	unsigned long ip = tl_arch_ip(task_pt_regs(current));
	struct tl_range *range = own_range_at(ip);

	return range && range->kind == TL_RANGE_STUB &&
	       tl_arch_mark_is_copy(tl_window_mark(tl_range_window(range), ip)) == at_copy;
}

static bool has_code_address(int signal)
{
	return signal == SIGILL || signal == SIGFPE || signal == SIGTRAP;
}

static bool is_fault(int signal)
{
	return has_code_address(signal) || signal == SIGSEGV || signal == SIGBUS;
}

/*
 * This is task work, which get_signal() runs before it picks a signal. It faults in the
 * stack, so that the thread can be taken out of its stub.
 */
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
	if (is_in_stub(false) && !tl_drain_here())
		tl_on_resume_vital(current, bring_in_saved_registers, NULL);
	return false;
}

/* Returns the program's own address for one that may be in a pad or a stub. */
static unsigned long program_address(unsigned long address)
{
	struct tl_range *range = own_range_at(address);
	struct tl_window *window;

	if (!range || range->kind == TL_RANGE_TEXT)
		return address;
	window = tl_range_window(range);
	if (range->kind == TL_RANGE_STUB)
		return tl_window_address(window) + tl_window_mark(window, address)->origin;
	return tl_window_address(window);
}

/* The kernel holds the signal lock, with interrupts off. */
void tl_on_signal_deliver(void *unused, int signal, struct kernel_siginfo *info,
			  struct k_sigaction *action)
{
	if (!raw_cpu_read(tl_jump_cpu.space))
		return;
	if (!is_fault(signal) || info == SEND_SIG_NOINFO || !SI_FROMKERNEL(info)) {
		tl_drain_here();
		return;
	}
	tl_drain_for_fault();
}

static struct tl_log_point *own_point_at(unsigned long address)
{
	struct tl_window *window = own_window_at(address);
	unsigned int i;

	for (i = 0; window && i < window->nr_points; i++) {
		if (window->points[i].address == address)
			return &window->points[i];
	}
	return NULL;
}

/*
 * An instruction has faulted at @address, and this tells whether to withhold the signal.
 * If the thread is still at a copy, the fault is the program's own, and its hit stands.
 * Otherwise either the stub has run out of stack, or the thread was rewound during the
 * fault and its hit was taken back. Then the site goes back to a trap, and the
 * instruction faults again or not, as it would have.
 */
static bool withhold_fault(unsigned long address)
{
	struct pt_regs *user = task_pt_regs(current);
	struct tl_log_point *point;

	if (!in_task() || tl_arch_in_syscall(user) || !own_range_at(tl_arch_ip(user)))
		return false;
	if (is_in_stub(true)) {
		tl_drain_for_fault();
		return false;
	}

	point = tl_drain_here() ? own_point_at(tl_arch_ip(user)) : NULL;
	if (!point)
		return false;
	if (tl_arch_is_stub_frame(user, address)) {
		WRITE_ONCE(point->site->veto, TRACECTL_TRAP_NO_STACK);
		WRITE_ONCE(point->site->jump.refusal, TRACECTL_TRAP_NO_STACK);
	}
	tl_window_doom(point->window);
	tl_review_before_resuming();
	return true;
}

/*
 * This is force_sig_fault(signal, code, address). Some signals carry the address of an
 * instruction. That is corrected now, since its window may be gone by their delivery.
 */
bool tl_before_fault_signal(struct pt_regs *regs)
{
	unsigned long address = tl_arch_kernel_arg(regs, 2);
	int signal = tl_arch_kernel_arg(regs, 0);

	if (has_code_address(signal))
		tl_arch_set_third_kernel_arg(regs, program_address(address));
	return is_fault(signal) && signal != SIGTRAP && withhold_fault(address);
}

/* This is force_sig_pkuerr(address, key). */
bool tl_before_key_signal(struct pt_regs *regs)
{
	return withhold_fault(tl_arch_kernel_arg(regs, 0));
}

/*
 * This is is_trap_insn(), by which uprobes looks at a breakpoint that it has no uprobe for.
 * A thread can wait long between a breakpoint and that look. If the uprobe has gone and a
 * jump has put a trap in its place, uprobes would take it for the program's own and send
 * SIGTRAP. When the call is skipped, it finds no trap, and restarts the instruction.
 *
 * Uprobes holds the mmap_lock here, so no window is being patched or restored. Its other
 * call is for a new uprobe, and comes from a system call or a kernel thread.
 */
bool tl_before_trap_check(struct pt_regs *regs)
{
	struct pt_regs *user = task_pt_regs(current);
	unsigned long address = tl_arch_breakpoint_before(user), offset;
	struct tl_window *window = own_window_at(address);

	if (!window || !in_task() || tl_arch_in_syscall(user) || tl_patch_is_gone(window))
		return false;
	offset = address - tl_window_address(window);
	return offset < TRACECTL_JUMP_SIZE && window->entries[offset] >= 0 &&
	       window->original[offset] != TL_ARCH_BREAKPOINT;
}

/* This is force_sig(signal). */
bool tl_before_forced_signal(struct pt_regs *regs)
{
	int signal = tl_arch_kernel_arg(regs, 0);

	return signal == SIGSEGV && tl_arch_had_protection_fault() && withhold_fault(0);
}
