// SPDX-License-Identifier: GPL-2.0-only
/*
 * Describing the arguments and the result of each site. This file chooses the calling
 * convention and asks types/ for the prototype, and arch/ then finds the places.
 *
 * A rule without (*) needs only the type of the result. Few such types exist, and the
 * sites that have the same one share a description, and so one compiled rule.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/param.h>

#include "symbols/arch/convention.h"
#include "symbols/resolve/arguments.h"

#define MAX_CALLS	256	/* that are examined for one function */

#define RAW_RESULT	"; ret with a type reads the register all the same"
#define UNUSED_RESULT	"no caller is seen to use the result, so the compiler may have removed it" RAW_RESULT
#define SPLIT_RESULT	"the compiler may have removed a part of the result" RAW_RESULT
#define CLONE_RESULT	"it is a clone, whose result the compiler may have removed" RAW_RESULT
#define SHARED_NAME	"several kernel functions have this name, and BTF does not say which one it describes; argN still works"

static const struct sym_args clone_args = {
	.abi = SYM_ABI_UNKNOWN,
	.obstacle = "it is a clone, in which the compiler may have moved or removed arguments",
};

static const struct sym_args stripped_assembly_args = {
	.abi = SYM_ABI_UNKNOWN,
	.obstacle = "it is Go assembly, whose calling convention only its stripped symbol would tell",
};

static const struct sym_args instruction_args = {
	.abi = SYM_ABI_UNKNOWN,
	.obstacle = "no call begins at that address, so the arguments may be anywhere",
	.omission = "no call begins at that address, so (*) shows nothing",
};

static struct sym_instance instance_of(const struct sym_function *symbol, uint64_t start,
				       uint64_t probe)
{
	return (struct sym_instance){
		.start = start,
		.probe = probe,
		.symbol = symbol ? symbol->name : "",
		.local = !symbol || (symbol->local && !symbol->ifunc),
		.clone = symbol && sym_role(symbol->name, NULL) == SYM_CLONE,
	};
}

static void check_result(struct sym_file *file, uint64_t start, struct sym_use_search *search,
			 struct sym_prototype *prototype)
{
	const struct sym_value *result = &prototype->result;

	if (!prototype->may_drop || !result->size || result->opaque || result->extended)
		return;
	/* LLVM keeps only the words that are used, and moves them up. */
	if (prototype->llvm && result->size > 8 && result->size <= 16 && !result->by_reference) {
		prototype->lost_result = SPLIT_RESULT;
		return;
	}
	search->floating = result->size <= 16 && !result->by_reference &&
			   (uint8_t)result->float_bytes && !(uint8_t)result->integer_bytes;
	if (!sym_is_result_used(file, start, search))
		prototype->lost_result = UNUSED_RESULT;
}

/* A caller that hands a result on proves it, if its own result is of that kind and is proved. */
static bool returns_result(struct sym_file *file, uint64_t start, struct sym_use_search *search)
{
	const struct sym_function *symbol = sym_function_up_to(file, start);
	struct sym_instance caller = instance_of(symbol && symbol->address == start ? symbol : NULL,
						 start, start);
	struct sym_prototype prototype;
	bool floating = search->floating;

	/* A piece is entered by a jump, and gcc removes results from those too. */
	caller.clone |= sym_is_piece(caller.symbol);
	search->budget -= MAX_CALLS / 16;
	if (!sym_dwarf_prototype(file, &caller, false, &prototype) || prototype.result.size > 8 ||
	    !(floating ? prototype.result.float_bytes : prototype.result.integer_bytes))
		return false;
	check_result(file, start, search, &prototype);
	search->floating = floating;
	return !prototype.lost_result;
}

/* Clears *@typed for Go's assembly, which DWARF lists as if it took and returned nothing. */
static const struct sym_args *plain_args_of(struct sym_file *file,
					    const struct sym_instance *instance, uint32_t *flags,
					    bool *typed)
{
	struct sym_go_function go;

	*typed = true;
	if (sym_go_function_at(file, instance->start, &go)) {
		*typed = !go.assembly;
		if (strstr(instance->symbol, ".abi0"))
			return sym_plain_args(SYM_ABI_GO_STACK);
		/*
		 * Assembly may use the register that holds the goroutine for
		 * anything, and only its symbol tells its ABI.
		 */
		if (go.assembly)
			return file->stripped ? &stripped_assembly_args : sym_plain_args(SYM_ABI_GO);
		*flags |= TRACECTL_SITE_GO;
		return sym_plain_args(SYM_ABI_GO);
	}
	if (instance->clone)
		return &clone_args;
	return sym_plain_args(SYM_ABI_SYSV);
}

static int lacks_prototype(struct sym_resolver *r, const char *name, const char *where)
{
	if (r->named)
		return sym_fail(r->ctx, ENOENT,
				"%s has no prototype for (*)%s; name the fields, as in (arg1, arg2:str)",
				name, where);
	r->nr_untyped++;
	return 0;
}

const struct sym_args *sym_with_names(struct sym_resolver *r, const struct sym_args *args,
				      struct sym_site_names names)
{
	struct sym_args *copy;

	if (!(r->query->flags & (SYM_VALUES | SYM_PROTOTYPE)) || !args)
		return args;
	copy = sym_copy(r->ctx, args, sizeof(*args));
	if (!copy)
		return args;
	names.named = r->named;
	copy->names = sym_copy(r->ctx, &names, sizeof(names));
	return copy;
}

int sym_describe_function(struct sym_resolver *r, struct sym_file *file,
			  const struct sym_function *symbol, uint64_t start,
			  const struct sym_entry_point *entry, struct sym_site *site)
{
	struct sym_instance instance = instance_of(symbol, start, entry->address);
	struct sym_use_search search = {
		.nearby_first = r->named, .budget = MAX_CALLS, .returns = returns_result,
	};
	unsigned int flags = r->query->flags;
	bool with_params = flags & (SYM_PROTOTYPE | SYM_VALUES), typed, known;
	struct sym_prototype prototype;

	site->args = plain_args_of(file, &instance, &site->flags, &typed);
	if (!with_params && !(flags & SYM_RESULT))
		return 0;
	known = typed && sym_dwarf_prototype(file, &instance, with_params, &prototype);
	if (known || flags & SYM_VALUES)
		site->args = sym_with_names(r, site->args, (struct sym_site_names){
			.site = site->name, .file = file, .start = start, .probe = entry->address,
			.is_function = true,
		});
	if (!known) {
		if (!(flags & SYM_PROTOTYPE))
			return 0;
		return lacks_prototype(r, site->name, !r->named ? "" :
				       sym_format(r->ctx, " in %s%s", file->path,
						  typed ? sym_dwarf_obstacle(file, start) :
							  ", as it is written in assembly"));
	}
	if (flags & SYM_RESULT)
		check_result(file, start, &search, &prototype);
	/* If the parameters have been read anyway, they tell whether argN may mislead. */
	if (with_params || (r->named && prototype.nr_params))
		site->args = sym_prototype_args(r->ctx, site->args, &prototype);
	else
		site->args = sym_result_args(r->ctx, sym_dwarf_pool(file), site->args, &prototype);
	return 0;
}

void sym_describe_instruction(struct sym_resolver *r, struct sym_file *file, uint64_t address,
			      struct sym_site *site)
{
	site->args = sym_with_names(r, &instruction_args, (struct sym_site_names){
		.site = site->name, .file = file, .start = address, .probe = address,
	});
}

static uint64_t key_of(const struct sym_site *site)
{
	return table_string_key(site->name, strlen(site->name));
}

/*
 * BTF has one prototype for a name, and static functions of different files may share
 * the name. @names holds the last site of each name, or the resolver if it has several.
 */
static int describe_kernel_site(struct sym_resolver *r, const char *module,
				const struct table *names, struct sym_args_pool *pool,
				struct sym_site *site)
{
	bool shared = table_find(names, key_of(site)) != site;
	unsigned int flags = r->query->flags;
	bool with_params = flags & (SYM_PROTOTYPE | SYM_VALUES), known;
	struct sym_prototype prototype;
	struct sym_args *args;

	if (shared && !with_params)
		return 0;
	known = sym_btf_prototype(r->ctx, module, site->name, with_params, &prototype);
	if (known || flags & SYM_VALUES)
		site->args = sym_with_names(r, site->args, (struct sym_site_names){
			.site = site->name, .module = module, .is_function = true,
		});
	if (!known)
		return !(flags & SYM_PROTOTYPE) ? 0 :
		       lacks_prototype(r, site->name, sym_has_btf(r->ctx, module) ?
				       " in the kernel's BTF" : ", as there is no BTF for it");
	if (site->args->abi == SYM_ABI_UNKNOWN)
		prototype.lost_result = CLONE_RESULT;
	if (!with_params) {
		site->args = sym_result_args(r->ctx, pool, site->args, &prototype);
		return 0;
	}
	if (shared)
		prototype.doubt = SHARED_NAME;
	site->args = sym_prototype_args(r->ctx, site->args, &prototype);
	args = shared ? sym_copy(r->ctx, site->args, sizeof(*args)) : NULL;
	if (args) {
		args->returned = (struct sym_returned){ .kind = SYM_RETURNS_UNKNOWN };
		args->renumbering = NULL;
		site->args = args;
	}
	return 0;
}

int sym_describe_kernel_sites(struct sym_resolver *r, const char *module)
{
	struct sym_args_pool pool = { 0 };
	struct table names = { 0 };
	struct sym_site *site;
	int error = 0;

	sym_for_each(site, &r->sites)
		site->args = sym_role(site->name, NULL) == SYM_CLONE ? &clone_args :
								       sym_plain_args(SYM_ABI_KERNEL);
	if (!(r->query->flags & (SYM_PROTOTYPE | SYM_RESULT | SYM_VALUES)))
		return 0;

	sym_for_each(site, &r->sites) {
		uint64_t key = key_of(site);

		sym_table_put(r->ctx, &names, key, table_find(&names, key) ? (void *)r : site);
	}
	sym_for_each(site, &r->sites)
		error = error ?: describe_kernel_site(r, module, &names, &pool, site);
	table_free(&names, NULL);
	return error;
}

struct sym_scalar sym_scalar_of(struct sym_context *ctx, const struct sym_type *type, bool in_kernel)
{
	struct sym_scalar scalar = { .size = type ? type->size : 8, .type = TRACECTL_TYPE_HEX };
	const struct sym_type *target;

	switch (type ? type->kind : SYM_TYPE_OTHER) {
	case SYM_TYPE_INTEGER:
	case SYM_TYPE_ENUM:
		scalar.type = type->is_signed ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED;
		break;
	case SYM_TYPE_FLOAT:
		scalar.type = TRACECTL_TYPE_FLOAT;
		break;
	case SYM_TYPE_POINTER:
		/* In the kernel, a char * without const is more often a buffer to be filled. */
		target = sym_type_target(ctx, type);
		scalar.type = target->is_char && (target->is_const || !in_kernel) ?
			      TRACECTL_TYPE_STR : TRACECTL_TYPE_PTR;
		break;
	case SYM_TYPE_REFERENCE:
		scalar.type = TRACECTL_TYPE_PTR;
		break;
	default:
		break;
	}
	return scalar;
}

static void describe_typed_result(struct sym_context *ctx, const struct sym_type *result,
				  struct sym_args *args)
{
	struct sym_scalar scalar = sym_scalar_of(ctx, result, true);
	struct tracectl_field *field = &args->returned.field;

	args->returned.kind = SYM_RETURNS_VALUE;
	sym_ret(args, false, field);
	sym_set_type(field, &scalar);
	memcpy(field->name, "ret", sizeof("ret"));
}

struct sym_args *sym_typed_args(struct sym_context *ctx, const char *module,
				const struct sym_typed_arg *params, size_t count,
				const struct sym_type *result)
{
	struct tracectl_field *fields = sym_alloc(ctx, (count + 1) * sizeof(*fields));
	struct sym_passed *passed = sym_alloc(ctx, (count + 1) * sizeof(*passed));
	struct sym_site_names *names = sym_alloc(ctx, sizeof(*names));
	struct sym_args *args = sym_alloc(ctx, sizeof(*args));

	if (!fields || !passed || !names || !args)
		return NULL;
	*names = (struct sym_site_names){
		.module = module, .has_prototype = true, .loaded = true, .declared.result = result,
	};
	*args = (struct sym_args){
		.abi = SYM_ABI_TYPED, .nr_params = count, .params = fields,
		.names = names, .passed = passed, .nr_passed = count,
	};
	for (size_t i = 0; i < count; i++) {
		const struct sym_type *type = params[i].type;
		struct sym_scalar scalar = sym_scalar_of(ctx, type, true);

		passed[i] = (struct sym_passed){
			.param = i, .part = { .size = MIN(scalar.size ?: 8, 8), .place = params[i].place },
		};
		if (params[i].is_string)
			scalar.type = TRACECTL_TYPE_STR;
		fields[i] = params[i].place;
		sym_set_type(&fields[i], &scalar);
		snprintf(fields[i].name, sizeof(fields[i].name), "%s", params[i].name);
		sym_append(ctx, &names->declared.params, (struct sym_declared_param){
			params[i].name, type ?: sym_builtin_type(ctx, "unsigned long"),
		});
	}
	if (result)
		describe_typed_result(ctx, result, args);
	return args;
}
