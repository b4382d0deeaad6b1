/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the processor's calling conventions put arguments and results. */
#ifndef TRACECTL_SYMBOLS_CONVENTION_H
#define TRACECTL_SYMBOLS_CONVENTION_H

#include "symbols/types/types.h"

/* The arguments of a function whose prototype is not known. The result is static. */
const struct sym_args *sym_plain_args(enum sym_abi abi);

/*
 * Returns @plain with the places of the parameters and the result of @prototype. If
 * memory is short, these two return @plain.
 */
const struct sym_args *sym_prototype_args(struct sym_context *ctx, const struct sym_args *plain,
					  const struct sym_prototype *prototype);

/* This leaves the parameters out, so that many functions share what it returns. */
const struct sym_args *sym_result_args(struct sym_context *ctx, struct sym_args_pool *pool,
				       const struct sym_args *plain,
				       const struct sym_prototype *prototype);

/* Gives @field the type and the size with which (*) shows @scalar. */
void sym_set_type(struct tracectl_field *field, const struct sym_scalar *scalar);

/* This is the state of one question of sym_is_result_used(). */
struct sym_use_search {
	bool floating;		/* the result is in a vector register */
	bool nearby_first;	/* few functions of the file will be asked about */
	int budget;		/* how many more calls may be examined */
	/* Says whether the function at @start has a result, and really returns it. */
	bool (*returns)(struct sym_file *file, uint64_t start, struct sym_use_search *search);
};

/*
 * Whether the function at @start must be returning its result: some caller reads it,
 * or the file has no direct call, so that it is called through a pointer.
 */
bool sym_is_result_used(struct sym_file *file, uint64_t start, struct sym_use_search *search);

#endif /* TRACECTL_SYMBOLS_CONVENTION_H */
