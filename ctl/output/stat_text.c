// SPDX-License-Identifier: GPL-2.0-only
/*
 * Draws the table and the histograms of "tracectl stat". The keys of groups follow the
 * function, in a column each, and a stack goes below its row.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "output/columns.h"
#include "output/describe.h"
#include "output/stat_row.h"

#define BAR_WIDTH	40
#define PER_OCTAVE	8	/* buckets; the first eight count as one octave */
#define FEW_BARS	12
#define FEW_EMPTY_BARS	3
#define NR_FIGURES	5	/* in a row */
#define MAX_PADDED	48	/* a longer name or key does not widen its column */
#define STACK_INDENT	(CELL_WIDTH + 2)

struct key_column {
	const char *name;
	size_t width;
};

struct layout {
	size_t figure_width;
	bool has_split;
	size_t value_width;	/* 0 if all figures are durations */
	size_t function_width;
	/* The rules of a named session can have different keys, and each gets a column. */
	struct key_column *keys;
	size_t nr_keys;
};

static char *put_row_name(char *p, const struct stat_row *row)
{
	int kind = kind_by_prefix(row->probe);

	return put_name(put_string(p, kind < 0 ? "" : kind_shown_prefix(kind)), row->name);
}

static char *put_figure(char *p, const struct stat_row *row, struct figure figure, size_t width)
{
	char *end = put_literal(p, " ");

	if (!figure.known)
		end = put_literal(end, "-");
	else if (row_value(row))
		end = put_wide(end, figure.value);
	else
		end = put_duration(end, figure.value);
	return align_right(p, end, width);
}

/* Writes the figure of column @n. */
static char *put_nth_figure(char *p, const struct stat_row *row, const struct figures *all, int n,
			    size_t width)
{
	const struct figure figures[NR_FIGURES] = { all->total, all->min, all->p50, all->p99, all->max };
	const bool rough[NR_FIGURES] = { [1] = all->rough_min, [4] = all->rough_max };

	if (rough[n] && figures[n].known)
		return align_right(p, put_wide(put_literal(p, " ~"), figures[n].value), width);
	return put_figure(p, row, figures[n], width);
}

/* Widens a column for the text up to @end, which is at the output's position only to be measured. */
static void widen(const struct output *out, size_t *width, const char *end)
{
	*width = MAX(*width, MIN(text_width(out->position, end), MAX_PADDED));
}

static struct key_column *column_of(struct output *out, struct layout *layout, const char *name)
{
	struct key_column *keys;

	for (size_t i = 0; i < layout->nr_keys; i++) {
		if (!strcmp(layout->keys[i].name, name))
			return &layout->keys[i];
	}
	keys = output_need(out, reallocarray(layout->keys, layout->nr_keys + 1, sizeof(*keys)));
	if (!keys)
		return NULL;
	layout->keys = keys;
	keys += layout->nr_keys++;
	*keys = (struct key_column){ .name = name };
	widen(out, &keys->width, put_name(out->position, name));
	return keys;
}

static void measure_row(struct output *out, struct layout *layout, const struct stat_row *row)
{
	struct figures figures;

	layout->has_split |= row->has_sched;
	widen(out, &layout->function_width, put_row_name(out->position, row));
	for (uint32_t i = 0; row->group && i < row->group->key.nr_keys; i++) {
		const struct tctl_value *value = &row->group->key.keys[i];
		struct key_column *column = column_of(out, layout, value->name);

		if (column)
			widen(out, &column->width, put_value(out->position, value));
	}
	if (!row_value(row))
		return;
	widen(out, &layout->value_width, put_literal(out->position, "OF"));
	widen(out, &layout->value_width, put_name(out->position, row_value(row)));
	figures = row_figures(row);
	for (int i = 0; i < NR_FIGURES; i++)
		widen(out, &layout->figure_width, put_nth_figure(out->position, row, &figures, i, 0));
}

/*
 * The columns from the function on are aligned to the left. The spaces after a cell are owed
 * until another cell follows, so that no line ends in them.
 */
struct cells {
	char *start;
	size_t owed;
};

static char *begin_cell(struct output *out, struct cells *cells, char *p)
{
	p = output_advance(out, p);
	cells->start = (char *)memset(p, ' ', cells->owed + 2) + cells->owed + 2;
	return cells->start;
}

static char *end_cell(struct cells *cells, char *p, size_t width)
{
	cells->owed = width - MIN(text_width(cells->start, p), width);
	return p;
}

static void put_titles(struct output *out, const struct layout *layout)
{
	static const char *const titles[NR_FIGURES] = { "TOTAL", "MIN", "P50", "P99", "MAX" };
	char *p = put_colour(out, out->position, BOLD);
	struct cells cells = {};

	p = align_right(p, put_literal(p, "CALLS"), CELL_WIDTH);
	for (int i = 0; i < NR_FIGURES; i++)
		p = align_right(p, put_string(p, titles[i]), layout->figure_width);
	if (layout->has_split)
		p = put_literal(p, "      ON_CPU      ASLEEP    RUNNABLE");
	if (layout->value_width)
		p = end_cell(&cells, put_string(begin_cell(out, &cells, p), "OF"), layout->value_width);
	p = end_cell(&cells, put_string(begin_cell(out, &cells, p), "FUNCTION"),
		     layout->function_width);
	for (size_t i = 0; i < layout->nr_keys; i++)
		p = end_cell(&cells, put_name(begin_cell(out, &cells, p), layout->keys[i].name),
			     layout->keys[i].width);
	output_advance(out, put_literal(put_colour(out, p, PLAIN), "\n"));
}

static char *put_key_cells(struct output *out, struct cells *cells, char *p,
			   const struct layout *layout, const struct tctl_group *key)
{
	if (key->flags & TCTL_GROUP_OTHER)
		return put_string(begin_cell(out, cells, p), "(other)");
	for (size_t i = 0; i < layout->nr_keys; i++) {
		const struct key_column *column = &layout->keys[i];
		uint32_t n = 0;

		while (n < key->nr_keys && strcmp(key->keys[n].name, column->name))
			n++;
		if (n < key->nr_keys)
			p = end_cell(cells, put_value(begin_cell(out, cells, p), &key->keys[n]),
				     column->width);
		else
			cells->owed += 2 + column->width;
	}
	return p;
}

static void put_frame_line(struct output *out, const struct tctl_frame *frame)
{
	char *p = align_left(out->position, out->position, STACK_INDENT);

	output_advance(out, put_literal(put_frame(p, frame), "\n"));
}

static void put_stack(struct output *out, const struct stat_row *row)
{
	for (uint32_t i = 0; row->group && i < row->group->key.nr_frames; i++)
		put_frame_line(out, row->group->key.frames[i]);
	if (row->group && row->group->key.flags & TCTL_GROUP_STACK_CUT)
		put_frame_line(out, &cut_mark);
}

static void put_row(struct output *out, const struct layout *layout, const struct stat_row *row)
{
	char *p = put_count_cell(out->position, row->count);
	struct figures figures = row_figures(row);
	struct split split = row_split(row);
	struct cells cells = {};

	for (int i = 0; i < NR_FIGURES; i++)
		p = put_nth_figure(p, row, &figures, i, layout->figure_width);
	if (layout->has_split)
		p = put_split_cells(p, row->has_sched && !row->lacks_split && figures.count ?
				       &split : NULL);
	if (layout->value_width)
		p = end_cell(&cells, put_name(begin_cell(out, &cells, p), row_value(row) ?: ""),
			     layout->value_width);
	p = end_cell(&cells, put_row_name(begin_cell(out, &cells, p), row), layout->function_width);
	if (row->group)
		p = put_key_cells(out, &cells, p, layout, &row->group->key);
	if (row->unfinished) {
		p = put_string(p, row_value(row) ? " (no value: " : " (no return seen: ");
		p = put_literal(put_unsigned(p, row->unfinished), ")");
	}
	output_advance(out, put_literal(p, "\n"));
	put_stack(out, row);
}

/* The bars of the numbers of one sign stand for its buckets from @first to @last. */
struct bars {
	struct tally tally;
	bool negative;
	unsigned int first, last;
};

struct histogram {
	const struct stat_row *row;
	unsigned int step;	/* buckets to a bar */
	uint64_t most;		/* in one bar */
	size_t width;		/* of a bound */
};

static struct bars bars_of(const struct stat_row *row, bool negative)
{
	struct bars bars = { row_tally(row, negative), negative, 0, STAT_BUCKETS - 1 };

	while (bars.tally.count && !tally_bucket(&bars.tally, bars.first))
		bars.first++;
	while (bars.tally.count && !tally_bucket(&bars.tally, bars.last))
		bars.last--;
	return bars;
}

static unsigned int count_bars(const struct bars *bars, unsigned int step)
{
	return bars->tally.count ? bars->last / step - bars->first / step + 1 : 0;
}

/* Returns the first bucket of bar @n, counted from the least number. */
static unsigned int bar_start(const struct bars *bars, unsigned int step, unsigned int n)
{
	return (bars->negative ? bars->last / step - n : bars->first / step + n) * step;
}

static uint64_t bar_count(const struct bars *bars, unsigned int step, unsigned int n)
{
	uint64_t sum = 0;

	for (unsigned int i = 0; i < step; i++)
		sum += tally_bucket(&bars->tally, bar_start(bars, step, n) + i);
	return sum;
}

/* A bar of durations ends where the next begins. One of values names its last number. */
static void find_bounds(const struct histogram *histogram, const struct bars *bars, unsigned int n,
			struct figure *low, struct figure *high)
{
	unsigned int bucket = bar_start(bars, histogram->step, n), next = bucket + histogram->step;
	__int128 start = tctl_stat_bucket_start(bucket), end = tctl_stat_bucket_start(next);
	bool values = row_value(histogram->row);

	if (values)
		end = next < STAT_BUCKETS ? end - 1 : bars->tally.max;
	*low = (struct figure){ bars->negative ? -end : start, true };
	*high = (struct figure){ bars->negative ? -(start ?: 1) : end, values || next < STAT_BUCKETS };
}

static void measure_bars(struct output *out, struct histogram *histogram, const struct bars *bars)
{
	struct figure low, high;

	for (unsigned int n = 0; n < count_bars(bars, histogram->step); n++) {
		histogram->most = MAX(histogram->most, bar_count(bars, histogram->step, n));
		find_bounds(histogram, bars, n, &low, &high);
		widen(out, &histogram->width, put_figure(out->position, histogram->row, low, 0));
		widen(out, &histogram->width, put_figure(out->position, histogram->row, high, 0));
	}
}

/* Values can lie far apart, so a long run of empty bars is one line. Returns its last bar. */
static unsigned int end_of_line(const struct histogram *histogram, const struct bars *bars,
				unsigned int n)
{
	unsigned int next = n;

	while (row_value(histogram->row) && !bar_count(bars, histogram->step, next))
		next++;
	return next - n > FEW_EMPTY_BARS ? next - 1 : n;
}

static void put_bars(struct output *out, const struct histogram *histogram, const struct bars *bars)
{
	for (unsigned int n = 0; n < count_bars(bars, histogram->step); n++) {
		uint64_t count = bar_count(bars, histogram->step, n);
		/* The length is rounded up, so that a single call shows. */
		size_t length = (count * BAR_WIDTH + histogram->most - 1) / histogram->most;
		struct figure low, high;
		char *p;

		find_bounds(histogram, bars, n, &low, &high);
		p = put_figure(out->position, histogram->row, low, histogram->width);
		n = end_of_line(histogram, bars, n);
		find_bounds(histogram, bars, n, &low, &high);
		p = put_figure(put_literal(p, " .."), histogram->row, high, histogram->width);
		p = put_colour(out, put_literal(put_count_cell(p, count), " |"), GREEN);
		p = align_left(p, (char *)memset(p, '#', length) + length, BAR_WIDTH);
		output_advance(out, put_literal(put_colour(out, p, PLAIN), "|\n"));
	}
}

static void put_histogram_title(struct output *out, const struct stat_row *row)
{
	char *p = put_colour(out, put_literal(out->position, "\n"), BOLD);

	if (row_value(row))
		p = put_literal(put_name(p, row_value(row)), " of ");
	p = put_row_name(p, row);
	for (uint32_t i = 0; row->group && i < row->group->key.nr_keys; i++) {
		const struct tctl_value *value = &row->group->key.keys[i];

		p = put_name(put_literal(output_advance(out, p), ", "), value->name);
		p = put_value(put_literal(p, "="), value);
	}
	if (row_is_other(row))
		p = put_literal(p, " (other)");
	output_advance(out, put_literal(put_colour(out, p, PLAIN), "\n"));
	put_stack(out, row);
}

/* Draws a bar for each power of two, or for each part of one if the spread is narrow. */
static void put_histogram(struct output *out, const struct stat_row *row)
{
	struct histogram histogram = { .row = row, .step = 1, .width = CELL_WIDTH };
	struct bars below = bars_of(row, true), above = bars_of(row, false);

	if (!below.tally.count && !above.tally.count)
		return;
	while (histogram.step < PER_OCTAVE &&
	       count_bars(&below, histogram.step) + count_bars(&above, histogram.step) > FEW_BARS)
		histogram.step *= 2;
	measure_bars(out, &histogram, &below);
	measure_bars(out, &histogram, &above);

	put_histogram_title(out, row);
	put_bars(out, &histogram, &below);
	put_bars(out, &histogram, &above);
}

void stat_put_table(struct output *out, const struct stat_row *rows, size_t count, size_t hidden,
		    const struct stat_options *options)
{
	struct layout layout = { .figure_width = CELL_WIDTH, .function_width = strlen("FUNCTION") };
	size_t indent;

	for (size_t i = 0; i < count; i++)
		measure_row(out, &layout, &rows[i]);
	indent = (layout.has_split ? 4 : 1) * CELL_WIDTH + NR_FIGURES * layout.figure_width;

	if (options->heading)
		output_printf(out, "%s", options->heading);
	put_titles(out, &layout);
	for (size_t i = 0; i < count; i++)
		put_row(out, &layout, &rows[i]);
	if (hidden)
		output_printf(out, "%*s  and %zu more\n", (int)indent, "", hidden);
	for (size_t i = 0; i < count && i < options->histograms; i++)
		put_histogram(out, &rows[i]);
	if (options->lost)
		output_printf(out, "\nLOST %lu calls: these figures are not exact\n", options->lost);
	output_gap_lines(out, options->gaps);
	free(layout.keys);
}
