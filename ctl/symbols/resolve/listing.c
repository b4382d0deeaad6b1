// SPDX-License-Identifier: GPL-2.0-only
/*
 * Listing what can be probed in a file, a process or the kernel. Each function and
 * marker that matches goes to a callback, with its prototype and the reason, if there
 * is one, why a rule for it would be refused.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "symbols/kernel/kallsyms.h"
#include "symbols/resolve/listing.h"
#include "symbols/resolve/syscall.h"
#include "symbols/resolve/tracepoint.h"

#define RESIDENT_CODE	(256 * 1024)
#define FAULT_AROUND	(64 * 1024)	/* what the kernel maps at one page fault */

struct lister {
	struct sym_context *ctx;
	struct sym_pattern pattern;
	struct sym_scope scope;
	sym_list_fn fn;
	void *data;
};

struct verdict {
	const char *refusal;
	enum tracectl_trap_reason no_jump;
};

/*
 * A listing reads all of a file's code once, in order of address, and that would be most of
 * its memory. So the code before @address is let go. *@kept is the offset of what is not yet.
 */
static void release_passed_code(struct sym_file *file, uint64_t address, uint64_t *kept)
{
	uint64_t offset = address - file->code.p_vaddr + file->code.p_offset;

	if (offset < *kept + RESIDENT_CODE + FAULT_AROUND)
		return;
	sym_release_pages(file, *kept, offset - FAULT_AROUND);
	*kept = offset - FAULT_AROUND;
}

/*
 * Judges only the entry, as finding the exits of every function would take too long.
 * An IFUNC can be probed if any of its implementations can, and likewise for a jump.
 */
static struct verdict vet_listed_function(struct lister *l, struct sym_file *file,
					  const struct sym_function *function)
{
	struct verdict best = { 0 }, next;
	struct sym_implementations found;
	struct sym_range range;

	found.v[0] = function->address;
	found.n = 1;
	if (function->ifunc)
		best.refusal = sym_find_implementations(file, function->address, &l->scope, false,
							&found);
	if (best.refusal)
		return best;
	for (size_t i = 0; i < found.n; i++) {
		next = (struct verdict){ .refusal = "its address is not in the file's code" };
		if (sym_range_at(file, found.v[i], &range))
			next.refusal = sym_vet_entry(file, &range, &next.no_jump);
		if (!i || best.refusal || !next.refusal)
			best = next;
		if (!best.refusal && !best.no_jump)
			break;
	}
	return best;
}

static int list_function(struct lister *l, struct sym_file *file,
			 const struct sym_function *function, struct verdict verdict)
{
	char *demangled = sym_demangle(function->name, true);
	struct sym_entry entry = {
		.kind = TRACECTL_KIND_USER,
		.file = file->path,
		.name = demangled ?: function->name,
		.symbol = demangled ? function->name : NULL,
		.sled = sym_entry_sled_name(file, function->address),
		.refusal = verdict.refusal,
		.no_jump = verdict.no_jump,
		.address = function->address,
		.size = function->size,
		.ifunc = function->ifunc,
	};
	struct sym_text declaration;
	int result;

	if (function->old_version && !demangled)
		entry.name = sym_format(l->ctx, "%s@%s", function->name, function->version);
	if (!function->ifunc && sym_dwarf_declaration(file, function->address, &declaration))
		entry.prototype = declaration.v;
	result = l->fn(&entry, l->data);
	free(demangled);
	return result;
}

static bool matches_all(const struct lister *l)
{
	return l->pattern.prefix && !l->pattern.fixed;
}

static int list_functions(struct lister *l, struct sym_file *file)
{
	const struct sym_function *function, *vetted = NULL;
	uint64_t kept = file->code.p_offset;
	struct verdict verdict = { 0 };
	int result;

	sym_load_functions(file);
	sym_for_each(function, &file->functions) {
		if ((!matches_all(l) &&
		     !sym_match(l->ctx, &l->pattern, function->name, function->version)) ||
		    sym_is_split_off(file, function))
			continue;
		release_passed_code(file, function->address, &kept);
		if (!vetted || vetted->address != function->address ||
		    vetted->ifunc != function->ifunc)
			verdict = vet_listed_function(l, file, function);
		vetted = function;
		result = list_function(l, file, function, verdict);
		if (result)
			return result;
	}
	return 0;
}

static int list_markers(struct lister *l, struct sym_file *file)
{
	uint64_t kept = file->code.p_offset;
	const struct sym_marker *marker;
	int result;

	sym_load_markers(file);
	sym_for_each(marker, &file->markers) {
		struct sym_entry entry = {
			.kind = TRACECTL_KIND_MARKER,
			.file = file->path,
			.provider = marker->provider,
			.name = marker->name,
			.prototype = marker->operands,
			.address = marker->address,
			.semaphore = marker->semaphore,
		};

		if (!sym_pattern_test(&l->pattern, marker->name) &&
		    !sym_pattern_test(&l->pattern,
				      sym_format(l->ctx, "%s:%s", marker->provider, marker->name)))
			continue;
		release_passed_code(file, marker->address, &kept);
		entry.refusal = sym_vet_marker(file, marker);
		if (!entry.refusal)
			entry.no_jump = sym_vet_marker_jump(file, marker->address);
		result = l->fn(&entry, l->data);
		if (result)
			return result;
	}
	return 0;
}

static int list_file(struct lister *l, struct sym_file *file)
{
	return list_functions(l, file) ?: list_markers(l, file);
}

static int find_mapped_files(struct sym_context *ctx, pid_t pid, struct sym_files *files)
{
	const struct sym_mapping *mapping;
	struct sym_process *process;
	struct sym_file *file, **other;
	int error = sym_process_get(ctx, pid, &process);

	if (error)
		return error;
	sym_for_each(mapping, &process->mappings) {
		error = sym_mapped_file(ctx, process, mapping, &file);
		/* A JIT compiler maps files that are not ELF. */
		if (error == -ENOEXEC && files->n)
			continue;
		if (error)
			return error;
		sym_for_each(other, files)
			file = *other == file ? NULL : file;
		if (file)
			sym_append(ctx, files, file);
	}
	return 0;
}

int sym_listed_files(struct sym_context *ctx, const char *name, pid_t pid, struct sym_files *files)
{
	struct sym_scope nobody = { 0 };
	struct stat st;
	int error;

	*files = (struct sym_files){ 0 };
	if (!name)
		return sym_finish(ctx, find_mapped_files(ctx, pid, files));
	/* As with nm, a file in this directory comes first. */
	if (!strchr(name, '/') && !stat(name, &st) && S_ISREG(st.st_mode))
		name = sym_format(ctx, "./%s", name);
	error = sym_finish(ctx, sym_locate(ctx, name, &nobody, files));
	files->n = !error;
	return error;
}

int sym_list_file(struct sym_context *ctx, const char *file, const char *pattern, sym_list_fn fn,
		  void *data)
{
	struct lister l = { .ctx = ctx, .fn = fn, .data = data };
	struct sym_files files;

	sym_pattern_init(&l.pattern, pattern ?: "*", false);
	return sym_listed_files(ctx, file, 0, &files) ?: sym_finish(ctx, list_file(&l, files.v[0]));
}

/* The files before one that cannot be opened are still listed. */
int sym_list_process(struct sym_context *ctx, pid_t pid, const char *pattern, sym_list_fn fn,
		     void *data)
{
	struct lister l = {
		.ctx = ctx, .scope = { .pids = &pid, .nr_pids = 1 }, .fn = fn, .data = data,
	};
	struct sym_files files;
	int error = sym_listed_files(ctx, NULL, pid, &files), result = 0;
	const char *message = sym_format(ctx, "%s", sym_error(ctx));

	sym_pattern_init(&l.pattern, pattern ?: "*", false);
	for (size_t i = 0; !result && i < files.n; i++)
		result = list_file(&l, files.v[i]);
	return sym_finish(ctx, result || !error ? result : sym_fail(ctx, -error, "%s", message));
}

static bool kernel_matches(struct lister *l, const struct sym_kernel_function *function)
{
	char name[1024];

	if (!strchr(l->pattern.text, ':'))
		return sym_match(l->ctx, &l->pattern, function->name, NULL);
	snprintf(name, sizeof(name), "%s:%s", function->module ?: SYM_KERNEL_PROPER, function->name);
	return sym_pattern_test(&l->pattern, name);
}

static int list_kernel_functions(struct sym_context *ctx, const char *pattern, sym_list_fn fn,
				 void *data)
{
	const struct sym_kernel_function *function;
	struct lister l = { .ctx = ctx };
	struct sym_kernel_list *list;
	struct sym_text declaration;
	int result = sym_listed_kernel_functions(ctx, &list);

	if (result)
		return result;
	sym_pattern_init(&l.pattern, pattern ?: "*", false);
	sym_for_each(function, list) {
		struct sym_entry entry = {
			.kind = TRACECTL_KIND_KERNEL,
			.file = function->module,
			.name = function->name,
			.address = function->address,
		};

		if (!kernel_matches(&l, function) || sym_is_piece(function->name) ||
		    !sym_is_traceable_module(function->module))
			continue;
		if (sym_btf_declaration(ctx, function->module, function->name, &declaration))
			entry.prototype = declaration.v;
		result = fn(&entry, data);
		if (result)
			break;
	}
	return result;
}

int sym_list_kernel(struct sym_context *ctx, const char *pattern, sym_list_fn fn, void *data)
{
	if (pattern && sym_starts_with(pattern, "t:"))
		return sym_finish(ctx, sym_list_tracepoints(ctx, pattern + strlen("t:"), fn, data));
	if (pattern && sym_starts_with(pattern, "sys:"))
		return sym_finish(ctx, sym_list_syscalls(ctx, pattern + strlen("sys:"), fn, data));
	return sym_finish(ctx, list_kernel_functions(ctx, pattern, fn, data));
}
