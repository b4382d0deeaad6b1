/* SPDX-License-Identifier: GPL-2.0-only */
/* Constants of x86-64. There is no code behind them, so any layer may use them. */
#ifndef TRACECTL_SYMBOLS_X86_MACHINE_H
#define TRACECTL_SYMBOLS_X86_MACHINE_H

#include <elf.h>

#define SYM_MACHINE_NAME	"x86-64"
#define SYM_ELF_MACHINE		EM_X86_64
#define SYM_PAGE_SIZE		4096

/* The relocations that add the load address, and that call an IFUNC's resolver. */
#define SYM_R_RELATIVE		R_X86_64_RELATIVE
#define SYM_R_IRELATIVE		R_X86_64_IRELATIVE

/* The flags with which ld.so.cache marks a library for this processor. */
#define SYM_LD_CACHE_FLAGS	0x0303

/*
 * DWARF's number for the stack pointer, and how far above the stack pointer the
 * canonical frame address lies at a function's first instruction.
 */
#define SYM_DWARF_SP		7
#define SYM_ENTRY_CFA_OFFSET	8

#define SYM_MIN_INSN_LENGTH	1
#define SYM_MAX_INSN_LENGTH	15

/* A breakpoint replaces the first byte of an instruction with this one, int3. */
#define SYM_BREAKPOINT		0xcc

/* The module's jump is this opcode and a 32-bit displacement. */
#define SYM_JUMP_OPCODE		0xe9

/* A long double is an x87 number, which is never passed in a register. */
#define SYM_LONG_DOUBLE_IN_MEMORY 1

#endif /* TRACECTL_SYMBOLS_X86_MACHINE_H */
