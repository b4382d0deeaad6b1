// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sorts and picks the rows of "tracectl stat", and prints them as JSON; stat_text.c draws
 * the table. It gets rows of counts that have been added up, and no events.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "output/describe.h"
#include "output/json.h"
#include "output/stat_row.h"

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

struct ranked_row {
	__int128 rank;
	struct stat_row row;
};

static __int128 rank_of(const struct stat_row *row, enum stat_order order)
{
	switch (order) {
	case STAT_BY_COUNT:
		return row->count;
	case STAT_BY_TOTAL:
		return row_figures(row).total.value;
	case STAT_BY_MAX:
		return row_figures(row).max.value;
	case STAT_BY_P99:
		return row_figures(row).p99.value;
	default:
		return 0;
	}
}

static int compare_values(const struct tctl_value *a, const struct tctl_value *b)
{
	int order = COMPARE(a->flags & TCTL_VALUE_NULL, b->flags & TCTL_VALUE_NULL) ?:
		    COMPARE(a->type, b->type);

	if (order || a->flags & TCTL_VALUE_NULL)
		return order;
	if (a->type >= TCTL_VALUE_IPV4 && (a->text || b->text))
		return strcmp(a->text ?: "", b->text ?: "");
	if (TRACECTL_TYPE_IS_DATA(a->type))
		return memcmp(a->data, b->data, MIN(a->size, b->size)) ?: COMPARE(a->size, b->size) ?:
		       COMPARE(a->flags, b->flags);
	if (a->type == TCTL_VALUE_SIGNED || a->type == TCTL_VALUE_ERRNO)
		return COMPARE(a->s, b->s);
	/* With the sign bit set, a greater float has smaller bits. This gives NaN a place too. */
	if (a->type == TCTL_VALUE_FLOAT)
		return a->s < 0 && b->s < 0 ? COMPARE(b->s, a->s) : COMPARE(a->s, b->s);
	return COMPARE(a->u, b->u);
}

static int compare_frames(const struct tctl_frame *a, const struct tctl_frame *b)
{
	return strcmp(a->function ?: "", b->function ?: "") ?: COMPARE(a->address, b->address);
}

/* Ties go by the keys themselves, so that two runs print them in the same order. */
static int compare_keys(const struct tctl_group *a, const struct tctl_group *b)
{
	int order = COMPARE(a->nr_keys, b->nr_keys);

	for (uint32_t i = 0; !order && i < a->nr_keys; i++)
		order = compare_values(&a->keys[i], &b->keys[i]);
	for (uint32_t i = 0; !order && i < MIN(a->nr_frames, b->nr_frames); i++)
		order = compare_frames(a->frames[i], b->frames[i]);
	return order ?: COMPARE(a->nr_frames, b->nr_frames) ?: COMPARE(a->index, b->index);
}

static int compare_rows(const void *left, const void *right)
{
	const struct ranked_row *first = left, *second = right;
	const struct stat_row *a = &first->row, *b = &second->row;

	return COMPARE(row_is_other(a), row_is_other(b)) ?: COMPARE(second->rank, first->rank) ?:
	       strcmp(a->name, b->name) ?: strcmp(a->probe, b->probe) ?:
	       (a->group && b->group ? compare_keys(&a->group->key, &b->group->key) :
				       COMPARE(!b->group, !a->group));
}

/* The hits that did not fit come last. Returns false if memory is short. */
static bool sort_rows(struct stat_row *rows, size_t count, enum stat_order order)
{
	struct ranked_row *ranked = calloc(count + 1, sizeof(*ranked));

	if (!ranked)
		return false;
	for (size_t i = 0; i < count; i++)
		ranked[i] = (struct ranked_row){ rank_of(&rows[i], order), rows[i] };
	qsort(ranked, count, sizeof(*ranked), compare_rows);
	for (size_t i = 0; i < count; i++)
		rows[i] = ranked[i].row;
	free(ranked);
	return true;
}

static char *put_json_figure(char *p, struct figure figure)
{
	return figure.known ? put_wide(p, figure.value) : put_literal(p, "null");
}

static char *put_json_keys(struct output *out, char *p, const struct tctl_group *key)
{
	if (key->flags & TCTL_GROUP_OTHER)
		return put_literal(p, ",\"by\":null,\"other\":true");
	if (!key->nr_keys && !(key->flags & TCTL_GROUP_HAS_STACK))
		return p;

	p = put_literal(put_key(p, "by"), "{");
	for (uint32_t i = 0; i < key->nr_keys; i++) {
		p = put_json(put_string(output_advance(out, p), i ? "," : ""), key->keys[i].name);
		p = put_json_value(put_literal(p, ":"), &key->keys[i], false);
	}
	if (key->flags & TCTL_GROUP_HAS_STACK) {
		p = put_literal(put_string(p, key->nr_keys ? "," : ""), "\"$stack\":[");
		for (uint32_t i = 0; i < key->nr_frames; i++)
			p = put_json_frame(put_string(output_advance(out, p), i ? "," : ""),
					   key->frames[i]);
		p = put_literal(p, "]");
	}
	p = put_json_remarks(output_advance(out, put_literal(p, "}")), key->keys, key->nr_keys);
	return key->flags & TCTL_GROUP_STACK_CUT ? put_literal(put_key(p, "stack_cut"), "true") : p;
}

static char *put_json_split(char *p, const struct stat_row *row, bool known)
{
	struct split split = row_split(row);

	p = put_json_figure(put_key(p, "on_cpu"), (struct figure){ split.on_cpu, known });
	p = put_json_figure(put_key(p, "asleep"), (struct figure){ split.asleep, known });
	return put_json_figure(put_key(p, "runnable"), (struct figure){ split.runnable, known });
}

static char *put_json_rough(char *p, const struct figures *figures)
{
	if (!figures->rough_min && !figures->rough_max)
		return p;
	p = put_string(put_key(p, "approximate"), figures->rough_min ? "[\"min\"" : "[");
	if (figures->rough_max)
		p = put_string(p, figures->rough_min ? ",\"max\"" : "\"max\"");
	return put_literal(p, "]");
}

static void put_json_row(struct output *out, const struct stat_row *row,
			 const struct stat_options *options)
{
	char *p = put_json(put_literal(out->position, "{\"name\":"), row->name);
	struct figures figures = row_figures(row);
	char causes[GAP_CAUSES_SIZE];

	p = put_json(put_key(p, "probe"), row->probe);
	if (row->group)
		p = put_json_keys(out, p, &row->group->key);
	if (row_value(row))
		p = put_json(put_key(p, "value"), row_value(row));
	p = put_unsigned(put_key(p, "count"), row->count);
	p = put_json_figure(put_key(p, "total"), figures.total);
	p = put_json_figure(put_key(p, "min"), figures.min);
	p = put_json_figure(put_key(p, "max"), figures.max);
	p = put_json_figure(put_key(p, "p50"), figures.p50);
	p = put_json_figure(put_key(p, "p90"), figures.p90);
	p = put_json_figure(put_key(p, "p99"), figures.p99);
	p = put_json_rough(p, &figures);
	if (row->has_sched)
		p = put_json_split(p, row, figures.count && !row->lacks_split);
	if (row->unfinished)
		p = put_unsigned(row_value(row) ? put_key(p, "no_value") : put_key(p, "unfinished"),
				 row->unfinished);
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

static void swap_rows(struct stat_row *a, struct stat_row *b)
{
	struct stat_row row = *a;

	*a = *b;
	*b = row;
}

/* A group's call may be counted in one interval and timed in the next. */
static bool is_empty(const struct stat_row *row)
{
	return !row->count &&
	       !(row->group && (row->group->positive.tally.count || row->group->negative.tally.count));
}

int stat_print(int fd, struct stat_row *rows, size_t nr_rows, const struct stat_options *options)
{
	static const struct output_format plain = { .size = sizeof(struct output) };
	size_t count = 0, shown = 0;
	struct output *out;
	int err;

	for (size_t i = 0; i < nr_rows; i++) {
		if (!is_empty(&rows[i]))
			swap_rows(&rows[i], &rows[count++]);
	}
	if (!sort_rows(rows, count, options->order))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		if (!options->top || i < options->top || row_is_other(&rows[i]))
			swap_rows(&rows[i], &rows[shown++]);
	}

	err = output_open(&out, &plain, fd, NULL);
	if (err)
		return err;
	output_set_options(out, &options->output);
	for (size_t i = 0; options->json && i < shown; i++)
		put_json_row(out, &rows[i], options);
	if (!options->json)
		stat_put_table(out, rows, shown, count - shown, options);
	return output_close(out);
}
