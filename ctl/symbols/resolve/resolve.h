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

/* resolver.c */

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
int sym_resolve_kernel(struct sym_resolver *r);
int sym_no_kernel_function(struct sym_resolver *r);

#endif /* TRACECTL_SYMBOLS_RESOLVE_H */
