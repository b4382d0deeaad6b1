/* SPDX-License-Identifier: GPL-2.0-only */
/* Choosing the rows at which a pass through a source line begins. */
#ifndef TRACECTL_SYMBOLS_PASSES_H
#define TRACECTL_SYMBOLS_PASSES_H

#include "symbols/arch/arch.h"
#include "symbols/types/lines.h"

/* This holds the decoded code of one function, for any number of its lines. */
struct sym_flow_graph;

struct sym_passes {
	DECLARE_VECTOR(const struct sym_row *, rows);
	const char *doubt;	/* says why the hits may not be the passes; or NULL */
};

/* Returns NULL if memory is short. */
struct sym_flow_graph *sym_new_flow_graph(struct sym_line_table *table);

/* Appends the rows for all the copies of the line that the function has. */
void sym_find_passes(struct sym_flow_graph *graph, const char *path, uint32_t line,
		     struct sym_passes *passes);

#endif /* TRACECTL_SYMBOLS_PASSES_H */
