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
 * or a tail call that leaves it; indirect.c tells them apart. A retpoline is such a jump
 * in disguise, and is recorded as the jump that it stands for.
 */
#include "symbols/arch/x86/indirect.h"
#include "symbols/arch/x86/step.h"

struct sweep {
	struct sym_file *file;
	struct sym_body *body;
	DECLARE_VECTOR(struct sym_branch, branches);
	struct sym_tracker tracker;
	uint64_t retpoline_ret;		/* that of the last retpoline within the body */
};

/* A jump may lead to a retpoline, or the compiler may have put one in its place. */
static bool classify_retpoline(struct sweep *sweep, const ZydisDecodedInstruction *insn,
			       struct sym_branch *branch)
{
	bool inside = branch->target > sweep->body->range.start &&
		      branch->target < sweep->body->range.end;
	struct sym_retpoline retpoline;

	if (insn->mnemonic == ZYDIS_MNEMONIC_CALL) {
		if (!inside || !sym_is_retpoline(sweep->file, branch->address, &retpoline))
			return false;
		sweep->retpoline_ret = retpoline.ret;
	} else if (insn->mnemonic != ZYDIS_MNEMONIC_JMP || inside ||
		   !sym_is_retpoline(sweep->file, branch->target, &retpoline)) {
		return false;
	}
	branch->target = 0;
	/* After a retpoline within a function, gcc's unwind table still counts its call. */
	sym_classify_register_jump(&sweep->tracker, retpoline.reg, !inside, branch);
	return true;
}

/* Returns false for an ordinary call, after which control just goes on. */
static bool classify_direct_branch(struct sweep *sweep, const ZydisDecodedInstruction *insn,
				   struct sym_branch *branch)
{
	const struct sym_range *range = &sweep->body->range;

	branch->target = branch->address + insn->length + insn->raw.imm[0].value.s;
	branch->kind = SYM_BRANCH_FORK;
	if (classify_retpoline(sweep, insn, branch))
		return true;
	if (insn->mnemonic == ZYDIS_MNEMONIC_CALL)	/* return thunks call their own labels */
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
		if (branch->address == sweep->retpoline_ret)
			branch->kind = SYM_BRANCH_STOP;
		return true;
	case ZYDIS_MNEMONIC_JMP:
		sym_classify_indirect_jump(&sweep->tracker, insn, branch);
		return true;
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		branch->kind = SYM_BRANCH_STOP;
		return true;
	default:
		sym_track(&sweep->tracker, branch->address, insn);
		return false;
	}
}

/* Two zero bytes decode as add %al, (%rax), but in practice they are always data. */
static bool is_zeros(const ZydisDecodedInstruction *insn)
{
	return insn->length == 2 && !insn->opcode && insn->mnemonic == ZYDIS_MNEMONIC_ADD &&
	       !insn->raw.modrm.mod && !insn->raw.modrm.reg && !insn->raw.modrm.rm;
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
		struct sym_branch branch = {
			.address = at, .kind = SYM_BRANCH_INVALID, .table_register = SYM_NO_REGISTER,
		};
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
	sym_review_indirect_jumps(&sweep->tracker);
}

struct sym_body *sym_body_at(struct sym_file *file, uint64_t address)
{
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
	decode_body(&(struct sweep){
		.file = file, .body = body, .tracker = { .file = file, .body = body },
	});
	sym_table_put(file->ctx, &file->bodies, range.start, body);
	return body;
}

bool sym_is_insn_boundary(struct sym_file *file, uint64_t address)
{
	const struct sym_body *body = sym_body_at(file, address);

	return body && sym_starts_insn(body, address);
}
