// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the tracepoints of the running kernel and its modules.
 *
 * No one list has all that is needed. For each tracepoint the kernel defines a function
 * __traceiter_NAME, which calls its probes. So the list of functions tells which tracepoints
 * exist and in which module, and BTF's prototype of that function has their parameters. The
 * system is known only to tracefs. That also lists events that are no tracepoints, such as
 * system calls and kprobes, and lacks the tracepoints that were declared without an event.
 */
#include <bpf/btf.h>
#include <errno.h>

#include "symbols/kernel/tracepoints.h"
#include "symbols/types/types.h"

#define ITERATOR	"__traceiter_"

static uint64_t name_key(const char *name)
{
	return table_string_key(name, strlen(name));
}

/* A line of dynamic_events begins with "TYPE:SYSTEM/NAME". */
static bool is_dynamic(const char *text, const char *system, const char *name)
{
	size_t length = strlen(system);

	for (const char *at = text; (at = strstr(at, name)); at++) {
		const char *start = at - length - 1;

		if ((size_t)(at - text) > length + 1 && at[-1] == '/' && start[-1] == ':' &&
		    !strncmp(start, system, length) && strchr(" \t\n", at[strlen(name)]))
			return true;
	}
	return false;
}

/*
 * Modules may use one name for different tracepoints. tracefs lists the events of the latest
 * module first and those of the kernel proper last, and kallsyms orders the modules likewise.
 * So an event belongs to the first tracepoint of its name in a module that has none yet.
 */
static struct sym_tracepoint *next_of_name(struct sym_tracepoints *list, const char *name)
{
	struct sym_tracepoint *tracepoint, *proper = NULL;

	sym_for_each(tracepoint, list) {
		if (tracepoint->system || strcmp(tracepoint->name, name))
			continue;
		if (tracepoint->module)
			return tracepoint;
		proper = tracepoint;
	}
	return proper;
}

static void assign_systems(struct sym_context *ctx, struct sym_tracepoints *list, char *events,
			   const char *dynamic_events)
{
	struct sym_tracepoint *tracepoint;
	struct table names = { 0 };	/* the tracepoint, or @list if there are several */
	char *end, *name;

	sym_for_each(tracepoint, list) {
		uint64_t key = name_key(tracepoint->name);

		sym_table_put(ctx, &names, key, table_find(&names, key) ? (void *)list : tracepoint);
	}
	for (char *line = events; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		name = strchr(line, ':');
		if (!name || !name[1])
			continue;
		*name++ = '\0';
		tracepoint = table_find(&names, name_key(name));
		if (tracepoint == (void *)list)
			tracepoint = next_of_name(list, name);
		if (tracepoint && !is_dynamic(dynamic_events, line, name))
			tracepoint->system = line;
	}
	table_free(&names, NULL);
}

struct sym_tracepoints *sym_pair_tracepoints(struct sym_context *ctx,
					     const struct sym_kernel_list *functions, char *events,
					     const char *dynamic_events)
{
	struct sym_tracepoints *list = sym_alloc(ctx, sizeof(*list));
	const struct sym_kernel_function *function;
	struct sym_tracepoint *tracepoint;

	if (!list)
		return NULL;
	sym_for_each(function, functions) {
		if (function->name[0] == '_' && sym_starts_with(function->name, ITERATOR) &&
		    !strchr(function->name, '.') && sym_is_traceable_module(function->module))
			sym_append(ctx, list, (struct sym_tracepoint){
				.address = function->address,
				.name = function->name + strlen(ITERATOR),
				.module = function->module,
			});
	}
	assign_systems(ctx, list, events, dynamic_events);
	sym_for_each(tracepoint, list)
		tracepoint->system = tracepoint->system ?: tracepoint->module ?: SYM_KERNEL_PROPER;
	return list;
}

static int read_tracepoints(struct sym_context *ctx, struct sym_kernel_list *functions)
{
	char *events = sym_read_all(ctx, sym_open_tracefs(ctx, "available_events"), NULL);
	const char *dynamic_events;

	if (!events)
		return sym_fail(ctx, errno, "cannot read the list of tracepoints from tracefs: %m");
	dynamic_events = sym_read_all(ctx, sym_open_tracefs(ctx, "dynamic_events"), NULL);
	functions->tracepoints = sym_pair_tracepoints(ctx, functions, events, dynamic_events ?: "");
	return functions->tracepoints ? 0 : -ENOMEM;
}

int sym_tracepoints(struct sym_context *ctx, struct sym_tracepoints **list)
{
	struct sym_kernel_list *functions;
	int error = sym_hookable_functions(ctx, &functions);

	if (!error && !functions->tracepoints)
		error = read_tracepoints(ctx, functions);
	*list = error ? NULL : functions->tracepoints;
	return error;
}

/* One pass over a module's BTF serves all its tracepoints. */
static void look_up_prototypes(struct sym_context *ctx, struct sym_tracepoints *list,
			       const char *module, const struct btf *btf)
{
	const struct btf *base = btf__base_btf(btf);
	uint32_t count = btf__type_cnt(btf);
	struct sym_tracepoint *tracepoint;
	struct table names = { 0 };

	sym_for_each(tracepoint, list) {
		if (tracepoint->module != module)
			continue;
		tracepoint->looked_up = true;
		sym_table_put(ctx, &names, name_key(tracepoint->name), tracepoint);
	}
	for (uint32_t id = base ? btf__type_cnt(base) : 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf_is_func(type) ? btf__name_by_offset(btf, type->name_off) : "";

		if (name[0] != '_' || !sym_starts_with(name, ITERATOR))
			continue;
		tracepoint = table_find(&names, name_key(name + strlen(ITERATOR)));
		if (tracepoint)
			tracepoint->prototype = type->type;
	}
	table_free(&names, NULL);
}

int sym_tracepoint_params(struct sym_context *ctx, struct sym_tracepoints *list,
			  const struct sym_tracepoint *tracepoint, const struct btf_param **params)
{
	const struct btf *btf = sym_kernel_btf(ctx, tracepoint->module);
	const struct btf_type *prototype;

	if (btf && !tracepoint->looked_up)
		look_up_prototypes(ctx, list, tracepoint->module, btf);
	prototype = btf && tracepoint->prototype ? btf__type_by_id(btf, tracepoint->prototype) : NULL;
	if (!prototype || !btf_is_func_proto(prototype))
		return -1;
	/* The first parameter is a probe's private data. */
	*params = btf_params(prototype) + 1;
	return btf_vlen(prototype) - 1;
}
