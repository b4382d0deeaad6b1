// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the counts of a session, and makes the rows of a stat table from them.
 *
 * The counts only grow, and are never reset. An interval shows the difference from the
 * reading before, so no call is dropped or counted twice between the two.
 */
#include <search.h>
#include <string.h>
#include <sys/param.h>

#include "cli/cli.h"
#include "cli/counts.h"
#include "output/stat.h"
#include "util/kinds.h"

_Static_assert(STAT_BUCKETS == TRACECTL_STAT_BUCKETS, "a row has as many buckets as a probe");

struct reading {
	uint64_t calls;
	uint64_t total;
	uint64_t min;
	uint64_t max;
	uint64_t asleep;
	uint64_t runnable;
	bool lacks_split;	/* some timed call is in neither of those */
	uint64_t buckets[TRACECTL_STAT_BUCKETS];
};

/*
 * A row adds up the sites that share a spec, as those of a marker do. It is made at
 * the first hit.
 */
struct function {
	char *spec;
	char *name;
	struct reading now;
	struct reading before;
	bool times_all;		/* each call that returns is in the histogram */
	bool has_sched;
	uint64_t shown[TRACECTL_STAT_BUCKETS];	/* the buckets of its row */
};

/* A row for one of the reader's groups. Most are small, so these hold only the buckets in use. */
struct group_reading {
	uint64_t calls;
	struct tally positive;
	struct tally negative;
	uint64_t asleep;
	uint64_t runnable;
	bool lacks_split;
};

struct group {
	struct group_reading now;
	struct group_reading before;
	struct stat_group shown;
};

static int compare_specs(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Returns whether each call of @probe that returns is in its histogram. */
static bool times_all(const struct tctl_probe *probe)
{
	return !(probe->flags & TCTL_RULE_ENTRY_ONLY) && probe->sample <= 1 &&
	       !kind_has(probe->kind, KIND_NO_EXIT);
}

static struct function *function_of(struct counts *counts, const struct tctl_probe *probe)
{
	struct function **found = tfind(&probe->spec, &counts->by_spec, compare_specs);
	struct function *function;

	if (found)
		return *found;
	function = cli_need(calloc(1, sizeof(*function)));
	function->spec = cli_need(strdup(probe->spec));
	function->name = cli_need(strdup(probe->name));
	function->now.min = UINT64_MAX;
	function->times_all = times_all(probe);
	function->has_sched = probe->flags & TCTL_RULE_SCHED;
	cli_need(tsearch(function, &counts->by_spec, compare_specs));
	counts->functions = cli_grow(counts->functions, counts->nr_functions,
				     sizeof(*counts->functions));
	counts->functions[counts->nr_functions++] = function;
	return function;
}

static void free_function(void *item)
{
	struct function *function = item;

	free(function->spec);
	free(function->name);
	free(function);
}

static int read_probe(void *context, const struct tctl_probe_status *status)
{
	const struct tctl_stat *stat = status->stat;
	uint32_t flags = status->probe->flags;
	struct reading *now;

	if (!status->hits || !(flags & TCTL_RULE_STAT) ||
	    flags & (TCTL_RULE_GROUPED | TCTL_RULE_BEGINS_SPAN | TCTL_RULE_ENDS_SPAN))
		return 0;
	now = &function_of(context, status->probe)->now;
	now->calls += status->hits;
	if (!stat || !stat->count)
		return 0;
	now->total += stat->total;
	now->lacks_split |= !(stat->flags & TCTL_STAT_HAS_SCHED);
	now->asleep += stat->asleep;
	now->runnable += stat->runnable;
	now->min = MIN(now->min, stat->min);
	now->max = MAX(now->max, stat->max);
	for (size_t i = 0; i < MIN(stat->nr_buckets, ARRAY_SIZE(now->buckets)); i++)
		now->buckets[i] += stat->buckets[i];
	return 0;
}

/* A count shrinks when a kernel module takes its functions away. */
static uint64_t growth(uint64_t now, uint64_t before)
{
	return now > before ? now - before : 0;
}

static uint64_t untimed_calls(const struct reading *reading)
{
	uint64_t timed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(reading->buckets); i++)
		timed += reading->buckets[i];
	return growth(reading->calls, timed);
}

/*
 * Bounds the largest number of an interval, which is in @bucket, by the largest so far and by
 * the interval's @total. A total below the bucket has given that number to the interval before.
 */
static uint64_t bound_of_max(unsigned int bucket, uint64_t max, uint64_t total)
{
	if (bucket + 1 == STAT_BUCKETS)
		return max;
	max = MIN(max, tctl_stat_bucket_start(bucket + 1) - 1);
	return total >= tctl_stat_bucket_start(bucket) ? MIN(max, total) : max;
}

/*
 * Makes a row of the latest reading, and readies @function for the next. An extreme is
 * exact in the first reading; later it may be the bound of its bucket.
 */
static struct stat_row take_row(struct function *function)
{
	struct reading *now = &function->now, *before = &function->before;
	struct stat_row row = {
		.probe = function->spec,
		.name = function->name,
		.count = growth(now->calls, before->calls),
		.total = growth(now->total, before->total),
		.has_sched = function->has_sched,
		.lacks_split = now->lacks_split,
		.asleep = growth(now->asleep, before->asleep),
		.runnable = growth(now->runnable, before->runnable),
	};

	if (function->times_all)
		row.unfinished = growth(untimed_calls(now), untimed_calls(before));
	for (size_t i = 0; i < ARRAY_SIZE(now->buckets); i++) {
		function->shown[i] = growth(now->buckets[i], before->buckets[i]);
		if (!function->shown[i])
			continue;
		if (!row.buckets)
			row.min = MAX(now->min, tctl_stat_bucket_start(i));
		row.max = bound_of_max(i, now->max, row.total);
		row.buckets = function->shown;
	}
	*before = *now;
	return row;
}

static void add_tally(struct tally *tally, const struct tally *more)
{
	cli_need(tally_add(tally, more) ? tally : NULL);
}

static void add_stat(struct tally *tally, const struct tctl_stat *stat)
{
	add_tally(tally, &(struct tally){
		.total = stat->total, .min = stat->min, .max = stat->max,
		.nr_buckets = stat->nr_buckets, .buckets = (uint64_t *)stat->buckets,
	});
}

static int read_group(void *context, const struct tctl_group *given)
{
	struct counts *counts = context;
	struct group *group;

	if (counts->ignores_spans && given->probe->flags & TCTL_RULE_BEGINS_SPAN)
		return 0;
	group = cli_need(table_get(&counts->groups, given->index, sizeof(*group)));
	/* A report that is being written may be using the key, which never changes. */
	if (!group->shown.key.probe)
		group->shown.key = *given;
	group->now.calls = given->count;
	group->now.asleep = given->stat->asleep;
	group->now.runnable = given->stat->runnable;
	group->now.lacks_split = given->stat->count && !(given->stat->flags & TCTL_STAT_HAS_SCHED);
	add_stat(&group->now.positive, given->stat);
	add_stat(&group->now.negative, given->negative);
	return 0;
}

static void clear_reading(struct group_reading *reading)
{
	tally_clear(&reading->positive);
	tally_clear(&reading->negative);
	*reading = (struct group_reading){
		.positive = reading->positive, .negative = reading->negative,
	};
}

int counts_read(struct counts *counts, struct tctl *tctl, const char *session,
		struct tctl_reader *reader)
{
	struct group *group;

	for (size_t i = 0; i < counts->nr_functions; i++)
		counts->functions[i]->now = (struct reading){ .min = UINT64_MAX };
	for (size_t at = 0; (group = table_next(&counts->groups, &at));)
		clear_reading(&group->now);
	return tctl_query_probes(tctl, session, TCTL_QUERY_HITS | TCTL_QUERY_STAT, read_probe,
				 counts) ?:
	       tctl_reader_groups(reader, read_group, counts);
}

/* Where an extreme is not new, only its bucket is known, unless the total settles it. */
static void find_extremes(struct stat_side *side, const struct tally *before, unsigned int lowest,
			  unsigned int highest)
{
	struct tally *tally = &side->tally;

	side->min_is_bound = before->count && tally->min >= before->min;
	side->max_is_bound = before->count && tally->max <= before->max;
	if (side->max_is_bound)
		tally->max = bound_of_max(highest, tally->max, tally->total);
	if (side->min_is_bound)
		tally->min = MIN(MAX(tally->min, tctl_stat_bucket_start(lowest)), tally->max);

	if (tally->count == 1 && tally->total >= tally->min && tally->total <= tally->max)
		tally->min = tally->total;
	if ((__uint128_t)tally->count * tally->min == tally->total &&
	    (__uint128_t)tally->count * tally->max <= UINT64_MAX) {
		tally->max = tally->min;
		side->min_is_bound = false;
		side->max_is_bound = false;
	}
}

/* Gives @side what @now has gained, and makes @before the same as @now. */
static void take_side(struct stat_side *side, const struct tally *now, struct tally *before)
{
	unsigned int lowest = STAT_BUCKETS, highest = 0;
	uint64_t buckets[STAT_BUCKETS];
	struct tally gain = *now;

	for (unsigned int i = now->first; i < now->first + now->nr_buckets; i++) {
		buckets[i - now->first] = growth(tally_bucket(now, i), tally_bucket(before, i));
		if (buckets[i - now->first]) {
			lowest = MIN(lowest, i);
			highest = i;
		}
	}
	gain.buckets = buckets;
	gain.total -= before->total;
	tally_clear(&side->tally);
	add_tally(&side->tally, &gain);
	/* A sum that has run ahead of its buckets waits for them. */
	if (!side->tally.count)
		return;
	find_extremes(side, before, lowest, highest);
	tally_clear(before);
	add_tally(before, now);
}

static uint64_t calls_without_number(const struct group_reading *reading)
{
	return growth(reading->calls, reading->positive.count + reading->negative.count);
}

static struct stat_row take_group_row(struct group *group)
{
	struct group_reading *now = &group->now, *before = &group->before;
	const struct tctl_probe *probe = group->shown.key.probe;
	bool of_values = group->shown.key.flags & TCTL_GROUP_OF_VALUES;
	struct stat_row row = {
		.probe = probe->spec,
		.name = probe->name,
		.has_sched = probe->flags & TCTL_RULE_SCHED && !of_values,
		.lacks_split = now->lacks_split,
		.group = &group->shown,
	};

	/* The counts of a named session's rule start again when it is enabled anew. */
	if (now->calls < before->calls)
		clear_reading(before);
	row.count = now->calls - before->calls;
	row.asleep = growth(now->asleep, before->asleep);
	row.runnable = growth(now->runnable, before->runnable);
	if (of_values || times_all(probe))
		row.unfinished = growth(calls_without_number(now), calls_without_number(before));

	take_side(&group->shown.positive, &now->positive, &before->positive);
	take_side(&group->shown.negative, &now->negative, &before->negative);
	before->calls = now->calls;
	before->asleep = now->asleep;
	before->runnable = now->runnable;
	return row;
}

struct stat_row *counts_take_rows(struct counts *counts, size_t *nr_rows)
{
	struct stat_row *rows = cli_need(calloc(counts->nr_functions + counts->groups.count + 1,
						sizeof(*rows)));
	struct group *group;

	for (*nr_rows = 0; *nr_rows < counts->nr_functions; ++*nr_rows)
		rows[*nr_rows] = take_row(counts->functions[*nr_rows]);
	for (size_t at = 0; (group = table_next(&counts->groups, &at));)
		rows[(*nr_rows)++] = take_group_row(group);
	return rows;
}

static void free_group(void *item)
{
	struct group *group = item;

	tally_free(&group->now.positive);
	tally_free(&group->now.negative);
	tally_free(&group->before.positive);
	tally_free(&group->before.negative);
	tally_free(&group->shown.positive.tally);
	tally_free(&group->shown.negative.tally);
	free(group);
}

void counts_free(struct counts *counts)
{
	tdestroy(counts->by_spec, free_function);
	free(counts->functions);
	table_free(&counts->groups, free_group);
}
