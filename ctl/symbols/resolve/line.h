/* SPDX-License-Identifier: GPL-2.0-only */
/* The resolver for source lines, and what a listing of them shares with it. */
#ifndef TRACECTL_SYMBOLS_LINE_H
#define TRACECTL_SYMBOLS_LINE_H

#include "symbols/resolve/passes.h"
#include "symbols/resolve/resolve.h"

/* The query's provider is SOURCE, and its name is LINE. */
int sym_resolve_lines(struct sym_resolver *r, struct sym_patches *patches);
int sym_no_line(struct sym_resolver *r, struct sym_file *file);

/* Sets the address and the arguments of the site for @row. Returns NULL, or a refusal. */
const char *sym_build_line_site(struct sym_resolver *r, struct sym_line_table *table,
				const struct sym_row *row, struct sym_site *site);

#endif /* TRACECTL_SYMBOLS_LINE_H */
