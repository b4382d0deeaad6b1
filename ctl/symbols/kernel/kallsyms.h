/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of the running kernel and its modules. */
#ifndef TRACECTL_SYMBOLS_KALLSYMS_H
#define TRACECTL_SYMBOLS_KALLSYMS_H

#include "symbols/base/index.h"

/* What a rule calls the kernel without its modules, where a module's name would stand. */
#define SYM_KERNEL_PROPER "vmlinux"

struct sym_kernel_function {
	uint64_t address;	/* 0 if it is hidden, or the list has none */
	const char *name;
	const char *module;	/* one pointer for the functions of one module */
};

struct sym_kernel_list {
	struct sym_kernel_function *v;
	size_t n, room;
	bool traceable;		/* it is ftrace's list, not all functions */
	bool sorted;
	char *text, *end;	/* what was read, with a NUL for each newline; see variables.c */
	struct sym_index *index;
	struct sym_tracepoints *tracepoints;	/* those that it tells of, once they are needed */
};

/* Gives a list with addresses, to choose sites from. Some may turn out to have no hook. */
int sym_hookable_functions(struct sym_context *ctx, struct sym_kernel_list **list);

/*
 * Gives a list to show, perhaps without addresses. If the caller may read tracefs, it
 * has only the functions that have a hook.
 */
int sym_listed_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list);

/* Gives the functions in /proc/kallsyms. */
int sym_all_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list);

/* Opens a file of tracefs, which need not be mounted. Returns -1 and sets errno on failure. */
int sym_open_tracefs(struct sym_context *ctx, const char *name);

/* @name is a module as the lists give it, or NULL for the kernel proper. */
bool sym_is_traceable_module(const char *name);

#endif /* TRACECTL_SYMBOLS_KALLSYMS_H */
