// SPDX-License-Identifier: GPL-2.0-only
/*
 * The summary format: a table of functions with their calls, their total and self
 * time, and percentiles. It prints a flat profile at the end of the trace.
 */
#include <stdlib.h>

#include "output/columns.h"
#include "output/describe.h"
#include "output/profile.h"

/* A loss can take the entry of a call and leave its exit. */
static uint64_t calls_of(const struct function *function)
{
	return function->begun > function->stat.count ? function->begun : function->stat.count;
}

static bool knows_split(const struct function *function)
{
	return function->has_split && !function->lacks_split;
}

static uint64_t sort_key(const struct node *node, enum summary_order order)
{
	const struct split *split = knows_split(node->function) ? node->split : &(struct split){};

	switch (order) {
	case SUMMARY_BY_TOTAL:
		return node->time;
	case SUMMARY_BY_SELF:
		return node->function->self;
	case SUMMARY_BY_CALLS:
		return calls_of(node->function);
	case SUMMARY_BY_MAX:
		return node->function->stat.max;
	case SUMMARY_BY_ON_CPU:
		return split->on_cpu;
	case SUMMARY_BY_ASLEEP:
		return split->asleep;
	case SUMMARY_BY_RUNNABLE:
		return split->runnable;
	default:
		return 0;
	}
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct node *a = *(const struct node *const *)left;
	const struct node *b = *(const struct node *const *)right;
	enum summary_order order = *(enum summary_order *)context;
	int result = descending(sort_key(a, order), sort_key(b, order));

	if (!result && order != SUMMARY_BY_NAME)
		result = descending(calls_of(a->function), calls_of(b->function));
	return result ?: strcmp(a->function->name, b->function->name) ?:
	       strcmp(a->function->file, b->function->file);
}

static void put_row(struct output *out, const struct node *node, bool has_split)
{
	const struct function *function = node->function;
	const struct tctl_stat *stat = &function->stat;
	bool timed = stat->count;
	char *p = put_count_cell(out->position, calls_of(function));

	p = put_time_cell(p, node->time, timed || node->time);
	p = put_time_cell(p, function->self, timed || node->time);
	p = put_time_cell(p, timed ? tctl_stat_percentile(stat, 50) : 0, timed);
	p = put_time_cell(p, timed ? tctl_stat_percentile(stat, 99) : 0, timed);
	p = put_time_cell(p, stat->max, timed);
	if (has_split)
		p = put_split_cells(p, timed && knows_split(function) ? node->split : NULL);
	p = put_string(put_literal(p, "  "), function->prefix);
	p = put_string(p, function->name);
	if (function->is_span)
		p = put_literal(p, " [span]");
	if (*function->file) {
		p = put_literal(put_colour(out, p, DIM), " (");
		p = put_colour(out, put_literal(put_string(p, base_name(function->file)), ")"), PLAIN);
	}
	output_advance(out, put_literal(p, "\n"));
}

static void summary_end(struct output *out)
{
	static const char *const titles[] = { "CALLS", "TOTAL", "SELF", "P50", "P99", "MAX", NULL };
	struct profile *profile = (struct profile *)out;
	const struct node **rows;
	bool has_split = false;
	size_t count = 0;

	profile_end(out);
	rows = output_need(out, calloc(profile->nr_functions + 1, sizeof(*rows)));
	if (!rows)
		return;
	for (const struct node *node = profile->roots; node; node = node->next) {
		rows[count++] = node;
		has_split |= node->function->has_split;
	}
	qsort_r(rows, count, sizeof(*rows), compare_rows, &out->options.order);

	put_heading(out, titles, has_split);
	for (size_t i = 0; i < count; i++)
		put_row(out, rows[i], has_split);
	free(rows);
	if (profile->calls.lost)
		output_printf(out, "\nLOST %lu events: these figures are not exact\n",
			      profile->calls.lost);
	output_gap_lines(out, profile->calls.gaps);
}

static void summary_begin(struct output *out)
{
	profile_begin(out, true);
}

const struct output_format summary_format = {
	.name = "summary",
	.size = sizeof(struct profile),
	.begin = summary_begin,
	.event = profile_event,
	.restart = calls_end,
	.end = summary_end,
	.release = profile_release,
};
