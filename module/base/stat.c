// SPDX-License-Identifier: GPL-2.0-only
/*
 * Histograms of durations; uapi/rule.h defines the buckets. A CPU's @min is
 * kept inverted, so that zeroed memory is an empty histogram.
 */
#include <linux/lockdep.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "base/quota.h"
#include "base/stat.h"

struct tracectl_stat __percpu *tl_stat_alloc(int *err)
{
	struct tracectl_stat __percpu *stat;

	*err = tl_quota_charge(sizeof(*stat) * nr_cpu_ids);
	if (*err)
		return NULL;

	stat = alloc_percpu(struct tracectl_stat);
	if (!stat) {
		tl_quota_uncharge(sizeof(*stat) * nr_cpu_ids);
		*err = -ENOMEM;
	}
	return stat;
}

void tl_stat_free(struct tracectl_stat __percpu *stat)
{
	if (!stat)
		return;
	free_percpu(stat);
	tl_quota_uncharge(sizeof(*stat) * nr_cpu_ids);
}

static unsigned int duration_bucket(u64 duration)
{
	unsigned int bits = fls64(duration);

	if (duration < 8)
		return duration;
	return min_t(unsigned int, (bits - 3) * 8 + ((duration >> (bits - 4)) & 7),
		     TRACECTL_STAT_BUCKETS - 1);
}

static void raise_to(u64 *extreme, u64 value)
{
	u64 old;

	while (unlikely((old = READ_ONCE(*extreme)) < value))
		cmpxchg_local(extreme, old, value);
}

/* Adds one duration. This works in any context, even if it interrupts itself. */
void tl_stat_add(struct tracectl_stat __percpu *stat, u64 duration)
{
	struct tracectl_stat *mine = raw_cpu_ptr(stat);

	lockdep_assert_preemption_disabled();
	this_cpu_inc(stat->buckets[duration_bucket(duration)]);
	this_cpu_add(stat->total, duration);
	raise_to(&mine->max, duration);
	raise_to(&mine->min, ~duration);
}

void tl_stat_sum(const struct tracectl_stat __percpu *stat, struct tracectl_stat *sum)
{
	unsigned int i;
	int cpu;

	memset(sum, 0, sizeof(*sum));
	sum->min = U64_MAX;
	for_each_possible_cpu(cpu) {
		const struct tracectl_stat *part = per_cpu_ptr(stat, cpu);

		sum->total += READ_ONCE(part->total);
		sum->min = min(sum->min, ~READ_ONCE(part->min));
		sum->max = max(sum->max, READ_ONCE(part->max));
		for (i = 0; i < TRACECTL_STAT_BUCKETS; i++)
			sum->buckets[i] += READ_ONCE(part->buckets[i]);
	}
}
