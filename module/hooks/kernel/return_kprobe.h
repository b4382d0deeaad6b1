/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kretprobe for one site, which return_graph.c uses beside its fprobes. The
 * functions exist only with TL_KRETURN_SOME_KPROBES. They need the batch mutex.
 */
#ifndef TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H
#define TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H

#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/missed.h"

/* Whatever a site's ->hook points to starts with this, where it can be of either kind. */
struct tl_return_hook {
	struct tl_hook hook;
	struct tl_misses misses;
	bool is_kretprobe;
};

int tl_kretprobe_hook(struct tl_site *site, unsigned int pool_size);
void tl_kretprobes_unhook(struct tl_site_set *set);

#endif /* TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H */
