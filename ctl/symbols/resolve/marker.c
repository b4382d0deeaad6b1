// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resolver for SDT markers. Each note of a file that matches gives one site, with
 * the arguments that its operands describe and the offset of its semaphore.
 */
#include <errno.h>

#include "symbols/resolve/arguments.h"

#define MAX_OPERANDS	12	/* as in <sys/sdt.h> */

const char *sym_vet_marker(struct sym_file *file, const struct sym_marker *marker)
{
	struct sym_insn insn;
	size_t available;

	if (!sym_examine_insn(file, marker->address, &insn) || !insn.is_nop)
		return "there is no nop where its note says";
	if (marker->semaphore &&
	    (!sym_bytes(file, marker->semaphore, PF_W, &available) || available < 2 ||
	     marker->semaphore % 2))
		return "its semaphore is not in the file's writable data";
	return insn.refusal;
}

/*
 * The kernel raises a semaphore in the first writable mapping of its page. lld lets
 * two segments share a page, and both are writable until relocation is done, so the
 * kernel may raise the copy that the program does not read.
 */
static bool semaphore_mapped_twice(const struct sym_file *file, uint64_t offset)
{
	uint64_t page = offset / SYM_PAGE_SIZE;
	const GElf_Phdr *segment;
	int count = 0;

	sym_for_each(segment, &file->segments)
		count += segment->p_flags & PF_W && segment->p_offset / SYM_PAGE_SIZE <= page &&
			 (segment->p_offset + segment->p_filesz - 1) / SYM_PAGE_SIZE >= page;
	return count > 1;
}

static bool lookup_operand_symbol(void *file, const char *name, size_t length, uint64_t *address)
{
	return sym_lookup(file, name, length, address);
}

static const struct sym_args *marker_args(struct sym_file *file, const struct sym_marker *marker)
{
	struct sym_operand_site site = { marker->address, lookup_operand_symbol, file, file };
	struct tracectl_field fields[MAX_OPERANDS];
	struct sym_args args = { .abi = SYM_ABI_MARKER };

	args.nr_params = sym_parse_operands(marker->operands, &site, fields, MAX_OPERANDS);
	args.params = sym_copy(file->ctx, fields, args.nr_params * sizeof(*fields));
	return sym_copy(file->ctx, &args, sizeof(args));
}

static const char *marker_full_name(struct sym_context *ctx, const struct sym_marker *marker)
{
	return sym_format(ctx, "%s:%s", marker->provider, marker->name);
}

/* A marker may have many sites. Those that lack the same arguments share one note. */
static void note_unknown_operands(struct sym_resolver *r, const struct sym_file *file,
				  const struct sym_site *site)
{
	const char *names = NULL, *note, **given;

	for (size_t i = 0; site->args && site->args->params && i < site->args->nr_params; i++) {
		const struct tracectl_field *field = &site->args->params[i];

		if (field->base == TRACECTL_REG_UNKNOWN)
			names = names ? sym_format(r->ctx, "%s, %s", names, field->name) : field->name;
	}
	if (!names)
		return;
	note = sym_format(r->ctx, "%s of %s cannot be located%s, and will be null", names,
			  site->name, file->stripped ? " in a stripped file" : "");
	sym_for_each(given, &r->notes)
		if (!strcmp(*given, note))
			return;
	sym_append(r->ctx, &r->notes, note);
}

int sym_resolve_markers(struct sym_resolver *r, struct sym_patches *patches)
{
	const struct sym_query *query = r->query;
	const char *shared = NULL;
	struct sym_file *file = patches->file;
	const struct sym_marker *marker;
	struct sym_pattern provider;

	sym_pattern_init(&provider, query->provider, query->provider_literal);
	r->named &= !provider.glob;
	sym_load_markers(file);

	sym_for_each(marker, &file->markers) {
		struct sym_site site = { .address = sym_offset_of(file, marker->address) };
		const char *refusal;

		if (!sym_pattern_test(&provider, marker->provider) ||
		    !sym_pattern_test(&r->pattern, marker->name) ||
		    (r->sites.n && r->sites.v[r->sites.n - 1].address == site.address))
			continue;
		site.name = marker_full_name(r->ctx, marker);
		if (sym_is_excluded(r, site.name, NULL, true) ||
		    sym_is_excluded(r, marker->name, NULL, true)) {
			r->nr_excluded++;
			continue;
		}
		refusal = sym_vet_marker(file, marker);
		if (!refusal && !(query->flags & SYM_LOCATE))
			refusal = sym_check_patches(patches, site.address);
		if (refusal) {
			if (sym_refuse(r, site.name, refusal))
				return -EOPNOTSUPP;
			continue;
		}

		site.place = SYM_AT_MARKER;
		site.flags = r->named ? 0 : TRACECTL_SITE_OPTIONAL;
		site.semaphore = marker->semaphore ? sym_offset_of(file, marker->semaphore) : 0;
		site.args = sym_with_names(r, marker_args(file, marker), (struct sym_site_names){
			.site = site.name, .file = file, .start = marker->address,
			.probe = marker->address,
		});
		note_unknown_operands(r, file, &site);
		if (site.semaphore && semaphore_mapped_twice(file, site.semaphore) &&
		    (query->scope.command || query->scope.all))
			shared = site.name;
		sym_append(r->ctx, &r->sites, site);
	}
	if (shared)
		sym_append(r->ctx, &r->notes, sym_format(r->ctx,
			   "the kernel may miss the semaphore of %s in a process that loads %s later; link it with -z separate-loadable-segments",
			   shared, file->path));
	return 0;
}

int sym_no_marker(struct sym_resolver *r, struct sym_file *file)
{
	const char *text = sym_format(r->ctx, "%s:%s", r->query->provider, r->query->name);
	const struct sym_marker *marker;
	struct sym_suggestions nearest;

	if (!file->markers.n)
		return sym_fail(r->ctx, ENOENT, "no marker matches '%s': %s has no SDT markers", text,
				file->path);
	sym_suggest_init(&nearest, r->ctx, text);
	sym_for_each(marker, &file->markers)
		sym_suggest(&nearest, marker_full_name(r->ctx, marker));
	return sym_fail(r->ctx, ENOENT, "no marker matches '%s' in %s%s", text, file->path,
			sym_suggestion(&nearest, "; see tracectl list"));
}
