/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The limit on memory that grows with the number of CPUs, which is rings and
 * histograms, and on the tables of groups and of threads. Charging takes no lock,
 * and fails with -EDQUOT.
 */
#ifndef TRACECTL_BASE_QUOTA_H
#define TRACECTL_BASE_QUOTA_H

#include <linux/types.h>

int tl_quota_charge(u64 bytes);
void tl_quota_uncharge(u64 bytes);

#endif /* TRACECTL_BASE_QUOTA_H */
