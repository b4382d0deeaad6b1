// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reducing the code of a function to its branches, for exits.c to walk.
 *
 * A function is decoded in one linear pass from its first byte. The result, a body,
 * records where each instruction starts and which ones pass control elsewhere. It is
 * cached in the file, since many functions may jump into the same one. Data among the
 * code decodes as nonsense. That does no harm here: it matters only if the walk in
 * exits.c reaches it.
 *
 * The hard part is an indirect jump, which may be a switch that stays in the function
 * or a tail call that leaves it. It is taken for a switch if it has the notrack
 * prefix, if its register was just computed as a table's address plus an offset, if
 * the unwind table says that the function still has its frame, or if it indexes a
 * table whose first entry is a label rather than a function. Any other jump through
 * memory is a tail call. Any other jump through a register is left for the module to
 * judge, by the register's value at each hit.
 */
#include "symbols/arch/x86/step.h"
#include "symbols/base/names.h"

#define NR_REGISTERS	16
#define MAX_ADD_TO_JUMP	32	/* bytes from a switch's add to its jump */

struct sweep {
	struct sym_file *file;
	struct sym_body *body;
	DECLARE_VECTOR(struct sym_branch, branches);
	/* The rest serves to tell the jump of a switch from a tail call. */
	uint64_t table[NR_REGISTERS];	/* the address that a lea last put in each */
	uint64_t summed[NR_REGISTERS];	/* the instruction that made each a sum, or 0 */
	bool loads_offsets;		/* a 32-bit number has been sign-extended */
};

static unsigned int reg_field(const ZydisDecodedInstruction *insn)
{
	return insn->raw.modrm.reg | insn->raw.rex.R << 3;
}

static unsigned int rm_field(const ZydisDecodedInstruction *insn)
{
	return insn->raw.modrm.rm | insn->raw.rex.B << 3;
}

static bool has_index(const ZydisDecodedInstruction *insn)
{
	return insn->attributes & ZYDIS_ATTRIB_HAS_SIB &&
	       (insn->raw.sib.index != 4 || insn->raw.rex.X);
}

/* Notes the steps by which compilers compute the target of a switch. */
static void track_registers(struct sweep *sweep, uint64_t at, const ZydisDecodedInstruction *insn)
{
	bool registers = insn->raw.modrm.mod == 3;

	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    insn->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return;
	switch (insn->opcode) {
	case 0x01:	/* add */
		if (registers)
			sweep->summed[rm_field(insn)] = at;
		break;
	case 0x03:
		sweep->summed[reg_field(insn)] = at;
		break;
	case 0x63:	/* movslq */
	case 0x98:	/* cltq */
		sweep->loads_offsets = true;
		break;
	case 0x8b:	/* mov */
		sweep->summed[reg_field(insn)] = 0;
		break;
	case 0x8d:	/* lea */
		sweep->table[reg_field(insn)] = sym_rip_target(insn, at);
		sweep->summed[reg_field(insn)] = has_index(insn) ? at : 0;
		break;
	}
}

/* Whether the jump goes through a table of labels, rather than of functions. */
static bool indexes_labels(struct sweep *sweep, const ZydisDecodedInstruction *insn)
{
	uint64_t table = insn->raw.disp.value, label;
	struct sym_range range;

	if (!has_index(insn))
		return false;
	if (insn->raw.modrm.mod || insn->raw.sib.base != 5)
		table += sweep->table[insn->raw.sib.base | insn->raw.rex.B << 3];
	label = sym_pointer_at(sweep->file, table);
	return label && sym_range_at(sweep->file, label, &range) &&
	       (label != range.start || (range.function && sym_is_piece(range.function->name)));
}

static enum sym_branch_kind indirect_jump_kind(struct sweep *sweep, uint64_t at,
					       const ZydisDecodedInstruction *insn)
{
	bool notrack = insn->raw.prefix_count && insn->raw.prefixes[0].value == 0x3e;
	uint64_t sum = sweep->summed[rm_field(insn)];

	if (sym_rip_target(insn, at))
		return SYM_BRANCH_MEMORY;
	if (notrack ||
	    (insn->raw.modrm.mod == 3 && sweep->loads_offsets && at - sum <= MAX_ADD_TO_JUMP))
		return SYM_BRANCH_SWITCH;
	/* A function gives up its frame before a tail call, so this jump is not one. */
	if (sym_has_frame(sweep->file, at))
		return SYM_BRANCH_SWITCH;
	if (insn->raw.modrm.mod == 3)
		return SYM_BRANCH_REGISTER;
	return indexes_labels(sweep, insn) ? SYM_BRANCH_SWITCH : SYM_BRANCH_MEMORY;
}

/* Returns false for an ordinary call, after which control just goes on. */
static bool classify_direct_branch(const struct sweep *sweep, const ZydisDecodedInstruction *insn,
				   struct sym_branch *branch)
{
	const struct sym_range *range = &sweep->body->range;

	branch->target = branch->address + insn->length + insn->raw.imm[0].value.s;
	branch->kind = SYM_BRANCH_FORK;
	if (insn->mnemonic == ZYDIS_MNEMONIC_CALL)	/* retpolines call their own labels */
		return branch->target > range->start && branch->target < range->end;
	if (insn->mnemonic == ZYDIS_MNEMONIC_JMP) {
		branch->kind = SYM_BRANCH_JUMP;
	} else if ((insn->opcode & 0xf0) == 0x70 || (insn->opcode & 0xf0) == 0x80) {
		branch->kind = SYM_BRANCH_IF;
		branch->arg = insn->opcode & 0x0f;
	}
	return true;
}

/* Fills in @branch, or returns false if control just goes on to the next instruction. */
static bool classify_branch(struct sweep *sweep, const ZydisDecodedInstruction *insn,
			    struct sym_branch *branch)
{
	if (insn->raw.imm[0].is_relative)
		return classify_direct_branch(sweep, insn, branch);

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_RET:
		branch->kind = insn->opcode < 0xca ? SYM_BRANCH_RETURN : SYM_BRANCH_INVALID;
		return true;
	case ZYDIS_MNEMONIC_JMP:
		branch->kind = indirect_jump_kind(sweep, branch->address, insn);
		branch->arg = rm_field(insn);
		return true;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		branch->kind = SYM_BRANCH_STOP;
		return true;
	default:
		track_registers(sweep, branch->address, insn);
		return false;
	}
}

/* Two zero bytes decode as add %al, (%rax), but in practice they are always data. */
static bool is_zeros(const ZydisDecodedInstruction *insn)
{
	return insn->length == 2 && !insn->opcode && insn->mnemonic == ZYDIS_MNEMONIC_ADD &&
	       !insn->raw.modrm.mod && !insn->raw.modrm.reg && !insn->raw.modrm.rm;
}

/* These are the opcodes that track_registers() and is_zeros() look at. */
bool sym_body_tracks(const ZydisDecodedInstruction *insn)
{
	switch (insn->opcode) {
	case 0x00: case 0x01: case 0x03: case 0x63: case 0x8b: case 0x8d: case 0x98:
		return true;
	}
	return false;
}

static void decode_body(struct sweep *sweep)
{
	struct sym_body *body = sweep->body;
	const struct sym_range *range = &body->range;
	ZydisDecodedInstruction insn;
	size_t available = 0;
	const uint8_t *code = sym_bytes(sweep->file, range->start, PF_X, &available);
	uint64_t at;

	for (at = range->start; at < range->end; at += insn.length) {
		struct sym_branch branch = { .address = at, .kind = SYM_BRANCH_INVALID };
		size_t into = at - range->start;
		struct sym_form form = sym_form_of(sweep->file->ctx, code + into, available - into);

		body->starts[into / 8] |= 1 << into % 8;
		/* About half of all instructions need no decoder. */
		if (!form.tracked && form.length <= range->end - at) {
			body->falls_through = true;
			insn.length = form.length;
			continue;
		}
		if (!sym_decode(sweep->file, at, &insn) || insn.length > range->end - at ||
		    is_zeros(&insn)) {
			insn.length = 1;
		} else {
			/* A call at the very end is one that does not return. */
			if (insn.mnemonic != ZYDIS_MNEMONIC_NOP)
				body->falls_through = insn.mnemonic != ZYDIS_MNEMONIC_CALL &&
						      insn.mnemonic != ZYDIS_MNEMONIC_SYSCALL &&
						      insn.mnemonic != ZYDIS_MNEMONIC_INT3;
			if (!classify_branch(sweep, &insn, &branch))
				continue;
		}
		branch.length = insn.length;
		sym_append(sweep->file->ctx, &sweep->branches, branch);
	}
	body->branches = sweep->branches.v;
	body->nr_branches = sweep->branches.n;
}

struct sym_body *sym_body_at(struct sym_file *file, uint64_t address)
{
	struct sweep sweep = { .file = file };
	struct sym_range range;
	struct sym_body *body;

	if (!sym_range_at(file, address, &range))
		return NULL;
	body = table_find(&file->bodies, range.start);
	if (body && address < body->range.end)
		return body;

	body = sym_alloc(file->ctx, sizeof(*body) + (range.end - range.start) / 8 + 1);
	if (!body)
		return NULL;
	body->range = range;
	body->starts = (uint8_t *)(body + 1);
	sweep.body = body;
	decode_body(&sweep);
	sym_table_put(file->ctx, &file->bodies, range.start, body);
	return body;
}

bool sym_starts_insn(const struct sym_body *body, uint64_t address)
{
	uint64_t into = address - body->range.start;

	return into < body->range.end - body->range.start && body->starts[into / 8] & 1 << into % 8;
}

bool sym_is_insn_boundary(struct sym_file *file, uint64_t address)
{
	const struct sym_body *body = sym_body_at(file, address);

	return body && sym_starts_insn(body, address);
}
