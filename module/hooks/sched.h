/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The scheduler's tracepoints, from which each thread's time off the CPU is kept. They are
 * hooked, under the batch mutex, only while a rule has TRACECTL_RULE_SCHED.
 */
#ifndef TRACECTL_HOOKS_SCHED_H
#define TRACECTL_HOOKS_SCHED_H

int tl_sched_hook_if_wanted(void);
void tl_sched_unhook_if_unwanted(void);

#endif /* TRACECTL_HOOKS_SCHED_H */
