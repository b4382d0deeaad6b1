// SPDX-License-Identifier: GPL-2.0-only
/*
 * The tables of system calls. They are made from the headers out of which the kernel has
 * made its own, so they have exactly the calls of the kernel that the module is built for.
 */
#include <linux/nospec.h>
#include <linux/string.h>

#include "arch/x86/syscall.h"

#undef __SYSCALL
#define __SYSCALL(nr, entry) \
	[nr] = #entry,
#define __SYSCALL_NORETURN(nr, entry) __SYSCALL(nr, entry)
#define __SYSCALL_WITH_COMPAT(nr, native, compat) \
	[nr] = IS_ENABLED(CONFIG_IA32_EMULATION) ? #compat : #native,

const char *const tl_arch_syscall_names[NR_syscalls] = {
#include <asm/syscalls_64.h>
};

const char *const tl_arch_compat_syscall_names[] = {
#ifdef CONFIG_IA32_EMULATION
#include <asm/syscalls_32.h>
#endif
};

const unsigned int tl_arch_nr_compat_syscalls = ARRAY_SIZE(tl_arch_compat_syscall_names);

/*
 * A 32-bit call that has an entry point of its own may have other arguments than the
 * native call of its name, or the same in another width. These are known not to.
 */
static const char *const same_arguments[] __initconst = {
	"compat_sys_open", "compat_sys_openat", "compat_sys_execve", "compat_sys_execveat",
};

static bool existing[NR_syscalls] __ro_after_init;
static u16 compat_indexes[ARRAY_SIZE(tl_arch_compat_syscall_names)] __ro_after_init;

bool tl_arch_syscall_exists(unsigned int nr)
{
	return nr < NR_syscalls && existing[array_index_nospec(nr, NR_syscalls)];
}

static unsigned int __init find_native_twin(const char *entry)
{
	unsigned int nr;

	if (match_string(same_arguments, ARRAY_SIZE(same_arguments), entry) >= 0)
		entry += strlen("compat_");
	for (nr = 0; nr < NR_syscalls; nr++) {
		if (!strcmp(tl_arch_syscall_names[nr], entry) && tl_arch_syscall_exists(nr))
			return nr;
	}
	return TL_SYSCALL_COMPAT;
}

void __init tl_arch_syscalls_init(void)
{
	unsigned int nr;

	for (nr = 0; nr < NR_syscalls; nr++)
		existing[nr] = strcmp(tl_arch_syscall_names[nr], "sys_ni_syscall");
	for (nr = 0; nr < tl_arch_nr_compat_syscalls; nr++)
		compat_indexes[nr] = find_native_twin(tl_arch_compat_syscall_names[nr]);
}

unsigned int tl_arch_compat_syscall_index(unsigned int nr)
{
	if (nr >= tl_arch_nr_compat_syscalls)
		return TL_SYSCALL_COMPAT;
	return compat_indexes[array_index_nospec(nr, tl_arch_nr_compat_syscalls)];
}

/* Returns the index of the call that the current task is in. An x32 call is unknown. */
unsigned int tl_arch_syscall_index(const struct pt_regs *regs)
{
	unsigned int nr = regs->orig_ax;

	if (tl_arch_in_compat_syscall())
		return tl_arch_compat_syscall_index(nr);
	return tl_arch_syscall_exists(nr) ? array_index_nospec(nr, NR_syscalls) : TL_SYSCALL_UNKNOWN;
}

/* Fills @to with the arguments of the current call, as a native one has them, and its number. */
void tl_arch_syscall_native_regs(struct pt_regs *to, const struct pt_regs *regs)
{
	*to = *regs;
	to->ax = (int)regs->orig_ax;
	if (!tl_arch_in_compat_syscall())
		return;
	to->di = (u32)regs->bx;
	to->si = (u32)regs->cx;
	to->dx = (u32)regs->dx;
	to->r10 = (u32)regs->si;
	to->r8 = (u32)regs->di;
	to->r9 = (u32)regs->bp;
}
