// SPDX-License-Identifier: GPL-2.0-only
/*
 * Hooks entries and exits of kernel functions from Linux 6.5 to 6.13, where an
 * fprobe is an ftrace_ops with a pool of return hooks. One fprobe serves all
 * functions, and its filter is changed in place, under the batch mutex.
 */
#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/missed.h"

#ifdef TL_KRETURN_POOL
#include <linux/fprobe.h>

static struct fprobe fprobe;
static struct tl_filter returns;

static int on_fprobe_entry(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct pt_regs *regs, void *call)
{
	if (unlikely(tl_rethook_is_low(fp->rethook)))
		return tl_kernel_miss(ip);
	return tl_kernel_entry(ip, caller, regs, call);
}

static void on_fprobe_exit(struct fprobe *fp, unsigned long ip, unsigned long caller,
			   struct pt_regs *regs, void *call)
{
	tl_kernel_exit(ip, caller, regs, call);
}

static u32 read_fprobe_misses(const void *hook)
{
	return READ_ONCE(fprobe.nmissed);
}

static struct tl_misses misses = { .hook = &returns, .read = read_fprobe_misses };

static int start_fprobe(struct tl_site_set *set)
{
	int err;

	fprobe = (struct fprobe) {
		.ops.flags = FTRACE_OPS_FL_PERMANENT,
		.entry_handler = on_fprobe_entry,
		.exit_handler = on_fprobe_exit,
		.entry_data_size = sizeof(struct tl_kcall),
		.nr_maxactive = tl_max_kernel_calls(),
	};
	err = register_fprobe_ips(&fprobe, set->ips, set->count);
	if (!err)
		tl_misses_watch(&misses);
	return err;
}

static void stop_fprobe(void)
{
	tl_misses_unwatch(&misses);
	unregister_fprobe(&fprobe);
}

static struct tl_filter returns = {
	.ops = &fprobe.ops,
	.start = start_fprobe,
	.stop = stop_fprobe,
};

int tl_kreturn_hook(struct tl_site_set *set)
{
	return tl_filter_add(&returns, set);
}

void tl_kreturn_unhook(struct tl_site_set *set)
{
	tl_filter_remove(&returns, set);
}

void tl_kreturn_forget(const struct module *module)
{
}

bool tl_kreturn_is_kprobe(const void *hook)
{
	return false;
}
#endif
