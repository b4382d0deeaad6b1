/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Batches that no client sends. The first two are how the event path and the
 * tracepoints ask for one, from where they could not run it themselves.
 */
#ifndef TRACECTL_UPKEEP_H
#define TRACECTL_UPKEEP_H

#include <linux/types.h>

void tl_upkeep_throttle(void);
void tl_upkeep_cgroups(bool wait);
void tl_upkeep_disown(const void *owner);
int tl_upkeep_init(void);
void tl_upkeep_exit(void);

#endif /* TRACECTL_UPKEEP_H */
