/* SPDX-License-Identifier: GPL-2.0-only */
/* The handlers by which signals are kept from showing a stub; see signal.c. */
#ifndef TRACECTL_HOOKS_JUMP_SIGNAL_H
#define TRACECTL_HOOKS_JUMP_SIGNAL_H

#include <linux/ptrace.h>
#include <linux/signal_types.h>

bool tl_before_get_signal(struct pt_regs *regs);
bool tl_before_fault_signal(struct pt_regs *regs);
bool tl_before_key_signal(struct pt_regs *regs);
bool tl_before_trap_check(struct pt_regs *regs);
bool tl_before_forced_signal(struct pt_regs *regs);
void tl_on_signal_deliver(void *unused, int signal, struct kernel_siginfo *info,
			  struct k_sigaction *action);

#endif /* TRACECTL_HOOKS_JUMP_SIGNAL_H */
