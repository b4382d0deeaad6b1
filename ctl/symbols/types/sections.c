// SPDX-License-Identifier: GPL-2.0-only
/*
 * Handing the sections of DWARF to libdw.
 *
 * Given a file, libdw decompresses all of its DWARF at once, although the line tables
 * and the location lists are half of it and no result's type needs them. The releases
 * that distributions ship also know neither zstd nor packages. So libdw is given an ELF
 * object that exists only in memory, and whose sections point at the bytes that we chose.
 */
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "symbols/types/sections.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD	2
#endif

#define MAX_SECTION_SIZE	(16ULL << 30)
#define MAX_NAME		32
#define ZDEBUG_HEADER		12	/* "ZLIB", and the size with its high byte first */

static const char *const section_names[SYM_NR_DEBUG_SECTIONS] = {
	[SYM_DEBUG_INFO] = "info",
	[SYM_DEBUG_TYPES] = "types",
	[SYM_DEBUG_ABBREV] = "abbrev",
	[SYM_DEBUG_STR] = "str",
	[SYM_DEBUG_STR_OFFSETS] = "str_offsets",
	[SYM_DEBUG_LINE_STR] = "line_str",
	[SYM_DEBUG_ADDR] = "addr",
	[SYM_DEBUG_ARANGES] = "aranges",
	[SYM_DEBUG_RANGES] = "ranges",
	[SYM_DEBUG_RNGLISTS] = "rnglists",
	[SYM_DEBUG_LOC] = "loc",
	[SYM_DEBUG_LOCLISTS] = "loclists",
	[SYM_DEBUG_LINE] = "line",
	[SYM_DEBUG_FRAME] = "frame",
};

struct room {
	void *bytes;
	size_t size;
};

static void release_room(void *object)
{
	struct room *room = object;

	munmap(room->bytes, room->size);
}

/* The size is the file's claim, so the memory must cost nothing until it is written. */
static void *reserve_room(struct sym_context *ctx, size_t size)
{
	struct room *room = sym_alloc(ctx, sizeof(*room));

	if (!room || size > MAX_SECTION_SIZE)
		return NULL;
	room->size = size;
	room->bytes = mmap(NULL, size, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	return room->bytes != MAP_FAILED && sym_defer(ctx, release_room, room) ? room->bytes : NULL;
}

static bool expand_section(struct sym_debug_section *section)
{
	uLongf size = section->size;

	if (!section->packed)
		return true;
	if (section->zstd)
		size = ZSTD_decompress(section->bytes, size, section->packed, section->packed_size);
	else if (uncompress(section->bytes, &size, section->packed, section->packed_size))
		return false;
	if (size != section->size)
		return false;
	section->packed = NULL;
	return true;
}

/* Returns NULL, or what is wrong with the section. */
static const char *map_section(struct sym_context *ctx, const Elf_Data *data, bool compressed,
			       bool zdebug, struct sym_debug_section *section)
{
	size_t header_size = zdebug ? ZDEBUG_HEADER : sizeof(Elf64_Chdr);
	Elf64_Chdr header = { .ch_type = ELFCOMPRESS_ZLIB };
	uint8_t *bytes = data->d_buf;

	if (!compressed && !zdebug) {
		*section = (struct sym_debug_section){ .bytes = bytes, .size = data->d_size };
		return NULL;
	}
	if (data->d_size < header_size)
		return "is cut short";
	if (zdebug)
		header.ch_size = be64toh(sym_load64(bytes + 4));
	else
		memcpy(&header, bytes, sizeof(header));
	if (header.ch_type != ELFCOMPRESS_ZLIB && header.ch_type != ELFCOMPRESS_ZSTD)
		return "is compressed with neither zlib nor zstd";
	if (!header.ch_size)
		return NULL;
	*section = (struct sym_debug_section){
		.bytes = reserve_room(ctx, header.ch_size), .size = header.ch_size,
		.packed = bytes + header_size, .packed_size = data->d_size - header_size,
		.zstd = header.ch_type == ELFCOMPRESS_ZSTD, .compressed = true,
	};
	return section->bytes ? NULL : "is too large to decompress";
}

/* Returns the enum sym_section_id of a name, or -1. */
static int section_id(const char *name, bool split)
{
	if (!name || !(sym_starts_with(name, ".debug_") || sym_starts_with(name, ".zdebug_")))
		return -1;
	name = strchr(name, '_') + 1;
	for (int id = 0; id < SYM_NR_DEBUG_SECTIONS; id++)
		if (sym_starts_with(name, section_names[id]) &&
		    !strcmp(name + strlen(section_names[id]), split ? ".dwo" : ""))
			return id;
	return -1;
}

const char *sym_read_sections(struct sym_context *ctx, Elf *elf, bool split,
			      struct sym_sections *sections)
{
	Elf_Scn *scn = NULL;
	size_t names;

	*sections = (struct sym_sections){ .split = split };
	if (elf_getshdrstrndx(elf, &names))
		return "the sections have no names";
	while ((scn = elf_nextscn(elf, scn))) {
		const char *name, *fault = NULL;
		GElf_Shdr header;
		Elf_Data *data;
		int id;

		if (!gelf_getshdr(scn, &header) || header.sh_type == SHT_NOBITS)
			continue;
		name = elf_strptr(elf, names, header.sh_name);
		id = section_id(name, split);
		if (id < 0 || sections->v[id].bytes)
			continue;
		data = elf_rawdata(scn, NULL);
		if (data && data->d_buf)
			fault = map_section(ctx, data, header.sh_flags & SHF_COMPRESSED,
					    name[1] == 'z', &sections->v[id]);
		if (!fault && id < SYM_DEBUG_LOC && !expand_section(&sections->v[id]))
			fault = "is damaged, and cannot be decompressed";
		if (fault)
			return sym_format(ctx, "section %s %s", name, fault);
	}
	return NULL;
}

bool sym_read_location_lists(struct sym_sections *sections)
{
	return expand_section(&sections->v[SYM_DEBUG_LOC]) &&
	       expand_section(&sections->v[SYM_DEBUG_LOCLISTS]);
}

bool sym_read_line_sections(struct sym_sections *sections)
{
	return sym_read_location_lists(sections) && expand_section(&sections->v[SYM_DEBUG_LINE]) &&
	       expand_section(&sections->v[SYM_DEBUG_FRAME]);
}

void sym_drop_sections(struct sym_sections *sections)
{
	for (int id = 0; id < SYM_NR_DEBUG_SECTIONS; id++)
		if (sections->v[id].compressed && sections->v[id].bytes)
			madvise(sections->v[id].bytes, sections->v[id].size, MADV_DONTNEED);
}

static Elf_Scn *add_section(Elf *elf, GElf_Word type, size_t name, void *bytes, size_t size)
{
	GElf_Shdr header = { .sh_name = name, .sh_type = type, .sh_size = size };
	Elf_Scn *scn = elf_newscn(elf);
	Elf_Data *data = elf_newdata(scn);

	if (!data || !gelf_update_shdr(scn, &header))
		return NULL;
	data->d_buf = bytes;
	data->d_size = size;
	return scn;
}

static bool add_sections(struct sym_context *ctx, Elf *elf, const struct sym_sections *sections)
{
	size_t size = (SYM_NR_DEBUG_SECTIONS + 1) * MAX_NAME;
	char *names = sym_alloc(ctx, size);

	if (!names || !add_section(elf, SHT_STRTAB, 0, names, size))
		return false;
	for (int id = 0; id < SYM_NR_DEBUG_SECTIONS; id++) {
		const struct sym_debug_section *section = &sections->v[id];
		size_t name = (id + 1) * MAX_NAME;

		stpcpy(stpcpy(stpcpy(names + name, ".debug_"), section_names[id]),
		       sections->split ? ".dwo" : "");
		if (section->size &&
		    !add_section(elf, SHT_PROGBITS, name, section->bytes, section->size))
			return false;
	}
	return true;
}

static void release_view(void *elf)
{
	elf_end(elf);
}

static void release_handle(void *dwarf)
{
	dwarf_end(dwarf);
}

Dwarf *sym_open_sections(struct sym_file *file, const struct sym_sections *sections)
{
	/* Nothing is written. libdw looks for .dwo files in the folder of the descriptor. */
	Elf *elf = elf_begin(file->fd, ELF_C_WRITE, NULL);
	GElf_Ehdr header = file->header;
	Dwarf *dwarf;

	if (!elf || !sym_defer(file->ctx, release_view, elf))
		return NULL;
	header.e_phnum = 0;
	header.e_shstrndx = 1;
	if (!gelf_newehdr(elf, ELFCLASS64) || !gelf_update_ehdr(elf, &header) ||
	    !add_sections(file->ctx, elf, sections))
		return NULL;
	dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return dwarf && sym_defer(file->ctx, release_handle, dwarf) ? dwarf : NULL;
}
