// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the likely reason why a rule gave no event.
 *
 * There are three that can be told from here: no process in the scope maps the file,
 * the processes run another file of the same name, or the function was inlined in its
 * callers. This runs after a trace has ended, so it may take its time.
 */
#include "symbols/resolve/resolve.h"

#define MAX_LIBRARIES 256

/* This is what the mappings of the processes have shown about one file. */
struct sighting {
	bool mapped;
	pid_t runs_another;	/* a process that maps another file of that name */
	const char *other_path;
};

static void check_mappings(const struct sym_process *process, const struct sym_file *file,
			   struct sighting *seen)
{
	const struct sym_mapping *mapping;

	sym_for_each(mapping, &process->mappings) {
		if (sym_mapping_is(mapping, file)) {
			seen->mapped = true;
		} else if (!strcmp(basename(mapping->path), basename(file->path))) {
			seen->runs_another = process->pid;
			seen->other_path = sym_format(file->ctx, "%s%s", mapping->path,
						      mapping->deleted ? ", as it was before it was replaced" : "");
		}
	}
}

/*
 * Looks at the process as it is now, since it may have loaded the file meanwhile, and
 * also as it was when the rule was resolved, since it may have exited.
 */
static void check_process(pid_t pid, const struct sym_file *file, struct sighting *seen)
{
	const struct sym_process *earlier = table_find(&file->ctx->processes, pid);
	struct sym_context *fresh = sym_context_new();
	struct sym_process *process;

	if (fresh && !sym_process_get(fresh, pid, &process))
		check_mappings(process, file, seen);
	if (earlier)
		check_mappings(earlier, file, seen);
	sym_context_free(fresh);
}

/* Whether the loader maps @wanted for the command, by itself or as a dependency. */
static bool command_maps(struct sym_context *ctx, const char *command, const struct sym_file *wanted)
{
	struct sym_scope scope = { .command = command };
	struct sym_files loaded, found;
	size_t i, j;

	if (sym_locate(ctx, NULL, &scope, &loaded))
		return true;
	for (i = 0; i < loaded.n && i < MAX_LIBRARIES; i++) {
		size_t index = 0;
		const char *name;

		if (loaded.v[i] == wanted)
			return true;
		while ((name = sym_dynamic_string(loaded.v[i], DT_NEEDED, &index))) {
			if (sym_locate(ctx, name, &scope, &found) || !found.n)
				continue;
			for (j = 0; j < loaded.n && loaded.v[j] != found.v[0]; j++)
				;
			if (j == loaded.n)
				sym_append(ctx, &loaded, found.v[0]);
		}
	}
	return false;
}

static const char *explain_unmapped(const struct sym_scope *scope, struct sym_file *file)
{
	struct sym_context *ctx = file->ctx;
	struct sym_scope listed = scope->all ? sym_everybody(ctx) : *scope;
	struct sighting seen = { 0 };
	size_t i;

	for (i = 0; i < listed.nr_pids && !seen.mapped; i++)
		check_process(listed.pids[i], file, &seen);
	if (seen.mapped || (scope->command && command_maps(ctx, scope->command, file)))
		return NULL;

	if (seen.runs_another)
		return sym_format(ctx, "%s on disk is not the file that runs: process %d maps %s; trace that one with -p %d",
				  file->path, seen.runs_another, seen.other_path, seen.runs_another);
	if (scope->command)
		return sym_format(ctx, "%s is not mapped by any process in scope, unless by dlopen: %s does not link it",
				  file->path, scope->command);
	return sym_format(ctx, "%s is not mapped by any process in scope", file->path);
}

static const char *explain_inlined(const struct sym_query *query, struct sym_file *file)
{
	struct sym_inlined inlined;
	struct sym_pattern pattern;

	if (query->kind != TRACECTL_KIND_USER || !query->name)
		return NULL;
	sym_pattern_init(&pattern, query->name, query->name_literal);
	sym_find_inlined(file, &pattern, false, 0, &inlined);
	if (!inlined.count)
		return NULL;
	return sym_format(file->ctx, "%s is inlined in %zu place%s, where calls cannot be seen; probe a caller",
			  inlined.name, inlined.count, inlined.count > 1 ? "s" : "");
}

const char *sym_explain_silence(struct sym_context *ctx, const struct sym_query *query)
{
	bool in_file = query->kind == TRACECTL_KIND_USER || query->kind == TRACECTL_KIND_MARKER ||
		       query->kind == TRACECTL_KIND_LINE;
	const char *unmapped = NULL;
	struct sym_file **file;
	struct sym_files files;

	if (!in_file || sym_locate(ctx, query->file, &query->scope, &files))
		return NULL;
	sym_for_each(file, &files) {
		unmapped = explain_unmapped(&query->scope, *file);
		if (!unmapped)
			return explain_inlined(query, *file);
	}
	return unmapped;
}
