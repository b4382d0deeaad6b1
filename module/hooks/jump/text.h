/* SPDX-License-Identifier: GPL-2.0-only */
/* The handlers that see others write to patched code, or move it; see text.c. */
#ifndef TRACECTL_HOOKS_JUMP_TEXT_H
#define TRACECTL_HOOKS_JUMP_TEXT_H

#include <linux/ptrace.h>

bool tl_before_uprobe_write(struct pt_regs *regs);
bool tl_before_uprobe_register(struct pt_regs *regs);
bool tl_before_mprotect(struct pt_regs *regs);
bool tl_before_mremap(struct pt_regs *regs);

#endif /* TRACECTL_HOOKS_JUMP_TEXT_H */
