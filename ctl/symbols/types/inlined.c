// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counting the inlined copies of a function. They can be anywhere in the DWARF, which is
 * why the search has a quick form. A unit is walked once, however many rules ask.
 */
#include "symbols/types/die.h"

/* This many bytes of .debug_info can be walked in a millisecond or two. */
#define QUICK_SIZE	(64 * 1024)
#define MAX_DEPTH	128

struct counter {
	struct sym_context *ctx;
	struct sym_unit *unit;
	struct table origins;	/* the place of an abstract DIE to its index in the unit, plus 1 */
};

/* Returns the index of the function that @copy is a copy of, plus 1; or 0. */
static uintptr_t find_origin(struct counter *counter, Dwarf_Die *copy)
{
	struct sym_unit *unit = counter->unit;
	Dwarf_Attribute attribute;
	const char *name;
	Dwarf_Die origin;
	uintptr_t number;

	if (!sym_die_follow(copy, DW_AT_abstract_origin, &origin))
		return 0;
	number = (uintptr_t)table_find(&counter->origins, (uintptr_t)origin.addr);
	if (number)
		return number;

	name = dwarf_formstring(dwarf_attr_integrate(&origin, DW_AT_linkage_name, &attribute));
	/* gcc names the body of a coroutine as the coroutine, but marks it as its own work. */
	if (!name && !sym_die_flag(&origin, DW_AT_artificial))
		name = dwarf_diename(&origin);
	if (!name || !sym_reserve(counter->ctx, &unit->copies, 1))
		return 0;
	unit->copies.v[unit->copies.n++] = (struct sym_copies){ name, 0 };
	sym_table_put(counter->ctx, &counter->origins, (uintptr_t)origin.addr,
		      (void *)unit->copies.n);
	return unit->copies.n;
}

/* @within is the function, as find_origin() numbers them, whose own code @parent is in. */
static void count_copies(struct counter *counter, Dwarf_Die *parent, uintptr_t within, int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH)
		return;
	sym_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);
		uintptr_t origin;

		if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_subprogram) {
			if (tag == DW_TAG_lexical_block || tag == DW_TAG_namespace ||
			    tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
				count_copies(counter, &die, within, depth + 1);
			continue;
		}
		origin = find_origin(counter, &die);
		/* A copy within the function itself is a part that was split off and put back. */
		if (tag == DW_TAG_inlined_subroutine && origin && origin != within)
			counter->unit->copies.v[origin - 1].count++;
		count_copies(counter, &die, origin, depth + 1);
	}
}

/* The abbreviations tell at little cost whether a unit is worth walking. */
static bool may_have_copies(Dwarf_Die *unit)
{
	Dwarf_Abbrev *abbrev;
	Dwarf_Off offset = 0;
	size_t length;

	while ((abbrev = dwarf_getabbrev(unit, offset, &length)) && abbrev != DWARF_END_ABBREV) {
		if (dwarf_getabbrevtag(abbrev) == DW_TAG_inlined_subroutine)
			return true;
		offset += length;
	}
	return false;
}

static void search_unit(struct sym_context *ctx, struct sym_unit *unit,
			const struct sym_pattern *pattern, struct sym_inlined *inlined)
{
	struct counter counter = { .ctx = ctx, .unit = unit };
	const struct sym_copies *copies;

	if (!unit->copies_counted && may_have_copies(&unit->die))
		count_copies(&counter, &unit->die, 0, 0);
	unit->copies_counted = true;
	table_free(&counter.origins, NULL);

	sym_for_each(copies, &unit->copies) {
		const char *name = copies->count ? sym_match(ctx, pattern, copies->name, NULL) : NULL;

		if (!name)
			continue;
		inlined->several |= inlined->count && strcmp(name, inlined->name);
		inlined->name = inlined->name ?: name;
		inlined->count += copies->count;
	}
}

static bool is_small_unit(Dwarf_Die *unit)
{
	Dwarf_Off start = dwarf_dieoffset(unit) - dwarf_cuoffset(unit), next;

	return !dwarf_nextcu(dwarf_cu_getdwarf(unit->cu), start, &next, NULL, NULL, NULL, NULL) &&
	       next - start <= QUICK_SIZE;
}

void sym_find_inlined(struct sym_file *file, const struct sym_pattern *pattern, bool quick,
		      uint64_t address, struct sym_inlined *inlined)
{
	struct sym_dwarf *dwarf = sym_locate_dwarf(file);
	Dwarf_CU *position = NULL;
	struct sym_unit *unit;

	*inlined = (struct sym_inlined){ 0 };
	if (!dwarf)
		return;
	if (quick && dwarf->info.sh_size > QUICK_SIZE) {
		/* Decompressing takes noticeable time, and so does the want of a table of ranges. */
		if (!address || (!dwarf->opened && dwarf->info.sh_flags & SHF_COMPRESSED) ||
		    !sym_has_dwarf(file) ||
		    (!dwarf->spanned && !dwarf->sections.v[SYM_DEBUG_ARANGES].size))
			return;
		unit = sym_unit_at(file, address);
		if (unit && is_small_unit(&unit->die))
			search_unit(file->ctx, unit, pattern, inlined);
	} else if (sym_has_dwarf(file)) {
		while ((unit = sym_next_unit(file, &position)))
			search_unit(file->ctx, unit, pattern, inlined);
	}
}
