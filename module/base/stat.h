/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Histograms of durations, for rules that count instead of recording. Each CPU
 * adds to its own without a lock, and a query sums them up.
 */
#ifndef TRACECTL_BASE_STAT_H
#define TRACECTL_BASE_STAT_H

#include <linux/percpu.h>

#include "uapi/rule.h"

struct tracectl_stat __percpu *tl_stat_alloc(int *err);
void tl_stat_free(struct tracectl_stat __percpu *stat);
void tl_stat_add(struct tracectl_stat __percpu *stat, u64 duration);
void tl_stat_sum(const struct tracectl_stat __percpu *stat, struct tracectl_stat *sum);

#endif /* TRACECTL_BASE_STAT_H */
