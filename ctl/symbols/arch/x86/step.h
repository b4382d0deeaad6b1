/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One instruction of a window: whether it can run from a copy, and what that copy is.
 *
 * The answer follows from the form of the instruction. A context remembers the forms
 * that it has met in a trie, by their leading bytes, so that few instructions need the
 * decoder.
 */
#ifndef TRACECTL_SYMBOLS_X86_STEP_H
#define TRACECTL_SYMBOLS_X86_STEP_H

#include "symbols/arch/x86/code.h"

/* The order matters: the functions below test for ranges of it. */
enum sym_form_kind {
	SYM_FORM_PLAIN,		/* its copy is the same bytes */
	SYM_FORM_FRAME,		/* likewise; it is a push, or it lowers the stack pointer */
	SYM_FORM_RIP,		/* it has an operand that is relative to RIP */
	SYM_FORM_NOP,
	SYM_FORM_INT3,		/* this may be in a window only as padding */
	SYM_FORM_IF,		/* a jcc */
	SYM_FORM_JUMP,		/* a direct jump */
	SYM_FORM_LEAVE,		/* a ret or an indirect jump */
	SYM_FORM_CALL,		/* a direct call */
	SYM_FORM_CALL_INDIRECT,
	SYM_FORM_CALL_STACK,	/* a call through memory that is addressed from RSP */
	SYM_FORM_REFUSED,	/* it cannot run from a copy */
	SYM_FORM_INVALID,	/* the bytes are no instruction */
};

/* What instructions have in common if they differ only in displacements and immediates. */
struct sym_form {
	uint16_t length : 4;
	uint16_t kind : 4;
	/*
	 * This is the offset of a displacement that is relative to the instruction's end,
	 * or 0. For an indirect call it is the offset of the ModRM byte instead.
	 */
	uint16_t offset : 4;
	uint16_t idle : 1;	/* it is an endbr64 or any kind of nop */
	uint16_t probeable : 1;	/* every kernel can put a uprobe on it */
	uint16_t tracked : 1;	/* body.c needs more of it than its length */
	uint16_t known : 1;
};

/* In a node of the trie, each byte leads to a form, to the index of another node, or to 0. */
union sym_form_edge {
	struct sym_form form;
	uint16_t node;
};

struct sym_form_node {
	union sym_form_edge edges[256];
};

struct sym_form sym_learn_form(struct sym_context *ctx, const uint8_t *code, size_t available);

/* Returns the form of the instruction at @code. Only a new form takes the decoder. */
static inline struct sym_form sym_form_of(struct sym_context *ctx, const uint8_t *code,
					  size_t available)
{
	const struct sym_form_node *nodes = ctx->forms.v;
	union sym_form_edge edge = { .node = 0 };
	const uint8_t *next = code;

	if (nodes && available >= SYM_MAX_INSN_LENGTH) {
		do {
			edge = nodes[edge.node].edges[*next++];
			if (edge.form.known)
				return edge.form;
		} while (edge.node);
	}
	return sym_learn_form(ctx, code, available);
}

static inline bool sym_form_is_padding(struct sym_form form)
{
	return form.kind == SYM_FORM_NOP || form.kind == SYM_FORM_INT3;
}

/* Returns whether control never reaches the next instruction from this one. */
static inline bool sym_form_ends(struct sym_form form)
{
	return form.kind == SYM_FORM_JUMP || form.kind == SYM_FORM_LEAVE;
}

static inline bool sym_form_is_call(struct sym_form form)
{
	return form.kind >= SYM_FORM_CALL && form.kind <= SYM_FORM_CALL_STACK;
}

/* Returns the displacement of a direct branch. */
static inline int32_t sym_branch_displacement(struct sym_form form, const uint8_t *code)
{
	return form.length - form.offset == 1 ? (int8_t)code[form.offset] :
						(int32_t)sym_load32(code + form.offset);
}

/* Returns whether a call of SYM_FORM_CALL_STACK still finds its target after the push. */
bool sym_call_survives_push(struct sym_form form, const uint8_t *code);

/* Fills @step in, and writes the copy, which has at most SYM_MAX_INSN_LENGTH bytes. */
void sym_copy_insn(struct sym_form form, const uint8_t *code, struct tracectl_step *step,
		   uint8_t *copy);

#endif /* TRACECTL_SYMBOLS_X86_STEP_H */
