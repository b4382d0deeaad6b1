/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The x86-64 decoder and what is built on it. This header is private to arch/x86/;
 * the other folders use arch/arch.h.
 *
 * As there, a function that returns a string returns NULL if a probe is safe, and
 * else the reason why it is refused.
 */
#ifndef TRACECTL_SYMBOLS_X86_CODE_H
#define TRACECTL_SYMBOLS_X86_CODE_H

#include <Zydis/Zydis.h>

#include "symbols/arch/arch.h"

/* vet.c */

/* These judge whether a uprobe on one instruction leaves the program as it is. */
const char *sym_vet_at(struct sym_file *file, uint64_t address);
const char *sym_vet(struct sym_file *file, uint64_t address, const ZydisDecodedInstruction *insn);

/* This judges only the instruction, and not its place in the file or the running kernel. */
const char *sym_vet_insn(const ZydisDecodedInstruction *insn);

/* Whether the verdict on such an instruction can depend on its constants and on the kernel. */
bool sym_may_be_nop5(const ZydisDecodedInstruction *insn);

/* insn.c */

/* Returns the address that an operand relative to RIP names, or 0 if there is none. */
uint64_t sym_rip_target(const ZydisDecodedInstruction *insn, uint64_t address);

/* Decodes an instruction but not its operands, which is much faster. */
bool sym_decode(const struct sym_file *file, uint64_t address, ZydisDecodedInstruction *insn);
bool sym_decode_bytes(const uint8_t *bytes, size_t available, ZydisDecodedInstruction *insn);

#define SYM_WRITES_AX		(1 << 0)
#define SYM_WRITES_SP		(1 << 1)
#define SYM_WRITES_XMM0		(1 << 2)
#define SYM_WRITES_VECTOR	(1 << 3)	/* any other vector register, or a mask */
#define SYM_WRITES_OTHER	(1 << 4)	/* memory, or any other register */

/* Returns what an instruction writes apart from the flags, or all bits if it is invalid. */
unsigned int sym_writes(const struct sym_file *file, uint64_t address);

/*
 * Returns whether the entry probe may go after the instruction at @address, which it cannot
 * go on. If so, this adds to @entry what the instruction changes.
 */
bool sym_pass_insn(const struct sym_file *file, uint64_t address, struct sym_entry_point *entry);

/*
 * Returns whether @address is a PLT entry or a retpoline, whose target the file does
 * not tell. These are the linker's and the compiler's stubs, and not those that the
 * module's jumps lead to.
 */
bool sym_is_stub(struct sym_file *file, uint64_t address);

/* A retpoline jumps through a register by putting its value in place of a return address. */
struct sym_retpoline {
	unsigned int reg;
	uint64_t ret;		/* the instruction that makes the jump */
};

/* Returns whether one starts at @address. It goes by the code, as the name may be stripped. */
bool sym_is_retpoline(const struct sym_file *file, uint64_t address, struct sym_retpoline *found);

/* sled.c */
enum sym_sled_kind {
	SYM_SLED_PATCHABLE,
	SYM_SLED_XRAY_ENTRY,
	SYM_SLED_XRAY_OTHER,	/* at a return, a tail call or an event */
};

/* A sled is code that the program may rewrite while it runs. */
struct sym_sled {
	uint64_t start, end;
	enum sym_sled_kind kind;
};

void sym_load_sleds(struct sym_file *file);

static inline bool sym_has_sleds(struct sym_file *file)
{
	if (!file->loaded.sleds)
		sym_load_sleds(file);
	return file->sleds.n;
}

/* Returns the sled that covers @address, or NULL. */
const struct sym_sled *sym_sled_at(struct sym_file *file, uint64_t address);

/* body.c */
/* A branch is any instruction after which control may not go on to the next one. */
enum sym_branch_kind {
	SYM_BRANCH_RETURN,
	SYM_BRANCH_JUMP,	/* direct and unconditional */
	SYM_BRANCH_IF,		/* a jcc; @arg is its condition */
	SYM_BRANCH_FORK,	/* anything else that goes on at two places */
	SYM_BRANCH_SWITCH,	/* indirect, within the function */
	SYM_BRANCH_REGISTER,	/* through register @arg, to anywhere */
	SYM_BRANCH_MEMORY,	/* through memory, out of the function */
	SYM_BRANCH_STOP,	/* it always traps, or is the ret of a retpoline */
	SYM_BRANCH_INVALID,	/* bytes that are no instruction, or a far return */
};

#define SYM_NO_REGISTER 0xff

struct sym_branch {
	uint64_t address;
	uint64_t target;	/* of a direct branch */
	uint32_t walk;		/* the last walk of exits.c that reached it */
	uint8_t kind;
	uint8_t length;
	uint8_t arg;
	/* The jump indexes a table at this register, which the body has not set. */
	uint8_t table_register;
};

/* A body is the decoded code of one function, or of one piece of a function. */
struct sym_body {
	struct sym_range range;
	struct sym_branch *branches;	/* in order of address */
	size_t nr_branches;
	uint8_t *starts;	/* a bit for each byte: an instruction starts here */
	DECLARE_VECTOR(uint64_t, far_labels);	/* where its switches lead outside it */
	bool falls_through;	/* its last instruction runs on into what follows */
	/* These are the last walks that entered it, took all its blocks, and ran off its end. */
	uint32_t walk, whole_walk, falls_walk;

	/* The rest is filled in when the window of an exit or a marker is first wanted. */
	bool planned;
	uint8_t *targets;	/* a bit for each byte: some branch leads here */
	DECLARE_VECTOR(struct sym_window, windows);
};

/* Returns the body that holds @address, which is decoded only once; or NULL. */
struct sym_body *sym_body_at(struct sym_file *file, uint64_t address);

static inline bool sym_starts_insn(const struct sym_body *body, uint64_t address)
{
	uint64_t into = address - body->range.start;

	return into < body->range.end - body->range.start && body->starts[into / 8] & 1 << into % 8;
}

/* Returns whether @branch is a direct one to somewhere outside @body. */
static inline bool sym_leaves_body(const struct sym_body *body, const struct sym_branch *branch)
{
	return branch->target &&
	       (branch->target < body->range.start || branch->target >= body->range.end);
}

/* entry.c */

/*
 * This is sym_find_entry() as if the function had no jumps, which saves the search for
 * them. The verdict is the same, because jumps decide only how far the entry moves.
 */
const char *sym_guess_entry(struct sym_file *file, const struct sym_range *range,
			    struct sym_entry_point *entry);

#endif /* TRACECTL_SYMBOLS_X86_CODE_H */
