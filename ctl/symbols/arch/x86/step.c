// SPDX-License-Identifier: GPL-2.0-only
/*
 * The relocator: it makes the copy of one instruction that a stub runs.
 *
 * Most instructions do the same at any address, and are copied as they are. One that
 * names an address relative to its own gets a 32-bit displacement, which the module
 * corrects. A call becomes a jump, because the stub pushes the original return address
 * itself. An instruction that shows or depends on its address in any other way, or
 * that enters the kernel, is refused.
 *
 * A glob plans windows for thousands of functions, and Zydis takes hundreds of cycles
 * for an instruction. But all that matters here follows from the bytes that precede an
 * instruction's displacement and immediates, and programs use few such sequences. So
 * each sequence is decoded once, and its form is kept in a trie.
 */
#include "symbols/arch/x86/indirect.h"
#include "symbols/arch/x86/step.h"

#define MAX_NODES	4096	/* 2 MiB; forms that find no room are decoded each time */

#define OPCODE_JMP	0xe9
#define OPCODE_ESCAPE	0x0f
#define OPCODE_JCC	0x80	/* after the escape; the low four bits are the condition */

#define MODRM_MOD(byte)	((byte) >> 6)
#define MODRM_IS_RIP(byte) (((byte) & 0xc7) == 0x05)
#define MODRM_CALL_TO_JMP (2 << 3 ^ 4 << 3)	/* "ff /2" is call, and "ff /4" is jmp */

static bool has_prefix(const ZydisDecodedInstruction *insn, uint8_t prefix)
{
	for (int i = 0; i < insn->raw.prefix_count; i++)
		if (insn->raw.prefixes[i].value == prefix)
			return true;
	return false;
}

static bool is_one_byte_opcode(const ZydisDecodedInstruction *insn)
{
	return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       insn->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

static bool is_refused_opcode(const ZydisDecodedInstruction *insn)
{
	switch (insn->opcode) {
	case 0x9b: case 0xd8 ... 0xdf:		/* the x87 records the instruction's address */
	case 0x9c: case 0x9d:			/* pushf and popf, which hold the trap flag */
	case 0x8e:				/* a move to SS shields the next instruction */
	case 0xca: case 0xcb: case 0xcf:	/* far returns */
	case 0xcd: case 0xf1:			/* int N and int1 */
	case 0xe0 ... 0xe3:			/* loop and jrcxz have no 32-bit form */
	case 0x6c ... 0x6f: case 0xe4 ... 0xe7: case 0xec ... 0xef:	/* in and out */
	case 0xf4: case 0xfa: case 0xfb:	/* hlt, cli and sti */
		return true;
	case 0xff:				/* far calls and jumps */
		return insn->raw.modrm.reg == 3 || insn->raw.modrm.reg == 5;
	}
	return false;
}

static bool is_refused(const ZydisDecodedInstruction *insn)
{
	if (is_one_byte_opcode(insn) && is_refused_opcode(insn))
		return true;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSRET:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_SYSEXIT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_XBEGIN:
	case ZYDIS_MNEMONIC_XABORT:
	case ZYDIS_MNEMONIC_XEND:
	case ZYDIS_MNEMONIC_ENCLU:
	case ZYDIS_MNEMONIC_UIRET:
	case ZYDIS_MNEMONIC_VMCALL:
	case ZYDIS_MNEMONIC_VMMCALL:
	case ZYDIS_MNEMONIC_VMFUNC:
	case ZYDIS_MNEMONIC_LSS:
	case ZYDIS_MNEMONIC_SGDT:	/* the kernel may emulate these five, by their address */
	case ZYDIS_MNEMONIC_SIDT:
	case ZYDIS_MNEMONIC_SLDT:
	case ZYDIS_MNEMONIC_SMSW:
	case ZYDIS_MNEMONIC_STR:
	case ZYDIS_MNEMONIC_WRPKRU:	/* it could lock the stub out of its own memory */
		return true;
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_RET:
		break;
	default:
		if (!insn->raw.imm[0].is_relative)
			return false;
	}
	/* Processors disagree about a 16-bit branch. REX.W overrides the prefix on all. */
	return has_prefix(insn, 0x66) && !insn->raw.rex.W;
}

static bool is_rip_relative(const ZydisDecodedInstruction *insn)
{
	/* A move to or from a control register ignores the mod field, and has no displacement. */
	return insn->attributes & ZYDIS_ATTRIB_HAS_MODRM && !insn->raw.modrm.mod &&
	       insn->raw.modrm.rm == 5 && insn->raw.disp.size == 32;
}

static enum sym_form_kind indirect_call_kind(const ZydisDecodedInstruction *insn)
{
	if (insn->raw.modrm.rm != 4 || insn->raw.rex.B)
		return SYM_FORM_CALL_INDIRECT;
	if (insn->raw.modrm.mod == 3)		/* call *%rsp */
		return SYM_FORM_REFUSED;
	if (insn->raw.sib.base != 4)
		return SYM_FORM_CALL_INDIRECT;
	/* The copy needs room for a ModRM byte, a SIB byte and a 32-bit displacement. */
	if (has_prefix(insn, 0x67) || insn->raw.modrm.offset + 6 > SYM_MAX_INSN_LENGTH)
		return SYM_FORM_REFUSED;
	return SYM_FORM_CALL_STACK;
}

/* Returns whether @insn pushes a register, or subtracts a constant from RSP. */
static bool builds_frame(const ZydisDecodedInstruction *insn)
{
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH)
		return (insn->opcode & 0xf8) == 0x50;
	return insn->mnemonic == ZYDIS_MNEMONIC_SUB && insn->raw.imm[0].size &&
	       insn->raw.modrm.mod == 3 && insn->raw.modrm.rm == 4 && !insn->raw.rex.B;
}

static enum sym_form_kind kind_of(const ZydisDecodedInstruction *insn)
{
	bool direct = insn->raw.imm[0].is_relative;

	if (is_refused(insn) || (is_rip_relative(insn) && has_prefix(insn, 0x67)))
		return SYM_FORM_REFUSED;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_NOP:
		/*
		 * Zydis also gives this name to opcodes that later processors may use. A nop
		 * that is relative to RIP holds data, such as the signature of an rseq handler.
		 */
		if (insn->opcode == 0x90 || (insn->opcode == 0x1f && !is_rip_relative(insn)))
			return SYM_FORM_NOP;
		break;
	case ZYDIS_MNEMONIC_INT3:
		return insn->length == 1 ? SYM_FORM_INT3 : SYM_FORM_REFUSED;
	case ZYDIS_MNEMONIC_RET:
		return SYM_FORM_LEAVE;
	case ZYDIS_MNEMONIC_JMP:
		return direct ? SYM_FORM_JUMP : SYM_FORM_LEAVE;
	case ZYDIS_MNEMONIC_CALL:
		return direct ? SYM_FORM_CALL : indirect_call_kind(insn);
	default:
		if (direct)
			return insn->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ?
			       SYM_FORM_IF : SYM_FORM_REFUSED;
	}
	if (is_rip_relative(insn))
		return SYM_FORM_RIP;
	return builds_frame(insn) ? SYM_FORM_FRAME : SYM_FORM_PLAIN;
}

/* Returns how many leading bytes of @insn decide its form. */
static size_t form_bytes(const ZydisDecodedInstruction *insn)
{
	if (insn->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW)	/* the opcode comes last */
		return insn->length;
	if (insn->raw.disp.size)
		return insn->raw.disp.offset;
	return insn->raw.imm[0].size ? insn->raw.imm[0].offset : insn->length;
}

static bool add_node(struct sym_context *ctx)
{
	struct sym_form_node *node = ctx->forms.n < MAX_NODES ? sym_push(ctx, &ctx->forms) : NULL;

	if (node)
		memset(node, 0, sizeof(*node));
	return node;
}

static void remember_form(struct sym_context *ctx, const uint8_t *code, size_t count,
			  struct sym_form form)
{
	size_t node = 0;

	/* Room for all is reserved, as untouched memory costs nothing and growing would copy. */
	if (!ctx->forms.n && !(sym_reserve(ctx, &ctx->forms, MAX_NODES) && add_node(ctx)))
		return;
	for (; count > 1; code++, count--) {
		union sym_form_edge edge = ctx->forms.v[node].edges[*code];

		if (edge.form.known)
			return;
		if (!edge.node) {
			if (!add_node(ctx))
				return;
			edge.node = ctx->forms.n - 1;
			ctx->forms.v[node].edges[*code] = edge;
		}
		node = edge.node;
	}
	ctx->forms.v[node].edges[*code].form = form;
}

struct sym_form sym_learn_form(struct sym_context *ctx, const uint8_t *code, size_t available)
{
	struct sym_form form = {
		.length = 1, .kind = SYM_FORM_INVALID, .tracked = true, .known = true
	};
	ZydisDecodedInstruction insn;

	if (!sym_decode_bytes(code, available, &insn))
		return form;
	form.length = insn.length;
	form.kind = kind_of(&insn);
	form.idle = insn.mnemonic == ZYDIS_MNEMONIC_NOP || insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	/* Opcode 0 is what zeros decode as, and body.c takes those for data. */
	form.tracked = form.kind > SYM_FORM_RIP || form.idle || !insn.opcode || sym_is_tracked(&insn);
	form.probeable = form.kind != SYM_FORM_REFUSED && !sym_vet_insn(&insn) && !sym_may_be_nop5(&insn);
	if (insn.raw.imm[0].is_relative)
		form.offset = insn.raw.imm[0].offset;
	else if (sym_form_is_call(form))
		form.offset = insn.raw.modrm.offset;
	else if (is_rip_relative(&insn))
		form.offset = insn.raw.disp.offset;
	remember_form(ctx, code, form_bytes(&insn), form);
	return form;
}

static int32_t stack_displacement(struct sym_form form, const uint8_t *code)
{
	const uint8_t *modrm = code + form.offset;

	if (!MODRM_MOD(*modrm))
		return 0;
	return MODRM_MOD(*modrm) == 1 ? (int8_t)modrm[2] : (int32_t)sym_load32(modrm + 2);
}

/* The stub's push overwrites what is just below RSP, before the copy reads its operand. */
bool sym_call_survives_push(struct sym_form form, const uint8_t *code)
{
	int32_t displacement = stack_displacement(form, code);

	return displacement >= 0 && displacement <= INT32_MAX - 8;
}

/* The prefixes of a direct branch are only hints, so its copy has none. */
static void copy_direct_branch(struct sym_form form, const uint8_t *code,
			       struct tracectl_step *step, uint8_t *copy)
{
	int32_t displacement = sym_branch_displacement(form, code);

	if (form.kind == SYM_FORM_IF) {
		copy[0] = OPCODE_ESCAPE;
		copy[1] = OPCODE_JCC | (code[form.offset - 1] & 0x0f);
		step->rel32 = 2;
	} else {
		copy[0] = OPCODE_JMP;
		step->rel32 = 1;
	}
	memcpy(copy + step->rel32, &displacement, sizeof(displacement));
	step->size = step->rel32 + sizeof(displacement);
}

static void copy_indirect_call(struct sym_form form, const uint8_t *code,
			       struct tracectl_step *step, uint8_t *copy)
{
	uint8_t *modrm = copy + form.offset;
	int32_t displacement;

	memcpy(copy, code, form.length);
	*modrm ^= MODRM_CALL_TO_JMP;
	step->rel32 = MODRM_IS_RIP(*modrm) ? form.offset + 1 : 0;
	if (form.kind != SYM_FORM_CALL_STACK)
		return;

	/* The copy runs after the push, when RSP is 8 lower. */
	displacement = stack_displacement(form, code) + 8;
	*modrm = (*modrm & 0x3f) | 2 << 6;
	memcpy(modrm + 2, &displacement, sizeof(displacement));
	step->size = form.offset + 2 + sizeof(displacement);
}

void sym_copy_insn(struct sym_form form, const uint8_t *code, struct tracectl_step *step,
		   uint8_t *copy)
{
	*step = (struct tracectl_step){ .length = form.length, .size = form.length };
	if (sym_form_ends(form))
		step->flags = TRACECTL_STEP_ENDS;
	else if (sym_form_is_call(form))
		step->flags = TRACECTL_STEP_CALL;

	switch (form.kind) {
	case SYM_FORM_NOP:
		step->size = 0;
		break;
	case SYM_FORM_IF:
	case SYM_FORM_JUMP:
	case SYM_FORM_CALL:
		copy_direct_branch(form, code, step, copy);
		break;
	case SYM_FORM_CALL_INDIRECT:
	case SYM_FORM_CALL_STACK:
		copy_indirect_call(form, code, step, copy);
		break;
	default:
		step->rel32 = form.offset;
		memcpy(copy, code, form.length);
	}
}
