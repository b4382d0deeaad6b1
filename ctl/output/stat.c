// SPDX-License-Identifier: GPL-2.0-only
/*
 * Prints the table, the histograms and the JSON of "tracectl stat". It gets rows of
 * counts that the module has added up, and no events.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "output/columns.h"
#include "output/describe.h"
#include "output/json.h"

#define BAR_WIDTH	40
#define PER_OCTAVE	8	/* buckets; the first eight count as one octave */
#define FEW_BARS	12

static struct tctl_stat stat_of(const struct stat_row *row)
{
	struct tctl_stat stat = { .total = row->total, .min = row->min, .max = row->max };

	if (row->buckets) {
		stat.buckets = row->buckets;
		stat.nr_buckets = STAT_BUCKETS;
	}
	for (unsigned int i = 0; i < stat.nr_buckets; i++)
		stat.count += stat.buckets[i];
	return stat;
}

/* The sums of an interval are read a moment apart, so the parts are kept within the total. */
static struct split split_of_row(const struct stat_row *row)
{
	struct split split = { .asleep = MIN(row->asleep, row->total) };

	split.runnable = MIN(row->runnable, row->total - split.asleep);
	split.on_cpu = row->total - split.asleep - split.runnable;
	return split;
}

static uint64_t percentile(const struct tctl_stat *stat, double percent)
{
	return stat->count ? tctl_stat_percentile(stat, percent) : 0;
}

static uint64_t sort_key(const struct stat_row *row, enum stat_order order)
{
	struct tctl_stat stat;

	switch (order) {
	case STAT_BY_COUNT:
		return row->count;
	case STAT_BY_TOTAL:
		return row->total;
	case STAT_BY_MAX:
		return row->max;
	case STAT_BY_P99:
		stat = stat_of(row);
		return percentile(&stat, 99);
	default:
		return 0;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct stat_row *a = left, *b = right;
	enum stat_order order = *(enum stat_order *)context;

	return descending(sort_key(a, order), sort_key(b, order)) ?: strcmp(a->name, b->name) ?:
	       strcmp(a->probe, b->probe);
}

static char *put_json_time(char *p, uint64_t ns, const struct tctl_stat *stat)
{
	return stat->count ? put_unsigned(p, ns) : put_literal(p, "null");
}

static void put_json_row(struct output *out, const struct stat_row *row,
			 const struct stat_options *options)
{
	struct tctl_stat stat = stat_of(row);
	char *p = put_json(put_literal(out->position, "{\"name\":"), row->name);
	struct split split = split_of_row(row);
	char causes[GAP_CAUSES_SIZE];

	p = put_json(put_key(p, "probe"), row->probe);
	p = put_unsigned(put_key(p, "count"), row->count);
	p = put_json_time(put_key(p, "total"), stat.total, &stat);
	p = put_json_time(put_key(p, "min"), stat.min, &stat);
	p = put_json_time(put_key(p, "max"), stat.max, &stat);
	p = put_json_time(put_key(p, "p50"), percentile(&stat, 50), &stat);
	p = put_json_time(put_key(p, "p90"), percentile(&stat, 90), &stat);
	p = put_json_time(put_key(p, "p99"), percentile(&stat, 99), &stat);
	if (row->has_sched && row->lacks_split) {
		p = put_literal(p, ",\"on_cpu\":null,\"asleep\":null,\"runnable\":null");
	} else if (row->has_sched) {
		p = put_json_time(put_key(p, "on_cpu"), split.on_cpu, &stat);
		p = put_json_time(put_key(p, "asleep"), split.asleep, &stat);
		p = put_json_time(put_key(p, "runnable"), split.runnable, &stat);
	}
	if (row->unfinished)
		p = put_unsigned(put_key(p, "unfinished"), row->unfinished);
	if (options->time)
		p = put_unsigned(put_key(p, "ts"), options->time);
	if (options->interval)
		p = put_unsigned(put_key(p, "interval"), options->interval);
	if (options->lost)
		p = put_unsigned(put_key(p, "lost"), options->lost);
	if (options->gaps) {
		p = put_literal(put_key(p, "gaps"), "[");
		p = put_literal(put_string(p, format_gap_causes(causes, options->gaps, true)), "]");
	}
	output_advance(out, put_literal(p, "}\n"));
}

static char *put_row_name(char *p, const struct stat_row *row)
{
	int kind = kind_by_prefix(row->probe);

	return put_name(put_string(p, kind < 0 ? "" : kind_shown_prefix(kind)), row->name);
}

static void put_row(struct output *out, const struct stat_row *row, bool has_split)
{
	struct split split = split_of_row(row);
	struct tctl_stat stat = stat_of(row);
	char *p = put_count_cell(out->position, row->count);

	p = put_time_cell(p, stat.total, stat.count);
	p = put_time_cell(p, stat.min, stat.count);
	p = put_time_cell(p, percentile(&stat, 50), stat.count);
	p = put_time_cell(p, percentile(&stat, 99), stat.count);
	p = put_time_cell(p, stat.max, stat.count);
	if (has_split)
		p = put_split_cells(p, row->has_sched && !row->lacks_split && stat.count ?
				       &split : NULL);
	p = put_row_name(put_literal(p, "  "), row);
	if (row->unfinished)
		p = put_literal(put_unsigned(put_literal(p, " (no return seen: "), row->unfinished), ")");
	output_advance(out, put_literal(p, "\n"));
}

static uint64_t sum_buckets(const struct tctl_stat *stat, unsigned int first, unsigned int count)
{
	uint64_t sum = 0;

	while (count--)
		sum += stat->buckets[first + count];
	return sum;
}

static void put_bar(struct output *out, unsigned int bucket, unsigned int step, uint64_t count,
		    uint64_t most)
{
	/* The length is rounded up, so that a single call shows. */
	size_t length = (count * BAR_WIDTH + most - 1) / most;
	char *p = put_time_cell(out->position, tctl_stat_bucket_start(bucket), true);
	bool bounded = bucket + step < STAT_BUCKETS;

	p = put_time_cell(put_literal(p, " .."), bounded ? tctl_stat_bucket_start(bucket + step) : 0,
			  bounded);
	p = put_colour(out, put_literal(put_count_cell(p, count), " |"), GREEN);
	p = align_left(p, (char *)memset(p, '#', length) + length, BAR_WIDTH);
	output_advance(out, put_literal(put_colour(out, p, PLAIN), "|\n"));
}

/* Draws a bar for each power of two, or for each part of one if the spread is narrow. */
static void put_histogram(struct output *out, const struct stat_row *row)
{
	struct tctl_stat stat = stat_of(row);
	unsigned int first = 0, last = STAT_BUCKETS - 1, step = 1;
	uint64_t most = 1;
	char *p;

	if (!stat.count)
		return;
	while (!stat.buckets[first])
		first++;
	while (!stat.buckets[last])
		last--;
	while (step < PER_OCTAVE && last / step - first / step >= FEW_BARS)
		step *= 2;
	first -= first % step;
	for (unsigned int i = first; i <= last; i += step) {
		if (sum_buckets(&stat, i, step) > most)
			most = sum_buckets(&stat, i, step);
	}

	p = put_row_name(put_colour(out, put_literal(out->position, "\n"), BOLD), row);
	output_advance(out, put_literal(put_colour(out, p, PLAIN), "\n"));
	for (unsigned int i = first; i <= last; i += step)
		put_bar(out, i, step, sum_buckets(&stat, i, step), most);
}

static void put_table(struct output *out, const struct stat_row *rows, size_t shown, size_t count,
		      const struct stat_options *options)
{
	static const char *const titles[] = { "CALLS", "TOTAL", "MIN", "P50", "P99", "MAX", NULL };
	bool has_split = false;

	for (size_t i = 0; i < shown; i++)
		has_split |= rows[i].has_sched;
	if (options->heading)
		output_printf(out, "%s", options->heading);
	put_heading(out, titles, has_split);
	for (size_t i = 0; i < shown; i++)
		put_row(out, &rows[i], has_split);
	if (shown < count)
		output_printf(out, "%*s  and %zu more\n", (has_split ? 9 : 6) * CELL_WIDTH, "",
			      count - shown);
	for (size_t i = 0; i < shown && i < options->histograms; i++)
		put_histogram(out, &rows[i]);
	if (options->lost)
		output_printf(out, "\nLOST %lu calls: these figures are not exact\n", options->lost);
	output_gap_lines(out, options->gaps);
}

int stat_print(int fd, struct stat_row *rows, size_t nr_rows, const struct stat_options *options)
{
	static const struct output_format plain = { .size = sizeof(struct output) };
	enum stat_order order = options->order;
	size_t count = 0, shown;
	struct output *out;
	int err;

	for (size_t i = 0; i < nr_rows; i++) {
		struct stat_row row = rows[i];

		if (row.count) {
			rows[i] = rows[count];
			rows[count++] = row;
		}
	}
	if (count)
		qsort_r(rows, count, sizeof(*rows), compare_rows, &order);
	shown = options->top && options->top < count ? options->top : count;

	err = output_open(&out, &plain, fd, NULL);
	if (err)
		return err;
	output_set_options(out, &options->output);
	for (size_t i = 0; options->json && i < shown; i++)
		put_json_row(out, &rows[i], options);
	if (!options->json)
		put_table(out, rows, shown, count, options);
	return output_close(out);
}
