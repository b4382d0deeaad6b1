// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a function in DWARF, and counting its inlined copies.
 *
 * The DWARF of a large program takes seconds to walk. So a function is looked for
 * only in the compilation unit that the table of address ranges gives, and all units
 * are indexed only if that table fails. Inlined copies can be anywhere, which is why
 * the search for them has a quick form.
 */
#include <dwarf.h>

#include "symbols/types/types.h"

/* This many bytes of .debug_info can be walked in a millisecond or two. */
#define QUICK_SIZE	(64 * 1024)
#define MAX_DEPTH	128

struct sym_dwarf {
	Dwarf *dwarf;
	struct table functions;	/* address to Dwarf_Die */
	struct table units;		/* the units that have been indexed in @functions */
	bool all_units;
};

struct inline_search {
	struct sym_context *ctx;
	const struct sym_pattern *pattern;
	struct table verdicts;	/* abstract DIE to its matching name, or "" */
	struct sym_inlined *inlined;
};

static void release_dwarf(void *object)
{
	struct sym_dwarf *dwarf = object;

	table_free(&dwarf->functions, NULL);
	table_free(&dwarf->units, NULL);
	dwarf_end(dwarf->dwarf);
}

static Elf *elf_with_dwarf(struct sym_file *file, GElf_Shdr *info)
{
	if (sym_section(file->elf, ".debug_info", info))
		return file->elf;
	if (sym_section(file->elf, ".zdebug_info", info)) {
		info->sh_flags |= SHF_COMPRESSED;
		return file->elf;
	}
	sym_load_debug(file);
	return sym_section(file->debug, ".debug_info", info) ? file->debug : NULL;
}

bool sym_has_dwarf(struct sym_file *file)
{
	struct sym_dwarf *dwarf;
	GElf_Shdr info;
	Elf *elf;

	if (file->dwarf)
		return file->dwarf->dwarf;
	dwarf = sym_alloc(file->ctx, sizeof(*dwarf));
	if (!dwarf || !sym_defer(file->ctx, release_dwarf, dwarf))
		return false;
	file->dwarf = dwarf;

	elf = elf_with_dwarf(file, &info);
	if (elf)
		dwarf->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	return dwarf->dwarf;
}

static bool next_unit(struct sym_file *file, Dwarf_CU **unit, Dwarf_Die *die)
{
	Dwarf_Die split;
	uint8_t type;

	if (dwarf_get_units(file->dwarf->dwarf, *unit, unit, NULL, &type, die, &split))
		return false;
	if (type == DW_UT_skeleton && split.addr)
		*die = split;
	return true;
}

static int index_function(Dwarf_Die *die, void *data)
{
	struct sym_file *file = data;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
		sym_table_put(file->ctx, &file->dwarf->functions, start,
			      sym_copy(file->ctx, die, sizeof(*die)));
	return DWARF_CB_OK;
}

static void index_unit(struct sym_file *file, Dwarf_Die *unit)
{
	if (!unit->addr || table_find(&file->dwarf->units, (uintptr_t)unit->addr))
		return;
	sym_table_put(file->ctx, &file->dwarf->units, (uintptr_t)unit->addr, file);
	dwarf_getfuncs(unit, index_function, file, 0);
}

bool sym_dwarf_function(struct sym_file *file, uint64_t address, Dwarf_Die *function)
{
	Dwarf_CU *unit = NULL;
	const Dwarf_Die *found;
	Dwarf_Die die;

	if (!sym_has_dwarf(file))
		return false;
	/* Not every compiler writes the table of ranges. */
	if (!file->dwarf->all_units && dwarf_addrdie(file->dwarf->dwarf, address, &die) &&
	    dwarf_haschildren(&die) > 0) {
		index_unit(file, &die);
	} else if (!file->dwarf->all_units) {
		while (next_unit(file, &unit, &die))
			index_unit(file, &die);
		file->dwarf->all_units = true;
	}
	found = table_find(&file->dwarf->functions, address);
	if (found)
		*function = *found;
	return found;
}

/* Returns the name of the function that @copy is a copy of if it matches, or else "". */
static const char *matching_name(struct inline_search *search, Dwarf_Die *copy)
{
	Dwarf_Attribute attribute;
	const char *name;
	Dwarf_Die origin;

	if (!dwarf_formref_die(dwarf_attr(copy, DW_AT_abstract_origin, &attribute), &origin))
		return "";
	name = table_find(&search->verdicts, (uintptr_t)origin.addr);
	if (name)
		return name;

	name = dwarf_formstring(dwarf_attr_integrate(&origin, DW_AT_linkage_name, &attribute));
	name = name ?: dwarf_diename(&origin);
	name = (name ? sym_match(search->ctx, search->pattern, name, NULL) : NULL) ?: "";
	sym_table_put(search->ctx, &search->verdicts, (uintptr_t)origin.addr, (void *)name);
	return name;
}

/* @within is the matching function, if any, whose own code @parent is in. */
static void count_copies(struct inline_search *search, Dwarf_Die *parent, const char *within,
			 int depth)
{
	struct sym_inlined *inlined = search->inlined;
	Dwarf_Die die;

	if (depth > MAX_DEPTH || dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);
		const char *name;

		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) {
			if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
			    tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
				count_copies(search, &die, within, depth + 1);
			continue;
		}
		name = matching_name(search, &die);
		/* A copy within the function itself is a part that was split off and put back. */
		if (tag == DW_TAG_inlined_subroutine && *name && name != within) {
			inlined->several |= inlined->count && strcmp(name, inlined->name);
			inlined->name = inlined->name ?: name;
			inlined->count++;
		}
		count_copies(search, &die, name, depth + 1);
	} while (!dwarf_siblingof(&die, &die));
}

/* The abbreviations tell at little cost whether a unit is worth walking. */
static void search_unit(struct inline_search *search, Dwarf_Die *unit)
{
	Dwarf_Abbrev *abbrev;
	Dwarf_Off offset = 0;
	size_t length;

	while (unit->addr && (abbrev = dwarf_getabbrev(unit, offset, &length)) &&
	       abbrev != DWARF_END_ABBREV) {
		if (dwarf_getabbrevtag(abbrev) == DW_TAG_inlined_subroutine) {
			count_copies(search, unit, NULL, 0);
			return;
		}
		offset += length;
	}
}

static bool is_small_unit(Dwarf *dwarf, Dwarf_Die *unit)
{
	Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit), next;

	return !dwarf_nextcu(dwarf, start, &next, NULL, NULL, NULL, NULL) &&
	       next - start <= QUICK_SIZE;
}

void sym_find_inlined(struct sym_file *file, const struct sym_pattern *pattern, bool quick,
		      uint64_t address, struct sym_inlined *inlined)
{
	struct inline_search search = { .ctx = file->ctx, .pattern = pattern, .inlined = inlined };
	Dwarf_CU *unit = NULL;
	GElf_Shdr info;
	Dwarf_Die die;

	*inlined = (struct sym_inlined){ 0 };
	if (!elf_with_dwarf(file, &info))
		return;
	if (quick && info.sh_size > QUICK_SIZE) {
		if (address && (file->dwarf || !(info.sh_flags & SHF_COMPRESSED)) &&
		    sym_has_dwarf(file) && dwarf_addrdie(file->dwarf->dwarf, address, &die) &&
		    is_small_unit(file->dwarf->dwarf, &die))
			search_unit(&search, &die);
	} else if (sym_has_dwarf(file)) {
		while (next_unit(file, &unit, &die))
			search_unit(&search, &die);
	}
	table_free(&search.verdicts, NULL);
}
