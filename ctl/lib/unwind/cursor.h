/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cursor is a position in the copy of a user stack that a record carries: the
 * registers of one frame. This and cursor.c are the part of the unwinder that is
 * particular to x86-64.
 */
#ifndef LIB_UNWIND_CURSOR_H
#define LIB_UNWIND_CURSOR_H

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "uapi/group.h"
#include "uapi/record.h"

#define CURSOR_ARCH "x86_64"

/* The registers have the numbers that DWARF gives them. */
enum cursor_register {
	CURSOR_BX = 3,
	CURSOR_BP = 6,
	CURSOR_SP,
	CURSOR_R12 = 12,
	CURSOR_R13,
	CURSOR_R14,
	CURSOR_R15,
	CURSOR_IP,
};

struct cursor {
	const struct tracectl_record_stack *stack;
	uint64_t regs[CURSOR_IP + 1];
	bool after_call;	/* IP is a return address, so its instruction has not begun */
};

void cursor_start(struct cursor *cursor, const struct tracectl_record_stack *stack);

/* Returns whether @rules say that their frame has no caller. */
bool cursor_rules_end_stack(Dwarf_Frame *rules);

/* Each moves to the caller, or returns false where the stack or the copy ends. */
bool cursor_step(struct cursor *cursor, Dwarf_Frame *rules);
bool cursor_step_by_frame_pointer(struct cursor *cursor);
/*
 * This one is for the first or last instruction of a function, where SP points at the
 * return address.
 */
bool cursor_step_frameless(struct cursor *cursor);

/* These say to the module what the two functions above do. They lack an address. */
extern const struct tracectl_frame_rule cursor_frame_pointer_rule, cursor_frameless_rule;
/* Likewise for cursor_step(). Returns false if @rules do not fit that simple form. */
bool cursor_simplify(const struct cursor *cursor, Dwarf_Frame *rules,
		     struct tracectl_frame_rule *simple);

#endif /* LIB_UNWIND_CURSOR_H */
