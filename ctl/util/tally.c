// SPDX-License-Identifier: GPL-2.0-only
/* Adds up histograms, and widens their range of buckets as needed. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/tally.h"

/* Makes room for the buckets from @first to just before @end. */
static bool cover_buckets(struct tally *tally, unsigned int first, unsigned int end)
{
	uint64_t *buckets;

	if (tally->nr_buckets) {
		first = MIN(first, tally->first);
		end = MAX(end, tally->first + tally->nr_buckets);
	}
	if (end - first == tally->nr_buckets)
		return true;
	buckets = calloc(end - first, sizeof(*buckets));
	if (!buckets)
		return false;
	for (unsigned int i = first; i < end; i++)
		buckets[i - first] = tally_bucket(tally, i);
	free(tally->buckets);
	tally->buckets = buckets;
	tally->first = first;
	tally->nr_buckets = end - first;
	return true;
}

bool tally_add(struct tally *tally, const struct tally *more)
{
	unsigned int first = more->first, end = MIN(first + more->nr_buckets, TRACECTL_STAT_BUCKETS);

	while (first < end && !tally_bucket(more, first))
		first++;
	while (first < end && !tally_bucket(more, end - 1))
		end--;
	if (first >= end)
		return true;
	if (!cover_buckets(tally, first, end))
		return false;

	tally->total += more->total;
	tally->min = tally->count ? MIN(tally->min, more->min) : more->min;
	tally->max = MAX(tally->max, more->max);
	for (unsigned int i = first; i < end; i++) {
		tally->buckets[i - tally->first] += tally_bucket(more, i);
		tally->count += tally_bucket(more, i);
	}
	return true;
}

bool tally_add_number(struct tally *tally, uint64_t number)
{
	unsigned int shift = 60 - __builtin_clzll(number | 8);
	uint64_t one = 1;

	return tally_add(tally, &(struct tally){
		.total = number, .min = number, .max = number,
		.first = MIN(8 * shift + (number >> shift), TRACECTL_STAT_BUCKETS - 1),
		.nr_buckets = 1, .buckets = &one,
	});
}

void tally_clear(struct tally *tally)
{
	tally->count = 0;
	tally->total = 0;
	tally->min = 0;
	tally->max = 0;
	if (tally->nr_buckets)
		memset(tally->buckets, 0, tally->nr_buckets * sizeof(*tally->buckets));
}

void tally_free(struct tally *tally)
{
	free(tally->buckets);
	*tally = (struct tally){};
}
