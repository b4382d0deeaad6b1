/* SPDX-License-Identifier: GPL-2.0-only */
/* Telling where an indirect jump leads, while body.c decodes a function from its start. */
#ifndef TRACECTL_SYMBOLS_X86_INDIRECT_H
#define TRACECTL_SYMBOLS_X86_INDIRECT_H

#include "symbols/arch/x86/code.h"

#define SYM_NR_REGISTERS 16

struct sym_jump_table {
	uint64_t address;	/* 0 if it is not known */
	uint8_t base;		/* the register that should hold it then, or SYM_NO_REGISTER */
	uint8_t entry_size;
	bool relative;		/* its entries count from @address */
};

/* This is what the instructions so far, in order of address, have done to the registers. */
struct sym_tracker {
	struct sym_file *file;
	struct sym_body *body;
	struct {
		uint64_t address;	/* that a lea or a movabs last put in it */
		uint64_t summed_at;	/* the instruction that made it a sum, or 0 */
		uint64_t loaded_at;	/* the one that made it an entry of @table, or 0 */
		struct sym_jump_table table;
	} registers[SYM_NR_REGISTERS];
	struct sym_jump_table offsets;	/* the last table from which 32 bits were loaded */
	bool loads_offsets;		/* a 32-bit number has been sign-extended */
	bool takes_addresses;
	bool has_switch;		/* some jump has been traced to a table of labels */
};

/* Returns whether sym_track() has any use for instructions of the form of @insn. */
bool sym_is_tracked(const ZydisDecodedInstruction *insn);
void sym_track(struct sym_tracker *tracker, uint64_t at, const ZydisDecodedInstruction *insn);

/*
 * These two set the kind of @branch, and what goes with it. @unwindable says that the unwind
 * table can be trusted at the jump.
 */
void sym_classify_register_jump(struct sym_tracker *tracker, unsigned int reg, bool unwindable,
				struct sym_branch *branch);
void sym_classify_indirect_jump(struct sym_tracker *tracker, const ZydisDecodedInstruction *insn,
				struct sym_branch *branch);

/* Corrects the kinds of the body's jumps by what shows only once all of it is decoded. */
void sym_review_indirect_jumps(struct sym_tracker *tracker);

/*
 * Returns whether @jump, of @body, goes through a table of labels whose address the code of
 * @earlier has left in a register. If so, @body gets the far labels of that table.
 */
bool sym_inherits_table(struct sym_file *file, struct sym_body *body,
			const struct sym_branch *jump, const struct sym_body *earlier);

#endif /* TRACECTL_SYMBOLS_X86_INDIRECT_H */
