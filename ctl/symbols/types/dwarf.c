// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening the DWARF of a file, and finding a function in it by its address.
 *
 * The DWARF of a large program takes seconds to walk, and every rule with exits wants
 * the type of a result. So only the compilation unit that covers the address is read.
 * .debug_aranges says which that is. clang and Go do not write that table, and then one
 * is made from the first DIE of each unit. Within the unit, the bodies of functions and
 * types are entered only if the function is not found outside them.
 */
#include <stdlib.h>

#include "symbols/elf/debugfile.h"
#include "symbols/types/die.h"

#define MAX_DEPTH	128

/* These are newer than some releases of libdw. */
#define LANGUAGE_CXX17	0x2a
#define LANGUAGE_CXX20	0x2b
#define LANGUAGE_C17	0x2c

static void release_dwarf(void *object)
{
	struct sym_dwarf *dwarf = object;

	table_free(&dwarf->functions, NULL);
	table_free(&dwarf->units, NULL);
	table_free(&dwarf->results, NULL);
	table_free(&dwarf->nodes, NULL);
	table_free(&dwarf->lines, NULL);
}

static bool holds_dwarf(Elf *elf, GElf_Shdr *info)
{
	if (sym_section(elf, ".debug_info", info))
		return true;
	if (!sym_section(elf, ".zdebug_info", info))
		return false;
	info->sh_flags |= SHF_COMPRESSED;
	return true;
}

struct sym_dwarf *sym_locate_dwarf(struct sym_file *file)
{
	struct sym_dwarf *dwarf = file->dwarf;

	if (dwarf)
		return dwarf->elf ? dwarf : NULL;
	dwarf = sym_alloc(file->ctx, sizeof(*dwarf));
	if (!dwarf || !sym_defer(file->ctx, release_dwarf, dwarf))
		return NULL;
	file->dwarf = dwarf;
	if (holds_dwarf(file->elf, &dwarf->info)) {
		dwarf->elf = file->elf;
		return dwarf;
	}
	sym_load_debug(file);
	if (!holds_dwarf(file->debug, &dwarf->info))
		return NULL;
	dwarf->elf = file->debug;
	return dwarf;
}

/* These two return NULL, or why the DWARF cannot be read. */
static const char *open_elf(struct sym_file *file, Elf *elf, struct sym_sections *sections,
			    Dwarf **handle)
{
	const char *fault = sym_read_sections(file->ctx, elf, false, sections);

	if (fault)
		return fault;
	*handle = sym_open_sections(file, sections);
	return *handle ? NULL : dwarf_errmsg(-1);
}

/* The link to the file of dwz is its path, and then its build ID. */
static const char *attach_shared_part(struct sym_file *file, Elf *elf, Dwarf *handle)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(sym_section(elf, ".gnu_debugaltlink", &header), NULL);
	const char *link = data ? data->d_buf : NULL, *fault;
	Dwarf *shared;
	size_t length;

	if (sym_section(elf, ".debug_sup", &header))
		return "it goes on in a supplementary file (.debug_sup), which is not supported";
	if (!link)
		return NULL;
	length = strnlen(link, data->d_size) + 1;
	if (length >= data->d_size)
		return "section .gnu_debugaltlink is damaged";
	elf = sym_open_shared_debug(file, elf != file->elf, link, link + length,
				    data->d_size - length);
	if (!elf)
		return sym_format(file->ctx,
				  "dwz moved part of it to %s, which is missing or from another build",
				  link);
	fault = open_elf(file, elf, &file->dwarf->shared_sections, &shared);
	if (fault)
		return sym_format(file->ctx, "in %s, %s", link, fault);
	dwarf_setalt(handle, shared);
	return NULL;
}

bool sym_has_dwarf(struct sym_file *file)
{
	struct sym_dwarf *dwarf = sym_locate_dwarf(file);
	Dwarf *handle = NULL;

	if (dwarf && !dwarf->opened) {
		dwarf->opened = true;
		dwarf->obstacle = open_elf(file, dwarf->elf, &dwarf->sections, &handle) ?:
				  attach_shared_part(file, dwarf->elf, handle);
		dwarf->dwarf = dwarf->obstacle ? NULL : handle;
	}
	return dwarf && dwarf->dwarf;
}

static void forget_dwarf(struct sym_file *file)
{
	struct sym_dwarf *dwarf = file->dwarf;

	if (!dwarf || !dwarf->opened)
		return;
	sym_drop_sections(&dwarf->sections);
	sym_drop_sections(&dwarf->shared_sections);
	release_dwarf(dwarf);
	file->dwarf = NULL;
}

void sym_forget_types(struct sym_context *ctx)
{
	struct sym_file **file;

	sym_for_each(file, &ctx->files)
		forget_dwarf(*file);
	sym_forget_btf(ctx);
}

struct sym_args_pool *sym_dwarf_pool(struct sym_file *file)
{
	return &file->dwarf->pool;
}

static enum sym_language language_of(Dwarf_Die *unit)
{
	switch (dwarf_srclang(unit)) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case LANGUAGE_C17:
	case DW_LANG_ObjC:
		return SYM_LANGUAGE_C;
	case DW_LANG_C_plus_plus:
	case DW_LANG_C_plus_plus_03:
	case DW_LANG_C_plus_plus_11:
	case DW_LANG_C_plus_plus_14:
	case LANGUAGE_CXX17:
	case LANGUAGE_CXX20:
	case DW_LANG_ObjC_plus_plus:
		return SYM_LANGUAGE_CXX;
	case DW_LANG_Go:
		return SYM_LANGUAGE_GO;
	case DW_LANG_Rust:
		return SYM_LANGUAGE_RUST;
	case DW_LANG_Mips_Assembler:
		return SYM_LANGUAGE_ASSEMBLY;
	default:
		return SYM_LANGUAGE_OTHER;
	}
}

/* gcc names its options there, and the last -O counts. */
static bool gcc_tracks_variables(const char *producer)
{
	const char *level = NULL;

	for (const char *at = producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	return level && *level != '0' && !strstr(producer, " -fno-var-tracking");
}

static void read_producer(struct sym_unit *unit)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr_integrate(&unit->die, DW_AT_producer,
								     &attribute)) ?: "";
	const char *go = strstr(producer, "go1.");

	unit->language = language_of(&unit->die);
	unit->gcc = sym_starts_with(producer, "GNU ");
	unit->tracks_variables = unit->gcc ? gcc_tracks_variables(producer) :
					     unit->language != SYM_LANGUAGE_GO;
	unit->go_version = go ? strtoul(go + strlen("go1."), NULL, 10) : 0;
}

struct sym_unit *sym_unit_of(struct sym_file *file, Dwarf_Die *die)
{
	struct sym_unit *unit = table_find(&file->dwarf->units, (uintptr_t)die->addr);
	Dwarf_Die split;
	uint64_t id;
	uint8_t type;

	if (unit)
		return unit;
	unit = sym_alloc(file->ctx, sizeof(*unit));
	sym_table_put(file->ctx, &file->dwarf->units, (uintptr_t)die->addr, unit);
	if (!unit)
		return NULL;
	unit->die = *die;
	unit->skeleton = *die;
	if (!dwarf_cu_info(die->cu, NULL, &type, NULL, &split, &id, NULL, NULL) &&
	    type == DW_UT_skeleton) {
		if (split.addr)
			unit->die = split;
		else
			sym_find_in_package(file, unit, id);
	}
	read_producer(unit);
	return unit;
}

static bool next_unit_die(struct sym_file *file, Dwarf_CU **position, Dwarf_Die *die)
{
	uint8_t type;

	while (!dwarf_get_units(file->dwarf->dwarf, *position, position, NULL, &type, die, NULL))
		if (die->addr && (type == DW_UT_compile || type == DW_UT_skeleton))
			return true;
	return false;
}

struct sym_unit *sym_next_unit(struct sym_file *file, Dwarf_CU **position)
{
	Dwarf_Die die;

	return next_unit_die(file, position, &die) ? sym_unit_of(file, &die) : NULL;
}

/* Code that the linker has discarded is left at an address such as 0. */
static void collect_spans(struct sym_file *file)
{
	struct sym_dwarf *dwarf = file->dwarf;
	Dwarf_CU *position = NULL;
	struct sym_unit_span span;
	Dwarf_Addr base;

	dwarf->spanned = true;
	while (next_unit_die(file, &position, &span.die))
		for (ptrdiff_t next = 0;
		     (next = dwarf_ranges(&span.die, next, &base, &span.start, &span.end)) > 0;)
			if (span.start > 1 && span.start < span.end)
				sym_append(file->ctx, &dwarf->spans, span);
	sym_sort(file->ctx, &dwarf->spans);
}

struct sym_unit *sym_unit_at(struct sym_file *file, uint64_t address)
{
	struct sym_dwarf *dwarf = file->dwarf;
	struct sym_unit_span *span;
	Dwarf_Aranges *ranges;
	Dwarf_Addr start;
	Dwarf_Off offset;
	Dwarf_Die die;

	if (dwarf->sections.v[SYM_DEBUG_ARANGES].size &&
	    !dwarf_getaranges(dwarf->dwarf, &ranges, NULL) &&
	    !dwarf_getarangeinfo(dwarf_getarange_addr(ranges, address), &start, NULL, &offset) &&
	    start > 1 && dwarf_offdie(dwarf->dwarf, offset, &die))
		return sym_unit_of(file, &die);
	if (!dwarf->spanned)
		collect_spans(file);
	span = sym_last_up_to(&dwarf->spans, address);
	return span && address < span->end ? sym_unit_of(file, &span->die) : NULL;
}

static void add_function(struct sym_file *file, struct sym_unit *unit, Dwarf_Die *die,
			 uint64_t address)
{
	struct sym_subprogram function = { *die, unit };

	sym_table_put(file->ctx, &file->dwarf->functions, address,
		      sym_copy(file->ctx, &function, sizeof(function)));
}

static void index_function(struct sym_file *file, struct sym_unit *unit, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	if (dwarf_hasattr(die, DW_AT_low_pc) && !dwarf_lowpc(die, &start))
		add_function(file, unit, die, start);
	else if (dwarf_hasattr(die, DW_AT_ranges))
		while ((next = dwarf_ranges(die, next, &base, &start, &end)) > 0)
			add_function(file, unit, die, start);
}

static void index_children(struct sym_file *file, struct sym_unit *unit, Dwarf_Die *parent,
			   int depth)
{
	Dwarf_Die die;

	sym_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		bool enter = tag == DW_TAG_namespace || tag == DW_TAG_module;

		if (tag == DW_TAG_subprogram)
			index_function(file, unit, &die);
		if (!unit->has_types)
			unit->has_types = tag == DW_TAG_base_type || tag == DW_TAG_imported_unit ||
					  dwarf_hasattr(&die, DW_AT_type);
		if ((enter || unit->indexed == SYM_ALL_INDEXED) && depth < MAX_DEPTH)
			index_children(file, unit, &die, depth + 1);
	}
}

struct sym_subprogram *sym_find_subprogram(struct sym_file *file, uint64_t address)
{
	struct sym_subprogram *function;
	struct sym_unit *unit;

	if (!sym_has_dwarf(file))
		return NULL;
	function = table_find(&file->dwarf->functions, address);
	unit = function ? NULL : sym_unit_at(file, address);
	while (!function && unit && unit->indexed != SYM_ALL_INDEXED) {
		unit->indexed++;
		index_children(file, unit, &unit->die, 0);
		function = table_find(&file->dwarf->functions, address);
	}
	return function;
}

struct sym_unit *sym_source_unit(struct sym_file *file, struct sym_unit *unit, Dwarf_Die *function)
{
	Dwarf_Die origin = *function, die;

	for (int i = 0; i < SYM_MAX_ORIGINS; i++)
		if (!sym_die_follow(&origin, DW_AT_abstract_origin, &origin))
			break;
	if (origin.cu == function->cu || !dwarf_diecu(&origin, &die, NULL, NULL) ||
	    dwarf_tag(&die) != DW_TAG_compile_unit)
		return unit;
	return sym_unit_of(file, &die);
}

struct sym_unit *sym_home_unit(struct sym_file *file, uint64_t address)
{
	struct sym_subprogram *function = sym_find_subprogram(file, address);

	return function ? sym_source_unit(file, function->unit, &function->die) :
			  sym_unit_at(file, address);
}

const char *sym_dwarf_obstacle(struct sym_file *file, uint64_t address)
{
	struct sym_unit *unit;

	if (!sym_locate_dwarf(file))
		return ", which has no DWARF";
	if (!sym_has_dwarf(file))
		return sym_format(file->ctx, ", whose DWARF cannot be read: %s", file->dwarf->obstacle);
	unit = sym_unit_at(file, address);
	if (!unit)
		return ", whose DWARF does not cover it";
	if (unit->obstacle)
		return unit->obstacle;
	if (unit->language == SYM_LANGUAGE_ASSEMBLY)
		return ", as it is written in assembly";
	return unit->has_types ? "" : ", whose DWARF has no types there, as with -g1";
}
