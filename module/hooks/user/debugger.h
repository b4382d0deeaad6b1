/* SPDX-License-Identifier: GPL-2.0-only */
/* Stepping aside for a debugger; see debugger.c. */
#ifndef TRACECTL_HOOKS_USER_DEBUGGER_H
#define TRACECTL_HOOKS_USER_DEBUGGER_H

struct mm_struct;
struct task_struct;

void tl_debugger_stops(struct task_struct *task);
void tl_debugger_make_way(struct mm_struct *mm);

#endif /* TRACECTL_HOOKS_USER_DEBUGGER_H */
