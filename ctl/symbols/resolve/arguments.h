/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Giving each site the description of its arguments and its result. A resolver calls
 * one of these for every site that it keeps, under SYM_LOCATE too. They set @args of
 * the site, and may add to its flags and to the notes of the query.
 */
#ifndef TRACECTL_SYMBOLS_ARGUMENTS_H
#define TRACECTL_SYMBOLS_ARGUMENTS_H

#include "symbols/resolve/resolve.h"

/*
 * The function's code begins at @start, and is probed at @entry. @symbol is NULL if it
 * has none; for the implementation of an IFUNC it is the IFUNC's.
 */
int sym_describe_function(struct sym_resolver *r, struct sym_file *file,
			  const struct sym_function *symbol, uint64_t start,
			  const struct sym_entry_point *entry, struct sym_site *site);

/* This is for an instruction at which no call begins. */
void sym_describe_instruction(struct sym_resolver *r, struct sym_file *file, uint64_t address,
			      struct sym_site *site);

/* Returns a copy of @args that has @names, or @args itself if the query has no use for them. */
const struct sym_args *sym_with_names(struct sym_resolver *r, const struct sym_args *args,
				      struct sym_site_names names);

/* Says how (*) shows a value of @type, which may be NULL. */
struct sym_scalar sym_scalar_of(struct sym_context *ctx, const struct sym_type *type, bool in_kernel);

/* Describes all of r->sites, which are in @module, or in the kernel proper if that is NULL. */
int sym_describe_kernel_sites(struct sym_resolver *r, const char *module);

/* This is a parameter of a site in the kernel that is no function, such as a tracepoint. */
struct sym_typed_arg {
	const char *name;
	const struct sym_type *type;	/* see sym_btf_type(); if NULL, it is shown in hex */
	struct tracectl_field place;	/* only where it is; the index must be NONE */
	bool is_string;			/* (*) shows it as one, although it is no const char * */
};

/*
 * Describes a site whose argN is the Nth of @params, and whose (*) is all of them. The
 * result serves values.h under any flags. @result is the type of AX at the exit, or NULL if
 * the site has no exit. The caller may still change what it gets, which is NULL if memory
 * is short.
 */
struct sym_args *sym_typed_args(struct sym_context *ctx, const char *module,
				const struct sym_typed_arg *params, size_t count,
				const struct sym_type *result);

#endif /* TRACECTL_SYMBOLS_ARGUMENTS_H */
