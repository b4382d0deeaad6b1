// SPDX-License-Identifier: GPL-2.0-only
/*
 * Steps from one frame to its caller, reading nothing but the record's copy of the
 * stack.
 *
 * libdw finds the rules for a frame, as DWARF expressions. Its own evaluator needs a
 * Dwfl for each process, which would read every library once for each. So the few
 * operations that occur in call frame information are evaluated here.
 */
#include <dwarf.h>
#include <string.h>

#include "lib/unwind/cursor.h"

#define MAX_OPERANDS 8

/* A callee must preserve these registers, and a record holds them. */
static const enum cursor_register preserved[] = {
	CURSOR_BX, CURSOR_BP, CURSOR_R12, CURSOR_R13, CURSOR_R14, CURSOR_R15,
};

void cursor_start(struct cursor *cursor, const struct tracectl_record_stack *stack)
{
	*cursor = (struct cursor){
		.stack = stack,
		.regs = {
			[CURSOR_BX] = stack->bx, [CURSOR_BP] = stack->bp, [CURSOR_SP] = stack->sp,
			[CURSOR_R12] = stack->r12, [CURSOR_R13] = stack->r13,
			[CURSOR_R14] = stack->r14, [CURSOR_R15] = stack->r15,
			[CURSOR_IP] = stack->ip,
		},
	};
}

static bool load_from_stack(const struct cursor *cursor, uint64_t address, uint64_t *value)
{
	const struct tracectl_record_stack *stack = cursor->stack;
	const char *copy = (const char *)(stack + 1) + stack->nr_kernel * sizeof(uint64_t);
	uint64_t offset = address - stack->sp;

	if (offset >= stack->user_size || stack->user_size - offset < sizeof(*value))
		return false;
	memcpy(value, copy + offset, sizeof(*value));
	return true;
}

/* Evaluates an operation that takes no operand and gives one value. */
static bool get_operand(const struct cursor *cursor, const Dwarf_Op *op, uint64_t cfa,
			uint64_t *value)
{
	if (op->atom == DW_OP_call_frame_cfa)
		*value = cfa;
	else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg0 + CURSOR_IP)
		*value = cursor->regs[op->atom - DW_OP_breg0] + op->number;
	else if ((op->atom == DW_OP_bregx || op->atom == DW_OP_regx) && op->number <= CURSOR_IP)
		*value = cursor->regs[op->number] + (op->atom == DW_OP_bregx ? op->number2 : 0);
	else
		return false;
	return true;
}

static bool apply_binary_op(unsigned int atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_mul)
		*left *= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left <<= right & 63;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

static bool evaluate_ops(const struct cursor *cursor, const Dwarf_Op *ops, size_t count,
			 uint64_t cfa, uint64_t *result)
{
	uint64_t operands[MAX_OPERANDS];
	int top = -1;

	if (!count)
		return false;
	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (top + 1 < MAX_OPERANDS && get_operand(cursor, op, cfa, &operands[top + 1])) {
			top++;
		} else if (top >= 0 && op->atom == DW_OP_plus_uconst) {
			operands[top] += op->number;
		} else if (top >= 0 && op->atom == DW_OP_deref) {
			if (!load_from_stack(cursor, operands[top], &operands[top]))
				return false;
		} else if (top >= 1 &&
			   apply_binary_op(op->atom, &operands[top - 1], operands[top])) {
			top--;
		} else if (op->atom != DW_OP_stack_value) {
			return false;
		}
	}
	if (top >= 0)
		*result = operands[top];
	return top >= 0;
}

/* Returns false, and leaves @value alone, if the register was not saved within the copy. */
static bool recover_register(const struct cursor *cursor, Dwarf_Frame *rules, int reg, uint64_t cfa,
			     uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t result;
	size_t count;

	if (dwarf_frame_register(rules, reg, room, &ops, &count) ||
	    !evaluate_ops(cursor, ops, count, cfa, &result))
		return false;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
		return load_from_stack(cursor, result, value);
	*value = result;
	return true;
}

/* libdw gives a register that is undefined as no operations in the caller's array. */
bool cursor_rules_end_stack(Dwarf_Frame *rules)
{
	int return_register = dwarf_frame_info(rules, NULL, NULL, NULL);
	Dwarf_Op room[3], *ops;
	size_t count;

	return !dwarf_frame_register(rules, return_register, room, &ops, &count) && !count && ops;
}

bool cursor_step(struct cursor *cursor, Dwarf_Frame *rules)
{
	struct cursor caller = *cursor;
	bool signal = false;
	int return_register = dwarf_frame_info(rules, NULL, NULL, &signal);
	Dwarf_Op *ops;
	size_t count;
	uint64_t cfa;

	if (dwarf_frame_cfa(rules, &ops, &count) || !evaluate_ops(cursor, ops, count, 0, &cfa) ||
	    cfa <= cursor->regs[CURSOR_SP] ||
	    !recover_register(cursor, rules, return_register, cfa, &caller.regs[CURSOR_IP]))
		return false;
	/* In an epilogue the rules still point below SP, at what has been popped. */
	for (size_t i = 0; i < sizeof(preserved) / sizeof(*preserved); i++)
		recover_register(cursor, rules, preserved[i], cfa, &caller.regs[preserved[i]]);
	caller.regs[CURSOR_SP] = cfa;
	caller.after_call = !signal;
	*cursor = caller;
	return cursor->regs[CURSOR_IP];
}

bool cursor_step_frameless(struct cursor *cursor)
{
	if (!load_from_stack(cursor, cursor->regs[CURSOR_SP], &cursor->regs[CURSOR_IP]))
		return false;
	cursor->regs[CURSOR_SP] += sizeof(uint64_t);
	cursor->after_call = true;
	return cursor->regs[CURSOR_IP];
}

bool cursor_step_by_frame_pointer(struct cursor *cursor)
{
	uint64_t frame = cursor->regs[CURSOR_BP];

	if (frame < cursor->regs[CURSOR_SP] ||
	    !load_from_stack(cursor, frame, &cursor->regs[CURSOR_BP]))
		return false;
	cursor->regs[CURSOR_SP] = frame + sizeof(uint64_t);
	return cursor_step_frameless(cursor);
}

const struct tracectl_frame_rule cursor_frame_pointer_rule = {
	.base = TRACECTL_FRAME_FROM_BP, .caller_sp = 16, .saved_bp = -16,
};

const struct tracectl_frame_rule cursor_frameless_rule = {
	.base = TRACECTL_FRAME_FROM_SP, .caller_sp = 8,
};

/* Finds where @reg is saved, from the caller's SP. That is 0 for a register with no rule. */
static bool find_slot(Dwarf_Frame *rules, int reg, int64_t *offset)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	*offset = 0;
	if (dwarf_frame_register(rules, reg, room, &ops, &count))
		return false;
	if (count != 2 || ops[0].atom != DW_OP_call_frame_cfa || ops[1].atom != DW_OP_plus_uconst)
		return !count;
	*offset = ops[1].number;
	return true;
}

bool cursor_simplify(const struct cursor *cursor, Dwarf_Frame *rules,
		     struct tracectl_frame_rule *simple)
{
	bool signal = false;
	int return_register = dwarf_frame_info(rules, NULL, NULL, &signal);
	int64_t caller_sp, return_slot, bp_slot;
	Dwarf_Op *cfa;
	size_t count;

	/* Without this rule, cursor_step() fails whatever the stack holds. */
	if (dwarf_frame_cfa(rules, &cfa, &count) || !count) {
		*simple = (struct tracectl_frame_rule){ .base = TRACECTL_FRAME_OUTERMOST };
		return true;
	}
	if (signal || count != 1 || cfa->atom != DW_OP_bregx ||
	    (cfa->number != CURSOR_SP && cfa->number != CURSOR_BP) ||
	    !find_slot(rules, return_register, &return_slot) || return_slot != -8 ||
	    !find_slot(rules, CURSOR_BP, &bp_slot))
		return false;
	caller_sp = cfa->number2;
	/* In an epilogue BP has been popped already. */
	if (cursor->regs[cfa->number] + caller_sp + bp_slot < cursor->regs[CURSOR_SP])
		bp_slot = 0;
	*simple = (struct tracectl_frame_rule){
		.base = cfa->number == CURSOR_SP ? TRACECTL_FRAME_FROM_SP : TRACECTL_FRAME_FROM_BP,
		.caller_sp = caller_sp,
		.saved_bp = bp_slot,
	};
	return caller_sp > 0 && simple->caller_sp == caller_sp && simple->saved_bp == bp_slot;
}
