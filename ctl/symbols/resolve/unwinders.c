// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the functions by which a thread leaves calls without returning from them: those that
 * throw and catch exceptions, and longjmp(). The module watches them to tell that a tree has
 * ended although its root has had no exit.
 *
 * They are sought in the files of the roots, which may be linked statically, and in the few
 * libraries that define them. Whatever is missing, or cannot be probed, is left out.
 */
#include "symbols/resolve/resolve.h"

static const char *const functions[] = {
	"_Unwind_RaiseException", "_Unwind_Resume", "_Unwind_Resume_or_Rethrow", "__cxa_begin_catch",
	"longjmp", "_longjmp", "siglongjmp", "__longjmp_chk",
};

/* Any program may come to use these, as libc loads libgcc_s when it cancels a thread. */
static const char *const usual_libraries[] = { "libc", "libgcc_s" };

/* These count only if they are mapped or needed. libc++ is here for what it needs in turn. */
static const char *const other_libraries[] = {
	"libstdc++", "libc++", "libc++abi", "libunwind", SYM_MUSL_LOADER,
};

struct search {
	struct sym_resolver r;
	struct sym_query query;
	struct sym_files done;
};

static bool has_site_at(const struct sym_site *sites, size_t count, uint64_t address)
{
	for (size_t i = 0; i < count; i++)
		if (sites[i].address == address)
			return true;
	return false;
}

static void add_functions(struct sym_resolver *r, struct sym_query *query,
			  struct sym_patches *patches)
{
	struct sym_file *file = patches->file;
	struct sym_site *site;
	uint64_t address;
	size_t kept = 0;

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		/* The resolver would sort all the file's symbols before it gave up on a name. */
		if (!sym_lookup(file, functions[i], strlen(functions[i]), &address))
			continue;
		query->name = functions[i];
		sym_pattern_init(&r->pattern, query->name, true);
		sym_resolve_functions(r, patches);
	}
	sym_for_each(site, &r->sites) {
		site->flags = TRACECTL_SITE_OPTIONAL;
		if (!has_site_at(r->sites.v, kept, site->address) &&
		    !sym_check_patches(patches, site->address))
			r->sites.v[kept++] = *site;
	}
	r->sites.n = kept;
	sym_end_target(r, file, file->path);
}

static bool is_other_library(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(other_libraries); i++)
		if (sym_short_name_matches(other_libraries[i], path))
			return true;
	return false;
}

/* Returns the path of the loader that @file asks for, or NULL. musl's is its libc. */
static const char *loader_of(struct sym_file *file)
{
	const char *path = NULL;
	size_t available = 0;
	GElf_Phdr header;

	if (sym_program_header(file, PT_INTERP, &header))
		path = (const char *)sym_bytes(file, header.p_vaddr, 0, &available);
	return path && memchr(path, 0, available) ? path : NULL;
}

static void search_name(struct search *search, const char *name);

static void search_needed(struct search *search, struct sym_file *file)
{
	const char *name = loader_of(file);
	size_t index = 0;

	if (name && is_other_library(name))
		search_name(search, name);
	while ((name = sym_dynamic_string(file, DT_NEEDED, &index)))
		if (is_other_library(name))
			search_name(search, name);
}

static void search_file(struct search *search, struct sym_patches *patches)
{
	struct sym_file **known;

	sym_for_each(known, &search->done)
		if (*known == patches->file)
			return;
	sym_append(search->r.ctx, &search->done, patches->file);
	if (search->r.ctx->out_of_memory)
		return;
	add_functions(&search->r, &search->query, patches);
	search_needed(search, patches->file);
}

static void search_name(struct search *search, const char *name)
{
	struct sym_surveyed_file *found;
	struct sym_survey survey;

	if (!sym_survey(search->r.ctx, name, &search->query.scope, &survey))
		sym_for_each(found, &survey)
			search_file(search, &found->patches);
}

static bool is_mapped(struct sym_context *ctx, const struct sym_scope *scope, const char *name)
{
	const struct sym_process *process;
	const struct sym_mapping *mapping;
	size_t index = 0;

	while ((process = sym_next_process(ctx, scope, &index)))
		sym_for_each(mapping, &process->mappings)
			if (sym_short_name_matches(name, mapping->path))
				return true;
	return false;
}

int sym_resolve_unwinders(struct sym_context *ctx, const struct sym_scope *scope,
			  const struct sym_result *roots, struct sym_result *result)
{
	struct search search = {
		.r = { .ctx = ctx, .query = &search.query, .named = true },
		.query = { .kind = TRACECTL_KIND_USER, .flags = SYM_LOCATE, .scope = *scope },
	};
	struct sym_scope command = { .command = scope->command };
	struct sym_files programs;

	for (size_t i = 0; i < roots->nr_targets; i++)
		search_file(&search, &(struct sym_patches){ .file = roots->targets[i].file,
							    .scope = scope });
	for (size_t i = 0; i < ARRAY_SIZE(usual_libraries); i++)
		search_name(&search, usual_libraries[i]);
	for (size_t i = 0; i < ARRAY_SIZE(other_libraries); i++)
		if (scope->all || is_mapped(ctx, scope, other_libraries[i]))
			search_name(&search, other_libraries[i]);
	if (scope->command && !sym_locate(ctx, NULL, &command, &programs))
		search_needed(&search, programs.v[0]);

	*result = (struct sym_result){ .targets = search.r.targets.v, .nr_targets = search.r.targets.n };
	return sym_finish(ctx, 0);
}
