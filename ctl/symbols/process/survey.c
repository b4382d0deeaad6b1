// SPDX-License-Identifier: GPL-2.0-only
/*
 * Remembering which files a name means in a scope, and what its processes have done to them.
 *
 * To find that out takes many system calls for each process, and the thousands of rules of a
 * batch ask the same question. So the answer is kept until sym_forget_surveys().
 */
#include <errno.h>

#include "symbols/process/process.h"

struct sym_kept_survey {
	struct sym_survey survey;
	const char *name;
	struct sym_scope scope;
};

static bool same_text(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool same_scope(const struct sym_scope *a, const struct sym_scope *b)
{
	return a->all == b->all && a->nr_pids == b->nr_pids && same_text(a->command, b->command) &&
	       (!a->nr_pids || !memcmp(a->pids, b->pids, a->nr_pids * sizeof(*a->pids)));
}

static const char *copy_text(struct sym_context *ctx, const char *text)
{
	return text ? sym_strndup(ctx, text, strlen(text)) : NULL;
}

static struct sym_kept_survey *find_or_add(struct sym_context *ctx, const char *name,
					   const struct sym_scope *scope)
{
	struct sym_kept_survey *kept, **known;

	sym_for_each(known, &ctx->surveys)
		if (same_text((*known)->name, name) && same_scope(&(*known)->scope, scope))
			return *known;
	kept = sym_alloc(ctx, sizeof(*kept));
	if (!kept)
		return NULL;
	kept->name = copy_text(ctx, name);
	kept->scope = *scope;
	kept->scope.command = copy_text(ctx, scope->command);
	kept->scope.pids = sym_copy(ctx, scope->pids, scope->nr_pids * sizeof(*scope->pids));
	if (!kept->scope.pids)
		return NULL;
	sym_append(ctx, &ctx->surveys, kept);
	return kept;
}

/* Returns a process that runs @file although it is no longer on the disk, or 0. */
static pid_t find_user_of_deleted(struct sym_file *file, const struct sym_scope *scope)
{
	const struct sym_process *process;
	size_t index = 0;

	while ((process = sym_next_process(file->ctx, scope, &index))) {
		const struct sym_mapping *mapping = sym_find_mapping(process, file);

		if (mapping && mapping->deleted)
			return process->pid;
	}
	return 0;
}

int sym_survey(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_survey *survey)
{
	struct sym_kept_survey *kept = find_or_add(ctx, name, scope);
	struct sym_files files;
	struct sym_file **file;
	int error;

	if (!kept)
		return -ENOMEM;
	if (!kept->survey.n) {
		error = sym_locate(ctx, name, scope, &files);
		if (error)
			return error;
		sym_for_each(file, &files)
			sym_append(ctx, &kept->survey, (struct sym_surveyed_file){
				.patches = { .file = *file, .scope = &kept->scope },
				.deleted_in = find_user_of_deleted(*file, scope),
			});
	}
	*survey = kept->survey;
	return 0;
}

void sym_forget_surveys(struct sym_context *ctx)
{
	ctx->surveys.n = 0;
}
