// SPDX-License-Identifier: GPL-2.0-only
/*
 * The hook of kernel functions whose exit no rule wants, which is one
 * ftrace_ops for all of them. The handling of ftrace's filters is here too, and
 * the return hooks share it. Everything needs the batch mutex, and may sleep.
 */
#include <linux/ftrace.h>
#include <linux/slab.h>

#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"

static int bisect_unknown(struct ftrace_ops *ops, struct tl_site_set *set, unsigned int first,
			  unsigned int count)
{
	int err = ftrace_set_filter_ips(ops, set->ips + first, count, 0, 1);

	if (err != -EINVAL)
		return err;
	if (count == 1) {
		set->sites[first]->refused = -ENOENT;
		return 0;
	}
	return bisect_unknown(ops, set, first, count / 2) ?:
	       bisect_unknown(ops, set, first + count / 2, count - count / 2);
}

/*
 * One address that ftrace does not know fails a whole update. This finds such
 * addresses by bisection, on an ftrace_ops that is never registered. It marks
 * their sites as refused, and takes them out of @set.
 */
int tl_ftrace_refuse_unknown(struct tl_site_set *set)
{
	struct ftrace_ops *ops = kzalloc(sizeof(*ops), GFP_KERNEL);
	unsigned int i, kept = 0;
	int err;

	tl_assert_batch();
	if (!ops)
		return -ENOMEM;
	err = bisect_unknown(ops, set, 0, set->count);
	ftrace_free_filter(ops);
	kfree(ops);

	for (i = 0; i < set->count; i++) {
		if (set->sites[i]->refused)
			continue;
		set->sites[kept] = set->sites[i];
		set->ips[kept++] = set->ips[i];
	}
	set->count = kept;
	return err;
}

int tl_filter_add(struct tl_filter *filter, struct tl_site_set *set)
{
	unsigned int i;
	int err;

	tl_assert_batch();
	if (filter->count)
		err = ftrace_set_filter_ips(filter->ops, set->ips, set->count, 0, 0);
	else
		err = filter->start(set);
	if (err)
		return err;

	filter->count += set->count;
	for (i = 0; i < set->count; i++)
		WRITE_ONCE(set->sites[i]->hook, filter);
	return 0;
}

/*
 * Unhooks a set. If ftrace fails, its functions stay hooked, to no effect,
 * until the whole filter is stopped.
 */
void tl_filter_remove(struct tl_filter *filter, struct tl_site_set *set)
{
	unsigned int i;

	tl_assert_batch();
	filter->count -= set->count;
	for (i = 0; i < set->count; i++)
		WRITE_ONCE(set->sites[i]->hook, NULL);

	/* An empty filter would mean every function. */
	if (!filter->count)
		filter->stop();
	else if (ftrace_set_filter_ips(filter->ops, set->ips, set->count, 1, 0) == -EINVAL &&
		 !tl_ftrace_refuse_unknown(set) && set->count)
		ftrace_set_filter_ips(filter->ops, set->ips, set->count, 1, 0);
}

static struct ftrace_ops entry_ops;

static int start_entry_ops(struct tl_site_set *set)
{
	int err;

	/* The RECURSION flag is not set: the event path has its own guard, which counts. */
	entry_ops = (struct ftrace_ops) {
		.func = tl_kernel_entry_only,
		.flags = FTRACE_OPS_FL_PERMANENT,
	};
	err = ftrace_set_filter_ips(&entry_ops, set->ips, set->count, 0, 0) ?:
	      register_ftrace_function(&entry_ops);
	if (err)
		ftrace_free_filter(&entry_ops);
	return err;
}

static void stop_entry_ops(void)
{
	unregister_ftrace_function(&entry_ops);
	ftrace_free_filter(&entry_ops);
}

static struct tl_filter entries = {
	.ops = &entry_ops,
	.start = start_entry_ops,
	.stop = stop_entry_ops,
};

int tl_ftrace_hook(struct tl_site_set *set)
{
	return tl_filter_add(&entries, set);
}

void tl_ftrace_unhook(struct tl_site_set *set)
{
	tl_filter_remove(&entries, set);
}
