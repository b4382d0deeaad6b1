/* SPDX-License-Identifier: GPL-2.0-only */
/* The cells and headings that the summary and the stat table share. */
#ifndef OUTPUT_COLUMNS_H
#define OUTPUT_COLUMNS_H

#include "output/format.h"

#define CELL_WIDTH 12

static inline char *put_count_cell(char *p, uint64_t count)
{
	return align_right(p, put_unsigned(put_literal(p, " "), count), CELL_WIDTH);
}

/* Writes a dash instead of the time unless it is @known. */
static inline char *put_time_cell(char *p, uint64_t ns, bool known)
{
	char *end = put_literal(p, " ");

	return align_right(p, known ? put_duration(end, ns) : put_literal(end, "-"), CELL_WIDTH);
}

/* Writes dashes if @split is NULL. */
static inline char *put_split_cells(char *p, const struct split *split)
{
	p = put_time_cell(p, split ? split->on_cpu : 0, split);
	p = put_time_cell(p, split ? split->asleep : 0, split);
	return put_time_cell(p, split ? split->runnable : 0, split);
}

/* Writes @titles, which ends with NULL, and with @has_split those of put_split_cells(). */
static inline void put_heading(struct output *out, const char *const *titles, bool has_split)
{
	char *p = put_colour(out, out->position, BOLD);

	for (; *titles; titles++)
		p = align_right(p, put_string(p, *titles), CELL_WIDTH);
	if (has_split)
		p = put_literal(p, "      ON_CPU      ASLEEP    RUNNABLE");
	p = put_colour(out, put_literal(p, "  FUNCTION"), PLAIN);
	output_advance(out, put_literal(p, "\n"));
}

/* This comparison sorts the larger value first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

#endif /* OUTPUT_COLUMNS_H */
