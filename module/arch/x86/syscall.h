/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The system calls of x86-64: their numbers, their registers, and the 32-bit calls that
 * any process can make beside the native ones.
 *
 * A system call is known by an index. That of a native call is its number. A 32-bit call
 * has the index of the native call that means the same, if there is one. All other calls
 * share the last two indexes.
 */
#ifndef TRACECTL_ARCH_X86_SYSCALL_H
#define TRACECTL_ARCH_X86_SYSCALL_H

#include <linux/ptrace.h>
#include <linux/sched.h>
#include <asm/unistd.h>

#include "uapi/rule.h"

#define TL_SYSCALL_UNKNOWN	NR_syscalls		/* no call has that number */
#define TL_SYSCALL_COMPAT	(NR_syscalls + 1)	/* a 32-bit call with no native twin */
#define TL_NR_SYSCALLS		(NR_syscalls + 2)

/* AX is the number of the call only under the two shared indexes. */
#define TL_ARCH_SYSCALL_ENTRY_REGS	(BIT(TRACECTL_REG_DI) | BIT(TRACECTL_REG_SI) | \
					 BIT(TRACECTL_REG_DX) | BIT(TRACECTL_REG_R10) | \
					 BIT(TRACECTL_REG_R8) | BIT(TRACECTL_REG_R9) | \
					 BIT(TRACECTL_REG_AX))
#define TL_ARCH_SYSCALL_EXIT_REGS	BIT(TRACECTL_REG_AX)

/* These have the kernel's name for each number, such as "sys_newstat". */
extern const char *const tl_arch_syscall_names[NR_syscalls];
extern const char *const tl_arch_compat_syscall_names[];
extern const unsigned int tl_arch_nr_compat_syscalls;

void tl_arch_syscalls_init(void);
bool tl_arch_syscall_exists(unsigned int nr);
unsigned int tl_arch_compat_syscall_index(unsigned int nr);
unsigned int tl_arch_syscall_index(const struct pt_regs *regs);
void tl_arch_syscall_native_regs(struct pt_regs *to, const struct pt_regs *regs);

static __always_inline bool tl_arch_in_compat_syscall(void)
{
	return IS_ENABLED(CONFIG_IA32_EMULATION) && current_thread_info()->status & TS_COMPAT;
}

/* Tells whether seccomp has put the number back where the result would be, to send SIGSYS. */
static inline bool tl_arch_syscall_rolled_back(const struct pt_regs *regs)
{
	return regs->ax == regs->orig_ax && sigismember(&current->pending.signal, SIGSYS);
}

static inline bool tl_arch_syscall_execs(unsigned int index)
{
	return index == __NR_execve || index == __NR_execveat;
}

/* Tells whether a call reaches its exit with its arguments still in their registers. */
static inline bool tl_arch_syscall_keeps_arguments(unsigned int index)
{
	return index != __NR_exit && index != __NR_exit_group && index != __NR_rt_sigreturn &&
	       index != TL_SYSCALL_COMPAT && !tl_arch_syscall_execs(index);
}

#endif /* TRACECTL_ARCH_X86_SYSCALL_H */
