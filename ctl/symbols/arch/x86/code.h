/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where in a function's code breakpoints can go. A function here that returns a
 * string returns NULL, or why the site is refused.
 */
#ifndef TRACECTL_SYMBOLS_CODE_H
#define TRACECTL_SYMBOLS_CODE_H

#include <Zydis/Zydis.h>

#include "symbols/elf/file.h"

/* insn.c */

/* Whether a uprobe on this instruction leaves the program as it is. */
const char *sym_vet_at(struct sym_file *file, uint64_t address);
const char *sym_vet(struct sym_file *file, uint64_t address, const ZydisDecodedInstruction *insn);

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

/* entry.c */
struct sym_entry_point {
	uint64_t address;
	uint64_t restart;	/* jumps to before this repeat no part of the call */
	bool may_loop;		/* only sym_find_exits() can tell */
	bool floats_lost;	/* it is behind a write to a vector register */
};

const char *sym_find_entry(struct sym_file *file, const struct sym_range *range,
			   struct sym_entry_point *entry);
const char *sym_vet_entry(struct sym_file *file, const struct sym_range *range);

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

/* exits.c */
struct sym_exits {
	struct tracectl_exit *v;
	size_t n;
	bool loops;		/* the function jumps back to its entry */
};

const char *sym_find_exits(struct sym_file *file, const struct sym_range *range,
			   const struct sym_entry_point *entry, struct sym_exits *exits);

/* sled.c: an exit for the instruction before, or a jump to, an XRay return. */
const char *sym_exit_before_sled(struct sym_file *file, uint64_t address, uint64_t sled,
				 struct tracectl_exit *exit);

/* ifunc.c */
#define SYM_MAX_IMPLEMENTATIONS 32

struct sym_implementations {
	uint64_t v[SYM_MAX_IMPLEMENTATIONS];
	size_t n;
};

/*
 * Those that the processes in @scope have chosen, where that is known for all;
 * else, and with @every, also each that the resolver could choose.
 */
const char *sym_find_implementations(struct sym_file *file, uint64_t resolver,
				     const struct sym_scope *scope, bool every,
				     struct sym_implementations *found);

#endif /* TRACECTL_SYMBOLS_CODE_H */
