/* SPDX-License-Identifier: GPL-2.0-only */
/* The file in /proc that lists the kernel's system calls; uapi/syscalls.h has its format. */
#ifndef TRACECTL_HOOKS_SYSCALL_TABLE_H
#define TRACECTL_HOOKS_SYSCALL_TABLE_H

int tl_syscall_table_init(void);
void tl_syscall_table_exit(void);

#endif /* TRACECTL_HOOKS_SYSCALL_TABLE_H */
