/* SPDX-License-Identifier: GPL-2.0-only */
/* The hooks in the kernel that jumps depend on; see watch.c. These need the batch mutex. */
#ifndef TRACECTL_HOOKS_JUMP_WATCH_H
#define TRACECTL_HOOKS_JUMP_WATCH_H

#include <linux/types.h>

int tl_watch_start(void);
void tl_watch_stop(void);

/* Some thread may have been ptraced, or have forbidden what stubs do. Clear it with xchg(). */
extern bool tl_watch_threads_changed;

#endif /* TRACECTL_HOOKS_JUMP_WATCH_H */
