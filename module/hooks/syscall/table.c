// SPDX-License-Identifier: GPL-2.0-only
/* Tells user space which system calls there are. The list is no secret, so anyone may read it. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "arch/arch.h"
#include "hooks/syscall/table.h"
#include "uapi/syscalls.h"

static int show_syscalls(struct seq_file *file, void *unused)
{
	unsigned int nr;

	for (nr = 0; nr < NR_syscalls; nr++) {
		if (tl_arch_syscall_exists(nr))
			seq_printf(file, "native %u %s\n", nr, tl_arch_syscall_names[nr]);
	}
	seq_printf(file, "unknown %u unknown\n", TL_SYSCALL_UNKNOWN);
	seq_printf(file, "compat %u compat\n", TL_SYSCALL_COMPAT);
	for (nr = 0; nr < tl_arch_nr_compat_syscalls; nr++) {
		if (tl_arch_compat_syscall_index(nr) == TL_SYSCALL_COMPAT)
			seq_printf(file, "compat-call %u %s\n", nr, tl_arch_compat_syscall_names[nr]);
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
