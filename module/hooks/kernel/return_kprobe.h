/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kretprobe for one site, which return_graph.c uses beside its fprobes. The
 * functions exist only with TL_KRETURN_SOME_KPROBES. They need the batch mutex,
 * except tl_kretprobe_missed(), for which RCU is enough.
 */
#ifndef TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H
#define TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H

#include "hooks/kernel/ftrace.h"

/* Whatever a site's ->hook points to starts with this, where it can be of either kind. */
struct tl_return_hook {
	struct tl_hook hook;
	bool is_kretprobe;
};

int tl_kretprobe_hook(struct tl_site *site, unsigned int pool_size);
void tl_kretprobes_unhook(struct tl_site_set *set);
u64 tl_kretprobe_missed(const void *hook);

#endif /* TRACECTL_HOOKS_KERNEL_RETURN_KPROBE_H */
