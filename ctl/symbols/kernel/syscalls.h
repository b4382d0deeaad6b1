/* SPDX-License-Identifier: GPL-2.0-only */
/* The system calls of the running kernel, as the module lists them. */
#ifndef TRACECTL_SYMBOLS_SYSCALLS_H
#define TRACECTL_SYMBOLS_SYSCALLS_H

#include "symbols/base/context.h"

#define SYM_SYSCALL_PARAMS	6

enum sym_syscall_kind {
	SYM_SYSCALL_NATIVE,
	SYM_SYSCALL_UNKNOWN,	/* it stands for all numbers that name no call */
	SYM_SYSCALL_COMPAT,	/* it stands for the 32-bit calls that have no native twin */
};

struct sym_syscall {
	enum sym_syscall_kind kind;
	uint32_t number;		/* A_ADDRESS */
	const char *name;		/* as in its manual page and in __NR_* */
	const char *kernel_name;	/* the same, except for a few, such as newstat */
	int nr_params;			/* -1 if the kernel does not tell */
	struct {
		const char *type, *name;
	} params[SYM_SYSCALL_PARAMS];
};

struct sym_compat_syscall {
	uint32_t number;
	const char *name;
};

struct sym_syscalls {
	DECLARE_VECTOR(struct sym_syscall, all);
	DECLARE_VECTOR(struct sym_compat_syscall, compat);	/* those under SYM_SYSCALL_COMPAT */
};

/* This needs no privilege, but the module must be loaded. */
int sym_syscalls(struct sym_context *ctx, const struct sym_syscalls **list);

#endif /* TRACECTL_SYMBOLS_SYSCALLS_H */
