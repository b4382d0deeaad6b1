/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Watching the switches that silence a kretprobe; see kprobe_switch.c. The functions
 * exist only with TL_KRETURN_SOME_KPROBES, and need the batch mutex.
 */
#ifndef TRACECTL_HOOKS_KERNEL_KPROBE_SWITCH_H
#define TRACECTL_HOOKS_KERNEL_KPROBE_SWITCH_H

#include <linux/types.h>

#define TL_KPROBES_OFF	"kprobes are switched off, and the exit of a kernel function needs one: " \
			"write 1 to /sys/kernel/debug/kprobes/enabled, or use --entry-only"

int tl_kprobe_switch_watch(void);
void tl_kprobe_switch_unwatch(void);
bool tl_kprobes_are_off(void);

#endif /* TRACECTL_HOOKS_KERNEL_KPROBE_SWITCH_H */
