/* SPDX-License-Identifier: GPL-2.0-only */
/* The rows of a stat table that are groups: those with keys, with a value, or of spans. */
#ifndef OUTPUT_STAT_H
#define OUTPUT_STAT_H

#include <tracectl.h>

#include "output/output.h"
#include "util/tally.h"

/* The numbers of one sign, as magnitudes. */
struct stat_side {
	struct tally tally;
	/* In an interval, an extreme may be only a bound that lies in the right bucket. */
	bool min_is_bound;
	bool max_is_bound;
};

/*
 * A row that has one of these takes its figures from here. Its own @total, @min, @max and
 * @buckets are not used, and its @unfinished counts the hits that are in neither side.
 */
struct stat_group {
	struct tctl_group key;	/* its count and its histograms are not used */
	struct stat_side positive;
	struct stat_side negative;
};

#endif /* OUTPUT_STAT_H */
