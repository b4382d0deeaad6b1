/* SPDX-License-Identifier: GPL-2.0-only */
/* Carrying out a probed ret in its handler, which saves the trap of a single step. */
#ifndef TRACECTL_HOOKS_USER_EMULATE_H
#define TRACECTL_HOOKS_USER_EMULATE_H

#include <linux/types.h>

struct pt_regs;

void tl_emulate_ret(struct pt_regs *regs, unsigned long return_address);

#endif /* TRACECTL_HOOKS_USER_EMULATE_H */
