// SPDX-License-Identifier: GPL-2.0-only
/*
 * Telling from the callers of a function whether it still returns its result.
 *
 * A compiler that sees every call of a function removes a result that none of them
 * uses, and DWARF goes on declaring it. The register then holds whatever the function
 * left there, so its own code cannot tell. Its callers can: if one reads the register
 * after the call, the result is there.
 *
 * Calls are found by their bytes, without decoding the file. A false one would need
 * four bytes that lead exactly to the function.
 */
#include <sys/param.h>

#include "symbols/arch/convention.h"
#include "symbols/arch/x86/code.h"

#define CALL_OPCODE	0xe8
#define SHORT_JUMP	0xeb
#define CALL_LENGTH	5
#define NEARBY		(32 * 1024)	/* bytes on either side */
#define MAX_STEPS	96		/* instructions after one call, on all paths */
#define MAX_PATHS	8

struct call {
	uint64_t target, address;
};

/* These are the direct calls and jumps of a file, sorted by target. */
struct sym_calls {
	DECLARE_VECTOR(struct call, all);
};

struct question {
	struct sym_file *file;
	uint64_t start;
	struct sym_use_search *search;
	ZydisDecoder decoder;
	bool called;
};

enum effect { IGNORES, READS, OVERWRITES };

static bool is_result_register(ZydisRegister reg, bool floating)
{
	if (floating)
		return reg == ZYDIS_REGISTER_XMM0 || reg == ZYDIS_REGISTER_YMM0 ||
		       reg == ZYDIS_REGISTER_ZMM0;
	return reg == ZYDIS_REGISTER_RAX || reg == ZYDIS_REGISTER_EAX ||
	       reg == ZYDIS_REGISTER_AX || reg == ZYDIS_REGISTER_AL || reg == ZYDIS_REGISTER_AH;
}

/* These name a register as a source, although what they compute does not depend on it. */
static bool discards_source(const ZydisDecodedInstruction *insn, const ZydisDecodedOperand *operands)
{
	const ZydisDecodedOperand *last = &operands[MAX(insn->operand_count_visible, 2) - 1];

	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_XOR:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_SBB:
	case ZYDIS_MNEMONIC_PXOR:
	case ZYDIS_MNEMONIC_XORPS:
	case ZYDIS_MNEMONIC_XORPD:
	case ZYDIS_MNEMONIC_VPXOR:
	case ZYDIS_MNEMONIC_VXORPS:
	case ZYDIS_MNEMONIC_VXORPD:
	case ZYDIS_MNEMONIC_PCMPEQD:
	case ZYDIS_MNEMONIC_VPCMPEQD:
		return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		       last[0].reg.value == last[-1].reg.value;
	case ZYDIS_MNEMONIC_OR:
		return last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && last->imm.value.s == -1;
	case ZYDIS_MNEMONIC_CVTSI2SD:
	case ZYDIS_MNEMONIC_CVTSI2SS:
	case ZYDIS_MNEMONIC_VCVTSI2SD:
	case ZYDIS_MNEMONIC_VCVTSI2SS:
		return last->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		       !is_result_register(last->reg.value, false);
	case ZYDIS_MNEMONIC_PUSH:	/* it may only align the stack */
		return true;
	default:
		return false;
	}
}

static enum effect effect_on_result(const ZydisDecodedInstruction *insn,
				    const ZydisDecodedOperand *operands, bool floating)
{
	enum effect effect = IGNORES;

	for (int i = 0; insn->mnemonic != ZYDIS_MNEMONIC_NOP && i < insn->operand_count; i++) {
		const ZydisDecodedOperand *operand = &operands[i];

		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (is_result_register(operand->mem.base, floating) ||
		     is_result_register(operand->mem.index, floating)))
			return READS;
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !is_result_register(operand->reg.value, floating))
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ && !discards_source(insn, operands))
			return READS;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			effect = OVERWRITES;
	}
	return effect;
}

/* The code at @address hands the result on to its own caller. */
static bool is_passed_on(struct question *q, uint64_t address)
{
	struct sym_range range;

	return sym_range_at(q->file, address, &range) && range.start != q->start &&
	       q->search->returns(q->file, range.start, q->search);
}

static bool is_read_after(struct question *q, uint64_t call)
{
	uint64_t paths[MAX_PATHS] = { call + CALL_LENGTH };
	size_t first = 0, nr_paths = 1;
	bool returned = false;

	/* The paths take turns, so that a loop on one does not use up the steps. */
	for (int steps = 0; nr_paths && steps < MAX_STEPS; steps++) {
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
		uint64_t at = paths[first++ % MAX_PATHS];
		ZydisDecodedInstruction insn;
		const uint8_t *bytes;
		enum effect effect;
		size_t available;
		bool jumps;

		nr_paths--;
		bytes = sym_bytes(q->file, at, PF_X, &available);
		if (!bytes ||
		    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&q->decoder, bytes, available, &insn, operands)))
			continue;
		effect = effect_on_result(&insn, operands, q->search->floating);
		if (effect == READS)
			return true;
		returned |= insn.meta.category == ZYDIS_CATEGORY_RET;
		if (effect == OVERWRITES || insn.meta.category == ZYDIS_CATEGORY_RET ||
		    insn.meta.category == ZYDIS_CATEGORY_CALL ||
		    insn.mnemonic == ZYDIS_MNEMONIC_UD2 || insn.mnemonic == ZYDIS_MNEMONIC_INT3)
			continue;
		at += insn.length;
		jumps = insn.raw.imm[0].is_relative;
		if (insn.meta.category != ZYDIS_CATEGORY_UNCOND_BR)
			paths[(first + nr_paths++) % MAX_PATHS] = at;
		if (jumps && nr_paths < MAX_PATHS)
			paths[(first + nr_paths++) % MAX_PATHS] = at + insn.raw.imm[0].value.s;
	}
	return returned && is_passed_on(q, call);
}

/* A jump is a tail call, unless it is a loop within the function. */
static bool uses_result(struct question *q, uint64_t address)
{
	bool call = *sym_bytes(q->file, address, PF_X, NULL) == CALL_OPCODE;
	struct sym_range range;

	if (!call && sym_range_at(q->file, address, &range) && range.start == q->start)
		return false;
	q->called = true;
	if (q->search->budget-- <= 0)
		return false;
	return call ? is_read_after(q, address) : is_passed_on(q, address);
}

/* Returns where the call or long jump at @offset in @segment leads, or 0 if it is none. */
static uint64_t target_at(const struct sym_file *file, const GElf_Phdr *segment, uint64_t offset)
{
	const uint8_t *bytes = file->image + segment->p_offset + offset;

	if ((*bytes != CALL_OPCODE && *bytes != SYM_JUMP_OPCODE) ||
	    offset + CALL_LENGTH > segment->p_filesz)
		return 0;
	return segment->p_vaddr + offset + CALL_LENGTH + (int32_t)sym_load32(bytes + 1);
}

static bool is_used_nearby(struct question *q)
{
	const GElf_Phdr *code = &q->file->code;
	uint64_t middle = q->start - code->p_vaddr;

	for (uint64_t at = middle - MIN(middle, NEARBY); at < code->p_filesz && at < middle + NEARBY; at++)
		if (target_at(q->file, code, at) == q->start && uses_result(q, code->p_vaddr + at))
			return true;
	return false;
}

static const struct sym_calls *index_calls(struct sym_file *file)
{
	const GElf_Phdr *segment;

	if (file->calls)
		return file->calls;
	file->calls = sym_alloc(file->ctx, sizeof(*file->calls));
	if (!file->calls)
		return NULL;
	sym_for_each(segment, &file->segments) {
		for (uint64_t at = 0; segment->p_flags & PF_X && at < segment->p_filesz; at++) {
			uint64_t target = target_at(file, segment, at);

			if (target && sym_bytes(file, target, PF_X, NULL))
				sym_append(file->ctx, &file->calls->all,
					   (struct call){ target, segment->p_vaddr + at });
		}
	}
	sym_sort(file->ctx, &file->calls->all);
	return file->calls;
}

static bool is_used_anywhere(struct question *q)
{
	const struct sym_calls *calls = index_calls(q->file);
	const struct call *last = calls ? sym_last_up_to(&calls->all, q->start) : NULL;

	for (size_t i = last ? last - calls->all.v + 1 : 0;
	     i-- && calls->all.v[i].target == q->start;)
		if (uses_result(q, calls->all.v[i].address))
			return true;
	return false;
}

/* Two bytes match by chance, so these are checked by decoding. */
static bool is_used_by_short_jump(struct question *q)
{
	for (int distance = INT8_MIN; distance <= INT8_MAX; distance++) {
		uint64_t at = q->start - distance - 2;
		size_t available;
		const uint8_t *bytes = sym_bytes(q->file, at, PF_X, &available);

		if (bytes && available > 1 && bytes[0] == SHORT_JUMP && (int8_t)bytes[1] == distance &&
		    sym_is_insn_boundary(q->file, at) && uses_result(q, at))
			return true;
	}
	return false;
}

bool sym_is_result_used(struct sym_file *file, uint64_t start, struct sym_use_search *search)
{
	struct question q = { .file = file, .start = start, .search = search };

	ZydisDecoderInit(&q.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return (search->nearby_first && !file->calls && is_used_nearby(&q)) ||
	       is_used_anywhere(&q) || is_used_by_short_jump(&q) || !q.called;
}
