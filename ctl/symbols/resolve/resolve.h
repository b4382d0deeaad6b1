/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the resolvers share while a query is answered. This header is private to
 * resolve/.
 *
 * resolve.c hands a query to the resolver for its kind of probe: user.c, marker.c or
 * kernel.c. That one appends sites to a struct sym_resolver, with the help of
 * resolver.c.
 */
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
	bool named;			/* there is no glob, so a refusal is an error */

	DECLARE_VECTOR(struct sym_site, sites);	/* of the current target */
	DECLARE_VECTOR(struct sym_target, targets);
	DECLARE_VECTOR(const char *, notes);
	size_t nr_excluded, nr_skipped, nr_untyped;
	const char *first_skipped, *first_refusal;
};

/* resolver.c */

/*
 * Whether an --exclude covers @symbol. A plain name excludes a function by any of its
 * aliases. A glob does so only by the one that is @shown, since nearly every function
 * has some alias that begins with an underscore.
 */
bool sym_is_excluded(struct sym_resolver *r, const char *symbol, const char *version, bool shown);

/* Counts a site that cannot be probed, for a note or an error at the end. */
void sym_skip(struct sym_resolver *r, const char *name, const char *refusal);

/* Fails if the rule named this site. If a glob matched it, skips it and returns 0. */
int sym_refuse(struct sym_resolver *r, const char *name, const char *refusal);

/* Sets the address of a user site, and the semaphore of a marker that is there. */
void sym_set_site_address(struct sym_file *file, struct sym_site *site, uint64_t address);

/* Makes a target of the sites that were added since the last one, if there are any. */
void sym_end_target(struct sym_resolver *r, struct sym_file *file, const char *path);

/*
 * Each kind of probe has a function that adds the sites that match, and a sym_no_*()
 * that returns the most helpful error if nothing matched at all.
 */

/* user.c */
int sym_resolve_functions(struct sym_resolver *r, struct sym_patches *patches);
int sym_no_function(struct sym_resolver *r, struct sym_file *file);

/* marker.c */
int sym_resolve_markers(struct sym_resolver *r, struct sym_patches *patches);
int sym_no_marker(struct sym_resolver *r, struct sym_file *file);
const char *sym_vet_marker(struct sym_file *file, const struct sym_marker *marker);

/* kernel.c */
int sym_resolve_kernel(struct sym_resolver *r);
int sym_no_kernel_function(struct sym_resolver *r);

#endif /* TRACECTL_SYMBOLS_RESOLVE_H */
