/* SPDX-License-Identifier: GPL-2.0-only */
/* The handlers of a uprobe's traps. They run in the task that trapped, and may sleep. */
#ifndef TRACECTL_HOOKS_USER_TRAP_H
#define TRACECTL_HOOKS_USER_TRAP_H

#include <linux/types.h>

struct pt_regs;
struct tl_site;

bool tl_trap_hit(const struct tl_site *site, struct pt_regs *regs);
void tl_trap_return(const struct tl_site *site, struct pt_regs *regs);

#endif /* TRACECTL_HOOKS_USER_TRAP_H */
