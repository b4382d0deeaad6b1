/* SPDX-License-Identifier: GPL-2.0-only */
/* Where ftrace hooks a kernel function on x86-64, and which registers it passes on. */
#ifndef TRACECTL_ARCH_X86_FTRACE_H
#define TRACECTL_ARCH_X86_FTRACE_H

#include <linux/ftrace.h>

/* The kernel has this accessor from 6.13 on, and in some stable releases before it. */
#ifdef arch_ftrace_regs
#define tl_arch_ftrace_regs(fregs)	(&arch_ftrace_regs(fregs)->regs)
#else
#define tl_arch_ftrace_regs(fregs)	(&(fregs)->regs)
#endif

unsigned long tl_arch_ftrace_address(unsigned long function);

#endif /* TRACECTL_ARCH_X86_FTRACE_H */
