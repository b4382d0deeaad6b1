// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the variables that are in scope on a source line, and where they are.
 *
 * DWARF gives a block's extent as addresses, and in optimized code a statement may begin at
 * an instruction of another block. So the lines that a block's code has are held against it.
 * Where two variables of one name remain possible, neither is read.
 *
 * Statements that need no instruction share their address with the next, although they change
 * variables. gcc numbers the rows at an address, and its location lists go by those "views".
 */
#include <errno.h>
#include <sys/param.h>

#include "symbols/types/die.h"

#define MAX_DEPTH	128
#define MAX_PADDING	16

#define NOT_SET		"it gets its value on this line or later, and a probe fires before the line runs"
#define NOT_IN_SCOPE	"it is not in scope on this line"
#define SHADOWED	"two variables have that name, and DWARF does not say which is in scope there"
#define NO_SCOPE	"DWARF has no variables for this copy of the line"
#define NO_VIEWS	"several statements begin at that instruction, and DWARF does not say which of its values it has at this one"

enum visibility { HIDDEN, PERHAPS, VISIBLE };

struct local {
	Dwarf_Die die;
	const char *name;
	uint32_t line;
	enum visibility visibility;
	bool is_escaped;	/* Go has moved it to the heap, and keeps its address */
};

struct sym_line_place {
	struct sym_line_table *table;
	const struct sym_row *row;
	bool collected;
	DECLARE_VECTOR(struct local, locals);
};

struct sym_line_place *sym_new_line_place(struct sym_line_table *table, const struct sym_row *row)
{
	struct sym_line_place place = { .table = table, .row = row };

	return sym_copy(table->file->ctx, &place, sizeof(place));
}

/* Returns the last line of the probed function that has an instruction in @code, or calls one. */
static uint32_t last_line_in(const struct sym_line_place *place, const struct sym_spans *code)
{
	const struct sym_line_table *table = place->table;
	uint32_t last = 0;

	for (size_t i = 0; i < table->rows.n; i++) {
		const struct sym_row *row = &table->rows.v[i];
		uint32_t copy = row->copy, line = row->line;

		if ((i + 1 < table->rows.n && row[1].address == row->address) ||
		    !sym_code_holds(code, row->address))
			continue;
		for (; sym_is_inlined_in(table, copy, place->row->copy); copy = table->copies.v[copy].parent)
			line = table->copies.v[copy].call_line;
		if (copy == place->row->copy)
			last = MAX(last, line);
	}
	return last;
}

static enum visibility visibility_in(const struct sym_line_place *place, Dwarf_Die *block)
{
	const struct sym_line_table *table = place->table;
	struct sym_spans code = { 0 };
	bool holds;

	sym_read_code(table->file->ctx, table->function->unit, block, &code);
	holds = sym_code_holds(&code, place->row->address);
	if (!code.n)
		return PERHAPS;
	if (table->style != SYM_ROWS_MARKED)
		return holds ? VISIBLE : HIDDEN;
	if (place->row->line <= last_line_in(place, &code))
		return VISIBLE;
	return holds ? PERHAPS : HIDDEN;
}

static void add_local(struct sym_line_place *place, Dwarf_Die *die, enum visibility visibility)
{
	struct local local = { .die = *die, .name = dwarf_diename(die), .visibility = visibility };
	const struct local *other;

	if (!local.name || sym_die_flag(die, DW_AT_declaration))
		return;
	sym_for_each(other, &place->locals)
		if (sym_derives_from(other->die, die))
			return;
	if (dwarf_tag(die) == DW_TAG_variable)
		local.line = sym_die_number(die, DW_AT_decl_line);
	if (local.line > place->row->line)
		local.visibility = HIDDEN;
	local.is_escaped = *local.name == '&';
	local.name += local.is_escaped;
	sym_append(place->table->file->ctx, &place->locals, local);
}

static void collect_scope(struct sym_line_place *place, Dwarf_Die *scope, enum visibility visibility,
			  int depth)
{
	Dwarf_Die die;

	if (depth > MAX_DEPTH)
		return;
	sym_for_each_child(&die, scope) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_local(place, &die, visibility);
		else if (tag == DW_TAG_lexical_block)
			collect_scope(place, &die, visibility ? visibility_in(place, &die) : HIDDEN,
				      depth + 1);
	}
}

static Dwarf_Die *scope_of_place(struct sym_line_place *place)
{
	return &place->table->copies.v[place->row->copy].die;
}

/* A copy may leave out its static variables, and those that are optimized out. */
static void collect_locals(struct sym_line_place *place)
{
	Dwarf_Die origin;

	if (place->collected || place->row->is_stray)
		return;
	place->collected = true;
	collect_scope(place, scope_of_place(place), VISIBLE, 0);
	if (sym_die_follow(scope_of_place(place), DW_AT_abstract_origin, &origin))
		collect_scope(place, &origin, VISIBLE, 0);
}

/* Of the variables of one name, the one that is declared last hides the others. */
static struct local *choose_local(struct sym_line_place *place, const char *name, bool *doubtful)
{
	struct local *local, *best = NULL;
	size_t possible = 0;

	collect_locals(place);
	sym_for_each(local, &place->locals) {
		if (strcmp(local->name, name))
			continue;
		possible += local->visibility != HIDDEN;
		if (!best || !best->visibility || (local->visibility && local->line >= best->line))
			best = local;
	}
	*doubtful = possible > 1 && best->visibility == PERHAPS;
	return best;
}

const char *sym_next_local(struct sym_line_place *place, size_t *index)
{
	bool doubtful;

	collect_locals(place);
	while (*index < place->locals.n) {
		struct local *local = &place->locals.v[(*index)++];

		if (local->visibility && choose_local(place, local->name, &doubtful) == local)
			return local->name;
	}
	return NULL;
}

/* The views of a list are a pair of numbers for each of its entries, in the list's section. */
struct views {
	const uint8_t *at, *end;
};

static struct views open_views(const struct sym_file *file, Dwarf_Die *die)
{
	const struct sym_debug_section *section;
	Dwarf_Attribute attribute;
	Dwarf_Half version;
	uint32_t offset;

	if (!dwarf_attr(die, DW_AT_GNU_locviews, &attribute) || attribute.form != DW_FORM_sec_offset ||
	    dwarf_cu_getdwarf(die->cu) != file->dwarf->dwarf ||
	    dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL))
		return (struct views){ 0 };
	section = &file->dwarf->sections.v[version < 5 ? SYM_DEBUG_LOC : SYM_DEBUG_LOCLISTS];
	offset = sym_load32(attribute.valp);
	if (offset >= section->size)
		return (struct views){ 0 };
	return (struct views){ section->bytes + offset, section->bytes + section->size };
}

static uint64_t next_view(struct views *views)
{
	uint64_t view = 0;

	for (int shift = 0; views->at != views->end && shift < 64; shift += 7) {
		view |= (uint64_t)(*views->at & 0x7f) << shift;
		if (!(*views->at++ & 0x80))
			break;
	}
	return view;
}

static bool is_last_statement(const struct sym_line_place *place)
{
	const struct sym_line_table *table = place->table;
	const struct sym_row *row = place->row;

	while (++row < table->rows.v + table->rows.n && row->address == place->row->address)
		if (table->style == SYM_ROWS_MARKED && row->is_statement)
			return false;
	return true;
}

/* A list may have the address before the padding that aligns a loop, with a view after it. */
static uint64_t address_of_view(const struct sym_line_table *table, uint64_t address, uint64_t view)
{
	const struct sym_row *row = view ? sym_last_up_to(&table->rows, address) : NULL;

	if (!row || row + 1 == table->rows.v + table->rows.n ||
	    (row->address == address && row->view + 1 >= view))
		return address;
	return row[1].address - address < MAX_PADDING ? row[1].address : address;
}

/* Returns NULL, or the obstacle. */
static const char *search_list(const struct sym_line_place *place, Dwarf_Die *die,
			       Dwarf_Attribute *list, uint64_t bias, Dwarf_Op **ops, size_t *count)
{
	struct views views = open_views(place->table->file, die);
	uint64_t address = place->row->address - bias, view = place->row->view;
	Dwarf_Addr base, low, high;
	ptrdiff_t next = 0;

	while ((next = dwarf_getlocations(list, next, &base, &low, &high, ops, count)) > 0) {
		uint64_t first = next_view(&views), end = next_view(&views);

		low = address_of_view(place->table, low, first);
		high = address_of_view(place->table, high, end);
		if (address < low || (address == low && view < first) ||
		    address > high || (address == high && view >= end))
			continue;
		return views.at || address > low || is_last_statement(place) ? NULL : NO_VIEWS;
	}
	return SYM_OPTIMIZED_OUT;
}

static bool is_static(const struct sym_variable *variable)
{
	return variable->in_memory && (variable->address.base == TRACECTL_REG_IP ||
				       variable->address.base == TRACECTL_REG_FS_BASE);
}

static void place_local(struct sym_line_place *place, struct local *local,
			struct sym_variable *variable)
{
	struct sym_subprogram *function = place->table->function;
	struct sym_point point = { place->table->file, place->row->address, &function->die };
	uint64_t bias = function->unit->base;
	Dwarf_Attribute attribute;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	if (!sym_die_location(&local->die, DW_AT_location, &attribute)) {
		if (dwarf_attr_integrate(&local->die, DW_AT_const_value, &attribute))
			sym_evaluate_constant(&attribute, variable);
		else
			variable->obstacle = SYM_OPTIMIZED_OUT;
	} else if (dwarf_formblock(&attribute, &block)) {
		if (!bias || search_list(place, &local->die, &attribute, bias, &ops, &count))
			variable->obstacle = search_list(place, &local->die, &attribute, 0, &ops, &count);
		if (!variable->obstacle)
			sym_evaluate_location(&point, &attribute, ops, count, variable);
	} else {
		if (dwarf_getlocation(&attribute, &ops, &count))
			count = 0;
		sym_evaluate_location(&point, &attribute, ops, count, variable);
		if (local->line == place->row->line && !is_static(variable))
			variable->obstacle = NOT_SET;
	}
}

static void follow_escaped(struct sym_context *ctx, struct sym_variable *variable)
{
	variable->type = sym_type_target(ctx, variable->type);
	if (variable->in_memory)
		variable->address.loads++;
	else
		variable->address = variable->parts[0].place;
	variable->in_memory = true;
	variable->nr_parts = 0;
}

int sym_find_at_line(struct sym_line_place *place, const char *name, struct sym_variable *variable)
{
	struct sym_unit *unit = place->table->function->unit;
	struct sym_file *file = place->table->file;
	Dwarf_Die *scope = scope_of_place(place);
	struct local *local;
	bool doubtful;
	int error;

	if (place->row->is_stray) {
		*variable = (struct sym_variable){
			.name = name, .scope = SYM_LOCAL, .type = sym_builtin_type(file->ctx, "long"),
			.obstacle = NO_SCOPE,
		};
		return 0;
	}
	local = choose_local(place, name, &doubtful);
	if (!local || !local->visibility) {
		error = sym_find_global_from(file, sym_source_unit(file, unit, scope), scope,
					     place->row->address, name, variable);
		if (!local || (!error && variable->type))
			return error;
	}
	*variable = (struct sym_variable){
		.name = local->name,
		.scope = dwarf_tag(&local->die) == DW_TAG_variable ? SYM_LOCAL : SYM_PARAMETER,
		.type = sym_type_of_die(file, unit->language, &local->die),
	};
	if (!local->visibility)
		variable->obstacle = local->line > place->row->line ? NOT_SET : NOT_IN_SCOPE;
	else if (doubtful)
		variable->obstacle = SHADOWED;
	else
		place_local(place, local, variable);
	if (local->is_escaped)
		follow_escaped(file->ctx, variable);
	return 0;
}
