// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a global variable of a program or a library.
 *
 * A name means what it would in the probed function: a variable of its own unit, in the
 * nearest namespace. Failing that it means the file's exported one, or a static one if there is
 * only one such. A variable that DWARF lacks may still have a symbol, and then has no type.
 *
 * The place that a library defines for a variable is not always the one in use: the program
 * may have a copy, as it has of stdout and optind. The library's own code then goes through
 * the GOT, and so does the place that is given here.
 */
#include <errno.h>

#include "symbols/types/die.h"

#define UNBOUND		"another file defines it, and this one does not use it; probe a function of that file"

struct global_search {
	struct sym_point point;
	const char *name;
	const struct sym_die_scope *scope;	/* of the function that asks */
	struct sym_named_die *best, *rival;
};

static bool has_place(Dwarf_Die *die)
{
	return dwarf_hasattr(die, DW_AT_location) || dwarf_hasattr_integrate(die, DW_AT_const_value);
}

static bool is_external(Dwarf_Die *die)
{
	return sym_die_flag(die, DW_AT_external);
}

/* The lowest is the best. */
static unsigned int rank_of(const struct global_search *s, struct sym_named_die *named, bool at_home)
{
	unsigned int distance = sym_scope_distance(s->scope, named->scope) & 0xffff;

	return distance << 2 | (!at_home && !is_external(&named->die)) << 1 | !has_place(&named->die);
}

static bool is_same_variable(struct sym_named_die *a, struct sym_named_die *b)
{
	return sym_is_same_scope(a->scope, b->scope) &&
	       (a->die.cu == b->die.cu || !has_place(&a->die) ||
		(is_external(&a->die) && is_external(&b->die)));
}

/* Searches @unit, or all units if that is NULL. */
static bool search_globals(struct global_search *s, struct sym_unit *unit)
{
	struct sym_named_die *named = sym_dies_named(s->point.file, unit, s->name);
	unsigned int best = UINT32_MAX, rank;

	for (; named; named = named->next) {
		if (!named->is_variable || !sym_has_qualified_name(named, s->name, false))
			continue;
		rank = rank_of(s, named, unit);
		if (rank < best) {
			best = rank;
			s->best = named;
			s->rival = NULL;
		} else if (rank == best && !is_same_variable(named, s->best)) {
			s->rival = named;
		}
	}
	return s->best;
}

/* Link-time optimization gives the place in a unit of its own, which refers to the source's. */
static Dwarf_Die *find_concrete_global(struct global_search *s)
{
	struct sym_named_die *named = sym_dies_named(s->point.file, NULL, s->best->name);

	for (; named; named = named->next)
		if (named->is_variable && has_place(&named->die) &&
		    (sym_derives_from(named->die, &s->best->die) ||
		     (is_external(&named->die) && is_external(&s->best->die) &&
		      sym_is_same_scope(named->scope, s->best->scope) &&
		      !strcmp(named->name, s->best->name))))
			return &named->die;
	return NULL;
}

static void place_at(const struct sym_point *point, uint64_t address, bool loaded,
		     struct sym_variable *variable)
{
	variable->in_memory = true;
	variable->address = (struct tracectl_field){
		.base = TRACECTL_REG_IP, .index = TRACECTL_REG_NONE,
		.value = address - point->probe, .loads = loaded,
	};
}

static void follow_got(const struct sym_point *point, struct sym_variable *variable)
{
	uint64_t entry;

	if (!variable->in_memory || variable->address.base != TRACECTL_REG_IP ||
	    variable->address.loads || sym_is_program(point->file))
		return;
	entry = sym_got_entry(point->file, NULL, point->probe + variable->address.value);
	if (entry)
		place_at(point, entry, true, variable);
}

/* Returns 0 if there is no such symbol, 1 if it has been placed, and more if there are several. */
static int place_by_symbol(const struct sym_point *point, const char *name,
			   struct sym_variable *variable)
{
	Dwarf_Op tls[] = { { .atom = DW_OP_constu }, { .atom = DW_OP_form_tls_address } };
	uint64_t address;
	int count = sym_lookup_variable(point->file, name, &address);

	if (count == 1) {
		place_at(point, address, false, variable);
		follow_got(point, variable);
	}
	if (count)
		return count;
	if (sym_lookup_tls(point->file, name, strlen(name), &tls[0].number)) {
		struct sym_variable local = { .type = sym_builtin_type(point->file->ctx, "void") };

		sym_evaluate_location(point, NULL, tls, ARRAY_SIZE(tls), &local);
		variable->in_memory = true;
		variable->address = local.in_memory ? local.address : local.parts[0].place;
		variable->obstacle = local.obstacle;
		return 1;
	}
	address = sym_got_entry(point->file, name, 0);
	if (address)
		place_at(point, address, true, variable);
	return !!address;
}

static void place_by_dwarf(struct global_search *s, Dwarf_Die *die, struct sym_variable *variable)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (!dwarf_getlocation(sym_die_location(die, DW_AT_location, &attribute), &ops, &count)) {
		sym_evaluate_location(&s->point, &attribute, ops, count, variable);
		follow_got(&s->point, variable);
	} else if (dwarf_attr_integrate(die, DW_AT_const_value, &attribute)) {
		sym_evaluate_constant(&attribute, variable);
	} else {
		variable->obstacle = SYM_OPTIMIZED_OUT;
	}
}

static void describe_global(struct global_search *s, struct sym_variable *variable)
{
	Dwarf_Die *die = &s->best->die, *concrete = die;
	Dwarf_Attribute attribute;
	const char *symbol;

	variable->type = sym_type_of_die(s->point.file, s->best->unit->language, die);
	if (!has_place(die)) {
		symbol = dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
		if (is_external(die) && place_by_symbol(&s->point, symbol ?: s->best->name, variable) == 1)
			return;
		concrete = find_concrete_global(s);
	}
	if (concrete)
		place_by_dwarf(s, concrete, variable);
	else
		variable->obstacle = dwarf_hasattr(die, DW_AT_declaration) ? UNBOUND : SYM_OPTIMIZED_OUT;
}

static int find_by_symbol(struct global_search *s, struct sym_variable *variable)
{
	struct sym_file *file = s->point.file;
	int count = place_by_symbol(&s->point, s->name, variable);

	if (count > 1)
		return sym_fail(file->ctx, ENOTUNIQ, "%s has several variables called '%s'%s", file->path,
				s->name, sym_has_dwarf(file) ? "" : ", and no DWARF" SYM_INSTALL_DWARF);
	if (!count)
		return -ENOENT;
	variable->untyped = sym_format(file->ctx,
		"%s has only a symbol in %s, so give it a type, as in %s:u64 or ((struct TYPE *)&%s)->MEMBER%s",
		s->name, file->path, s->name, s->name,
		sym_has_dwarf(file) ? "" : "; or install the file's debug package (-dbgsym or -debuginfo)");
	return 0;
}

int sym_find_global_from(struct sym_file *file, struct sym_unit *home, Dwarf_Die *function,
			 uint64_t probe, const char *name, struct sym_variable *variable)
{
	struct global_search s = { .point = { .file = file, .probe = probe }, .name = name };
	struct sym_context *ctx = file->ctx;

	*variable = (struct sym_variable){ .name = name, .scope = SYM_GLOBAL };
	if (function && home && home->language != SYM_LANGUAGE_C)
		s.scope = sym_scope_of_function(ctx, function);
	if (home && home->language == SYM_LANGUAGE_GO && !strchr(name, '.'))
		s.name = sym_name_in_package(ctx, home, name);
	if (!(home && search_globals(&s, home)) && !(sym_has_dwarf(file) && search_globals(&s, NULL))) {
		s.name = name;
		return find_by_symbol(&s, variable);
	}
	if (s.rival && !sym_is_same_scope(s.best->scope, s.rival->scope))
		return sym_fail(ctx, ENOTUNIQ, "%s is ambiguous in %s: it may mean %s or %s", name,
				file->path, sym_qualified_name(ctx, s.best),
				sym_qualified_name(ctx, s.rival));
	if (s.rival)
		return sym_fail(ctx, ENOTUNIQ,
				"%s is ambiguous in %s: %s and %s each have one; probe a function of the file that you mean",
				name, file->path, sym_unit_name(s.best->unit), sym_unit_name(s.rival->unit));
	describe_global(&s, variable);
	return 0;
}

int sym_find_global(struct sym_file *file, uint64_t start, uint64_t probe, const char *name,
		    struct sym_variable *variable)
{
	struct sym_subprogram *function = sym_find_subprogram(file, start);

	return sym_find_global_from(file, sym_has_dwarf(file) ? sym_home_unit(file, start) : NULL,
				    function ? &function->die : NULL, probe, name, variable);
}

void sym_suggest_globals(struct sym_file *file, struct sym_suggestions *nearest)
{
	if (sym_has_dwarf(file))
		sym_suggest_dies(file, true, nearest);
}
