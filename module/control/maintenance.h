/* SPDX-License-Identifier: GPL-2.0-only */
/* The batches that the module runs by itself; see maintenance.c. */
#ifndef TRACECTL_CONTROL_MAINTENANCE_H
#define TRACECTL_CONTROL_MAINTENANCE_H

#include <linux/types.h>

void tl_destroy_sessions_of(const void *owner);
int tl_maintenance_init(void);
void tl_maintenance_exit(void);

#endif /* TRACECTL_CONTROL_MAINTENANCE_H */
