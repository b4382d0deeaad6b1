/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BENCH_TARGETS_H
#define BENCH_TARGETS_H

/* Each returns its argument. */
long target_push(long value);
long target_endbr(long value);
long target_compiled(long value);
long site_0000(long value);

/* The distance from each site_NNNN to the next. */
#define SITE_SIZE 16

#endif
