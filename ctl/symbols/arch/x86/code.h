/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where in a function's code breakpoints can go. A function here that returns a
 * string returns NULL, or why the site is refused.
 */
#ifndef TRACECTL_SYMBOLS_X86_CODE_H
#define TRACECTL_SYMBOLS_X86_CODE_H

#include <Zydis/Zydis.h>

#include "symbols/arch/arch.h"

/* insn.c */

/* The address that an operand relative to RIP names, or 0. */
uint64_t sym_rip_target(const ZydisDecodedInstruction *insn, uint64_t address);

/* Without operands, which is much faster. */
bool sym_decode(const struct sym_file *file, uint64_t address, ZydisDecodedInstruction *insn);

#define SYM_WRITES_AX		(1 << 0)
#define SYM_WRITES_SP		(1 << 1)
#define SYM_WRITES_XMM0		(1 << 2)
#define SYM_WRITES_VECTOR	(1 << 3)	/* any other, or a mask */
#define SYM_WRITES_OTHER	(1 << 4)	/* memory, or any other register */

unsigned int sym_writes(const struct sym_file *file, uint64_t address);

/* sled.c */
enum sym_sled_kind {
	SYM_SLED_PATCHABLE,
	SYM_SLED_XRAY_ENTRY,
	SYM_SLED_XRAY_OTHER,
};

/* Code that the program may rewrite while it runs. */
struct sym_sled {
	uint64_t start, end;
	enum sym_sled_kind kind;
};

const struct sym_sled *sym_sled_at(struct sym_file *file, uint64_t address);

/* vet.c */

/* Whether a uprobe on this instruction leaves the program as it is. */
const char *sym_vet_at(struct sym_file *file, uint64_t address);
const char *sym_vet(struct sym_file *file, uint64_t address, const ZydisDecodedInstruction *insn);

/* body.c: the instructions of one range that pass control elsewhere. */
enum sym_branch_kind {
	SYM_BRANCH_RETURN,
	SYM_BRANCH_JUMP,
	SYM_BRANCH_IF,		/* a jcc; @arg is its condition */
	SYM_BRANCH_FORK,	/* anything else that goes on at two places */
	SYM_BRANCH_SWITCH,	/* indirect, within the function */
	SYM_BRANCH_REGISTER,	/* through register @arg, to anywhere */
	SYM_BRANCH_MEMORY,	/* through memory, out of the function */
	SYM_BRANCH_STOP,
	SYM_BRANCH_INVALID,
};

struct sym_branch {
	uint64_t address;
	uint64_t target;
	uint32_t walk;		/* the last one that came by */
	uint8_t kind;
	uint8_t length;
	uint8_t arg;
};

struct sym_body {
	struct sym_range range;
	struct sym_branch *branches;
	size_t nr_branches;
	uint8_t *starts;	/* a bit for each byte: an instruction starts here */
	bool falls_through;	/* into what follows it */
	/* The last walks that entered it, took all its blocks, and ran off its end. */
	uint32_t walk, whole_walk, falls_walk;
};

/* The body that holds @address, or NULL. */
struct sym_body *sym_body_at(struct sym_file *file, uint64_t address);
bool sym_starts_insn(const struct sym_body *body, uint64_t address);

#endif /* TRACECTL_SYMBOLS_X86_CODE_H */
