// SPDX-License-Identifier: GPL-2.0-only
/*
 * System calls as a source of events. A site is one call, and its address is the call's
 * index (arch/x86/syscall.h). All sites share the tracepoints sys_enter and sys_exit, which
 * are hooked while any site has a user.
 *
 * The kernel then sends every task through its slow path for system calls, by a flag in
 * each. Clearing that flag in the tasks that no session holds would spare them, but the
 * kernel sets it only for the first user of these tracepoints, so any other tracer would go
 * blind to those tasks. Hooking each call's function instead would spare the other calls,
 * but a return hook costs more than the tracepoints and the handlers together, and would not
 * see the calls that seccomp refuses.
 */
#include "hooks/functions.h"
#include "hooks/sources.h"
#include "hooks/syscall/handler.h"
#include "hooks/tracepoints.h"
#include "model/binding.h"

static struct tl_tracepoint tracepoints[] = {
	{ .name = "sys_enter", .probe = tl_syscall_on_enter },
	{ .name = "sys_exit", .probe = tl_syscall_on_exit },
};

/* Here an execve has read all its arguments, and the old address space is still there. */
static const struct tl_function exec_function = { "begin_new_exec", tl_syscall_on_exec };
static unsigned long exec_address;
static struct tl_function_set exec_hook = {
	.functions = &exec_function, .count = 1, .addresses = &exec_address,
};

static bool tracepoints_hooked;
static unsigned int nr_sites, nr_exec_sites;

static const char *syscall_check_target(const struct tl_rule *rule, struct file *file,
					const struct tl_target *target)
{
	return target->semaphore ? "a system call has no semaphore" : NULL;
}

static bool syscall_make_key(struct tl_site_key *key, struct file *file, u64 address)
{
	*key = (struct tl_site_key) { .source = &tl_syscall_source, .address = address };
	return address < TL_NR_SYSCALLS &&
	       (address >= NR_syscalls || tl_arch_syscall_exists(address));
}

static unsigned long syscall_binding_key(const struct tl_site *site)
{
	return tl_syscall_key(site->key.address);
}

static void switch_site(struct tl_site *site, bool on)
{
	unsigned int index = site->key.address, nr;
	u8 *wanted = tl_syscall_hooks.wanted;

	site->hook = on ? &tl_syscall_hooks : NULL;
	nr_sites += on ? 1 : -1;
	if (tl_arch_syscall_execs(index))
		nr_exec_sites += on ? 1 : -1;

	WRITE_ONCE(wanted[index], on ? TL_SYSCALL_WANTED : TL_SYSCALL_IGNORED);
	for (nr = 0; index == TL_SYSCALL_UNKNOWN && nr < NR_syscalls; nr++) {
		if (!tl_arch_syscall_exists(nr))
			WRITE_ONCE(wanted[nr], on ? TL_SYSCALL_NO_SUCH : TL_SYSCALL_IGNORED);
	}
}

static void switch_touched_sites(bool on)
{
	struct tl_site *site;

	tl_assert_batch();
	tl_for_each_touched_site(site) {
		if (site->key.source == &tl_syscall_source && !!site->users == on &&
		    !site->hook == on)
			switch_site(site, on);
	}
}

/* If this fails, the batch fails, and syscall_disarm() undoes what was done. */
static int syscall_arm(const struct tl_source *source)
{
	int err;

	switch_touched_sites(true);
	if (nr_sites && !tracepoints_hooked) {
		err = tl_thread_part_open(&tl_syscall_hooks.part) ?:
		      tl_tracepoints_hook(tracepoints, ARRAY_SIZE(tracepoints));
		if (err)
			return err;
		tracepoints_hooked = true;
	}
	/* While ftrace is switched off, an argument of execve in an absent page is null. */
	if (nr_exec_sites && !tl_syscall_hooks.sees_exec)
		WRITE_ONCE(tl_syscall_hooks.sees_exec, !tl_functions_hook(&exec_hook));
	return 0;
}

static void syscall_disarm(const struct tl_source *source)
{
	switch_touched_sites(false);
	if (!nr_exec_sites && tl_syscall_hooks.sees_exec) {
		WRITE_ONCE(tl_syscall_hooks.sees_exec, false);
		tl_functions_unhook(&exec_hook);
	}
	if (nr_sites)
		return;
	if (tracepoints_hooked)
		tl_tracepoints_unhook(tracepoints, ARRAY_SIZE(tracepoints));
	tracepoints_hooked = false;
	tl_thread_part_close(&tl_syscall_hooks.part);
}

const struct tl_source tl_syscall_source = {
	.kind = TRACECTL_KIND_SYSCALL,
	.features = TRACECTL_FEATURE_SYSCALLS,
	.record_type = TRACECTL_RECORD_ENTRY,
	.has_exits = true,
	.reads_page_cache = true,
	.entry_regs = TL_ARCH_SYSCALL_ENTRY_REGS,
	.exit_regs = TL_ARCH_SYSCALL_EXIT_REGS,
	.refusal = "the kernel has no such system call",

	.check_target = syscall_check_target,
	.make_key = syscall_make_key,
	.binding_key = syscall_binding_key,

	.arm = syscall_arm,
	.disarm = syscall_disarm,
	.list_running = tl_syscalls_list,
};
