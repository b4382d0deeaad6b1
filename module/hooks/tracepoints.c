// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooking a set of the kernel's tracepoints, all or none. Most tracepoints are not
 * exported, so they are found by name in the kernel's list.
 */
#include <linux/tracepoint.h>

#include "base/context.h"
#include "hooks/tracepoints.h"

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct tl_tracepoint *wanted = data;

	if (!strcmp(tracepoint->name, wanted->name))
		wanted->tracepoint = tracepoint;
}

int tl_tracepoints_find(struct tl_tracepoint *set, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i++) {
		if (!set[i].tracepoint)
			for_each_kernel_tracepoint(match_tracepoint, &set[i]);
		if (!set[i].tracepoint) {
			pr_err_once("tracectl: the kernel has no tracepoint %s\n", set[i].name);
			return -ENODEV;
		}
	}
	return 0;
}

int tl_tracepoints_hook(struct tl_tracepoint *set, unsigned int count)
{
	int err = tl_tracepoints_find(set, count);
	unsigned int i;

	tl_assert_batch();
	for (i = 0; i < count && !err; i++) {
		err = tracepoint_probe_register_prio(set[i].tracepoint, set[i].probe, NULL,
						     TRACEPOINT_DEFAULT_PRIO - set[i].last);
		if (err)
			tl_tracepoints_unhook(set, i);
	}
	return err;
}

/* This also waits for the probes that are running. */
void tl_tracepoints_unhook(struct tl_tracepoint *set, unsigned int count)
{
	tl_assert_batch();
	while (count--)
		tracepoint_probe_unregister(set[count].tracepoint, set[count].probe, NULL);
	tracepoint_synchronize_unregister();
}
