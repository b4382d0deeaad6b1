/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cell holds the counts of one group. Unlike a struct tl_stat it can be shared by CPUs, so it
 * is changed by atomic operations. They are cheap while only one CPU uses it, as is usual.
 * Zeroed memory is an empty cell. Everything here works in any context.
 */
#ifndef TRACECTL_BASE_CELL_H
#define TRACECTL_BASE_CELL_H

#include <linux/atomic.h>
#include <linux/cache.h>

#include "uapi/group.h"
#include "uapi/record.h"
#include "uapi/rule.h"

struct tl_cell_histogram {
	atomic64_t total, inverted_min, max;
	atomic64_t asleep, runnable;
	bool unsplit;			/* some call is missing from those two */
	atomic64_t buckets[TRACECTL_STAT_BUCKETS];
};

struct tl_cell {
	atomic64_t count;
	struct tl_cell_histogram histogram[];	/* one, if the rule measures anything */
};

/* This is the sum of some cells. */
struct tl_cell_sum {
	struct tracectl_group group;
	u64 buckets[TRACECTL_STAT_BUCKETS];
};

void tl_cell_add(struct tl_cell *cell, u64 value);
void tl_cell_add_sched(struct tl_cell *cell, const struct tracectl_record_sched *split);
void tl_cell_sum(struct tl_cell_sum *sum, const struct tl_cell *cell, bool measures);

static inline size_t tl_cell_size(bool measures)
{
	return L1_CACHE_ALIGN(sizeof(struct tl_cell) + measures * sizeof(struct tl_cell_histogram));
}

#endif /* TRACECTL_BASE_CELL_H */
