// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sleds: the room that XRay and -fpatchable-function-entry leave for a runtime
 * to patch. It may do so at any time, and would overwrite a breakpoint or be
 * undone by its removal, so probes go beside them.
 */
#include "symbols/arch/x86/code.h"

#define XRAY_SLED_SIZE	11
#define MAX_NOPS	256

struct xray_entry {
	uint64_t address, function;
	uint8_t kind, always, version, padding[13];
};

enum { XRAY_ENTRY = 0, XRAY_ENTRY_WITH_ARGS = 3 };

static void add_xray(struct sym_file *file, const GElf_Shdr *section)
{
	struct xray_entry entry;
	uint64_t at;

	for (at = 0; at + sizeof(entry) <= section->sh_size; at += sizeof(entry)) {
		struct sym_sled sled = { .kind = SYM_SLED_XRAY_OTHER };

		memcpy(&entry, file->image + section->sh_offset + at, sizeof(entry));
		sled.start = entry.version >= 2 ? section->sh_addr + at + entry.address :
						  sym_pointer_at(file, section->sh_addr + at);
		sled.end = sled.start + XRAY_SLED_SIZE;
		if (entry.kind == XRAY_ENTRY || entry.kind == XRAY_ENTRY_WITH_ARGS)
			sled.kind = SYM_SLED_XRAY_ENTRY;
		sym_append(file->ctx, &file->sleds, sled);
	}
}

/* The table has no lengths. Short nops after long ones, or the reverse, are padding. */
static uint64_t end_of_nops(struct sym_file *file, uint64_t start)
{
	ZydisDecodedInstruction insn;
	bool short_nops = false;
	uint64_t at;

	for (at = start; at - start < MAX_NOPS; at += insn.length) {
		if (!sym_decode(file, at, &insn) || insn.mnemonic != ZYDIS_MNEMONIC_NOP ||
		    sym_marker_at(file, at))
			break;
		if (at == start)
			short_nops = insn.length == 1;
		else if (short_nops != (insn.length == 1))
			break;
	}
	return at;
}

static void add_patchable(struct sym_file *file, const GElf_Shdr *section)
{
	uint64_t at;

	for (at = 0; at + 8 <= section->sh_size; at += 8) {
		struct sym_sled sled = { .kind = SYM_SLED_PATCHABLE };

		sled.start = sym_pointer_at(file, section->sh_addr + at);
		sled.end = end_of_nops(file, sled.start);
		sym_append(file->ctx, &file->sleds, sled);
	}
}

static void load_sleds(struct sym_file *file)
{
	GElf_Shdr section;

	file->loaded.sleds = true;
	if (sym_section(file->elf, "xray_instr_map", &section))
		add_xray(file, &section);
	if (sym_section(file->elf, "__patchable_function_entries", &section))
		add_patchable(file, &section);
	sym_sort(file->ctx, &file->sleds);
}

const struct sym_sled *sym_sled_at(struct sym_file *file, uint64_t address)
{
	const struct sym_sled *sled;

	if (!file->loaded.sleds)
		load_sleds(file);
	sled = sym_last_up_to(&file->sleds, address);
	return sled && address < sled->end ? sled : NULL;
}

/* How far an instruction of an epilogue raises SP; negative if it is unknown. */
static int64_t stack_released(const ZydisDecodedInstruction *insn)
{
	if (insn->mnemonic == ZYDIS_MNEMONIC_POP)
		return 8;
	if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && insn->raw.imm[0].size)
		return insn->raw.imm[0].value.s;
	return -1;
}

const char *sym_exit_before_sled(struct sym_file *file, uint64_t address, uint64_t sled,
				 struct tracectl_exit *exit)
{
	const char *unknown = "it returns through an XRay sled in a way that cannot be followed";
	ZydisDecodedInstruction insn;
	unsigned int writes;

	if (!sym_decode(file, address, &insn) || sym_vet(file, address, &insn))
		return unknown;
	*exit = (struct tracectl_exit){
		.offset = sym_offset_of(file, address),
		.kind = TRACECTL_EXIT_RETURNING,
	};

	if (insn.raw.imm[0].is_relative && insn.mnemonic != ZYDIS_MNEMONIC_JMP) {
		if ((insn.opcode & 0xf0) != 0x70 && (insn.opcode & 0xf0) != 0x80)
			return unknown;
		/* A condition's lowest bit negates it. */
		exit->kind = TRACECTL_EXIT_TAIL_IF;
		exit->arg = (insn.opcode & 0x0f) ^
			    (address + insn.length + insn.raw.imm[0].value.s != sled);
		return NULL;
	}

	writes = sym_writes(file, address);
	if (writes & (SYM_WRITES_AX | SYM_WRITES_XMM0))
		exit->kind = TRACECTL_EXIT_NO_VALUE;
	if (writes & SYM_WRITES_SP) {
		if (stack_released(&insn) < 0)
			return unknown;
		exit->sp_offset = stack_released(&insn);
	}
	return NULL;
}
