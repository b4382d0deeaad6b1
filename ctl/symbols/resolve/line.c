// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resolver for source lines. types/ finds the functions that have code of the line,
 * passes.c chooses the instructions in each, and this file makes a site of each of those.
 *
 * The line that opens a function is probed at its entry, before any prologue has stored the
 * parameters where DWARF says that they are. So they are found as for a probe on the function.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/arch/convention.h"
#include "symbols/resolve/arguments.h"
#include "symbols/resolve/line.h"

#define MAX_STRINGS	8

static const struct sym_args line_args = { .abi = SYM_ABI_LINE };

/* Makes @field yield @variable, or its address if it is more than a number. */
static bool show_variable(struct sym_context *ctx, const struct sym_variable *variable,
			  const struct sym_type **type, struct tracectl_field *field)
{
	*type = variable->type;
	if (variable->obstacle || !*type)
		return false;
	if ((*type)->kind == SYM_TYPE_STRUCT || (*type)->kind == SYM_TYPE_ARRAY ||
	    (*type)->size > 8 || !(*type)->size) {
		*field = variable->address;
		*type = sym_pointer_to(ctx, (*type)->kind == SYM_TYPE_ARRAY ?
					    sym_type_target(ctx, *type) : *type);
		return variable->in_memory;
	}
	if (!variable->in_memory)
		return !sym_variable_bits(variable, 0, 8 * (*type)->size, field) && !field->flags;
	*field = variable->address;
	return ++field->loads <= TRACECTL_MAX_LOADS;
}

/* Gives (*) the variables that can be read. */
static void show_variables(struct sym_context *ctx, struct sym_args *args)
{
	struct tracectl_field *fields = sym_alloc(ctx, SYM_MAX_PARAMS * sizeof(*fields)), field;
	const struct sym_type **types = sym_alloc(ctx, SYM_MAX_PARAMS * sizeof(*types)), *type;
	struct sym_variable variable;
	size_t index = 0, strings = 0;
	struct sym_scalar scalar;
	const char *name;

	args->params = fields;
	args->names->shown = types;
	while (fields && types && (name = sym_next_local(args->names->line, &index))) {
		/* Compilers add variables such as __func__, __range1 and ~r0. */
		if ((!isalpha((unsigned char)*name) && *name != '_') || sym_starts_with(name, "__") ||
		    !strcmp(name, "ret") || strlen(name) >= sizeof(field.name) ||
		    sym_find_at_line(args->names->line, name, &variable) ||
		    !show_variable(ctx, &variable, &type, &field))
			continue;
		if (args->nr_params == SYM_MAX_PARAMS) {
			args->omission = "(*) shows at most 16 variables, and leaves out the rest";
			break;
		}
		scalar = sym_scalar_of(ctx, type, false);
		if (scalar.type == TRACECTL_TYPE_STR && ++strings > MAX_STRINGS)
			scalar.type = TRACECTL_TYPE_PTR;
		sym_set_type(&field, &scalar);
		snprintf(field.name, sizeof(field.name), "%s", name);
		types[args->nr_params] = type;
		fields[args->nr_params++] = field;
	}
}

static void describe_line(struct sym_resolver *r, struct sym_line_table *table,
			  const struct sym_row *row, struct sym_site *site)
{
	struct sym_line_place *place = sym_new_line_place(table, row);

	site->args = sym_with_names(r, &line_args, (struct sym_site_names){
		.site = site->name, .file = table->file, .start = table->start,
		.probe = row->address, .line = place,
	});
	if (r->query->flags & SYM_PROTOTYPE && place && site->args->names)
		show_variables(r->ctx, (struct sym_args *)site->args);
}

static const char *build_opening_site(struct sym_resolver *r, struct sym_file *file,
				      const struct sym_range *range, struct sym_site *site)
{
	struct sym_entry_point entry;
	const char *refusal = sym_find_entry(file, range, &entry);
	struct sym_args *args;

	if (refusal)
		return refusal;
	sym_set_site_address(file, site, entry.address);
	if (sym_describe_function(r, file, range->function, range->start, &entry, site))
		return "DWARF has no variables for its function";
	site->flags = 0;
	args = sym_copy(r->ctx, site->args, sizeof(*args));
	if (!args)
		return NULL;
	args->abi = SYM_ABI_LINE;
	args->returned = line_args.returned;
	args->renumbering = NULL;
	args->lost |= entry.lost;
	args->target_changed |= entry.target_changed;
	site->args = args;
	return NULL;
}

/* gcc marks the line that declares a function, and then the one with its brace. */
static bool is_opening(const struct sym_line_table *table, const struct sym_row *row)
{
	return row->address == table->start && !row->copy && !row->view && !row->is_call;
}

const char *sym_build_line_site(struct sym_resolver *r, struct sym_line_table *table,
				const struct sym_row *row, struct sym_site *site)
{
	struct sym_file *file = table->file;
	struct sym_go_function go;
	struct sym_range range;
	struct sym_insn insn;

	if (!sym_range_at(file, row->address, &range) || !sym_is_insn_boundary(file, row->address) ||
	    !sym_examine_insn(file, row->address, &insn))
		return "the line table puts it where no instruction begins";
	if (is_opening(table, row) && range.start == row->address &&
	    !(range.function && sym_is_split_off(file, range.function)))
		return build_opening_site(r, file, &range, site);
	if (sym_go_function_at(file, range.start, &go) && go.switches_stacks)
		return "it switches stacks in Go's runtime";
	sym_set_site_address(file, site, row->address);
	describe_line(r, table, row, site);
	return insn.refusal;
}

static int add_line_site(struct sym_resolver *r, struct sym_patches *patches,
			 struct sym_line_table *table, const struct sym_row *row, const char *name)
{
	struct sym_site site = { .name = name, .place = SYM_AT_INSTRUCTION };
	const char *refusal = sym_build_line_site(r, table, row, &site);
	const struct sym_site *other;

	if (!refusal && !(r->query->flags & SYM_LOCATE))
		refusal = sym_check_patches(patches, site.address);
	if (refusal)
		return sym_refuse(r, name, refusal);
	sym_for_each(other, &r->sites)
		if (other->address == site.address)
			return 0;
	sym_append(r->ctx, &r->sites, site);
	return 0;
}

static int search_line(struct sym_resolver *r, struct sym_file *file, struct sym_line_search *search)
{
	int error = sym_load_lines(file);

	*search = (struct sym_line_search){
		.source = r->query->provider, .line = strtoul(r->query->name, NULL, 10),
	};
	if (!error)
		sym_search_line(file, search);
	return error;
}

static int check_one_source(struct sym_context *ctx, const struct sym_line_search *search)
{
	const struct sym_line_match *match;
	const char *first = NULL;

	sym_for_each(match, &search->matches) {
		const char *path = sym_full_source(match->table, match->path);

		first = first ?: path;
		if (!sym_source_matches(path, first) && !sym_source_matches(first, path))
			return sym_fail(ctx, ENOTUNIQ, "%s may mean %s or %s; give more of its path",
					search->source, first, path);
	}
	return 0;
}

int sym_resolve_lines(struct sym_resolver *r, struct sym_patches *patches)
{
	const char *name = sym_format(r->ctx, "%s:%s", r->query->provider, r->query->name);
	struct sym_passes passes = { 0 };
	const struct sym_line_match *match;
	struct sym_line_search search;
	const struct sym_row **row;
	int error;

	/* Another of the files that the name means may have the line. */
	if (search_line(r, patches->file, &search))
		return 0;
	if (search.matches.n && sym_is_excluded(r, name, NULL, true)) {
		r->nr_excluded++;
		return 0;
	}
	error = check_one_source(r->ctx, &search);
	sym_for_each(match, &search.matches) {
		struct sym_flow_graph *graph = error ? NULL : sym_new_flow_graph(match->table);

		if (!graph)
			return error ?: -ENOMEM;
		passes.rows.n = 0;
		sym_find_passes(graph, match->path, search.line, &passes);
		sym_for_each(row, &passes.rows)
			error = error ?: add_line_site(r, patches, match->table, *row, name);
	}
	if (passes.doubt && !(r->query->flags & SYM_LOCATE))
		sym_append(r->ctx, &r->notes, sym_format(r->ctx, "%s %s", name, passes.doubt));
	return error;
}

int sym_no_line(struct sym_resolver *r, struct sym_file *file)
{
	struct sym_suggestions nearest;
	struct sym_line_search search;
	int error = search_line(r, file, &search);

	if (error)
		return error;
	if (search.before && search.after)
		return sym_fail(r->ctx, ENOENT, "%s:%u has no code in %s; the nearest lines that have some are %u and %u",
				search.source, search.line, file->path, search.before, search.after);
	if (search.before || search.after)
		return sym_fail(r->ctx, ENOENT, "%s:%u has no code in %s; the nearest line that has some is %u",
				search.source, search.line, file->path, search.before ?: search.after);
	if (search.obstacle)
		return sym_fail(r->ctx, ENODATA, "%s has no functions in %s%s", search.source, file->path,
				search.obstacle);
	sym_suggest_init(&nearest, r->ctx, basename(search.source));
	sym_suggest_sources(file, &nearest);
	return sym_fail(r->ctx, ENOENT, "the DWARF of %s has no code from a source file '%s'%s", file->path,
			search.source,
			sym_suggestion(&nearest, r->query->file ? "" :
				       "; for a library, write line:FILE:SOURCE:LINE"));
}
