/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the module needs from the processor. Code outside arch/ includes this
 * header, calls the tl_arch_*() functions, and names no register.
 */
#ifndef TRACECTL_ARCH_ARCH_H
#define TRACECTL_ARCH_ARCH_H

#ifdef CONFIG_X86_64
#include "arch/x86/ftrace.h"
#include "arch/x86/insn.h"
#include "arch/x86/jump.h"
#include "arch/x86/regs.h"
#include "arch/x86/stub.h"
#include "arch/x86/syscall.h"
#include "arch/x86/task.h"
#else
#error "tracectl runs on x86-64 only"
#endif

#endif /* TRACECTL_ARCH_ARCH_H */
