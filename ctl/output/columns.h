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

/* Writes @titles, which ends with NULL, and then @last, the title of the text after the cells. */
static inline void put_heading(struct output *out, const char *const *titles, const char *last)
{
	char *p = put_colour(out, out->position, BOLD);

	for (; *titles; titles++)
		p = align_right(p, put_string(p, *titles), CELL_WIDTH);
	p = put_colour(out, put_string(put_literal(p, "  "), last), PLAIN);
	output_advance(out, put_literal(p, "\n"));
}

/* This comparison sorts the larger value first. */
static inline int descending(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

#endif /* OUTPUT_COLUMNS_H */
