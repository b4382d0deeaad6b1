// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resolver for tracepoints, and their listing. It makes a target of the kernel proper
 * and of each module that has a match. A rule sees the registers and the stack as they are
 * at the entry of the module's probe, a function that takes its private data and then the
 * tracepoint's parameters.
 */
#include <bpf/btf.h>
#include <errno.h>

#include "symbols/arch/convention.h"
#include "symbols/kernel/tracepoints.h"
#include "symbols/resolve/arguments.h"
#include "symbols/resolve/tracepoint.h"

/* The kernel's macros for BPF allow no more. */
#define MAX_PARAMS	12

/* The system under which tracefs shows system calls, and how it names their two events. */
#define SYSCALLS	"syscalls"
#define SYSCALL_ENTRY	"sys_enter_"
#define SYSCALL_EXIT	"sys_exit_"

static const char *full_name(struct sym_context *ctx, const struct sym_tracepoint *tracepoint)
{
	return sym_format(ctx, "%s:%s", tracepoint->system, tracepoint->name);
}

static void locate_parameter(enum sym_abi abi, unsigned int index, struct tracectl_field *place)
{
	/* argN counts from 1, and the probe's first is not the tracepoint's. */
	sym_arg(sym_plain_args(abi), index + 2, false, place);
}

/* Without a prototype (*) is empty, but argN can still be found. */
static struct sym_args *untyped_args(struct sym_context *ctx, const char *module)
{
	struct sym_typed_arg params[MAX_PARAMS];
	struct sym_args *args;

	for (unsigned int i = 0; i < MAX_PARAMS; i++) {
		params[i] = (struct sym_typed_arg){ .name = sym_format(ctx, "arg%u", i + 1) };
		locate_parameter(SYM_ABI_KERNEL, i, &params[i].place);
	}
	args = sym_typed_args(ctx, module, params, MAX_PARAMS, NULL);
	if (!args)
		return NULL;
	args->nr_params = 0;
	args->names->is_function = true;
	args->names->has_prototype = false;
	return args;
}

/*
 * Each parameter takes one word, even a structure: a kernel that lets BPF attach to
 * tracepoints does not compile otherwise. Should there be a larger one, it and all later
 * ones get no place. Returns NULL if the parameters are not known.
 */
static struct sym_args *typed_args(struct sym_context *ctx, struct sym_tracepoints *list,
				   const struct sym_tracepoint *tracepoint)
{
	const struct btf_param *given;
	int count = sym_tracepoint_params(ctx, list, tracepoint, &given);
	const struct btf *btf = sym_kernel_btf(ctx, tracepoint->module);
	struct sym_typed_arg params[SYM_MAX_PARAMS] = { 0 };
	enum sym_abi abi = SYM_ABI_KERNEL;

	if (count < 0 || count > SYM_MAX_PARAMS)
		return NULL;
	for (int i = 0; i < count; i++) {
		int64_t size = btf__resolve_size(btf, given[i].type);

		if (size < 1 || size > 8)
			abi = SYM_ABI_UNKNOWN;
		params[i].name = btf__name_by_offset(btf, given[i].name_off);
		params[i].type = sym_btf_type(ctx, tracepoint->module, given[i].type);
		locate_parameter(abi, i, &params[i].place);
	}
	return sym_typed_args(ctx, tracepoint->module, params, count, NULL);
}

static void note_untyped(struct sym_resolver *r, const char *first, size_t count)
{
	if (count > 1)
		first = sym_format(r->ctx, "%s and %zu more tracepoint%s", first, count - 1,
				   count > 2 ? "s" : "");
	sym_append(r->ctx, &r->notes, sym_format(r->ctx,
		   "there is no BTF for %s, so the parameters are unknown; name them, as in (arg1:s32, arg2:str)",
		   first));
}

int sym_resolve_tracepoints(struct sym_resolver *r)
{
	const struct sym_query *query = r->query;
	const char *module = NULL, *first_untyped = NULL;
	const struct sym_tracepoint *tracepoint;
	struct sym_tracepoints *list;
	struct sym_pattern system;
	size_t nr_untyped = 0;
	int error = sym_tracepoints(r->ctx, &list);

	if (error || !query->provider)
		return error;
	sym_pattern_init(&system, query->provider, query->provider_literal);
	r->named &= !system.glob;

	sym_for_each(tracepoint, list) {
		struct sym_site site = {
			.address = tracepoint->address,
			.flags = r->named ? 0 : TRACECTL_SITE_OPTIONAL,
		};
		struct sym_args *args;

		if (!sym_pattern_test(&r->pattern, tracepoint->name) ||
		    !sym_pattern_test(&system, tracepoint->system))
			continue;
		site.name = full_name(r->ctx, tracepoint);
		if (sym_is_excluded(r, site.name, NULL, true) ||
		    sym_is_excluded(r, tracepoint->name, NULL, true)) {
			r->nr_excluded++;
			continue;
		}
		if (tracepoint->module != module)
			sym_end_target(r, NULL, module);
		module = tracepoint->module;

		args = query->flags & SYM_LOCATE ? NULL : typed_args(r->ctx, list, tracepoint);
		if (!args && !(query->flags & SYM_LOCATE) && !nr_untyped++)
			first_untyped = site.name;
		args = args ?: untyped_args(r->ctx, module);
		if (!args)
			return -ENOMEM;
		args->names->site = site.name;
		args->names->named = r->named;
		site.args = args;
		sym_append(r->ctx, &r->sites, site);
	}
	sym_end_target(r, NULL, module);
	if (nr_untyped)
		note_untyped(r, first_untyped, nr_untyped);
	return 0;
}

static int point_to_syscalls(struct sym_resolver *r)
{
	const char *call = r->pattern.text;

	if (sym_starts_with(call, SYSCALL_ENTRY))
		call += strlen(SYSCALL_ENTRY);
	else if (sym_starts_with(call, SYSCALL_EXIT))
		call += strlen(SYSCALL_EXIT);
	else if (sym_starts_with(call, "sys_") || !strcmp(call, SYSCALLS))
		call = "*";
	return sym_fail(r->ctx, ENOENT,
			"the events that tracefs calls syscalls are no tracepoints; did you mean sys:%s?",
			call);
}

/* Returns how to write a rule whose NAME is right, or is that of a system; or NULL. */
static const char *respell(struct sym_resolver *r, const struct sym_tracepoints *list)
{
	const struct sym_tracepoint *tracepoint, *found = NULL;
	const char *name = r->pattern.text;

	sym_for_each(tracepoint, list) {
		if (!r->query->provider && !strcmp(name, tracepoint->system))
			return sym_format(r->ctx, "t:%s:*", name);
		if (!sym_pattern_test(&r->pattern, tracepoint->name))
			continue;
		if (found && strcmp(found->system, tracepoint->system))
			return sym_format(r->ctx, "t:*:%s", name);
		found = tracepoint;
	}
	return found ? sym_format(r->ctx, "t:%s:%s", found->system, name) : NULL;
}

static bool has_system(const struct sym_tracepoints *list, const struct sym_query *query)
{
	const struct sym_tracepoint *tracepoint;
	struct sym_pattern system;

	sym_pattern_init(&system, query->provider, query->provider_literal);
	sym_for_each(tracepoint, list)
		if (sym_pattern_test(&system, tracepoint->system))
			return true;
	return false;
}

/* Names are compared without their systems, which would hide how different short ones are. */
static const char *nearest_names(struct sym_resolver *r, const struct sym_tracepoints *list)
{
	struct sym_suggestions nearest;
	const struct sym_tracepoint *tracepoint;

	sym_suggest_init(&nearest, r->ctx, r->pattern.text);
	sym_for_each(tracepoint, list)
		sym_suggest(&nearest, tracepoint->name);
	for (size_t i = 0; i < SYM_SUGGESTIONS && nearest.best[i].name; i++)
		nearest.best[i].name = sym_tracepoint_rule(r->ctx, nearest.best[i].name);
	return sym_suggestion(&nearest, "; see tracectl list 't:*', or load its module");
}

static const char *nearest_systems(struct sym_resolver *r, const struct sym_tracepoints *list)
{
	struct sym_suggestions nearest;
	const struct sym_tracepoint *tracepoint;

	sym_suggest_init(&nearest, r->ctx, r->query->provider);
	sym_for_each(tracepoint, list)
		sym_suggest(&nearest, tracepoint->system);
	for (size_t i = 0; i < SYM_SUGGESTIONS && nearest.best[i].name; i++)
		nearest.best[i].name = sym_format(r->ctx, "t:%s:%s", nearest.best[i].name,
						  r->pattern.text);
	return sym_suggestion(&nearest, "; see tracectl list 't:*', or load its module");
}

int sym_no_tracepoint(struct sym_resolver *r)
{
	const char *system = r->query->provider, *name = r->pattern.text, *rule;
	struct sym_tracepoints *list;
	int error = sym_tracepoints(r->ctx, &list);

	if (error)
		return error;
	if (!strcmp(system ?: name, SYSCALLS) || sym_starts_with(name, SYSCALL_ENTRY) ||
	    sym_starts_with(name, SYSCALL_EXIT))
		return point_to_syscalls(r);

	rule = respell(r, list);
	if (!system && rule)
		return sym_fail(r->ctx, ENOENT,
				"a tracepoint is written t:SYSTEM:NAME; did you mean %s?", rule);
	if (system && !has_system(list, r->query) && (!rule || sym_starts_with(rule, "t:*")))
		return sym_fail(r->ctx, ENOENT, "no system of tracepoints matches '%s'%s", system,
				nearest_systems(r, list));
	return sym_fail(r->ctx, ENOENT, "no tracepoint matches '%s%s%s'%s", system ?: "",
			system ? ":" : "", name,
			rule ? sym_format(r->ctx, "; did you mean %s?", rule) : nearest_names(r, list));
}

const char *sym_tracepoint_rule(struct sym_context *ctx, const char *name)
{
	const struct sym_tracepoint *tracepoint;
	struct sym_tracepoints *list;

	if (sym_tracepoints(ctx, &list))
		return NULL;
	sym_for_each(tracepoint, list)
		if (!strcmp(tracepoint->name, name))
			return sym_format(ctx, "t:%s:%s", tracepoint->system, name);
	return NULL;
}

static bool write_parameters(struct sym_context *ctx, struct sym_tracepoints *list,
			     const struct sym_tracepoint *tracepoint, struct sym_text *text)
{
	const struct btf_param *params;
	int count = sym_tracepoint_params(ctx, list, tracepoint, &params);
	const struct btf *btf = sym_kernel_btf(ctx, tracepoint->module);

	text->n = 0;
	sym_text_add(text, "(");
	for (int i = 0; i < count; i++) {
		const struct sym_type *type = sym_btf_type(ctx, tracepoint->module, params[i].type);

		sym_text_add(text, i ? ", " : "");
		sym_text_add(text, type ? type->name : "");
		sym_text_word(text, btf__name_by_offset(btf, params[i].name_off));
	}
	sym_text_add(text, ")");
	return count >= 0;
}

int sym_list_tracepoints(struct sym_context *ctx, const char *pattern, sym_list_fn fn, void *data)
{
	const struct sym_tracepoint *tracepoint;
	struct sym_tracepoints *list;
	struct sym_pattern wanted;
	struct sym_text parameters;
	int result = sym_tracepoints(ctx, &list);

	if (result)
		return result;
	sym_pattern_init(&wanted, pattern, false);
	sym_for_each(tracepoint, list) {
		struct sym_entry entry = {
			.kind = TRACECTL_KIND_TRACEPOINT,
			.file = tracepoint->module,
			.provider = tracepoint->system,
			.name = tracepoint->name,
		};

		if (!sym_pattern_test(&wanted, tracepoint->name) &&
		    !sym_pattern_test(&wanted, full_name(ctx, tracepoint)))
			continue;
		if (write_parameters(ctx, list, tracepoint, &parameters))
			entry.prototype = parameters.v;
		result = fn(&entry, data);
		if (result)
			break;
	}
	return result;
}
