// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the sleds of a file.
 *
 * A sled is room that the compiler leaves in the code, for XRay or under
 * -fpatchable-function-entry, so that a runtime can patch a call in later. The
 * runtime may do so at any time. It would overwrite a breakpoint there, and removing
 * the breakpoint would damage its patch. So no probe goes in a sled: entry.c puts the
 * entry after one, and exits.c probes the instructions that lead to one. Only a jump
 * may use a patchable sled (window.c), because the module takes it out when the
 * program makes that code writable.
 *
 * Sleds look like ordinary nops and jumps, so they are found by the tables that the
 * compiler writes for the runtime. Those are read when a sled is first asked for.
 */
#include "symbols/arch/x86/code.h"

#define XRAY_SLED_SIZE	11
#define MAX_NOPS	256

/* This is one entry of the section xray_instr_map. From version 2 its addresses are relative. */
struct xray_entry {
	uint64_t address, function;
	uint8_t kind, always, version, padding[13];
};

enum { XRAY_ENTRY = 0, XRAY_ENTRY_WITH_ARGS = 3 };

static void add_xray_sleds(struct sym_file *file, const GElf_Shdr *section)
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

/*
 * The table of patchable entries gives no lengths, so a sled ends where its nops do.
 * Short nops after long ones, or the reverse, are padding and no longer the sled.
 */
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

static void add_patchable_sleds(struct sym_file *file, const GElf_Shdr *section)
{
	uint64_t at;

	for (at = 0; at + 8 <= section->sh_size; at += 8) {
		struct sym_sled sled = { .kind = SYM_SLED_PATCHABLE };

		sled.start = sym_pointer_at(file, section->sh_addr + at);
		sled.end = end_of_nops(file, sled.start);
		sym_append(file->ctx, &file->sleds, sled);
	}
}

void sym_load_sleds(struct sym_file *file)
{
	GElf_Shdr section;

	file->loaded.sleds = true;
	if (sym_section(file->elf, "xray_instr_map", &section))
		add_xray_sleds(file, &section);
	if (sym_section(file->elf, "__patchable_function_entries", &section))
		add_patchable_sleds(file, &section);
	sym_sort(file->ctx, &file->sleds);
}

const struct sym_sled *sym_sled_at(struct sym_file *file, uint64_t address)
{
	const struct sym_sled *sled;

	sled = sym_has_sleds(file) ? sym_last_up_to(&file->sleds, address) : NULL;
	return sled && address < sled->end ? sled : NULL;
}

const char *sym_entry_sled_name(struct sym_file *file, uint64_t address)
{
	const size_t endbr64_size = 4;
	const struct sym_sled *sled;
	const uint8_t *code;

	if (!sym_has_sleds(file))
		return NULL;
	sled = sym_sled_at(file, address);
	code = sym_bytes(file, address, PF_X, NULL);
	if (!sled && code && *code == 0xf3)
		sled = sym_sled_at(file, address + endbr64_size);
	if (!sled)
		return NULL;
	return sled->kind == SYM_SLED_PATCHABLE ? "patchable" : "xray";
}
