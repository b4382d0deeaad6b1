/* SPDX-License-Identifier: GPL-2.0-only */
/* Resolving and listing system calls. This header is private to resolve/. */
#ifndef TRACECTL_SYMBOLS_RESOLVE_SYSCALL_H
#define TRACECTL_SYMBOLS_RESOLVE_SYSCALL_H

#include "symbols/kernel/syscalls.h"
#include "symbols/resolve/resolve.h"

/* syscall.c */
int sym_resolve_syscalls(struct sym_resolver *r);
int sym_no_syscall(struct sym_resolver *r);

/* @pattern is a glob on the name. */
int sym_list_syscalls(struct sym_context *ctx, const char *pattern, sym_list_fn fn, void *data);

/* syscall_args.c */

/* @types remembers types from one call to the next. It starts empty, and the caller frees it. */
const struct sym_args *sym_syscall_args(struct sym_context *ctx, const struct sym_syscalls *list,
					const struct sym_syscall *call, struct table *types);

#endif /* TRACECTL_SYMBOLS_RESOLVE_SYSCALL_H */
