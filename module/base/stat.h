/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Histograms of durations, for rules that count instead of recording. Each CPU
 * adds to its own without a lock, and a query sums them up.
 */
#ifndef TRACECTL_BASE_STAT_H
#define TRACECTL_BASE_STAT_H

#include <linux/percpu.h>

#include "uapi/record.h"
#include "uapi/rule.h"

struct tl_stat {
	struct tracectl_stat durations;
	struct tracectl_record_sched sched;	/* sums, with RULE_SCHED */
	bool unsplit;				/* some call is missing from those */
};

struct tl_stat __percpu *tl_stat_alloc(int *err);
void tl_stat_free(struct tl_stat __percpu *stat);
void tl_stat_add(struct tl_stat __percpu *stat, u64 duration);
void tl_stat_add_sched(struct tl_stat __percpu *stat, const struct tracectl_record_sched *split);
bool tl_stat_sum_sched(const struct tl_stat __percpu *stat, struct tracectl_record_sched *sum);
void tl_stat_sum(const struct tl_stat __percpu *stat, struct tracectl_stat *sum);

static inline unsigned int tl_stat_bucket(u64 value)
{
	unsigned int bits = fls64(value);

	if (value < 8)
		return value;
	return min_t(unsigned int, (bits - 3) * 8 + ((value >> (bits - 4)) & 7),
		     TRACECTL_STAT_BUCKETS - 1);
}

#endif /* TRACECTL_BASE_STAT_H */
