// SPDX-License-Identifier: GPL-2.0-only
/* The bookkeeping that the resolvers of all kinds share: exclusions, refusals and targets. */
#include <errno.h>
#include <stdlib.h>

#include "symbols/resolve/resolve.h"

bool sym_is_excluded(struct sym_resolver *r, const char *symbol, const char *version, bool shown)
{
	bool excluded = false;

	for (size_t i = 0; i < r->query->nr_excludes; i++) {
		if ((!shown && r->excludes[i].glob) ||
		    !sym_match(r->ctx, &r->excludes[i], symbol, version))
			continue;
		excluded = true;
		if (r->query->excludes_used)
			r->query->excludes_used[i] = true;
	}
	return excluded;
}

void sym_skip(struct sym_resolver *r, const char *name, const char *refusal)
{
	if (r->nr_skipped++)
		return;
	r->first_skipped = name;
	r->first_refusal = refusal;
}

int sym_refuse(struct sym_resolver *r, const char *name, const char *refusal)
{
	if (r->named && !(r->query->flags & SYM_LOCATE))
		return sym_fail(r->ctx, EOPNOTSUPP, "cannot probe %s: %s", name, refusal);
	sym_skip(r, name, refusal);
	return 0;
}

/* A site may be a marker's nop, and all uprobes at one address must name the same semaphore. */
void sym_set_site_address(struct sym_file *file, struct sym_site *site, uint64_t address)
{
	const struct sym_marker *marker = sym_marker_at(file, address);

	site->address = sym_offset_of(file, address);
	if (marker && marker->semaphore)
		site->semaphore = sym_offset_of(file, marker->semaphore);
}

static int compare_by_args(const void *first, const void *second)
{
	const struct sym_site *a = first, *b = second;

	if (a->args != b->args)
		return (uintptr_t)a->args < (uintptr_t)b->args ? -1 : 1;
	return (a->address > b->address) - (a->address < b->address);
}

/*
 * Makes the sites with the same arguments adjacent. Most are like the first, so this
 * moves the others to the end, and sorts only those.
 */
static void group_by_args(struct sym_context *ctx, struct sym_site *sites, size_t count)
{
	const struct sym_args *usual = sites[0].args;
	DECLARE_VECTOR(struct sym_site, others) = { 0 };
	size_t kept = 0, i;

	for (i = 0; i < count; i++) {
		if (sites[i].args == usual)
			sites[kept++] = sites[i];
		else
			sym_append(ctx, &others, sites[i]);
	}
	if (!others.n)
		return;
	qsort(others.v, others.n, sizeof(*sites), compare_by_args);
	memcpy(sites + kept, others.v, others.n * sizeof(*sites));
}

void sym_end_target(struct sym_resolver *r, struct sym_file *file, const char *path)
{
	if (!r->sites.n)
		return;
	group_by_args(r->ctx, r->sites.v, r->sites.n);
	sym_append(r->ctx, &r->targets, (struct sym_target){
		file ? file->fd : -1, path, r->sites.v, r->sites.n, file
	});
	memset(&r->sites, 0, sizeof(r->sites));
}
