/* SPDX-License-Identifier: GPL-2.0-only */
/* Narrowing a list of symbols down to those that an exact name may match. */
#ifndef TRACECTL_SYMBOLS_INDEX_H
#define TRACECTL_SYMBOLS_INDEX_H

#include "symbols/base/names.h"

struct sym_index;

/* This describes an array of @count structures, each with a name. */
struct sym_name_array {
	const void *items;
	size_t count, size, name_offset;
};

#define sym_names_of(vec) ((struct sym_name_array){				\
	(vec)->v, (vec)->n, sizeof(*(vec)->v), offsetof(__typeof__(*(vec)->v), name) })

/* These are positions in such an array, in ascending order. */
struct sym_candidates {
	const uint64_t *positions;	/* NULL stands for all from 0 on */
	size_t count;
};

static inline size_t sym_candidate(struct sym_candidates candidates, size_t i)
{
	return candidates.positions ? candidates.positions[i] : i;
}

/*
 * Returns the items that are worth passing to sym_match(), which stay valid until the next
 * call. The owner of the array keeps *@index, and sets it to NULL when the array changes.
 */
struct sym_candidates sym_find_candidates(struct sym_context *ctx, struct sym_index **index,
					  struct sym_name_array array,
					  const struct sym_pattern *pattern);

#endif /* TRACECTL_SYMBOLS_INDEX_H */
