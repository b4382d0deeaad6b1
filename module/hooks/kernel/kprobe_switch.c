// SPDX-License-Identifier: GPL-2.0-only
/*
 * Watches the switches that silence a kretprobe, from the first one that the module
 * sets until no exit is hooked any more.
 *
 * Writing 0 to kprobes/enabled in debugfs disarms all kprobes. Their owners are not
 * told, and new ones are registered without an error. The module learns the position of
 * the switch by trying to enable a kprobe, and of a change by hooking the function that
 * serves the write. That hook is permanent, so kernel.ftrace_enabled, which would
 * silence a kretprobe too, cannot be cleared meanwhile.
 */
#include "arch/arch.h"
#include "base/compat.h"
#include "base/context.h"
#include "base/deferred.h"
#include "hooks/functions.h"
#include "hooks/kernel/kprobe_switch.h"

#if TL_KRETURN_SOME_KPROBES
#include <linux/kprobes.h>
#include <linux/uaccess.h>

static bool watching, kprobes_off;

/* This is write_enabled_file_bool(file, text, size, position). */
static bool before_switch_write(struct pt_regs *regs)
{
	const char __user *from = (const char __user *)tl_arch_kernel_arg(regs, 1);
	char text[3] = {};
	bool on = false;

	/* A text whose page is absent is taken for the worse of the two. */
	if (!copy_from_user_nofault(text, from, min(tl_arch_kernel_arg(regs, 2), sizeof(text) - 1)) &&
	    kstrtobool(text, &on))
		return false;
	WRITE_ONCE(kprobes_off, !on);
	if (!on)
		tl_defer(TL_DEFER_REPORT_GAPS);
	return false;
}

static bool ignore_call(struct pt_regs *regs)
{
	return false;
}

/* Without debugfs kprobes have no switch, and any hook will do to keep ftrace on. */
static const struct tl_function switch_write = {
	.name = IS_ENABLED(CONFIG_DEBUG_FS) ? "write_enabled_file_bool" : "enable_kprobe",
	.handler = IS_ENABLED(CONFIG_DEBUG_FS) ? before_switch_write : ignore_call,
};

static unsigned long switch_write_address;

static struct tl_function_set switch_hook = {
	.functions = &switch_write,
	.count = 1,
	.addresses = &switch_write_address,
};

static noinline void never_called(void)
{
	barrier();
}

/* While kprobes are switched off, enable_kprobe() succeeds and leaves the kprobe disabled. */
static int test_switch(void)
{
	struct kprobe probe = { .addr = (void *)never_called, .flags = KPROBE_FLAG_DISABLED };
	int err = register_kprobe(&probe);

	if (err)
		return err;
	err = enable_kprobe(&probe);
	if (!err && kprobe_disabled(&probe))
		WRITE_ONCE(kprobes_off, true);
	unregister_kprobe(&probe);
	return err;
}

/*
 * This fails with -EBUSY if kernel.ftrace_enabled is 0. A kernel in which the function
 * has another name can still have kretprobes, whose switch is then not watched.
 */
int tl_kprobe_switch_watch(void)
{
	int err;

	tl_assert_batch();
	if (watching)
		return 0;

	err = tl_functions_hook(&switch_hook);
	if (err == -EBUSY || err == -ENOMEM)
		return err;
	if (err) {
		pr_warn_once("tracectl: cannot hook %s, and will not see kprobes being switched off\n",
			     switch_write.name);
		return 0;
	}
	watching = true;
	err = test_switch();
	if (err)
		tl_kprobe_switch_unwatch();
	return err;
}

void tl_kprobe_switch_unwatch(void)
{
	tl_assert_batch();
	if (watching)
		tl_functions_unhook(&switch_hook);
	watching = false;
	kprobes_off = false;
}

/* The answer is false unless the switch is being watched. */
bool tl_kprobes_are_off(void)
{
	return READ_ONCE(kprobes_off);
}
#endif
