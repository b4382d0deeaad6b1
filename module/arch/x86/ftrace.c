// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the instruction that ftrace patches in a kernel function, by reading the
 * function's code. It takes no lock, and any address is safe to ask about.
 */
#include <linux/uaccess.h>
#include <asm/nops.h>
#include <asm/text-patching.h>

#include "arch/x86/ftrace.h"

#define ENDBR_SIZE	4

/* The call to ftrace, the nop in its place, or either while it is being patched. */
static bool is_patch_site(unsigned long address)
{
	static const u8 nop[MCOUNT_INSN_SIZE] = { BYTES_NOP5 };
	u8 code[MCOUNT_INSN_SIZE];

	if (copy_from_kernel_nofault(code, (void *)address, sizeof(code)))
		return false;
	return code[0] == CALL_INSN_OPCODE || code[0] == JMP32_INSN_OPCODE ||
	       code[0] == INT3_INSN_OPCODE || !memcmp(code, nop, sizeof(code));
}

/*
 * The address that ftrace passes to callbacks of @function, which may already
 * be that address; or 0. ftrace_location() is not exported.
 */
unsigned long tl_arch_ftrace_address(unsigned long function)
{
	if (function < __START_KERNEL_map || function >= MODULES_END)
		return 0;
	if (is_patch_site(function))
		return function;
	return is_patch_site(function + ENDBR_SIZE) ? function + ENDBR_SIZE : 0;
}
