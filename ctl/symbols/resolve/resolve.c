// SPDX-License-Identifier: GPL-2.0-only
/*
 * sym_resolve(), which turns a query into sites. It finds the files, calls the
 * resolver for the kind of probe, and sums up what was skipped in an error or a note.
 */
#include <errno.h>

#include "symbols/resolve/line.h"
#include "symbols/resolve/resolve.h"
#include "symbols/resolve/syscall.h"
#include "symbols/resolve/tracepoint.h"

/* A kind of probe has either the first pair of functions or the second; see resolve.h. */
struct kind_resolver {
	const char *noun;
	int (*in_file)(struct sym_resolver *r, struct sym_patches *patches);
	int (*none_in_file)(struct sym_resolver *r, struct sym_file *file);
	int (*in_kernel)(struct sym_resolver *r);
	int (*none_in_kernel)(struct sym_resolver *r);
};

static const struct kind_resolver resolvers[] = {
	[TRACECTL_KIND_KERNEL] = {
		"function", .in_kernel = sym_resolve_kernel, sym_no_kernel_function
	},
	[TRACECTL_KIND_USER] = { "function", .in_file = sym_resolve_functions, sym_no_function },
	[TRACECTL_KIND_MARKER] = { "marker", .in_file = sym_resolve_markers, sym_no_marker },
	[TRACECTL_KIND_LINE] = { "line", .in_file = sym_resolve_lines, sym_no_line },
	[TRACECTL_KIND_SYSCALL] = { "system call", .in_kernel = sym_resolve_syscalls, sym_no_syscall },
	[TRACECTL_KIND_TRACEPOINT] = {
		"tracepoint", .in_kernel = sym_resolve_tracepoints, sym_no_tracepoint
	},
};

static bool anything_matched(const struct sym_resolver *r)
{
	return r->targets.n || r->nr_skipped || r->nr_excluded;
}

static int resolve_in_files(struct sym_resolver *r)
{
	const struct kind_resolver *kind = &resolvers[r->query->kind];
	struct sym_surveyed_file *found;
	struct sym_survey survey;
	struct sym_file *file;
	int error = sym_survey(r->ctx, r->query->file, &r->query->scope, &survey);

	if (error || !survey.n)
		return error;
	sym_for_each(found, &survey) {
		file = found->patches.file;
		error = kind->in_file(r, &found->patches);
		if (error)
			return error;
		if (r->sites.n && found->deleted_in)
			sym_append(r->ctx, &r->notes, sym_format(r->ctx,
				   "%s was deleted or replaced; tracing the copy that process %d runs",
				   file->path, found->deleted_in));
		sym_end_target(r, file, file->path);
	}
	return anything_matched(r) ? 0 : kind->none_in_file(r, survey.v[0].patches.file);
}

static int report_outcome(struct sym_resolver *r)
{
	const char *what = resolvers[r->query->kind].noun;
	struct sym_context *ctx = r->ctx;

	if (!r->targets.n && r->nr_skipped)
		return sym_fail(ctx, EOPNOTSUPP, "cannot probe %s%s: %s", r->first_skipped,
				r->nr_skipped > 1 ? ", nor any other match" : "", r->first_refusal);
	if (!r->targets.n)
		return sym_fail(ctx, ENOENT, "every %s that matches is excluded", what);

	if (r->nr_skipped)
		sym_append(ctx, &r->notes, sym_format(ctx,
			   "skipped %zu %s%s that cannot be probed safely (%s%s: %s)",
			   r->nr_skipped, what, r->nr_skipped > 1 ? "s" : "",
			   r->nr_skipped > 1 ? "such as " : "", r->first_skipped, r->first_refusal));
	if (r->nr_untyped)
		sym_append(ctx, &r->notes, sym_format(ctx,
			   "%zu of the functions %s no known prototype, so (*) shows no arguments there",
			   r->nr_untyped, r->nr_untyped > 1 ? "have" : "has"));
	return 0;
}

static int resolve_query(struct sym_resolver *r)
{
	const struct sym_query *query = r->query;
	const struct kind_resolver *kind = &resolvers[query->kind];
	size_t i;
	int error;

	sym_pattern_init(&r->pattern, query->name ?: "", query->name_literal);
	r->named = !r->pattern.glob;
	r->excludes = sym_alloc(r->ctx, query->nr_excludes * sizeof(*r->excludes));
	if (!r->excludes)
		return -ENOMEM;
	for (i = 0; i < query->nr_excludes; i++)
		sym_pattern_init(&r->excludes[i], query->excludes[i], false);

	if (kind->in_file) {
		error = resolve_in_files(r);
	} else {
		error = kind->in_kernel(r);
		if (!error && !anything_matched(r))
			error = kind->none_in_kernel(r);
	}
	return error ?: report_outcome(r);
}

int sym_resolve(struct sym_context *ctx, const struct sym_query *query, struct sym_result *result)
{
	struct sym_resolver r = { .ctx = ctx, .query = query };
	int error = sym_finish(ctx, resolve_query(&r));

	*result = (struct sym_result){ 0 };
	if (!error)
		*result = (struct sym_result){ r.targets.v, r.targets.n, r.notes.v, r.notes.n };
	return error;
}
