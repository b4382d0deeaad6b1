// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the unwind table, .eh_frame, which even a stripped file keeps.
 *
 * It gives the bounds of functions that have no symbol, tells which functions have
 * landing pads for exceptions, and tells whether a function has a stack frame at some
 * instruction. libdw splits the table into entries: an FDE for each function, and a
 * CIE for what several share. The addresses in them are decoded here.
 */
#include <dwarf.h>
#include <stdlib.h>

#include "symbols/elf/file.h"

struct cie {
	uint8_t encoding;	/* of addresses in its FDEs */
	bool landing_pads;
};

/* Returns 0 for the encodings that no toolchain uses for an address. */
static size_t encoded_size(uint8_t encoding)
{
	switch (encoding & 0x0f) {
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		return 4;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return 8;
	}
	return 0;
}

static uint64_t decode_address(const uint8_t *bytes, uint8_t encoding)
{
	if (encoded_size(encoding) == 8)
		return sym_load64(bytes);
	if (encoding & DW_EH_PE_signed)
		return (int32_t)sym_load32(bytes);
	return sym_load32(bytes);
}

static struct cie *parse_cie(struct sym_context *ctx, const Dwarf_CIE *entry)
{
	struct cie *cie = sym_alloc(ctx, sizeof(*cie));
	const char *letter = entry->augmentation;
	size_t at = 0;

	if (!cie || *letter != 'z')
		return cie;
	while (*++letter && at < entry->augmentation_data_size) {
		uint8_t encoding = entry->augmentation_data[at];

		if (*letter == 'R')
			cie->encoding = encoding;
		else if (*letter == 'L')
			cie->landing_pads = true;
		else if (*letter == 'P')
			at += encoded_size(encoding);
		else
			continue;
		at++;
	}
	return cie;
}

static void add_frame(struct sym_file *file, const Dwarf_FDE *fde, const struct cie *cie,
		      uint64_t address)
{
	size_t size = encoded_size(cie->encoding);
	struct sym_frame frame = { .landing_pads = cie->landing_pads };

	if (!size || fde->end - fde->start < 2 * (ptrdiff_t)size)
		return;
	frame.start = decode_address(fde->start, cie->encoding);
	if ((cie->encoding & 0x70) == DW_EH_PE_pcrel)
		frame.start += address;
	frame.end = frame.start + decode_address(fde->start + size, cie->encoding);
	if (frame.start < frame.end)
		sym_append(file->ctx, &file->frames, frame);
}

static void load_frames(struct sym_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(sym_section(file->elf, ".eh_frame", &header), NULL);
	struct table cies = { 0 };
	Dwarf_Off offset, next;
	Dwarf_CFI_Entry entry;

	file->loaded.frames = true;
	if (!data || !data->d_buf)
		return;
	for (offset = 0; !dwarf_next_cfi(file->header.e_ident, data, true, offset, &next, &entry);
	     offset = next) {
		const struct cie *cie;

		if (dwarf_cfi_cie_p(&entry)) {
			sym_table_put(file->ctx, &cies, offset, parse_cie(file->ctx, &entry.cie));
			continue;
		}
		cie = table_find(&cies, entry.fde.CIE_pointer);
		if (cie)
			add_frame(file, &entry.fde, cie,
				  header.sh_addr + (entry.fde.start - (uint8_t *)data->d_buf));
	}
	table_free(&cies, NULL);
	sym_sort(file->ctx, &file->frames);
}

const struct sym_frame *sym_frame_at(struct sym_file *file, uint64_t address)
{
	const struct sym_frame *frame;

	if (!file->loaded.frames)
		load_frames(file);
	frame = sym_last_up_to(&file->frames, address);
	return frame && address < frame->end ? frame : NULL;
}

bool sym_has_frame(struct sym_file *file, uint64_t address)
{
	Dwarf_Frame *frame;
	bool found = false;
	Dwarf_Op *ops;
	size_t count;

	if (!file->cfi)
		file->cfi = dwarf_getcfi_elf(file->elf);
	if (!file->cfi || dwarf_cfi_addrframe(file->cfi, address, &frame))
		return false;
	if (!dwarf_frame_cfa(frame, &ops, &count) && count)
		found = count != 1 || ops->atom != DW_OP_bregx || ops->number != SYM_DWARF_SP ||
			ops->number2 != SYM_ENTRY_CFA_OFFSET;
	free(frame);
	return found;
}
