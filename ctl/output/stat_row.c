// SPDX-License-Identifier: GPL-2.0-only
/*
 * Works out the figures of a row from its histograms.
 *
 * Durations are small and positive, but a value can be anything. The last bucket holds all
 * from about 2^38 upwards, and the module adds modulo 2^64. So a figure of a group is given
 * only if the buckets and the extremes settle it, and is otherwise unknown.
 */
#include <sys/param.h>

#include "output/stat_row.h"

#define LAST_BUCKET	(STAT_BUCKETS - 1)
#define WRAP		((__int128)1 << 64)

static struct figure known(__int128 value)
{
	return (struct figure){ value, true };
}

struct tally row_tally(const struct stat_row *row, bool negative)
{
	struct tally tally = { .total = row->total, .min = row->min, .max = row->max };

	if (row->group)
		return negative ? row->group->negative.tally : row->group->positive.tally;
	if (negative || !row->buckets)
		return (struct tally){};
	tally.buckets = (uint64_t *)row->buckets;
	tally.nr_buckets = STAT_BUCKETS;
	for (unsigned int i = 0; i < STAT_BUCKETS; i++)
		tally.count += tally.buckets[i];
	return tally;
}

/* The sums of an interval are read a moment apart, so the parts are kept within the total. */
struct split row_split(const struct stat_row *row)
{
	uint64_t total = row->group ? row->group->positive.tally.total : row->total;
	struct split split = { .asleep = MIN(row->asleep, total) };

	split.runnable = MIN(row->runnable, total - split.asleep);
	split.on_cpu = total - split.asleep - split.runnable;
	return split;
}

static uint64_t least_in(const struct tally *tally, unsigned int bucket)
{
	return MIN(MAX(tctl_stat_bucket_start(bucket), tally->min), tally->max);
}

static uint64_t most_in(const struct tally *tally, unsigned int bucket)
{
	uint64_t end = bucket < LAST_BUCKET ? tctl_stat_bucket_start(bucket + 1) - 1 : UINT64_MAX;

	return MAX(MIN(end, tally->max), tally->min);
}

/* The buckets confine the true total to a range, which often tells how many times it wrapped. */
static struct figure total_of(const struct tally *tally)
{
	__int128 least = 0, most = 0, total = tally->total;

	for (unsigned int i = tally->first; i < tally->first + tally->nr_buckets; i++) {
		least += (__int128)tally_bucket(tally, i) * least_in(tally, i);
		most += (__int128)tally_bucket(tally, i) * most_in(tally, i);
	}
	if (most < WRAP)
		return known(total);
	if (total < least)
		total += (least - total + WRAP - 1) / WRAP * WRAP;
	return (struct figure){ total, total <= most && total + WRAP > most };
}

/* Returns the magnitude that is number @rank from the smallest, which is number 1. */
static struct figure nth_magnitude(const struct stat_side *side, uint64_t rank)
{
	const struct tally *tally = &side->tally;
	unsigned int bucket = tally->first;
	uint64_t below = 0, least, most, middle;
	bool narrow;

	while (bucket < LAST_BUCKET && (below += tally_bucket(tally, bucket)) < rank)
		bucket++;
	least = least_in(tally, bucket);
	most = most_in(tally, bucket);
	narrow = bucket < LAST_BUCKET || most - least <= least / 8;
	if (rank == tally->count)
		return (struct figure){ tally->max, narrow || !side->max_is_bound };
	if (rank == 1)
		return (struct figure){ tally->min, narrow || !side->min_is_bound };
	if (bucket == LAST_BUCKET)
		return (struct figure){ least + (most - least) / 2, narrow };
	middle = (tctl_stat_bucket_start(bucket) + tctl_stat_bucket_start(bucket + 1)) / 2;
	return known(MIN(MAX(middle, least), most));
}

static struct figure group_percentile(const struct stat_group *group, unsigned int percent)
{
	uint64_t negatives = group->negative.tally.count;
	uint64_t count = negatives + group->positive.tally.count;
	uint64_t rank = ((__int128)count * percent + 99) / 100 ?: 1;
	struct figure figure;

	if (rank > negatives)
		return nth_magnitude(&group->positive, rank - negatives);
	figure = nth_magnitude(&group->negative, negatives - rank + 1);
	figure.value = -figure.value;
	return figure;
}

static bool is_rough(const struct stat_side *side, bool largest)
{
	const struct tally *tally = &side->tally;

	/* The first 16 buckets hold one number each. */
	if (tally->min == tally->max || (largest ? tally->max : tally->min) < 16)
		return false;
	return largest ? side->max_is_bound : side->min_is_bound;
}

static struct figures group_figures(const struct stat_group *group)
{
	const struct stat_side *positive = &group->positive, *negative = &group->negative;
	struct figure above = total_of(&positive->tally), below = total_of(&negative->tally);
	uint64_t count = positive->tally.count + negative->tally.count;
	struct figure none = { -(WRAP << 62), false };

	if (!count)
		return (struct figures){ 0, none, none, none, none, none, none, false, false };
	return (struct figures){
		.count = count,
		.total = { above.value - below.value, above.known && below.known },
		.min = group_percentile(group, 0),
		.max = group_percentile(group, 100),
		.p50 = group_percentile(group, 50),
		.p90 = group_percentile(group, 90),
		.p99 = group_percentile(group, 99),
		.rough_min = group->key.value &&
			     (negative->tally.count ? is_rough(negative, true) : is_rough(positive, false)),
		.rough_max = group->key.value &&
			     (positive->tally.count ? is_rough(positive, true) : is_rough(negative, false)),
	};
}

struct figures row_figures(const struct stat_row *row)
{
	struct tctl_stat stat = {
		.count = row_tally(row, false).count, .min = row->min, .max = row->max,
		.buckets = row->buckets, .nr_buckets = STAT_BUCKETS,
	};

	if (row->group)
		return group_figures(row->group);
	if (!stat.count)
		return (struct figures){};
	return (struct figures){
		.count = stat.count,
		.total = known(row->total),
		.min = known(row->min),
		.max = known(row->max),
		.p50 = known(tctl_stat_percentile(&stat, 50)),
		.p90 = known(tctl_stat_percentile(&stat, 90)),
		.p99 = known(tctl_stat_percentile(&stat, 99)),
	};
}

char *put_wide(char *p, __int128 n)
{
	const uint64_t nineteen_digits = 10000000000000000000U;

	if (n < 0)
		return put_wide(put_literal(p, "-"), -n);
	if (n < WRAP)
		return put_unsigned(p, n);
	return put_digits(put_wide(p, n / nineteen_digits), n % nineteen_digits, 19);
}
