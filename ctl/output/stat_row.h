/* SPDX-License-Identifier: GPL-2.0-only */
/* What the text and the JSON of a stat table share: the figures of a row, and its order. */
#ifndef OUTPUT_STAT_ROW_H
#define OUTPUT_STAT_ROW_H

#include "output/format.h"
#include "output/stat.h"

/* A value may be any signed or unsigned number of 64 bits, and a total is larger still. */
struct figure {
	__int128 value;		/* if it is not @known, this is good only for sorting */
	bool known;
};

struct figures {
	uint64_t count;		/* of the numbers in the histogram */
	struct figure total, min, max, p50, p90, p99;
	/* An extreme of values is only a bound of its bucket, which may be no value that occurred. */
	bool rough_min, rough_max;
};

struct figures row_figures(const struct stat_row *row);
/* Returns the histogram of the numbers from zero up, or of those below. It points into @row. */
struct tally row_tally(const struct stat_row *row, bool negative);
struct split row_split(const struct stat_row *row);

char *put_wide(char *p, __int128 n);

/* Returns the field that the figures of @row are of, or NULL if they are durations. */
static inline const char *row_value(const struct stat_row *row)
{
	return row->group ? row->group->key.value : NULL;
}

static inline bool row_is_other(const struct stat_row *row)
{
	return row->group && row->group->key.flags & TCTL_GROUP_OTHER;
}

/* stat_text.c */

/* Writes @count rows as a table, and says that there are @hidden more. */
void stat_put_table(struct output *out, const struct stat_row *rows, size_t count, size_t hidden,
		    const struct stat_options *options);

#endif /* OUTPUT_STAT_ROW_H */
