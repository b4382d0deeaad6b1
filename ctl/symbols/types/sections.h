/* SPDX-License-Identifier: GPL-2.0-only */
/* The sections of DWARF that we need, decompressed, and libdw's view of them. */
#ifndef TRACECTL_SYMBOLS_SECTIONS_H
#define TRACECTL_SYMBOLS_SECTIONS_H

#include "symbols/elf/file.h"

enum sym_section_id {
	SYM_DEBUG_INFO,
	SYM_DEBUG_TYPES,
	SYM_DEBUG_ABBREV,
	SYM_DEBUG_STR,
	SYM_DEBUG_STR_OFFSETS,
	SYM_DEBUG_LINE_STR,
	SYM_DEBUG_ADDR,
	SYM_DEBUG_ARANGES,
	SYM_DEBUG_RANGES,
	SYM_DEBUG_RNGLISTS,
	SYM_DEBUG_LOC,
	SYM_DEBUG_LOCLISTS,
	SYM_DEBUG_LINE,
	SYM_DEBUG_FRAME,
	SYM_NR_DEBUG_SECTIONS
};

struct sym_debug_section {
	uint8_t *bytes;
	size_t size;
	/* While @packed is set, @bytes are only the room for what it expands to. */
	const uint8_t *packed;
	size_t packed_size;
	bool zstd;
	bool compressed;	/* in the file, so that @bytes are memory of our own */
};

struct sym_sections {
	bool split;		/* their names end in .dwo */
	struct sym_debug_section v[SYM_NR_DEBUG_SECTIONS];
};

/*
 * Finds and decompresses the sections of @elf, apart from the location lists and the
 * lines, which are large and seldom needed. Returns NULL, or what is wrong with a section.
 */
const char *sym_read_sections(struct sym_context *ctx, Elf *elf, bool split,
			      struct sym_sections *sections);

/* Decompresses the location lists. Returns false if they are damaged. */
bool sym_read_location_lists(struct sym_sections *sections);

/* Likewise for what a probe on a line needs: those lists, the lines and the frames. */
bool sym_read_line_sections(struct sym_sections *sections);

/* Gives back the memory of what was decompressed. The sections must not be read again. */
void sym_drop_sections(struct sym_sections *sections);

/* Returns a handle of libdw that the context owns, or NULL. */
Dwarf *sym_open_sections(struct sym_file *file, const struct sym_sections *sections);

#endif /* TRACECTL_SYMBOLS_SECTIONS_H */
