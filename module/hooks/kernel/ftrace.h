/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The two kinds of hook for kernel functions, as source.c drives them: ftrace.c
 * for entries alone, and one of the return_*.c files for entries and exits.
 * They need the batch mutex.
 */
#ifndef TRACECTL_HOOKS_KERNEL_FTRACE_H
#define TRACECTL_HOOKS_KERNEL_FTRACE_H

#include "base/context.h"
#include "hooks/hook.h"
#include "model/site.h"

struct ftrace_ops;
struct module;

/* This is a set of kernel sites of one kind, to be switched with one update of ftrace. */
struct tl_site_set {
	struct tl_site **sites;
	unsigned long *ips;
	unsigned int count;
};

/*
 * The hook functions set ->hook or ->refused in each site that they get to.
 * -EINVAL and -ENOENT mean that ftrace does not know some address, and that
 * nothing was done: see tl_ftrace_refuse_unknown(). -EBUSY means that
 * kernel.ftrace_enabled is 0. It cannot be cleared while anything is hooked.
 */
int tl_ftrace_hook(struct tl_site_set *set);
void tl_ftrace_unhook(struct tl_site_set *set);
int tl_kreturn_hook(struct tl_site_set *set);
void tl_kreturn_unhook(struct tl_site_set *set);
void tl_kreturn_forget(const struct module *module);
bool tl_kreturn_is_kprobe(const void *hook);

int tl_ftrace_refuse_unknown(struct tl_site_set *set);

/*
 * This is an ftrace_ops whose filter is changed in place. It is registered by
 * @start with its first functions, and unregistered by @stop when it has none
 * left.
 */
struct tl_filter {
	struct ftrace_ops *ops;
	unsigned int count;
	int (*start)(struct tl_site_set *set);
	void (*stop)(void);
};

int tl_filter_add(struct tl_filter *filter, struct tl_site_set *set);
void tl_filter_remove(struct tl_filter *filter, struct tl_site_set *set);

#endif /* TRACECTL_HOOKS_KERNEL_FTRACE_H */
