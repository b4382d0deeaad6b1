// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listing the lines of a function that can be probed. Each entry is a site as a rule for
 * that line would make it, with the variables that (*) would show there.
 */
#include <errno.h>
#include <stdlib.h>

#include "symbols/resolve/line.h"
#include "symbols/resolve/listing.h"

struct line_lister {
	struct sym_resolver resolver;
	sym_list_fn fn;
	void *data;
	bool inlined;		/* the inlined copies are wanted, and not the functions */
	bool matched;		/* some function has the name */
	size_t count;
};

static int compare_lines(const void *first, const void *second)
{
	const struct sym_row *const *a = first, *const *b = second;

	return strcmp((*a)->path, (*b)->path) ?: ((*a)->line > (*b)->line) - ((*a)->line < (*b)->line);
}

static const char *variable_names(struct sym_context *ctx, const struct sym_args *args)
{
	const char *text = NULL;

	for (size_t i = 0; args && i < args->nr_params; i++)
		if (args->params[i].base != TRACECTL_REG_UNKNOWN)
			text = text ? sym_format(ctx, "%s, %s", text, args->params[i].name) :
				      args->params[i].name;
	return text;
}

static int list_line_site(struct line_lister *l, struct sym_line_table *table,
			  const struct sym_row *row, const char *function)
{
	struct sym_context *ctx = table->file->ctx;
	struct sym_site site = { .name = function };
	struct sym_entry entry = {
		.kind = TRACECTL_KIND_LINE,
		.file = table->file->path,
		.provider = sym_short_source(table, row->path),
		.name = sym_format(ctx, "%u", row->line),
		.function = function,
		.refusal = sym_build_line_site(&l->resolver, table, row, &site),
	};

	entry.address = site.address ? sym_address_of(table->file, site.address) : row->address;
	entry.prototype = variable_names(ctx, site.args);
	l->count++;
	return l->fn(&entry, l->data);
}

static int list_copy(struct line_lister *l, struct sym_line_table *table, struct sym_flow_graph *graph,
		     uint32_t copy, const char *function)
{
	DECLARE_VECTOR(const struct sym_row *, lines) = { 0 };
	struct sym_passes passes = { 0 };
	const struct sym_row *row, **chosen;
	int result = 0;

	sym_for_each(row, &table->rows)
		if (row->copy == copy && sym_begins_line(row) && !row->is_stray && *row->path)
			sym_append(table->file->ctx, &lines, row);
	if (!lines.n || !graph)
		return 0;
	qsort(lines.v, lines.n, sizeof(*lines.v), compare_lines);
	for (size_t i = 0; i < lines.n && !result; i++) {
		const struct sym_row *last = NULL;

		if (i && !compare_lines(&lines.v[i - 1], &lines.v[i]))
			continue;
		passes.rows.n = 0;
		sym_find_passes(graph, lines.v[i]->path, lines.v[i]->line, &passes);
		sym_for_each(chosen, &passes.rows) {
			if ((*chosen)->copy != copy || (last && last->address == (*chosen)->address))
				continue;
			last = *chosen;
			result = result ?: list_line_site(l, table, last, function);
		}
	}
	return result;
}

static int list_inlined_copies(struct line_lister *l, struct sym_line_table *table)
{
	struct sym_flow_graph *graph = NULL;
	int result = 0;

	for (uint32_t i = 1; i < table->copies.n && !result; i++) {
		const char *name = sym_match(table->file->ctx, &l->resolver.pattern,
					     sym_copy_name(&table->copies.v[i]), NULL);

		if (!name)
			continue;
		graph = graph ?: sym_new_flow_graph(table);
		result = list_copy(l, table, graph, i, name);
	}
	return result;
}

static int list_functions_lines(struct line_lister *l, struct sym_file *file)
{
	const struct sym_function *function;
	struct sym_line_table *table;
	uint64_t last = 0;
	int result = 0;

	sym_load_functions(file);
	sym_for_each(function, &file->functions) {
		const char *name = l->inlined ? "" : sym_match(file->ctx, &l->resolver.pattern,
							       function->name, function->version);

		if (!name || function->address == last)
			continue;
		l->matched = true;
		last = function->address;
		table = sym_load_lines(file) ? NULL : sym_line_table_at(file, function->address);
		/* A cold part is listed with its function. */
		if (!table || table->start != function->address)
			continue;
		result = l->inlined ? list_inlined_copies(l, table) :
				      list_copy(l, table, sym_new_flow_graph(table), 0, name);
		if (result)
			break;
	}
	return result;
}

static int list_file_lines(struct line_lister *l, struct sym_file *file, const char **lack)
{
	struct sym_inlined inlined = { 0 };
	size_t before = l->count;
	int result;

	l->matched = false;
	l->inlined = false;
	result = list_functions_lines(l, file);
	if (!l->matched)
		sym_find_inlined(file, &l->resolver.pattern, false, 0, &inlined);
	l->inlined = inlined.count;
	if (l->inlined)
		result = list_functions_lines(l, file);
	if (l->matched && l->count == before && !*lack)
		*lack = sym_load_lines(file) ? sym_format(file->ctx, "%s", sym_error(file->ctx)) :
			sym_format(file->ctx, "the DWARF of %s has no lines for %s; build its file with -g",
				   file->path, l->resolver.pattern.text);
	return result;
}

int sym_list_lines(struct sym_context *ctx, const char *name, pid_t pid, const char *pattern,
		   sym_list_fn fn, void *data)
{
	static const struct sym_query query = { .kind = TRACECTL_KIND_LINE, .flags = SYM_PROTOTYPE };
	struct line_lister l = { .resolver = { .ctx = ctx, .query = &query }, .fn = fn, .data = data };
	const char *lack = NULL;
	struct sym_files files;
	int result = sym_listed_files(ctx, name, pid, &files);

	sym_pattern_init(&l.resolver.pattern, pattern ?: "*", false);
	for (size_t i = 0; !result && i < files.n; i++)
		result = list_file_lines(&l, files.v[i], &lack);
	if (!result && !l.count && lack)
		result = sym_fail(ctx, ENODATA, "%s", lack);
	return sym_finish(ctx, result);
}
