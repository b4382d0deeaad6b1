// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the unwind table, .eh_frame, which even a stripped file keeps.
 *
 * It gives the bounds of functions that have no symbol, tells which functions have
 * landing pads for exceptions, and tells whether a function has a stack frame at some
 * instruction. libdw splits the table into entries: an FDE for each function, and a
 * CIE for what several share. The addresses in them are decoded here.
 *
 * To read the whole table costs millions of instructions. So the first lookups use the
 * sorted index that the linker leaves in .eh_frame_hdr, if there is one.
 */
#include <dwarf.h>
#include <stdlib.h>

#include "symbols/elf/file.h"

#define MAX_INDEXED_LOOKUPS 512

/* This is the header of .eh_frame_hdr as all linkers write it. Pairs of offsets follow it. */
struct index_header {
	uint8_t version, table_encoding, count_encoding, entry_encoding;
	uint32_t table, count;
};

struct sym_frames {
	Elf_Data data;
	uint64_t address;
	const uint8_t *index;	/* the pairs; NULL if there are none */
	uint64_t index_address;	/* of the header, from which their offsets count */
	size_t index_count;
	unsigned int lookups;
	bool loaded;
	DECLARE_VECTOR(struct sym_frame, all);	/* by address, once it is loaded */
};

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

static bool parse_frame(const struct sym_frames *frames, const Dwarf_FDE *fde,
			const struct cie *cie, struct sym_frame *frame)
{
	size_t size = cie ? encoded_size(cie->encoding) : 0;

	if (!size || fde->end - fde->start < 2 * (ptrdiff_t)size)
		return false;
	frame->landing_pads = cie->landing_pads;
	frame->start = decode_address(fde->start, cie->encoding);
	if ((cie->encoding & 0x70) == DW_EH_PE_pcrel)
		frame->start += frames->address + (fde->start - (uint8_t *)frames->data.d_buf);
	frame->end = frame->start + decode_address(fde->start + size, cie->encoding);
	return frame->start < frame->end;
}

static bool read_entry(const struct sym_file *file, Dwarf_Off offset, Dwarf_Off *next,
		       Dwarf_CFI_Entry *entry)
{
	return offset < file->frames->data.d_size &&
	       !dwarf_next_cfi(file->header.e_ident, &file->frames->data, true, offset, next, entry);
}

static void load_frames(struct sym_file *file, struct sym_frames *frames)
{
	struct table cies = { 0 };
	struct sym_frame frame;
	Dwarf_Off offset, next;
	Dwarf_CFI_Entry entry;

	frames->loaded = true;
	for (offset = 0; read_entry(file, offset, &next, &entry); offset = next) {
		if (dwarf_cfi_cie_p(&entry))
			sym_table_put(file->ctx, &cies, offset, parse_cie(file->ctx, &entry.cie));
		else if (parse_frame(frames, &entry.fde, table_find(&cies, entry.fde.CIE_pointer),
				     &frame))
			sym_append(file->ctx, &frames->all, frame);
	}
	table_free(&cies, NULL);
	sym_sort(file->ctx, &frames->all);
}

/* Returns the address of .eh_frame that the index gives, or 0. */
static uint64_t find_index(struct sym_file *file, struct sym_frames *frames)
{
	const uint8_t *bytes = NULL;
	struct index_header header;
	GElf_Phdr segment;
	size_t size = 0;

	if (sym_program_header(file, PT_GNU_EH_FRAME, &segment))
		bytes = sym_bytes(file, segment.p_vaddr, 0, &size);
	if (!bytes || size < sizeof(header))
		return 0;
	memcpy(&header, bytes, sizeof(header));
	if (header.version != 1 || header.table_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return 0;
	if (header.count_encoding == DW_EH_PE_udata4 &&
	    header.entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4) &&
	    header.count <= (size - sizeof(header)) / 8) {
		frames->index = bytes + sizeof(header);
		frames->index_address = segment.p_vaddr;
		frames->index_count = header.count;
	}
	return segment.p_vaddr + offsetof(struct index_header, table) + (int32_t)header.table;
}

/* Even words of the index are the addresses of functions, and odd ones those of their FDEs. */
static uint64_t index_word(const struct sym_frames *frames, size_t i)
{
	return frames->index_address + (int32_t)sym_load32(frames->index + 4 * i);
}

/* Returns the last frame that starts at or before @address, or NULL. */
static const struct sym_frame *search_index(struct sym_file *file, const struct sym_frames *frames,
					    uint64_t address)
{
	size_t low = 0, high = frames->index_count;
	Dwarf_CFI_Entry fde, cie;
	struct sym_frame frame;
	Dwarf_Off next;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (index_word(frames, 2 * middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low ||
	    !read_entry(file, index_word(frames, 2 * low - 1) - frames->address, &next, &fde) ||
	    dwarf_cfi_cie_p(&fde) || !read_entry(file, fde.fde.CIE_pointer, &next, &cie) ||
	    !dwarf_cfi_cie_p(&cie) ||
	    !parse_frame(frames, &fde.fde, parse_cie(file->ctx, &cie.cie), &frame))
		return NULL;
	return sym_copy(file->ctx, &frame, sizeof(frame));
}

static struct sym_frames *open_frames(struct sym_file *file)
{
	struct sym_frames *frames = sym_alloc(file->ctx, sizeof(*frames));
	GElf_Shdr header;

	if (!frames)
		return NULL;
	frames->address = find_index(file, frames);
	if (sym_section(file->elf, ".eh_frame", &header)) {
		frames->address = header.sh_addr;
		frames->data.d_buf = (void *)file->image + header.sh_offset;
		frames->data.d_size = header.sh_size;
	} else if (frames->address) {
		/* The table's size is not known then, but an empty entry ends it. */
		frames->data.d_buf = (void *)sym_bytes(file, frames->address, 0, &frames->data.d_size);
	}
	frames->loaded = !frames->data.d_buf;
	return frames;
}

const struct sym_frame *sym_frame_at(struct sym_file *file, uint64_t address)
{
	const struct sym_frame *frame = NULL;
	struct sym_frames *frames;

	if (!file->frames)
		file->frames = open_frames(file);
	frames = file->frames;
	if (!frames)
		return NULL;

	if (frames->index && !frames->loaded && frames->lookups++ < MAX_INDEXED_LOOKUPS)
		frame = search_index(file, frames, address);
	/* The index also fails where it leads to an empty FDE, which may hide another. */
	if (!frame) {
		if (!frames->loaded)
			load_frames(file, frames);
		frame = sym_last_up_to(&frames->all, address);
	}
	return frame && frame->start <= address && address < frame->end ? frame : NULL;
}

Dwarf_CFI *sym_unwind_table(struct sym_file *file)
{
	if (!file->cfi)
		file->cfi = dwarf_getcfi_elf(file->elf);
	return file->cfi;
}

bool sym_has_frame(struct sym_file *file, uint64_t address)
{
	Dwarf_Frame *frame;
	bool found = false;
	Dwarf_Op *ops;
	size_t count;

	if (!sym_unwind_table(file) || dwarf_cfi_addrframe(file->cfi, address, &frame))
		return false;
	if (!dwarf_frame_cfa(frame, &ops, &count) && count)
		found = count != 1 || ops->atom != DW_OP_bregx || ops->number != SYM_DWARF_SP ||
			ops->number2 != SYM_ENTRY_CFA_OFFSET;
	free(frame);
	return found;
}
