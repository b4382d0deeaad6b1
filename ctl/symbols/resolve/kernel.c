// SPDX-License-Identifier: GPL-2.0-only
/*
 * The resolver for kernel functions. It matches the kernel's list of functions, and
 * makes a target of the kernel proper and of each module that has a match. It cannot
 * see the code, so whether a function has a hook is left to the module.
 */
#include <errno.h>
#include <unistd.h>

#include "symbols/kernel/kallsyms.h"
#include "symbols/resolve/arguments.h"
#include "symbols/resolve/tracepoint.h"

/* As with modprobe, a dash in the name of a module stands for an underscore. */
static const char *module_name(struct sym_context *ctx, const char *given)
{
	char *name = sym_copy(ctx, given, strlen(given) + 1), *dash;

	while (name && !strchr(name, '[') && (dash = strchr(name, '-')))
		*dash = '_';
	return name ?: given;
}

static bool is_wanted_module(const struct sym_pattern *modules, const char *module)
{
	return sym_is_traceable_module(module) &&
	       sym_pattern_test(modules, module ?: SYM_KERNEL_PROPER);
}

static int add_kernel_site(struct sym_resolver *r, const struct sym_kernel_function *function)
{
	enum sym_role role = sym_role(function->name, NULL);
	struct sym_site site = {
		.name = function->name,
		.address = function->address,
		.flags = r->named ? 0 : TRACECTL_SITE_OPTIONAL,
	};

	if (role >= SYM_PART)
		return strcmp(site.name, r->pattern.text) ? 0 :
		       sym_refuse(r, site.name, SYM_PIECE_REFUSAL);
	if (sym_is_excluded(r, site.name, NULL, true)) {
		r->nr_excluded++;
		return 0;
	}
	sym_append(r->ctx, &r->sites, site);
	return 0;
}

static int end_kernel_target(struct sym_resolver *r, const char *module)
{
	int error = sym_describe_kernel_sites(r, module);

	if (!error)
		sym_end_target(r, NULL, module);
	return error;
}

/* If several functions have the name, it is no error that some have no hook. */
static void make_sites_optional(struct sym_resolver *r)
{
	const struct sym_target *target;
	size_t i;

	if (r->targets.n == 1 && r->targets.v[0].nr_sites == 1)
		return;
	sym_for_each(target, &r->targets)
		for (i = 0; i < target->nr_sites; i++)
			((struct sym_site *)target->sites)[i].flags |= TRACECTL_SITE_OPTIONAL;
}

int sym_resolve_kernel(struct sym_resolver *r)
{
	struct sym_candidates candidates;
	struct sym_kernel_list *list;
	struct sym_pattern modules;
	const char *module = NULL;
	struct table seen = { 0 };
	bool wanted;
	int error = sym_hookable_functions(r->ctx, &list);

	if (error)
		return error;
	sym_pattern_init(&modules, module_name(r->ctx, r->query->file ?: "*"), false);
	wanted = is_wanted_module(&modules, NULL);
	candidates = sym_find_candidates(r->ctx, &list->index, sym_names_of(list), &r->pattern);
	for (size_t i = 0; i < candidates.count; i++) {
		const struct sym_kernel_function *function = &list->v[sym_candidate(candidates, i)];

		if (function->module != module) {
			error = end_kernel_target(r, module);
			if (error)
				break;
			module = function->module;
			wanted = is_wanted_module(&modules, module);
		}
		if (!wanted || !sym_match(r->ctx, &r->pattern, function->name, NULL))
			continue;
		/* Aliases are one site. Only kallsyms lists them. */
		if (!list->traceable) {
			if (table_find(&seen, function->address))
				continue;
			sym_table_put(r->ctx, &seen, function->address, list);
		}
		error = add_kernel_site(r, function);
		if (error)
			break;
	}
	table_free(&seen, NULL);
	error = error ?: end_kernel_target(r, module);
	if (error)
		return error;
	if (r->named && !list->traceable)
		make_sites_optional(r);
	return 0;
}

static int explain_missing_module(struct sym_resolver *r, const char *name)
{
	if (!access(sym_format(r->ctx, "/sys/module/%s", name), F_OK) &&
	    access(sym_format(r->ctx, "/sys/module/%s/initstate", name), F_OK))
		return sym_fail(r->ctx, ENOENT, "%s is built into this kernel; try k:%s_*", name, name);
	return sym_fail(r->ctx, ENOENT, "no kernel module '%s' with traceable functions is loaded",
			name);
}

/* Returns the rule for the system call that @text names, as NAME or sys_NAME; or NULL. */
static const char *syscall_rule(struct sym_context *ctx, const char *text)
{
	const char *call = sym_starts_with(text, "sys_") ? text + strlen("sys_") : text;
	const struct sym_kernel_function *function;
	struct sym_pattern entry_point;

	sym_pattern_init(&entry_point, sym_format(ctx, "__*_sys_%s", call), false);
	sym_for_each(function, ctx->hookable)
		if (function->name[0] == '_' && sym_pattern_test(&entry_point, function->name))
			return sym_format(ctx, "sys:%s", call);
	return NULL;
}

int sym_no_kernel_function(struct sym_resolver *r)
{
	const struct sym_kernel_function *function;
	struct sym_suggestions nearest;
	struct sym_pattern modules;
	bool loaded = false;
	const char *rule;

	sym_pattern_init(&modules, module_name(r->ctx, r->query->file ?: "*"), false);
	sym_suggest_init(&nearest, r->ctx, r->pattern.text);
	sym_for_each(function, r->ctx->hookable) {
		if (is_wanted_module(&modules, function->module)) {
			loaded = true;
			sym_suggest(&nearest, function->name);
		} else if (r->query->file && !strcmp(function->name, r->pattern.text)) {
			return sym_fail(r->ctx, ENOENT, "%s is not in %s, but in %s", function->name,
					modules.text, function->module ?: SYM_KERNEL_PROPER);
		}
	}
	rule = r->query->file ? NULL : syscall_rule(r->ctx, r->pattern.text);
	rule = rule ?: sym_tracepoint_rule(r->ctx, r->pattern.text);
	if (rule)
		return sym_fail(r->ctx, ENOENT, "no kernel function matches '%s'; did you mean %s?",
				r->pattern.text, rule);
	if (!loaded)
		return explain_missing_module(r, modules.text);
	return sym_fail(r->ctx, ENOENT, "no kernel function matches '%s'%s", r->pattern.text,
			sym_suggestion(&nearest, "; it may be inlined, or in a module that is not loaded"));
}
