// SPDX-License-Identifier: GPL-2.0-only
/* Adding to the cells of groups, and summing them up; see cell.h. */
#include <linux/minmax.h>

#include "base/cell.h"
#include "base/stat.h"

static void raise_to(atomic64_t *extreme, u64 value)
{
	s64 old = atomic64_read(extreme);

	while (unlikely((u64)old < value) && !atomic64_try_cmpxchg(extreme, &old, value))
		;
}

/* The bucket comes last, so that a sum that has the value has its extremes too. */
void tl_cell_add(struct tl_cell *cell, u64 value)
{
	struct tl_cell_histogram *histogram = cell->histogram;

	raise_to(&histogram->max, value);
	raise_to(&histogram->inverted_min, ~value);
	atomic64_add(value, &histogram->total);
	/* Pairs with tl_cell_sum(). */
	smp_mb__after_atomic();
	atomic64_inc(&histogram->buckets[tl_stat_bucket(value)]);
}

/* Adds the parts of a duration that has just been added itself. NULL means they are unknown. */
void tl_cell_add_sched(struct tl_cell *cell, const struct tracectl_record_sched *split)
{
	if (!split) {
		WRITE_ONCE(cell->histogram->unsplit, true);
		return;
	}
	atomic64_add(split->asleep, &cell->histogram->asleep);
	atomic64_add(split->runnable, &cell->histogram->runnable);
}

/* Adds @cell to @sum. It takes GROUP_SCHED from the flags if the cell lacks some split. */
void tl_cell_sum(struct tl_cell_sum *sum, const struct tl_cell *cell, bool measures)
{
	const struct tl_cell_histogram *histogram = cell->histogram;
	struct tracectl_group *group = &sum->group;
	unsigned int i;

	/* A hit that is being added may be in the count and not yet in the histogram. */
	group->count += atomic64_read_acquire(&cell->count);
	if (measures) {
		for (i = 0; i < TRACECTL_STAT_BUCKETS; i++)
			sum->buckets[i] += atomic64_read(&histogram->buckets[i]);
		group->asleep += atomic64_read(&histogram->asleep);
		group->runnable += atomic64_read(&histogram->runnable);
		/* Pairs with tl_cell_add(). */
		smp_rmb();
		group->total += atomic64_read(&histogram->total);
		group->min = min_t(u64, group->min, ~atomic64_read(&histogram->inverted_min));
		group->max = max_t(u64, group->max, atomic64_read(&histogram->max));
		if (READ_ONCE(histogram->unsplit))
			group->flags &= ~TRACECTL_GROUP_SCHED;
	}
}
