/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module and perf stamp records with the machine's CLOCK_MONOTONIC. A process in a
 * time namespace reads that clock with an offset added.
 */
#ifndef LIB_BASE_CLOCK_H
#define LIB_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

int64_t clock_nanoseconds(clockid_t clock);
/* Returns this process's CLOCK_MONOTONIC less the machine's, in nanoseconds. */
int64_t clock_namespace_offset(void);

#endif /* LIB_BASE_CLOCK_H */
