/* SPDX-License-Identifier: GPL-2.0-only */
/* What the three kinds of probe share while a query is answered. */
#ifndef TRACECTL_SYMBOLS_RESOLVE_H
#define TRACECTL_SYMBOLS_RESOLVE_H

#include "symbols/arch/arch.h"
#include "symbols/process/process.h"

#define SYM_PIECE_REFUSAL "it is a piece that the compiler split off a function, not a call"

struct sym_resolver {
	struct sym_context *ctx;
	const struct sym_query *query;
	struct sym_pattern pattern;
	struct sym_pattern *excludes;
	bool named;			/* no glob: a refusal is an error */

	DECLARE_VECTOR(struct sym_site, sites);	/* of the target in hand */
	DECLARE_VECTOR(struct sym_target, targets);
	DECLARE_VECTOR(const char *, notes);
	size_t nr_excluded, nr_skipped, nr_untyped;
	const char *first_skipped, *first_refusal;
};

/* resolve.c */

/*
 * Of a function's aliases, a glob excludes only by the one that is shown, since
 * nearly all have one that begins with an underscore. A plain name excludes by any.
 */
bool sym_is_excluded(struct sym_resolver *r, const char *symbol, const char *version, bool shown);
void sym_skip(struct sym_resolver *r, const char *name, const char *refusal);

/* An error if the site was named; else it is skipped, and the result is 0. */
int sym_refuse(struct sym_resolver *r, const char *name, const char *refusal);
void sym_end_target(struct sym_resolver *r, int fd, const char *path);

/* Each kind adds sites, and says what is wrong if nothing matched at all. */

/* user.c */
int sym_resolve_functions(struct sym_resolver *r, struct sym_file *file);
int sym_no_function(struct sym_resolver *r, struct sym_file *file);

/* marker.c */
int sym_resolve_markers(struct sym_resolver *r, struct sym_file *file);
int sym_no_marker(struct sym_resolver *r, struct sym_file *file);
const char *sym_vet_marker(struct sym_file *file, const struct sym_marker *marker);

/* kernel.c */
#define SYM_KERNEL_PROPER "vmlinux"	/* as a MODULE */

bool sym_is_traceable_module(const char *name);
int sym_resolve_kernel(struct sym_resolver *r);
int sym_no_kernel_function(struct sym_resolver *r);

/* kallsyms.c */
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
};

/* With addresses, to choose sites from. Some may turn out to have no hook. */
int sym_hookable_functions(struct sym_context *ctx, struct sym_kernel_list **list);

/* Only those that have a hook, if we may ask; perhaps without addresses. */
int sym_listed_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list);
int sym_all_kernel_functions(struct sym_context *ctx, struct sym_kernel_list **list);

#endif /* TRACECTL_SYMBOLS_RESOLVE_H */
