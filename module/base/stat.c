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

struct tl_stat __percpu *tl_stat_alloc(int *err)
{
	struct tl_stat __percpu *stat;

	*err = tl_quota_charge(sizeof(*stat) * nr_cpu_ids);
	if (*err)
		return NULL;

	stat = alloc_percpu(struct tl_stat);
	if (!stat) {
		tl_quota_uncharge(sizeof(*stat) * nr_cpu_ids);
		*err = -ENOMEM;
	}
	return stat;
}

void tl_stat_free(struct tl_stat __percpu *stat)
{
	if (!stat)
		return;
	free_percpu(stat);
	tl_quota_uncharge(sizeof(*stat) * nr_cpu_ids);
}

static void raise_to(u64 *extreme, u64 value)
{
	u64 old;

	while (unlikely((old = READ_ONCE(*extreme)) < value))
		cmpxchg_local(extreme, old, value);
}

/* Adds one duration. This works in any context, even if it interrupts itself. */
void tl_stat_add(struct tl_stat __percpu *stat, u64 duration)
{
	struct tracectl_stat *mine = &raw_cpu_ptr(stat)->durations;

	lockdep_assert_preemption_disabled();
	this_cpu_add(stat->durations.total, duration);
	raise_to(&mine->max, duration);
	raise_to(&mine->min, ~duration);
	/* Pairs with tl_stat_sum(), so that the total and the extremes cover all that is counted. */
	smp_wmb();
	this_cpu_inc(stat->durations.buckets[tl_stat_bucket(duration)]);
}

/* Adds the parts of a duration that has just been added itself. NULL means they are unknown. */
void tl_stat_add_sched(struct tl_stat __percpu *stat, const struct tracectl_record_sched *split)
{
	if (!split) {
		this_cpu_write(stat->unsplit, true);
		return;
	}
	/* Pairs with tl_stat_sum_sched(). */
	smp_wmb();
	this_cpu_add(stat->sched.asleep, split->asleep);
	this_cpu_add(stat->sched.runnable, split->runnable);
}

/*
 * Returns false if the parts of some duration are unknown. They never exceed the total of a
 * tl_stat_sum() that is called afterwards.
 */
bool tl_stat_sum_sched(const struct tl_stat __percpu *stat, struct tracectl_record_sched *sum)
{
	int cpu;

	*sum = (struct tracectl_record_sched) {};
	for_each_possible_cpu(cpu) {
		const struct tl_stat *part = per_cpu_ptr(stat, cpu);

		if (READ_ONCE(part->unsplit))
			return false;
		sum->asleep += READ_ONCE(part->sched.asleep);
		sum->runnable += READ_ONCE(part->sched.runnable);
	}
	/* Pairs with tl_stat_add_sched(). */
	smp_rmb();
	return true;
}

void tl_stat_sum(const struct tl_stat __percpu *stat, struct tracectl_stat *sum)
{
	unsigned int i;
	int cpu;

	memset(sum, 0, sizeof(*sum));
	sum->min = U64_MAX;
	for_each_possible_cpu(cpu) {
		const struct tracectl_stat *part = &per_cpu_ptr(stat, cpu)->durations;

		for (i = 0; i < TRACECTL_STAT_BUCKETS; i++)
			sum->buckets[i] += READ_ONCE(part->buckets[i]);
		/* Pairs with tl_stat_add(). */
		smp_rmb();
		sum->total += READ_ONCE(part->total);
		sum->min = min(sum->min, ~READ_ONCE(part->min));
		sum->max = max(sum->max, READ_ONCE(part->max));
	}
}
