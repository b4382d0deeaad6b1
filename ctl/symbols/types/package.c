// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a unit from a DWARF package.
 *
 * With -gsplit-dwarf a program keeps only a skeleton of each unit, and the rest is in
 * a .dwo file, which libdw finds by itself. A package (.dwp) is those files joined,
 * section by section, with an index that gives each unit's share of each section. libdw
 * is given those shares as if they were one .dwo file, together with the unit's share
 * of the addresses and ranges that stay in the program.
 */
#include "symbols/elf/debugfile.h"
#include "symbols/types/die.h"

#define INDEX_HEADER	16

struct sym_package {
	const char *fault;	/* says what is wrong with it */
	const uint8_t *index;	/* NULL if there is no package */
	uint32_t version, nr_columns, nr_rows, nr_slots;
	struct sym_sections sections;
};

/* The index has a header, an ID and a row number for each slot, and then two tables. */
static const char *read_index(struct sym_package *package, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(sym_section(elf, ".debug_cu_index", &header), NULL);
	const uint8_t *index = data ? data->d_buf : NULL;

	if (!index || data->d_size < INDEX_HEADER)
		return "it has no index of units";
	if (header.sh_flags & SHF_COMPRESSED)
		return "its index is compressed";
	package->version = sym_load32(index);
	package->nr_columns = sym_load32(index + 4);
	package->nr_rows = sym_load32(index + 8);
	package->nr_slots = sym_load32(index + 12);
	if (package->version != 2 && package->version != 5)
		return "its index has an unknown version";
	if (package->nr_columns > 16 || data->d_size < INDEX_HEADER + 12ULL * package->nr_slots +
	    4ULL * package->nr_columns * (2ULL * package->nr_rows + 1))
		return "its index is damaged";
	package->index = index;
	return NULL;
}

static struct sym_package *load_package(struct sym_file *file)
{
	struct sym_package *package = file->dwarf->package;
	Elf *elf;

	if (package)
		return package;
	package = sym_alloc(file->ctx, sizeof(*package));
	file->dwarf->package = package;
	elf = package ? sym_open_debug_package(file) : NULL;
	if (!elf)
		return package;
	package->fault = read_index(package, elf) ?:
			 sym_read_sections(file->ctx, elf, true, &package->sections);
	if (!package->fault && !sym_read_location_lists(&package->sections))
		package->fault = "its location lists are damaged";
	return package;
}

/* Returns the row of the unit, counted from 1, or 0. The slots are a hash table. */
static uint32_t find_row(const struct sym_package *package, uint64_t id)
{
	const uint8_t *ids = package->index + INDEX_HEADER, *rows = ids + 8ULL * package->nr_slots;
	uint64_t mask = package->nr_slots - 1, slot = id & mask;

	for (uint32_t tries = 0; tries < package->nr_slots; tries++) {
		uint32_t row = sym_load32(rows + 4 * slot);

		if (!row || sym_load64(ids + 8 * slot) == id)
			return row <= package->nr_rows ? row : 0;
		slot = (slot + (id >> 32 | 1)) & mask;
	}
	return 0;
}

/* Returns the enum sym_section_id of a column, or -1. */
static int column_section(const struct sym_package *package, uint32_t column)
{
	switch (column) {
	case DW_SECT_INFO:
		return SYM_DEBUG_INFO;
	case DW_SECT_ABBREV:
		return SYM_DEBUG_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return SYM_DEBUG_STR_OFFSETS;
	case DW_SECT_LOCLISTS:
		return package->version == 5 ? SYM_DEBUG_LOCLISTS : SYM_DEBUG_LOC;
	case DW_SECT_RNGLISTS:
		return package->version == 5 ? SYM_DEBUG_RNGLISTS : -1;
	default:
		return -1;
	}
}

/* The result is empty if the share does not lie within the section. */
static struct sym_debug_section share_of(const struct sym_debug_section *section, uint64_t offset,
					 uint64_t size)
{
	if (offset >= section->size || size > section->size - offset)
		return (struct sym_debug_section){ 0 };
	return (struct sym_debug_section){ .bytes = section->bytes + offset, .size = size };
}

static struct sym_debug_section rest_of(const struct sym_debug_section *section, uint64_t offset)
{
	return share_of(section, offset, section->size - offset);
}

static Dwarf *open_row(struct sym_file *file, const struct sym_package *package, uint32_t row,
		       Dwarf_Die *skeleton)
{
	const struct sym_debug_section *program = file->dwarf->sections.v;
	const uint8_t *columns = package->index + INDEX_HEADER + 12ULL * package->nr_slots;
	const uint8_t *offsets = columns + 4ULL * package->nr_columns * row;
	const uint8_t *sizes = offsets + 4ULL * package->nr_columns * package->nr_rows;
	struct sym_sections view = { .split = true };

	for (uint32_t i = 0; i < package->nr_columns; i++) {
		int id = column_section(package, sym_load32(columns + 4 * i));

		if (id >= 0)
			view.v[id] = share_of(&package->sections.v[id], sym_load32(offsets + 4 * i),
					      sym_load32(sizes + 4 * i));
	}
	view.v[SYM_DEBUG_STR] = package->sections.v[SYM_DEBUG_STR];
	view.v[SYM_DEBUG_ADDR] = rest_of(&program[SYM_DEBUG_ADDR],
					 sym_die_number(skeleton, DW_AT_addr_base) ?:
					 sym_die_number(skeleton, DW_AT_GNU_addr_base));
	if (package->version != 5)
		view.v[SYM_DEBUG_RANGES] = rest_of(&program[SYM_DEBUG_RANGES],
						   sym_die_number(skeleton, DW_AT_GNU_ranges_base));
	return sym_open_sections(file, &view);
}

static const char *dwo_name(Dwarf_Die *skeleton)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) ?:
				dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute)) ?: "a .dwo file";
}

void sym_find_in_package(struct sym_file *file, struct sym_unit *unit, uint64_t id)
{
	struct sym_package *package = load_package(file);
	const char *fault;
	Dwarf_Addr base;
	Dwarf_Die split;
	Dwarf_CU *cu;
	Dwarf *dwarf;
	uint32_t row;

	if (!package || (!package->index && !package->fault)) {
		unit->obstacle = sym_format(file->ctx,
					    ": its DWARF is in %s, which is missing or cannot be read, and there is no %s.dwp",
					    dwo_name(&unit->die), basename(file->path));
		return;
	}
	row = package->fault ? 0 : find_row(package, id);
	dwarf = row ? open_row(file, package, row, &unit->die) : NULL;
	if (dwarf && !dwarf_get_units(dwarf, NULL, &cu, NULL, NULL, &split, NULL) && split.addr) {
		unit->base = dwarf_lowpc(&unit->die, &base) ? 0 : base;
		unit->die = split;
		return;
	}
	fault = package->fault ?: row ? "the unit is damaged" :
					"it lacks that unit, and may be from another build";
	unit->obstacle = sym_format(file->ctx, ": %s.dwp cannot stand in for %s, as %s",
				    basename(file->path), dwo_name(&unit->die), fault);
}
