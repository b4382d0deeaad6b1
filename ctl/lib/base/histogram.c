// SPDX-License-Identifier: GPL-2.0-only
/* Reads the histograms of durations that uapi/rule.h defines. This is arithmetic alone. */
#include <tracectl.h>

uint64_t tctl_stat_bucket_start(unsigned int bucket)
{
	if (bucket < 8)
		return bucket;
	return bucket / 8 > 61 ? UINT64_MAX : (8ULL + bucket % 8) << (bucket / 8 - 1);
}

uint64_t tctl_stat_percentile(const struct tctl_stat *stat, double percent)
{
	double rank = stat->count * percent / 100;
	uint64_t below = 0, middle;
	unsigned int i;

	if (percent <= 0)
		return stat->min;
	for (i = 0; i + 1 < stat->nr_buckets; i++) {
		below += stat->buckets[i];
		if (below >= rank)
			break;
	}
	/* The slowest call is known exactly, and the last bucket has no middle. */
	if (rank > stat->count - 1 || i + 1 >= stat->nr_buckets)
		return stat->max;
	middle = (tctl_stat_bucket_start(i) + tctl_stat_bucket_start(i + 1)) / 2;
	return middle < stat->min ? stat->min : middle > stat->max ? stat->max : middle;
}
