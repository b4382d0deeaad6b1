// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding types and global variables in DWARF by their names.
 *
 * Few programs have DWARF's own index of names, so one is built from the DIEs outside
 * functions. There is one for each unit that a rule is in, and one for the whole file, which
 * is built only when a name is not in that unit. Both go by the last part of a name, so that
 * "Widget" finds ns::Widget.
 */
#include "symbols/types/die.h"

#define MAX_DEPTH	64

struct sym_die_index {
	struct table names;	/* the latest struct sym_named_die, by the hash of its name */
	struct table imported;	/* the units that dwz has made, by the place of the DIE */
};

struct indexer {
	struct sym_context *ctx;
	struct sym_die_index *index;
	struct sym_unit *unit;
};

/* Returns the last "::" in the first @length bytes of @name that is in no brackets, or NULL. */
static const char *last_separator(const char *name, size_t length)
{
	int depth = 0;

	for (size_t i = length; i-- > 1;) {
		depth += (name[i] == '>' || name[i] == ')') - (name[i] == '<' || name[i] == '(');
		if (!depth && name[i] == ':' && name[i - 1] == ':')
			return name + i - 1;
	}
	return NULL;
}

static uint64_t key_of_name(const char *name)
{
	const char *separator = last_separator(name, strlen(name));

	name = separator ? separator + 2 : name;
	return table_string_key(name, strlen(name));
}

static void add_name(struct indexer *x, Dwarf_Die *die, const char *name,
		     const struct sym_die_scope *scope, bool is_variable)
{
	uint64_t key = key_of_name(name);
	struct sym_named_die named = {
		table_find(&x->index->names, key), *die, name, scope, x->unit, is_variable,
	};

	sym_table_put(x->ctx, &x->index->names, key, sym_copy(x->ctx, &named, sizeof(named)));
}

/* Returns the scopes around @die. libdw cannot go upwards, so this comes down by offsets. */
static const struct sym_die_scope *scope_of_die(struct sym_context *ctx, Dwarf_Die *die)
{
	const struct sym_die_scope *scope = NULL;
	Dwarf_Die parent, child;

	if (!dwarf_diecu(die, &parent, NULL, NULL))
		return NULL;
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		Dwarf_Die holder = { 0 };

		sym_for_each_child(&child, &parent) {
			if (child.addr > die->addr)
				break;
			holder = child;
		}
		if (!holder.addr || holder.addr == die->addr)
			break;
		parent = holder;
		scope = sym_copy(ctx, &(struct sym_die_scope){ dwarf_diename(&parent), scope },
				 sizeof(*scope));
	}
	return scope;
}

/* A definition may stand outside its namespace or class, and refer to the declaration there. */
static const struct sym_die_scope *declared_scope(struct sym_context *ctx, Dwarf_Die *die,
						  const struct sym_die_scope *otherwise)
{
	Dwarf_Die declaration = *die;
	bool moved = sym_die_follow(&declaration, DW_AT_abstract_origin, &declaration);

	moved |= sym_die_follow(&declaration, DW_AT_specification, &declaration);
	return moved ? scope_of_die(ctx, &declaration) : otherwise;
}

static void index_names(struct indexer *x, Dwarf_Die *parent, const struct sym_die_scope *scope,
			int depth);

static void index_imported(struct indexer *x, Dwarf_Die *import, int depth)
{
	Dwarf_Die unit;

	if (!sym_die_follow(import, DW_AT_import, &unit) ||
	    table_find(&x->index->imported, (uintptr_t)unit.addr))
		return;
	sym_table_put(x->ctx, &x->index->imported, (uintptr_t)unit.addr, x->index);
	index_names(x, &unit, NULL, depth + 1);
}

static void index_name(struct indexer *x, Dwarf_Die *die, const struct sym_die_scope *scope,
		       int depth)
{
	bool c = x->unit->language == SYM_LANGUAGE_C, enter = false;
	int tag = dwarf_tag(die);

	switch (tag) {
	case DW_TAG_imported_unit:
		index_imported(x, die, depth);
		return;
	case DW_TAG_namespace:
		enter = true;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_typedef:
	case DW_TAG_base_type:
	case DW_TAG_variable:
		enter = !c && tag != DW_TAG_enumeration_type;
		if (!dwarf_diename(die))
			break;
		scope = c ? NULL : declared_scope(x->ctx, die, scope);
		add_name(x, die, dwarf_diename(die), scope, tag == DW_TAG_variable);
		break;
	}
	if (enter && dwarf_haschildren(die) > 0)
		index_names(x, die, sym_copy(x->ctx, &(struct sym_die_scope){ dwarf_diename(die), scope },
					     sizeof(*scope)), depth + 1);
}

static void index_names(struct indexer *x, Dwarf_Die *parent, const struct sym_die_scope *scope,
			int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH)
		return;
	sym_for_each_child(&die, parent)
		index_name(x, &die, scope, depth);
}

static void release_index(void *object)
{
	struct sym_die_index *index = object;

	table_free(&index->names, NULL);
	table_free(&index->imported, NULL);
}

static void index_all_units(struct sym_file *file, struct indexer *x)
{
	Dwarf_CU *position = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (!dwarf_get_units(file->dwarf->dwarf, position, &position, NULL, &type, &die, NULL)) {
		x->unit = die.addr && type != DW_UT_partial ? sym_unit_of(file, &die) : NULL;
		if (x->unit)
			index_names(x, &x->unit->die, NULL, 0);
	}
}

static struct sym_die_index *index_of(struct sym_file *file, struct sym_unit *unit)
{
	struct sym_die_index **kept = unit ? &unit->names : &file->dwarf->names;
	struct indexer x = { .ctx = file->ctx, .index = *kept, .unit = unit };

	if (x.index)
		return x.index;
	x.index = sym_alloc(x.ctx, sizeof(*x.index));
	if (!x.index || !sym_defer(x.ctx, release_index, x.index))
		return NULL;
	if (unit)
		index_names(&x, &unit->die, NULL, 0);
	else
		index_all_units(file, &x);
	*kept = x.index;
	return x.index;
}

struct sym_named_die *sym_dies_named(struct sym_file *file, struct sym_unit *unit, const char *name)
{
	struct sym_die_index *index = index_of(file, unit);

	return index ? table_find(&index->names, key_of_name(name)) : NULL;
}

void sym_suggest_dies(struct sym_file *file, bool variables, struct sym_suggestions *nearest)
{
	struct sym_die_index *index = index_of(file, NULL);
	const struct sym_named_die *named;
	size_t position = 0;

	while (index && (named = table_next(&index->names, &position))) {
		while (named && named->is_variable != variables)
			named = named->next;
		if (named)
			sym_suggest(nearest, named->name);
	}
}

/* An anonymous namespace is no part of a name. */
static const struct sym_die_scope *named_scope(const struct sym_die_scope *scope)
{
	while (scope && !scope->name)
		scope = scope->outer;
	return scope;
}

bool sym_has_qualified_name(const struct sym_named_die *named, const char *name, bool exact)
{
	struct sym_die_scope self = { named->name, named->scope };
	const struct sym_die_scope *scope = &self;
	size_t length = strlen(name);

	for (; scope; scope = named_scope(scope->outer)) {
		size_t part = strlen(scope->name);

		if (part > length || memcmp(name + length - part, scope->name, part))
			return false;
		length -= part;
		if (!length)
			return !exact || !named_scope(scope->outer);
		if (length < 2 || memcmp(name + length - 2, "::", 2))
			return false;
		length -= 2;
	}
	return !length;
}

bool sym_is_same_scope(const struct sym_die_scope *a, const struct sym_die_scope *b)
{
	for (; (a = named_scope(a)) && (b = named_scope(b)); a = a->outer, b = b->outer)
		if (strcmp(a->name, b->name))
			return false;
	return !a && !named_scope(b);
}

bool sym_is_private(const struct sym_die_scope *scope)
{
	while (scope && scope->name)
		scope = scope->outer;
	return scope;
}

int sym_scope_distance(const struct sym_die_scope *inner, const struct sym_die_scope *outer)
{
	for (int distance = 0;; distance++, inner = inner->outer) {
		if (sym_is_same_scope(inner, outer))
			return distance;
		if (!inner)
			return -1;
	}
}

const struct sym_die_scope *sym_scope_of_function(struct sym_context *ctx, Dwarf_Die *function)
{
	return declared_scope(ctx, function, NULL) ?: scope_of_die(ctx, function);
}

static const char *qualify(struct sym_context *ctx, const char *name,
			   const struct sym_die_scope *scope)
{
	for (; (scope = named_scope(scope)); scope = scope->outer)
		name = sym_format(ctx, "%s::%s", scope->name, name);
	return name;
}

const char *sym_qualified_name(struct sym_context *ctx, const struct sym_named_die *named)
{
	return qualify(ctx, named->name, named->scope);
}

const char *sym_qualified_die_name(struct sym_context *ctx, Dwarf_Die *die)
{
	return qualify(ctx, dwarf_diename(die) ?: "", scope_of_die(ctx, die));
}
