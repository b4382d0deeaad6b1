/* SPDX-License-Identifier: GPL-2.0-only */
/* Constants of x86-64. There is no object file behind them, so any layer may use them. */
#ifndef TRACECTL_SYMBOLS_X86_MACHINE_H
#define TRACECTL_SYMBOLS_X86_MACHINE_H

#include <elf.h>

#include "../../../../uapi/rule.h"

#define SYM_MACHINE_NAME	"x86-64"
#define SYM_ELF_MACHINE		EM_X86_64
#define SYM_PAGE_SIZE		4096

/* The relocations that add the load address, and that call an IFUNC's resolver. */
#define SYM_R_RELATIVE		R_X86_64_RELATIVE
#define SYM_R_IRELATIVE		R_X86_64_IRELATIVE

/* The relocation that puts the address of a variable into the GOT. */
#define SYM_R_GLOB_DAT		R_X86_64_GLOB_DAT

/* The flags with which ld.so.cache marks a library for this processor. */
#define SYM_LD_CACHE_FLAGS	0x0303
/* This is the short name of the file that is both the loader and the libc of musl. */
#define SYM_MUSL_LOADER		"ld-musl-x86_64"

/*
 * DWARF's number for the stack pointer, and how far above the stack pointer the
 * canonical frame address lies at a function's first instruction.
 */
#define SYM_DWARF_SP		7
#define SYM_ENTRY_CFA_OFFSET	8

/* Returns the enum tracectl_reg of a register as DWARF numbers them, which may be UNKNOWN. */
static inline uint8_t sym_dwarf_register(uint64_t number)
{
	static const uint8_t low[] = {
		TRACECTL_REG_AX, TRACECTL_REG_DX, TRACECTL_REG_CX, TRACECTL_REG_BX,
		TRACECTL_REG_SI, TRACECTL_REG_DI, TRACECTL_REG_BP, TRACECTL_REG_SP,
	};
	const uint64_t r8 = 8, xmm0 = 17;

	if (number < r8)
		return low[number];
	if (number - r8 < 8)
		return TRACECTL_REG_R8 + number - r8;
	return number - xmm0 < 16 ? TRACECTL_REG_XMM0 + number - xmm0 : TRACECTL_REG_UNKNOWN;
}

/* Returns where a program's thread-local @block begins: just below the thread pointer. */
static inline int64_t sym_tls_block_offset(const Elf64_Phdr *block)
{
	uint64_t padding = -(block->p_vaddr + block->p_memsz) & ((block->p_align ?: 1) - 1);

	return -(block->p_memsz + padding);
}

#define SYM_MIN_INSN_LENGTH	1
#define SYM_MAX_INSN_LENGTH	15

/* A breakpoint replaces the first byte of an instruction with this one, int3. */
#define SYM_BREAKPOINT		0xcc

/* The module's jump is this opcode and a 32-bit displacement. */
#define SYM_JUMP_OPCODE		0xe9

/* A long double is an x87 number, which is never passed in a register. */
#define SYM_LONG_DOUBLE_IN_MEMORY 1

#endif /* TRACECTL_SYMBOLS_X86_MACHINE_H */
