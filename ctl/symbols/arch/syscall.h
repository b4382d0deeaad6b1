/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a rule on a system call finds its values. uapi/syscalls.h promises these places. */
#ifndef TRACECTL_SYMBOLS_ARCH_SYSCALL_H
#define TRACECTL_SYMBOLS_ARCH_SYSCALL_H

#include "symbols/symbols.h"

/* @n counts from 0. */
enum tracectl_reg sym_syscall_arg_reg(unsigned int n);
enum tracectl_reg sym_syscall_number_reg(void);
enum tracectl_reg sym_syscall_result_reg(void);

#endif /* TRACECTL_SYMBOLS_ARCH_SYSCALL_H */
