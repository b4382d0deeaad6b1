/* SPDX-License-Identifier: GPL-2.0-only */
/* Counting the kernel calls that a return hook does not pass on; see missed.c. */
#ifndef TRACECTL_HOOKS_KERNEL_MISSED_H
#define TRACECTL_HOOKS_KERNEL_MISSED_H

#include <linux/list.h>
#include <linux/types.h>

/* This stands for the kernel's own count of what one hook has missed. */
struct tl_misses {
	struct list_head node;
	const void *hook;	/* as in the ->hook of its sites */
	unsigned long ip;	/* of its only function, or 0 if it may have several */
	u32 (*read)(const void *hook);
	u32 charged;		/* the count, as far as sessions have been told */

	/* These are for what is being charged just now. */
	u32 fresh;
	struct list_head grown_node;
};

/* These need the batch mutex. The caller fills in @hook, @ip and @read. */
void tl_misses_watch(struct tl_misses *misses);
void tl_misses_unwatch(struct tl_misses *misses);
bool tl_misses_are_watched(void);
unsigned int tl_max_kernel_calls(void);

void tl_misses_collect(void);
int tl_kernel_miss(unsigned long ip);

#endif /* TRACECTL_HOOKS_KERNEL_MISSED_H */
