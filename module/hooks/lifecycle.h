/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The tracepoints that tell of forks, execs, exits and moves between cgroups.
 * They are hooked, under the batch mutex, only while there is a session.
 */
#ifndef TRACECTL_HOOKS_LIFECYCLE_H
#define TRACECTL_HOOKS_LIFECYCLE_H

#include <linux/init.h>

int tl_lifecycle_init(void);
int tl_lifecycle_hook(void);
void tl_lifecycle_unhook(void);

#endif /* TRACECTL_HOOKS_LIFECYCLE_H */
