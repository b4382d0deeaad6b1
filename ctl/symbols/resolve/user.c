// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resolver for the functions of a program or a library.
 *
 * It works in two steps. The first collects matches, by name or by address. Aliases
 * become one match, pieces that were split off a function are left out, and an IFUNC
 * is replaced by its implementations. The second makes a site of each match: arch/
 * finds its entry and exits, and the processes in the scope are checked for having
 * rewritten them. A function that cannot be probed safely is an error if the rule
 * named it, and is skipped if a glob matched it.
 */
#include <errno.h>
#include <inttypes.h>

#include "symbols/resolve/arguments.h"

struct match {
	uint64_t address;
	const char *name;			/* as the rule spelled it */
	const struct sym_function *function;	/* NULL for an address with no symbol */
	bool excluded;
};

struct matches {
	struct match *v;
	size_t n, room;
};

/* These functions copy their return address, which a uretprobe would have replaced. */
static const char *const return_twice[] = {
	"setjmp", "sigsetjmp", "vfork", "getcontext", "swapcontext",
};

static void add_implementations(struct sym_resolver *r, struct sym_file *file,
				struct match match, struct matches *matches)
{
	struct sym_implementations found;
	const char *refusal;
	size_t i;

	refusal = sym_find_implementations(file, match.address, &r->query->scope,
					   r->query->flags & SYM_LOCATE, &found);
	if (refusal) {
		if (match.excluded || sym_is_excluded(r, match.function->name, NULL, true))
			r->nr_excluded++;
		else
			sym_skip(r, match.name, refusal);
		return;
	}
	for (i = 0; i < found.n; i++) {
		match.address = found.v[i];
		sym_append(r->ctx, matches, match);
	}
}

/* Aliases are one site, under the best of the names that match. */
static void merge_alias(struct match *into, const struct match *other)
{
	bool excluded = into->excluded || other->excluded;

	if (other->name && (!into->name || sym_better_name(other->function, into->function)))
		*into = *other;
	into->excluded = excluded;
}

static int add_match(struct sym_resolver *r, struct sym_file *file, const struct match *match,
		     struct matches *matches)
{
	if (!match->name)
		return 0;
	if (!sym_is_split_off(file, match->function)) {
		if (match->function->ifunc)
			add_implementations(r, file, *match, matches);
		else
			sym_append(r->ctx, matches, *match);
	} else if (r->named && !strcmp(match->name, r->pattern.text)) {
		return sym_refuse(r, match->name, SYM_PIECE_REFUSAL);
	}
	return 0;
}

/* Matches the symbols at one address, from *@next on, and moves *@next past them. */
static int match_aliases(struct sym_resolver *r, struct sym_file *file,
			 const struct sym_function **next, const struct sym_function *end,
			 struct matches *matches)
{
	const struct sym_function *function = *next;
	uint64_t address = function->address;
	/*
	 * An IFUNC and its resolver may have symbols at one address. The
	 * resolver's name means that code, and the IFUNC's means the
	 * implementations, so best[] keeps the two apart.
	 */
	struct match best[2] = { 0 };

	for (; function < end && function->address == address; function++) {
		struct match match = { address, NULL, function, false };

		match.name = sym_match(r->ctx, &r->pattern, function->name, function->version);
		match.excluded = r->query->nr_excludes &&
				 sym_is_excluded(r, function->name, function->version, false);
		if (match.name || match.excluded)
			merge_alias(&best[function->ifunc], &match);
	}
	*next = function;
	if (!best[0].name && !best[1].name)
		return 0;
	return add_match(r, file, &best[0], matches) ?: add_match(r, file, &best[1], matches);
}

/* Returns why a symbol with no type cannot be taken for a function, or NULL. */
static const char *vet_untyped(struct sym_file *file, uint64_t address)
{
	const struct sym_function *before = sym_function_up_to(file, address);
	const struct sym_frame *frame = sym_frame_at(file, address);

	if (before && before->address == address)
		return NULL;
	if ((before && address - before->address < before->size) ||
	    (frame && frame->start != address))
		return "its symbol has no type, and is a label within a function";
	if (!frame && !sym_is_called(file, address))
		return "its symbol has no type and nothing in the file calls it, so it may be data; mark it with .type NAME, @function";
	return NULL;
}

static int match_untyped(struct sym_resolver *r, struct sym_file *file, struct matches *matches)
{
	const struct sym_function *function;
	struct sym_function untyped;
	const char *refusal;

	if (!sym_find_untyped(file, r->pattern.text, &untyped))
		return 0;
	refusal = vet_untyped(file, untyped.address);
	if (refusal)
		return sym_refuse(r, untyped.name, refusal);
	function = sym_function_up_to(file, untyped.address);
	if (!function || function->address != untyped.address)
		function = sym_adopt_untyped(file, &untyped);
	sym_append(r->ctx, matches, (struct match){ untyped.address, untyped.name, function, false });
	return 0;
}

static int match_candidates(struct sym_resolver *r, struct sym_file *file,
			    struct sym_candidates candidates, struct matches *matches)
{
	const struct sym_function *all = file->functions.v, *next = all;
	size_t count = file->functions.n;
	int error = 0;

	for (size_t i = 0; i < candidates.count && !error; i++) {
		const struct sym_function *function = all + sym_candidate(candidates, i);

		if (function < next)
			continue;
		/* Any alias may be the one that is excluded. */
		while (function > next && function[-1].address == function->address)
			function--;
		next = function;
		error = match_aliases(r, file, &next, all + count, matches);
	}
	return error;
}

static int match_names(struct sym_resolver *r, struct sym_file *file, struct matches *matches)
{
	size_t passed_over = r->nr_skipped + r->nr_excluded;
	struct sym_candidates candidates;
	int error;

	sym_load_matching(file, &r->pattern);
	/* Room for all is reserved, as untouched memory costs nothing and growing would copy. */
	if (r->pattern.glob && !sym_reserve(r->ctx, matches, file->functions.n))
		return -ENOMEM;
	candidates = sym_find_candidates(r->ctx, &file->index, sym_names_of(&file->functions),
					 &r->pattern);
	/* The index misses a C++ name whose brackets do not pair up, as in an expression. */
	if (!candidates.count && r->pattern.parameters)
		candidates = (struct sym_candidates){ NULL, file->functions.n };
	error = match_candidates(r, file, candidates, matches);
	if (error || matches->n || !r->named || passed_over != r->nr_skipped + r->nr_excluded)
		return error;
	return match_untyped(r, file, matches);
}

static const char *vet_uretprobe(struct sym_file *file, const struct match *match, bool loops)
{
	const char *name = match->function ? match->function->name : "";
	size_t i;

	for (i = 0; i < ARRAY_SIZE(return_twice); i++)
		if (!strcmp(name + strspn(name, "_"), return_twice[i]))
			return "it saves its return address, which --uretprobe would replace";
	if (match->address == file->header.e_entry || sym_has_frame(file, match->address))
		return "it has no return address for --uretprobe to replace";
	return loops ? "it jumps back to its entry, where --uretprobe would see new calls" : NULL;
}

/*
 * Gives @site its exits, if the rule wants them. A function that loops back to its
 * entry gets them even if not, as the module needs them to tell a turn of the loop
 * from a new call.
 */
static const char *add_exits(struct sym_resolver *r, struct sym_file *file,
			     const struct match *match, const struct sym_range *range,
			     const struct sym_entry_point *entry, struct sym_site *site)
{
	unsigned int flags = r->query->flags;
	bool wanted = !(flags & (SYM_ENTRY_ONLY | SYM_URETPROBE));
	struct sym_exits exits = { 0 };
	const char *refusal = NULL;

	if (wanted || entry->may_loop)
		refusal = sym_find_exits(file, range, entry, &exits);
	if (refusal && wanted)
		return sym_format(r->ctx, "%s; try --entry-only or --uretprobe", refusal);
	if (!wanted && !(flags & SYM_ENTRY_ONLY))
		return vet_uretprobe(file, match, exits.loops);

	if (exits.loops)
		site->flags |= TRACECTL_SITE_LOOP;
	if (wanted || exits.loops) {
		site->exits = exits.v;
		site->nr_exits = exits.n;
	}
	return NULL;
}

static const char *check_patches(struct sym_patches *patches, const struct sym_site *site)
{
	const char *refusal = sym_check_patches(patches, site->address);
	size_t i;

	for (i = 0; !refusal && i < site->nr_exits; i++)
		refusal = sym_check_patches(patches, site->exits[i].offset);
	return refusal;
}

static const char *build_site(struct sym_resolver *r, struct sym_patches *patches,
			      const struct match *match, struct sym_entry_point *entry,
			      struct sym_site *site)
{
	struct sym_file *file = patches->file;
	struct sym_range range;
	const char *refusal;

	if (!sym_range_at(file, match->address, &range))
		return "its address is not in the file's code";
	refusal = sym_find_entry(file, &range, entry);
	if (refusal)
		return refusal;
	sym_set_site_address(file, site, entry->address);
	site->place = SYM_AT_ENTRY;
	site->clear_size = entry->clear_size;
	if (r->query->flags & SYM_LOCATE)
		return NULL;
	return add_exits(r, file, match, &range, entry, site) ?: check_patches(patches, site);
}

/* Other sites may share the description of the arguments, so this changes a copy. */
static void forget_lost_args(struct sym_context *ctx, const struct sym_entry_point *entry,
			     struct sym_site *site)
{
	struct sym_args *args;

	if (!entry->lost && !entry->target_changed)
		return;
	args = sym_copy(ctx, site->args, sizeof(*args));
	if (!args)
		return;
	args->lost |= entry->lost;
	args->target_changed |= entry->target_changed;
	site->args = args;
}

static int add_function_site(struct sym_resolver *r, struct sym_patches *patches,
			     const struct match *match)
{
	struct sym_site site = { .name = match->name, .flags = r->named ? 0 : TRACECTL_SITE_OPTIONAL };
	struct sym_entry_point entry;
	const char *refusal = build_site(r, patches, match, &entry, &site);
	int error;

	/* This processor may never run that implementation of the IFUNC, so it is no error. */
	if (refusal && match->function && match->function->ifunc) {
		sym_skip(r, match->name, refusal);
		return 0;
	}
	if (refusal)
		return sym_refuse(r, match->name, refusal);
	/* Two symbols with only nops between them have the same entry. */
	if (r->sites.n && r->sites.v[r->sites.n - 1].address == site.address)
		return 0;
	error = sym_describe_function(r, patches->file, match->function, match->address, &entry,
				      &site);
	if (!error)
		forget_lost_args(r->ctx, &entry, &site);
	sym_append(r->ctx, &r->sites, site);
	return error;
}

static int add_sites(struct sym_resolver *r, struct sym_patches *patches, struct matches *matches)
{
	size_t i = 0;
	int error = 0;

	sym_sort(r->ctx, matches);
	if (!sym_reserve(r->ctx, &r->sites, matches->n))
		return -ENOMEM;
	while (!error && i < matches->n) {
		struct match match = matches->v[i];
		const struct sym_function *function;

		while (++i < matches->n && matches->v[i].address == match.address)
			merge_alias(&match, &matches->v[i]);
		function = match.function;
		if (match.excluded ||
		    (function && sym_is_excluded(r, function->name, function->version, true)))
			r->nr_excluded++;
		else
			error = add_function_site(r, patches, &match);
	}
	return error;
}

/* An instruction within a function can be probed, but it has no arguments or exits. */
static int add_inner_site(struct sym_resolver *r, struct sym_patches *patches,
			  const struct match *match, const struct sym_range *range)
{
	struct sym_site site = { .name = match->name };
	struct sym_file *file = patches->file;
	struct sym_insn insn;
	const char *refusal;

	sym_set_site_address(file, &site, match->address);
	if (!sym_is_insn_boundary(file, match->address) ||
	    !sym_examine_insn(file, match->address, &insn))
		refusal = "it is inside an instruction";
	else if (!(r->query->flags & (SYM_ENTRY_ONLY | SYM_LOCATE)))
		refusal = sym_format(r->ctx,
				     "it is not where a call begins (its code starts at 0x%" PRIx64
				     "); only --entry-only can probe it", range->start);
	else if (insn.is_return)
		refusal = "it is a return; probe the function instead";
	else if (insn.refusal || r->query->flags & SYM_LOCATE)
		refusal = insn.refusal;
	else
		refusal = check_patches(patches, &site);
	if (refusal)
		return sym_refuse(r, match->name, refusal);
	sym_describe_instruction(r, file, match->address, &site);
	sym_append(r->ctx, &r->sites, site);
	return 0;
}

static int match_address(struct sym_resolver *r, struct sym_patches *patches,
			 struct matches *matches)
{
	struct match match = { .address = r->query->address };
	struct sym_file *file = patches->file;
	struct sym_entry_point entry;
	struct sym_range range;

	match.name = sym_format(r->ctx, "0x%" PRIx64, match.address);
	if (!sym_bytes(file, match.address, PF_X, NULL))
		return sym_fail(r->ctx, ENOENT, "%s is not in the code of %s; give the address that nm prints",
				match.name, file->path);
	if (!sym_range_at(file, match.address, &range))
		return sym_refuse(r, match.name,
				  "no symbol or unwind table says that an instruction begins there");
	if ((range.function && sym_is_split_off(file, range.function)) ||
	    sym_has_frame(file, match.address) ||
	    (match.address != range.start &&
	     (sym_find_entry(file, &range, &entry) || entry.address != match.address)))
		return add_inner_site(r, patches, &match, &range);

	match.address = range.start;
	match.function = range.function;
	sym_append(r->ctx, matches, match);
	return 0;
}

static void note_inlined(struct sym_resolver *r, struct sym_file *file, uint64_t address)
{
	struct sym_inlined inlined;

	sym_find_inlined(file, &r->pattern, true, address, &inlined);
	if (inlined.count)
		sym_append(r->ctx, &r->notes, sym_format(r->ctx,
			   "%s%s inlined in %zu place%s, where calls cannot be seen", inlined.name,
			   inlined.several ? " and others are also" : " is also", inlined.count,
			   inlined.count > 1 ? "s" : ""));
}

int sym_resolve_functions(struct sym_resolver *r, struct sym_patches *patches)
{
	const struct sym_query *query = r->query;
	struct sym_file *file = patches->file;
	struct matches matches = { 0 };
	int error;

	if (query->flags & SYM_URETPROBE && !(query->flags & SYM_ENTRY_ONLY) && sym_is_go(file))
		return sym_fail(r->ctx, EOPNOTSUPP,
				"%s is a Go program, which --uretprobe would crash; leave it out",
				file->path);

	error = query->name ? match_names(r, file, &matches) : match_address(r, patches, &matches);
	error = error ?: add_sites(r, patches, &matches);
	if (!error && r->sites.n && query->name && !(query->flags & SYM_LOCATE))
		note_inlined(r, file, r->named ? matches.v[0].address : 0);
	return error;
}

/* Returns a library of the scope that has the function which the program lacks, or NULL. */
static const struct sym_file *find_library_with(struct sym_resolver *r,
						const struct sym_file *program)
{
	size_t index = 0;
	const struct sym_process *process = sym_next_process(r->ctx, &r->query->scope, &index);
	const struct sym_function *function;
	const struct sym_mapping *mapping;
	struct sym_file *file;

	if (!process || r->query->file || !r->named)
		return NULL;
	sym_for_each(mapping, &process->mappings) {
		if (sym_mapped_file(r->ctx, process, mapping, &file) || file == program)
			continue;
		sym_load_functions(file);
		sym_for_each(function, &file->functions)
			if (sym_match(r->ctx, &r->pattern, function->name, function->version))
				return file;
	}
	return NULL;
}

int sym_no_function(struct sym_resolver *r, struct sym_file *file)
{
	const char *text = r->pattern.text, *hint;
	const struct sym_function *function;
	struct sym_suggestions nearest;
	const struct sym_file *library;
	struct sym_inlined inlined;

	sym_find_inlined(file, &r->pattern, false, 0, &inlined);
	if (inlined.count)
		return sym_fail(r->ctx, ENOENT,
				"%s is inlined wherever %s calls it, so it has no entry; probe a caller",
				inlined.name, file->path);
	library = find_library_with(r, file);
	if (library)
		return sym_fail(r->ctx, ENOENT, "no function matches '%s' in %s; try u:%s:%s", text,
				file->path, basename(library->path), text);

	sym_suggest_init(&nearest, r->ctx, text);
	sym_load_functions(file);
	sym_for_each(function, &file->functions)
		sym_suggest(&nearest, function->name);
	if (sym_is_unknown_go(file) && file->stripped)
		hint = ", which is stripped, and whose Go function table cannot be read";
	else if (file->stripped)
		hint = ", which is stripped; install its debug symbols, or give an address";
	else
		hint = "; see tracectl list";
	return sym_fail(r->ctx, ENOENT, "no function matches '%s' in %s%s", text, file->path,
			sym_suggestion(&nearest, hint));
}
