// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells user space which system calls there are, and what their parameters are. The list is
 * no secret, so anyone may read it.
 */
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/trace_events.h>
#include <trace/syscall.h>

#include "arch/arch.h"
#include "hooks/syscall/table.h"
#include "uapi/syscalls.h"

/* These are static data of the kernel. A call that is configured out has none. */
static const struct syscall_metadata *metadata[NR_syscalls];

/* The kernel keeps a call's declaration for its trace event, and exports no other way to it. */
static void find_metadata(void)
{
	struct trace_event_file *event;
	unsigned int nr;
	char name[64];

	for (nr = 0; nr < NR_syscalls; nr++) {
		if (!tl_arch_syscall_exists(nr))
			continue;
		snprintf(name, sizeof(name), "sys_enter_%s",
			 tl_arch_syscall_names[nr] + strlen("sys_"));
		event = trace_get_event_file(NULL, "syscalls", name);
		if (IS_ERR(event))
			continue;
		/* A user can make a dynamic event of any name. */
		if (!(event->event_call->flags & TRACE_EVENT_FL_DYNAMIC))
			metadata[nr] = event->event_call->data;
		trace_put_event_file(event);
	}
}

static void show_native_call(struct seq_file *file, unsigned int nr)
{
	const struct syscall_metadata *call = metadata[nr];
	int i;

	seq_printf(file, "native\t%u\t%s\t%d", nr, tl_arch_syscall_names[nr],
		   call ? call->nb_args : -1);
	for (i = 0; call && i < call->nb_args; i++)
		seq_printf(file, "\t%s\t%s", call->types[i], call->args[i]);
	seq_putc(file, '\n');
}

static int show_syscalls(struct seq_file *file, void *unused)
{
	static DEFINE_MUTEX(metadata_lock);
	static bool searched;
	unsigned int nr;

	mutex_lock(&metadata_lock);
	if (!searched)
		find_metadata();
	searched = true;
	mutex_unlock(&metadata_lock);

	for (nr = 0; nr < NR_syscalls; nr++) {
		if (tl_arch_syscall_exists(nr))
			show_native_call(file, nr);
	}
	seq_printf(file, "unknown\t%u\tunknown\n", TL_SYSCALL_UNKNOWN);
	seq_printf(file, "compat\t%u\tcompat\n", TL_SYSCALL_COMPAT);
	for (nr = 0; nr < tl_arch_nr_compat_syscalls; nr++) {
		if (tl_arch_compat_syscall_index(nr) == TL_SYSCALL_COMPAT)
			seq_printf(file, "compat-call\t%u\t%s\n", nr,
				   tl_arch_compat_syscall_names[nr]);
	}
	return 0;
}

int __init tl_syscall_table_init(void)
{
	tl_arch_syscalls_init();
	return proc_create_single(TRACECTL_SYSCALLS_FILE, 0444, NULL, show_syscalls) ? 0 : -ENOMEM;
}

void tl_syscall_table_exit(void)
{
	remove_proc_entry(TRACECTL_SYSCALLS_FILE, NULL);
}
