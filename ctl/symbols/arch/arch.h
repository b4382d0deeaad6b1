/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that the rest of ctl/symbols may ask about machine code and registers.
 * arch/x86/ implements it; the decoder and the names of registers show only there.
 *
 * These functions read the file and never a process. Addresses are the file's own.
 * A function that returns a string returns NULL if the probe is safe, and else
 * a refusal: the reason, worded to follow "cannot probe NAME: ".
 */
#ifndef TRACECTL_SYMBOLS_ARCH_H
#define TRACECTL_SYMBOLS_ARCH_H

#include "symbols/elf/file.h"
#include "symbols/types/types.h"

struct sym_entry_point {
	uint64_t address;	/* where the entry probe goes */
	uint64_t restart;	/* a jump to before this address repeats no part of the call */
	/*
	 * This is the size of the function from @address on, or 0 if a jump may lead to just
	 * after @address. It lets sym_plan_entry_window() take a short cut.
	 */
	uint32_t clear_size;
	bool may_loop;		/* a jump may lead back here; sym_find_exits() says if one does */
	/*
	 * Instructions that cannot be probed may have run by then. These are sets of enum
	 * tracectl_reg: what they overwrote, and what points to memory that they changed.
	 */
	uint64_t lost, target_changed;
};

/* Chooses the instruction that stands for the entry of the function in @range. */
const char *sym_find_entry(struct sym_file *file, const struct sym_range *range,
			   struct sym_entry_point *entry);

/* Gives only the verdict of sym_find_entry(), and why there can be no window, at less cost. */
const char *sym_vet_entry(struct sym_file *file, const struct sym_range *range,
			  enum tracectl_trap_reason *no_jump);

struct sym_exits {
	struct tracectl_exit *v;
	size_t n;
	bool loops;		/* the function jumps back to its entry */
};

/* Finds the instructions at which a call that came in at @entry can end. */
const char *sym_find_exits(struct sym_file *file, const struct sym_range *range,
			   const struct sym_entry_point *entry, struct sym_exits *exits);

/*
 * These write the window of a site, as uapi/jump.h lays it out, in at most
 * SYM_MAX_WINDOW_SIZE bytes. The first is for what sym_find_entry() found, and the
 * second for an exit or a marker.
 */
void sym_plan_entry_window(struct sym_file *file, uint64_t address, uint64_t clear_size,
			   struct tracectl_window *out);
void sym_plan_inner_window(struct sym_file *file, uint64_t address, struct tracectl_window *out);

/* Returns why the marker at @address can have no window, or 0. */
enum tracectl_trap_reason sym_vet_marker_jump(struct sym_file *file, uint64_t address);

/* Returns "xray" or "patchable" if the function at @address starts with such a sled, or NULL. */
const char *sym_entry_sled_name(struct sym_file *file, uint64_t address);

/* Whether decoding the function around @address, from its start, arrives exactly there. */
bool sym_is_insn_boundary(struct sym_file *file, uint64_t address);

struct sym_insn {
	bool is_nop, is_return, is_call;
	const char *refusal;	/* why a uprobe must not go on it, or NULL */
};

/* Returns false if the bytes at @address are no instruction. */
bool sym_examine_insn(struct sym_file *file, uint64_t address, struct sym_insn *insn);

/* This says where control goes after an instruction, within its function. */
struct sym_flow {
	uint64_t target;	/* of a direct jump, or 0 */
	uint8_t length;
	bool goes_on;		/* to the next instruction */
	bool is_indirect;	/* it is a jump to a computed address */
	bool is_call, is_nop;
};

/* Returns false if the bytes at @address are no instruction. */
bool sym_decode_flow(const struct sym_file *file, uint64_t address, struct sym_flow *flow);

/* How many bytes at @address a process must have as the file has them, for a probe there. */
size_t sym_probed_length(const struct sym_file *file, uint64_t address);

/*
 * Calls @fn for each address that the code of @function, or of a function that it
 * calls, may refer to. @loaded says that the code reads the memory at that address,
 * rather than taking the address itself. Some of them are mere numbers.
 */
typedef void (*sym_reference_fn)(uint64_t address, bool loaded, void *data);
void sym_find_references(struct sym_file *file, uint64_t function, sym_reference_fn fn, void *data);

/* Returns whether the file has what looks like a direct call of @address, or a jump to it. */
bool sym_is_called(const struct sym_file *file, uint64_t address);

/* What it takes to turn a symbol in an SDT marker's operand into a place. */
struct sym_operand_site {
	uint64_t address;	/* of the marker */
	/* Finds the address of a symbol, or returns false. */
	bool (*lookup)(void *data, const char *name, size_t length, uint64_t *address);
	void *data;
	struct sym_file *file;	/* for thread-local variables; it may be NULL */
};

/*
 * Parses the arguments of an SDT marker, which are assembler operands, and returns
 * their number, at most @room. One that is not understood gets TRACECTL_REG_UNKNOWN.
 */
size_t sym_parse_operands(const char *text, const struct sym_operand_site *site,
			  struct tracectl_field *fields, size_t room);

#endif /* TRACECTL_SYMBOLS_ARCH_H */
