// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hooks in the kernel that jumps depend on. They are in place only while some
 * process has jumps, or is about to.
 *
 * Some tell when a thread must be taken out of its stub and its hits drained (see
 * event/drain.c). The others tell when somebody is about to copy, move or write to
 * patched code, or to make a stub unsafe. Few of these moments have a tracepoint,
 * so the rest are entries of kernel functions. Their ftrace_ops is permanent, which
 * keeps ftrace from being switched off under the jumps.
 *
 * No hook may sleep. One that needs jumps taken out has the calling task wait for
 * that on its way back to user space. So when ptrace() has attached, or another tool
 * has been told that its uprobe is set, the jumps in question are gone.
 */
#include <linux/kprobes.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include "base/compat.h"
#include "base/deferred.h"
#include "base/resume.h"
#include "event/drain.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/patch.h"
#include "hooks/jump/redirect.h"
#include "hooks/jump/watch.h"
#include "hooks/tracepoints.h"
#include "model/scope.h"

bool tl_watch_threads_changed;

static void wait_for_review(void *unused)
{
	tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
}

static void review_threads(void *unused)
{
	WRITE_ONCE(tl_watch_threads_changed, true);
	tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
}

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	tl_drain_for_switch(next);
}

/* Some signals carry the address of the faulting instruction, which may be that of a copy. */
static void correct_fault_address(struct kernel_siginfo *info)
{
	struct tl_space *space = raw_cpu_read(tl_jump_cpu.space);
	unsigned long address = (unsigned long)info->si_addr;
	struct tl_range *range = space ? tl_range_find(space, address, 1) : NULL;
	struct tl_window *window;

	if (!range || range->kind == TL_RANGE_TEXT)
		return;
	window = tl_range_window(range);
	info->si_addr = (void __user *)tl_window_address(window);
	if (range->kind == TL_RANGE_STUB)
		info->si_addr += tl_window_mark(window, address)->origin;
}

/* The kernel holds the signal lock, with interrupts off. */
static void on_signal(void *unused, int signal, struct kernel_siginfo *info,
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

/* A record has the name that the thread had at the hit. */
static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	guard(preempt)();
	tl_drain_pending();
}

static struct tl_tracepoint tracepoints[] = {
	{ .name = "sched_switch", .probe = on_switch },
	{ .name = "signal_deliver", .probe = on_signal },
	{ .name = "task_rename", .probe = on_rename },
};

/* The task's hits must be served while it still has its mm, its id and its sessions. */
static void before_exit_or_exec(struct pt_regs *regs)
{
	tl_drain_pending();
}

/* Hits are judged by the cgroup that their task was in. */
static void before_cgroup_move(struct pt_regs *regs)
{
	if (READ_ONCE(tl_scopes.nr_cgroups))
		tl_drain_buffers();
}

/* This is uprobe_dup_mmap(old mm, new mm). */
static void before_mm_copy(struct pt_regs *regs)
{
	tl_fork_began((void *)*tl_arch_kernel_arg(regs, 0), (void *)*tl_arch_kernel_arg(regs, 1));
}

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

static void demote_before_resuming(struct tl_window *window)
{
	bool known = READ_ONCE(window->doomed);

	tl_window_doom(window);
	if (!known && (current->flags & PF_KTHREAD || !tl_on_resume(current, wait_for_review, NULL)))
		tl_defer(TL_DEFER_REVIEW_JUMPS);
}

/*
 * This is uprobe_write_opcode(probe, mm or vma, address, opcode), by which uprobes
 * inserts and removes every breakpoint, whoever it is for.
 *
 * Uprobes looks at a single byte. It would take a trap under a jump for a breakpoint
 * of its own, and "restore" it, which would send the jump astray. So a write under a
 * jump is turned into one that has no effect, and is noted in the window instead, to
 * be carried out when the window is restored. A new breakpoint anywhere in a window
 * would never be reached, so it also dooms the window.
 */
static void before_uprobe_write(struct pt_regs *regs)
{
	struct mm_struct *mm = tl_uprobe_write_mm(*tl_arch_kernel_arg(regs, 1));
	unsigned long *address = tl_arch_kernel_arg(regs, 2), *opcode = tl_arch_kernel_arg(regs, 3);
	bool inserting = (u8)*opcode == TL_ARCH_BREAKPOINT, is_copy, logged;
	struct tl_window *window = window_at(mm, *address, &is_copy);
	unsigned long offset;

	if (!window)
		return;
	if (!tl_patch_is_present(mm, window)) {
		if (!is_copy)
			demote_before_resuming(window);
		return;
	}

	offset = *address - tl_window_address(window);
	logged = window->logged & BIT_ULL(offset);
	/* A batch writes the breakpoint of a site again whenever a scope grows. */
	if (inserting && !(logged && READ_ONCE(tl_batch_worker) == current))
		demote_before_resuming(window);
	if (offset >= TRACECTL_JUMP_SIZE)
		return;

	/* The breakpoint of a logged site stays until the batch that removes it has demoted. */
	if (inserting)
		set_bit(offset, &window->breakpoints);
	else if (!logged && !is_copy)
		clear_bit(offset, &window->breakpoints);
	*address = tl_window_address(window) + TL_ARCH_JUMP_BREAKPOINT;
	*opcode = TL_ARCH_BREAKPOINT;
}

/* This is uprobe_register(inode, offset, ...), on a kernel that hides newer consumers. */
static void before_uprobe_register(struct pt_regs *regs)
{
	if (READ_ONCE(tl_batch_worker) != current)
		tl_sites_veto_jumps((void *)*tl_arch_kernel_arg(regs, 0),
				    *tl_arch_kernel_arg(regs, 1), TRACECTL_TRAP_SHARED);
}

static void review_threads_before_resuming(void)
{
	/* Failing that, the periodic review has to do. */
	if (!tl_on_resume(current, review_threads, NULL))
		WRITE_ONCE(tl_watch_threads_changed, true);
}

static void before_ptrace(struct pt_regs *regs)
{
	unsigned long args[6];

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (args[0] == PTRACE_ATTACH || args[0] == PTRACE_SEIZE || args[0] == PTRACE_TRACEME)
		review_threads_before_resuming();
}

static void before_cycles_change(struct pt_regs *regs)
{
	review_threads_before_resuming();
}

/* The system call is over, and its arguments and result are in the task's registers. */
static void follow_remap(void *data)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long args[6], to = syscall_get_return_value(current, regs);
	struct tl_space *space = data;
	struct tl_window *window;

	syscall_get_arguments(current, regs, args);
	rcu_read_lock();
	list_for_each_entry_rcu(window, &space->windows, node) {
		if (IS_ERR_VALUE(to) || to == args[0] ||
		    tl_window_address(window) - args[0] >= PAGE_ALIGN(min(args[1], args[2])))
			continue;
		WRITE_ONCE(window->moved_by, to - args[0]);
		tl_window_doom(window);
	}
	rcu_read_unlock();

	/* Pairs with try_to_demote(). */
	atomic_dec_return_release(&space->nr_remaps);
	tl_space_put(space);
	tl_defer_and_wait(TL_DEFER_REVIEW_JUMPS);
}

/* A jump that is moved leads nowhere, so it is taken out at its new place. */
static void before_mremap(struct pt_regs *regs)
{
	struct tl_space *space = tl_space_find(current->mm);
	unsigned long args[6];

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (!space || !tl_range_find(space, args[0], PAGE_ALIGN(args[1])) ||
	    !kref_get_unless_zero(&space->refs))
		return;
	atomic_inc(&space->nr_remaps);
	if (!tl_on_resume(current, follow_remap, space)) {
		atomic_dec(&space->nr_remaps);
		tl_space_put(space);
	}
}

static const struct {
	const char *name;
	void (*handler)(struct pt_regs *regs);
} functions[] = {
	{ "uprobe_write_opcode", before_uprobe_write },
	{ "uprobe_dup_mmap", before_mm_copy },
	{ "do_exit", before_exit_or_exec },
	{ "begin_new_exec", before_exit_or_exec },
	{ "cgroup_attach_task", before_cgroup_move },
	{ TL_ARCH_SYSCALL(mremap), before_mremap },
	{ TL_ARCH_SYSCALL(ptrace), before_ptrace },
	{ TL_ARCH_CYCLES_MODE, before_cycles_change },
	{ TL_ARCH_CYCLES_OFF, before_cycles_change },
	/* These two come last, and are left out unless TL_UPROBE_HIDES_NEWER. */
	{ "uprobe_register", before_uprobe_register },
	{ "uprobe_register_refctr", before_uprobe_register },
};

#define NR_FUNCTIONS	(ARRAY_SIZE(functions) - (TL_UPROBE_HIDES_NEWER ? 0 : 2))

static unsigned long addresses[NR_FUNCTIONS];
static struct ftrace_ops function_ops;

static void on_function(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			struct ftrace_regs *fregs)
{
	unsigned int i;

	guard(preempt)();
	for (i = 0; i < NR_FUNCTIONS; i++) {
		if (addresses[i] == ip)
			functions[i].handler(tl_arch_ftrace_regs(fregs));
	}
}

/* A kprobe that is never enabled is how a module learns where a function can be hooked. */
static int find_functions(void)
{
	struct kprobe *probes = kcalloc(NR_FUNCTIONS, sizeof(*probes), GFP_KERNEL);
	struct kprobe *list[NR_FUNCTIONS];
	unsigned int i;
	int err;

	if (!probes)
		return -ENOMEM;
	for (i = 0; i < NR_FUNCTIONS; i++) {
		probes[i].symbol_name = functions[i].name;
		probes[i].flags = KPROBE_FLAG_DISABLED;
		list[i] = &probes[i];
	}
	err = register_kprobes(list, NR_FUNCTIONS);
	if (!err) {
		for (i = 0; i < NR_FUNCTIONS; i++)
			addresses[i] = (unsigned long)probes[i].addr;
		unregister_kprobes(list, NR_FUNCTIONS);
	}
	kfree(probes);
	return err;
}

static int hook_functions(void)
{
	int err = addresses[0] ? 0 : find_functions();

	if (err)
		return err;
	function_ops = (struct ftrace_ops) { .func = on_function, .flags = FTRACE_OPS_FL_PERMANENT };
	err = ftrace_set_filter_ips(&function_ops, addresses, NR_FUNCTIONS, 0, 0) ?:
	      register_ftrace_function(&function_ops);
	if (err)
		ftrace_free_filter(&function_ops);
	return err;
}

int tl_watch_start(void)
{
	int err;

	tl_assert_batch();
	err = tl_tracepoints_hook(tracepoints, ARRAY_SIZE(tracepoints));
	if (err)
		return err;
	err = tl_redirect_start();
	if (err)
		goto unhook_tracepoints;
	err = hook_functions();
	if (err)
		goto stop_redirect;
	static_branch_enable(&tl_jumps_in_use);
	return 0;

stop_redirect:
	tl_redirect_stop();
unhook_tracepoints:
	tl_tracepoints_unhook(tracepoints, ARRAY_SIZE(tracepoints));
	return err;
}

/* There must be no space left. This waits for the hooks that are running. */
void tl_watch_stop(void)
{
	tl_assert_batch();
	static_branch_disable(&tl_jumps_in_use);
	unregister_ftrace_function(&function_ops);
	ftrace_free_filter(&function_ops);
	tl_redirect_stop();
	tl_tracepoints_unhook(tracepoints, ARRAY_SIZE(tracepoints));
}
