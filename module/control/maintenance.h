/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Batches that no client sends. The first two are how the event path and the
 * tracepoints ask for one, from where they could not run it themselves.
 */
#ifndef TRACECTL_CONTROL_MAINTENANCE_H
#define TRACECTL_CONTROL_MAINTENANCE_H

#include <linux/types.h>

void tl_destroy_sessions_of(const void *owner);
int tl_maintenance_init(void);
void tl_maintenance_exit(void);

#endif /* TRACECTL_CONTROL_MAINTENANCE_H */
