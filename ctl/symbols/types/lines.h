/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The source lines of a function, and the variables at one of them.
 *
 * A row of the line table says that the code from some address on belongs to some line. An
 * optimizing gcc also writes a row where each statement begins, so several may share an address.
 */
#ifndef TRACECTL_SYMBOLS_LINES_H
#define TRACECTL_SYMBOLS_LINES_H

#include "symbols/types/types.h"

struct sym_row {
	uint64_t address;
	const char *path;	/* of the source; it may be relative */
	uint32_t line;
	uint32_t column;	/* for a call, this stands for the place in the callee */
	uint32_t view;		/* how many rows have this address before it */
	uint32_t copy;		/* the index of the copy of a function that the line is of */
	bool is_statement;
	bool is_unmarked;	/* gcc has marked no statement in its function */
	bool is_call;		/* it is not in the table, but begins a call that was inlined */
	bool is_stray;		/* DWARF has no scope for its function there */
};

struct sym_spans {
	struct sym_span *v;
	size_t n, room;
};

/* The first copy is the function itself, and the others were inlined into it. */
struct sym_copy {
	Dwarf_Die die;
	uint32_t parent, end;	/* the copies within it are those after it and before @end */
	struct sym_spans code;
	const char *path, *call_path;
	uint32_t line, call_line;
};

/* This says how far the rows tell where a pass through a line begins. */
enum sym_row_style {
	SYM_ROWS_IN_ORDER,	/* the code of a line follows from its first statement */
	SYM_ROWS_MARKED,	/* each copy of each statement has a row */
	SYM_ROWS_MINGLED,	/* only instructions have lines, and they are in any order */
};

/* This is one compiled function, with the pieces that run in its frame. */
struct sym_line_table {
	struct sym_file *file;
	struct sym_subprogram *function;
	uint64_t start;
	enum sym_row_style style;
	DECLARE_VECTOR(struct sym_row, rows);	/* by address */
	DECLARE_VECTOR(struct sym_copy, copies);
};

static inline bool sym_is_inlined_in(const struct sym_line_table *table, uint32_t inner,
				     uint32_t outer)
{
	return outer < inner && inner < table->copies.v[outer].end;
}

/* Tells whether a pass through the line of @row can begin at it. */
static inline bool sym_begins_line(const struct sym_row *row)
{
	return (row->is_statement || row->is_unmarked) && row->line;
}

static inline bool sym_is_same_source(const char *a, const char *b)
{
	return a == b || !strcmp(a, b);
}

/* dwarf_lines.c */

/* Fails, and says what to install, unless the file's lines can be read. */
int sym_load_lines(struct sym_file *file);

/* Returns the table of the function around @address, or NULL. */
struct sym_line_table *sym_line_table_at(struct sym_file *file, uint64_t address);

/* Returns the name of the function that @copy is of, mangled if DWARF has it so. */
const char *sym_copy_name(struct sym_copy *copy);

/* These return a path without "." and "..": with the folder of the build, and without it. */
const char *sym_full_source(const struct sym_line_table *table, const char *path);
const char *sym_short_source(const struct sym_line_table *table, const char *path);

/* Tells whether the last parts of @path are @source. */
bool sym_source_matches(const char *path, const char *source);

struct sym_line_match {
	struct sym_line_table *table;
	const char *path;	/* as its rows have it */
};

struct sym_line_search {
	const char *source;
	uint32_t line;
	DECLARE_VECTOR(struct sym_line_match, matches);	/* the functions that have code of it */
	uint32_t before, after;	/* the nearest other lines that have code, or 0 */
	const char *obstacle;	/* says why a unit that has the source cannot be read */
};

void sym_search_line(struct sym_file *file, struct sym_line_search *search);
void sym_suggest_sources(struct sym_file *file, struct sym_suggestions *nearest);

/* dwarf_locals.c */

/* Returns what a site at @row knows of its variables, or NULL if memory is short. */
struct sym_line_place *sym_new_line_place(struct sym_line_table *table, const struct sym_row *row);

/* Returns the name of a variable that is in scope, or NULL after the last. *@index starts at 0. */
const char *sym_next_local(struct sym_line_place *place, size_t *index);

/* Finds a local variable, or else a global. With -ENOENT it sets no message. */
int sym_find_at_line(struct sym_line_place *place, const char *name, struct sym_variable *variable);

#endif /* TRACECTL_SYMBOLS_LINES_H */
