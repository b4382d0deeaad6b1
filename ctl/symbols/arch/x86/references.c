// SPDX-License-Identifier: GPL-2.0-only
/*
 * The addresses that a function's code mentions, which is how the implementations
 * of an IFUNC are found without running its resolver (see process/ifunc.c).
 *
 * Position-independent code takes an address with a lea relative to RIP, or loads
 * it from the GOT. A program at a fixed address may have it in any immediate or
 * displacement. A resolver often leaves the choice to a function of its own, so
 * direct calls and jumps are followed a little way.
 */
#include "symbols/arch/x86/code.h"

#define MAX_CALL_DEPTH 2

static void scan_function(struct sym_file *file, uint64_t function, int depth, sym_reference_fn fn,
			  void *data)
{
	ZydisDecodedInstruction insn;
	struct sym_range range;
	uint64_t at, target;

	if (!sym_range_at(file, function, &range) || range.start != function)
		return;
	for (at = range.start; at < range.end && sym_decode(file, at, &insn); at += insn.length) {
		target = sym_rip_target(&insn, at);
		if (insn.raw.imm[0].is_relative) {
			target = at + insn.length + insn.raw.imm[0].value.s;
			if (depth < MAX_CALL_DEPTH && (target < range.start || target >= range.end))
				scan_function(file, target, depth + 1, fn, data);
		} else if (target && insn.mnemonic == ZYDIS_MNEMONIC_LEA) {
			fn(target, false, data);
		} else if (target && insn.mnemonic != ZYDIS_MNEMONIC_CALL &&
			   insn.mnemonic != ZYDIS_MNEMONIC_JMP) {
			fn(target, true, data);
		} else if (!target && file->header.e_type == ET_EXEC) {
			fn(insn.raw.imm[0].value.u, false, data);
			fn(insn.raw.disp.value, false, data);
		}
	}
}

/* Five bytes are unlikely to look like a call of one given address by chance. */
bool sym_is_called(const struct sym_file *file, uint64_t address)
{
	const GElf_Phdr *segment;

	sym_for_each(segment, &file->segments) {
		const uint8_t *code = file->image + segment->p_offset;

		for (uint64_t end = 5; segment->p_flags & PF_X && end <= segment->p_filesz; end++)
			if ((code[end - 5] == 0xe8 || code[end - 5] == SYM_JUMP_OPCODE) &&
			    segment->p_vaddr + end + (int32_t)sym_load32(code + end - 4) == address)
				return true;
	}
	return false;
}

void sym_find_references(struct sym_file *file, uint64_t function, sym_reference_fn fn, void *data)
{
	scan_function(file, function, 0, fn, data);
}
