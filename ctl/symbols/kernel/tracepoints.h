/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints of the running kernel and its modules. */
#ifndef TRACECTL_SYMBOLS_TRACEPOINTS_H
#define TRACECTL_SYMBOLS_TRACEPOINTS_H

#include "symbols/kernel/kallsyms.h"

struct btf_param;

struct sym_tracepoint {
	uint64_t address;	/* A_ADDRESS: that of its function __traceiter_NAME */
	const char *name;
	const char *system;	/* if tracefs has no event for it, its module or SYM_KERNEL_PROPER */
	const char *module;	/* one pointer for the tracepoints of one module */
	bool looked_up;		/* in BTF */
	uint32_t prototype;	/* the id of a FUNC_PROTO there, or 0 */
};

/* Those of one module are adjacent. */
struct sym_tracepoints {
	struct sym_tracepoint *v;
	size_t n, room;
};

/* This needs the privilege to read tracefs and the kernel's addresses. */
int sym_tracepoints(struct sym_context *ctx, struct sym_tracepoints **list);

/*
 * Makes the list from the kernel's @functions and from the texts of the files available_events
 * and dynamic_events. It keeps and changes @events. Returns NULL if memory is short.
 */
struct sym_tracepoints *sym_pair_tracepoints(struct sym_context *ctx,
					     const struct sym_kernel_list *functions, char *events,
					     const char *dynamic_events);

/*
 * Gives the parameters of one of @list, as sym_kernel_btf() has them for its module, and
 * returns their number. It returns -1 if BTF does not tell.
 */
int sym_tracepoint_params(struct sym_context *ctx, struct sym_tracepoints *list,
			  const struct sym_tracepoint *tracepoint, const struct btf_param **params);

#endif /* TRACECTL_SYMBOLS_TRACEPOINTS_H */
