/* SPDX-License-Identifier: GPL-2.0-only */
/* Asks of a build of subject/subject.c what the commands can ask of a file, however damaged. */
#ifndef SELFTESTS_FUZZ_EXAMINE_H
#define SELFTESTS_FUZZ_EXAMINE_H

#include "files.h"
#include "symbols/values.h"

#define MAX_SITES	8
#define MAX_STRING	(1 << 24)

/* The sanitizer checks each byte that is read. */
static void read_string(const char *text)
{
	assert(!text || strlen(text) < MAX_STRING);
}

static int read_entry(const struct sym_entry *entry, void *data)
{
	assert(entry->name);
	read_string(entry->name);
	read_string(entry->provider);
	read_string(entry->prototype);
	read_string(entry->refusal);
	return 0;
}

static void examine_type(struct sym_context *ctx, const struct sym_type *type, int depth)
{
	const struct sym_enumerator *constants;
	const struct sym_member *members;
	size_t count;

	if (!type || !depth)
		return;
	read_string(type->name);
	for (count = sym_enumerators(ctx, type, &constants); count--;)
		read_string(constants[count].name);
	if (type->kind == SYM_TYPE_POINTER || type->kind == SYM_TYPE_ARRAY)
		examine_type(ctx, sym_type_target(ctx, type), depth - 1);
	if (type->kind != SYM_TYPE_STRUCT || sym_type_members(ctx, type, &members, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		assert(members[i].bit_offset + members[i].bit_size <= 8 * members[i].load_size);
		examine_type(ctx, members[i].type, depth - 1);
	}
}

static void examine_site(struct sym_context *ctx, const struct sym_target *target,
			 const struct sym_site *site)
{
	static const char *const names[] = { "item", "pair", "n", "local", "global", "per_thread" };
	size_t room = SYM_WINDOWS_ROOM(site->nr_exits);
	struct sym_variable variable;
	const struct sym_type *type;
	void *windows = malloc(room);

	assert(site->address < target->file->size);
	assert(sym_plan_windows(target, site, windows, room) <= room);
	free(windows);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (sym_find_variable(ctx, site->args, names[i], &variable))
			continue;
		assert(variable.nr_parts <= SYM_MAX_PARTS);
		examine_type(ctx, variable.type, 3);
	}
	if (!sym_find_type(ctx, site->args, "struct item", &type))
		examine_type(ctx, type, 2);
}

static void examine_query(struct sym_context *ctx, struct sym_query query)
{
	struct sym_result result;

	query.flags |= SYM_VALUES;
	if (sym_resolve(ctx, &query, &result)) {
		assert(*sym_error(ctx));
		return;
	}
	for (size_t i = 0; i < result.targets->nr_sites && i < MAX_SITES; i++)
		examine_site(ctx, result.targets, &result.targets->sites[i]);
}

static void examine_file(struct sym_file *file)
{
	struct sym_context *ctx = file->ctx;

	sym_list_file(ctx, file->path, NULL, read_entry, NULL);
	sym_list_lines(ctx, file->path, 0, "*", read_entry, NULL);
	examine_query(ctx, (struct sym_query){
		.kind = TRACECTL_KIND_USER, .file = file->path, .name = "*", .flags = SYM_PROTOTYPE
	});
	examine_query(ctx, (struct sym_query){
		.kind = TRACECTL_KIND_MARKER, .file = file->path, .provider = "*", .name = "*"
	});
	/* This line is in a function that is inlined. */
	examine_query(ctx, (struct sym_query){
		.kind = TRACECTL_KIND_LINE, .file = file->path, .provider = "subject.c", .name = "31"
	});
}

#endif /* SELFTESTS_FUZZ_EXAMINE_H */
