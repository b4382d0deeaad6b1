// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hooks in the kernel that jumps depend on. review.c sets them before the first
 * jump, and removes them once they are no longer needed.
 *
 * Some tell when a thread must be taken out of its stub and its hits drained (see
 * event/drain.c). The others tell when somebody is about to copy, move or write to
 * patched code, or to make a stub unsafe. Few of these moments have a tracepoint, so
 * the rest are entries of kernel functions. This file lists them all, and has the
 * handlers that are about tasks; signal.c and text.c have the others.
 *
 * No handler may sleep. One that needs jumps taken out has the calling task wait for
 * that on its way back to user space. So when ptrace() has attached, the jumps of that
 * process are gone.
 */
#include <linux/sched/task_stack.h>
#include <asm/syscall.h>

#include "base/compat.h"
#include "event/drain.h"
#include "hooks/functions.h"
#include "hooks/jump/fork.h"
#include "hooks/jump/redirect.h"
#include "hooks/jump/signal.h"
#include "hooks/jump/text.h"
#include "hooks/jump/wait.h"
#include "hooks/jump/watch.h"
#include "hooks/tracepoints.h"
#include "model/scope.h"

bool tl_watch_threads_changed;

static void on_switch(void *unused, bool preempt, struct task_struct *prev,
		      struct task_struct *next, unsigned int prev_state)
{
	tl_drain_for_switch(next);
}

/* A record has the name that the thread had at the hit. */
static void on_rename(void *unused, struct task_struct *task, const char *name)
{
	guard(preempt)();
	tl_drain_pending();
}

/* The task's hits must be served while it still has its mm, its id and its sessions. */
static bool before_exit_or_exec(struct pt_regs *regs)
{
	tl_drain_pending();
	return false;
}

/* Hits are judged by the cgroup that their task was in. cgroups.c describes the arguments. */
static bool before_cgroup_move(struct pt_regs *regs)
{
	struct cgroup *from = tl_cgroup_before_move((void *)tl_arch_kernel_arg(regs, 1),
						    tl_arch_kernel_arg(regs, 2) & 0xff);

	if (READ_ONCE(tl_scopes.nr_cgroups) &&
	    (!from || tl_scope_has_cgroup_over(from) ||
	     tl_scope_has_cgroup_over((void *)tl_arch_kernel_arg(regs, 0))))
		tl_drain_buffers();
	return false;
}

/* This is uprobe_dup_mmap(old mm, new mm). */
static bool before_mm_copy(struct pt_regs *regs)
{
	tl_fork_began((void *)tl_arch_kernel_arg(regs, 0), (void *)tl_arch_kernel_arg(regs, 1));
	return false;
}

/* @pid is that of a thread as the caller knows it, or 0 for the caller. */
static bool thread_has_jumps(pid_t pid)
{
	struct task_struct *task;
	bool has_jumps;

	rcu_read_lock();
	task = pid ? pid_task(find_vpid(pid), PIDTYPE_PID) : current;
	has_jumps = task && tl_space_find(READ_ONCE(task->mm));
	rcu_read_unlock();
	return has_jumps;
}

/* The thread has just changed. */
static void review_thread(void *pid)
{
	/* Pairs with promote(): it sees the change, or we see its space. */
	smp_mb();
	if (thread_has_jumps((long)pid)) {
		WRITE_ONCE(tl_watch_threads_changed, true);
		tl_wait_for_review(NULL);
	}
}

static void review_thread_before_resuming(pid_t pid)
{
	/* Failing that, the periodic review has to do. */
	if (!__tl_on_resume(current, review_thread, (void *)(long)pid, thread_has_jumps(pid)))
		WRITE_ONCE(tl_watch_threads_changed, true);
}

static bool before_cycles_change(struct pt_regs *regs)
{
	review_thread_before_resuming(0);
	return false;
}

static bool before_ptrace(struct pt_regs *regs)
{
	unsigned long args[6];

	syscall_get_arguments(current, task_pt_regs(current), args);
	if (args[0] == PTRACE_ATTACH || args[0] == PTRACE_SEIZE)
		review_thread_before_resuming(args[1]);
	else if (args[0] == PTRACE_TRACEME)
		review_thread_before_resuming(0);
	return false;
}

static struct tl_tracepoint tracepoints[] = {
	{ .name = "sched_switch", .probe = on_switch },
	{ .name = "signal_deliver", .probe = tl_on_signal_deliver },
	{ .name = "task_rename", .probe = on_rename },
};

static const struct tl_function observed_functions[] = {
	{ "get_signal", tl_before_get_signal },
	{ "do_exit", before_exit_or_exec },
	{ "begin_new_exec", before_exit_or_exec },
	{ "cgroup_attach_task", before_cgroup_move },
	{ "uprobe_dup_mmap", before_mm_copy },
	{ TL_ARCH_SYSCALL(mprotect), tl_before_mprotect },
	{ TL_ARCH_SYSCALL(pkey_mprotect), tl_before_mprotect },
	{ TL_ARCH_SYSCALL(mremap), tl_before_mremap },
	{ TL_ARCH_SYSCALL(ptrace), before_ptrace },
	{ TL_ARCH_CYCLES_MODE, before_cycles_change },
	{ TL_ARCH_CYCLES_OFF, before_cycles_change },
	/* These two come last, and are left out unless TL_UPROBE_HIDES_NEWER. */
	{ "uprobe_register", tl_before_uprobe_register },
	{ "uprobe_register_refctr", tl_before_uprobe_register },
};

static const struct tl_function overruled_functions[] = {
	{ "uprobe_write_opcode", tl_before_uprobe_write },
	{ "is_trap_insn", tl_before_trap_check },
	{ "force_sig_fault", tl_before_fault_signal },
	{ "force_sig_pkuerr", tl_before_key_signal },
	{ "force_sig", tl_before_forced_signal },
};

static unsigned long observed_addresses[ARRAY_SIZE(observed_functions)];
static unsigned long overruled_addresses[ARRAY_SIZE(overruled_functions)];

static struct tl_function_set observed = {
	.functions = observed_functions,
	.count = ARRAY_SIZE(observed_functions) - (TL_UPROBE_HIDES_NEWER ? 0 : 2),
	.addresses = observed_addresses,
};

static struct tl_function_set overruled = {
	.functions = overruled_functions,
	.count = ARRAY_SIZE(overruled_functions),
	.may_skip = true,
	.addresses = overruled_addresses,
};

int tl_watch_start(void)
{
	int err;

	tl_assert_batch();
	err = tl_functions_hook(&observed);
	if (err)
		return err;
	err = tl_functions_hook(&overruled);
	if (err)
		goto unhook_observed;
	err = tl_tracepoints_hook(tracepoints, ARRAY_SIZE(tracepoints));
	if (err)
		goto unhook_overruled;
	err = tl_redirect_start();
	if (err)
		goto unhook_tracepoints;
	static_branch_enable(&tl_jumps_in_use);
	return 0;

unhook_tracepoints:
	tl_tracepoints_unhook(tracepoints, ARRAY_SIZE(tracepoints));
unhook_overruled:
	tl_functions_unhook(&overruled);
unhook_observed:
	tl_functions_unhook(&observed);
	return err;
}

/* There must be no space left. This waits for the hooks that are running. */
void tl_watch_stop(void)
{
	tl_assert_batch();
	static_branch_disable(&tl_jumps_in_use);
	tl_functions_unhook(&overruled);
	tl_functions_unhook(&observed);
	tl_redirect_stop();
	tl_tracepoints_unhook(tracepoints, ARRAY_SIZE(tracepoints));
}
