// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a name in a rule means at a site: a variable, or the type of a cast.
 *
 * A parameter is found in the places that were chosen for (*), so the two cannot disagree,
 * and one that (*) shows as null has an obstacle here.
 */
#include <errno.h>

#include "symbols/kernel/variables.h"
#include "symbols/resolve/arguments.h"
#include "symbols/types/lines.h"

#define TOO_MANY	"only the first 16 parameters, in 20 words, can be located"
#define NOT_PASSED	"it is empty, and is not passed"
#define NO_SUCH_PART	"the compiler has not kept that part of it there"
#define SCATTERED	"it is spread over several registers"

static const struct sym_declared *declared_at(struct sym_context *ctx, struct sym_site_names *names)
{
	if (!names->loaded && names->has_prototype) {
		if (names->file)
			sym_dwarf_declared(names->file, names->start, &names->declared);
		else
			sym_btf_declared(ctx, names->module, names->site, &names->declared);
	}
	names->loaded = true;
	return &names->declared;
}

int sym_find_type(struct sym_context *ctx, const struct sym_args *args, const char *name,
		  const struct sym_type **type)
{
	const struct sym_site_names *names = args->names;

	*type = sym_builtin_type(ctx, name);
	if (*type)
		return sym_finish(ctx, 0);
	if (!names)
		return sym_finish(ctx, sym_fail(ctx, ENODATA, "the type %s is not known there", name));
	return sym_finish(ctx, names->file ? sym_find_dwarf_type(names->file, names->start, name, type) :
					     sym_find_btf_type(ctx, names->module, name, type));
}

static void place_parameter(const struct sym_args *args, size_t index, struct sym_variable *variable)
{
	const char *obstacle = args->names->truncated ? TOO_MANY : NOT_PASSED;
	bool readable = false;

	for (size_t i = 0; i < args->nr_passed && variable->nr_parts < SYM_MAX_PARTS; i++) {
		const struct sym_passed *passed = &args->passed[i];
		struct sym_part part = passed->part;

		if (passed->param != index)
			continue;
		/* The instructions before the probe may have written through an address. */
		part.place.type = passed->by_address ? TRACECTL_TYPE_BYTES : 0;
		if (part.place.base == TRACECTL_REG_UNKNOWN)
			part.obstacle = part.obstacle ?: sym_arg_obstacle(args) ?: SYM_OPTIMIZED_OUT;
		else
			part.obstacle = sym_forget_changed(args, &part.place);
		part.place.type = 0;
		part.place.size = 0;
		readable |= !part.obstacle;
		obstacle = part.obstacle;
		variable->in_memory = passed->by_address;
		if (passed->by_address)
			variable->address = part.place;
		else if (part.size)
			variable->parts[variable->nr_parts++] = part;
	}
	variable->obstacle = readable ? NULL : obstacle;
}

static bool find_parameter(struct sym_context *ctx, const struct sym_args *args, const char *name,
			   struct sym_variable *variable)
{
	const struct sym_declared *declared = declared_at(ctx, args->names);

	for (size_t i = 0; i < declared->params.n; i++) {
		const struct sym_declared_param *param = &declared->params.v[i];

		if (strcmp(param->name, name))
			continue;
		*variable = (struct sym_variable){
			.name = param->name, .scope = SYM_PARAMETER, .type = param->type,
		};
		place_parameter(args, i, variable);
		return true;
	}
	/* A global of the same name must not be taken for it. */
	if (!args->names->truncated || !args->names->file ||
	    !sym_has_parameter(args->names->file, args->names->start, name))
		return false;
	*variable = (struct sym_variable){
		.name = name, .scope = SYM_PARAMETER, .type = sym_builtin_type(ctx, "long"),
		.obstacle = TOO_MANY,
	};
	return true;
}

static int lacks_parameters(struct sym_context *ctx, const struct sym_site_names *names,
			    const char *name)
{
	const char *what = sym_format(ctx, "'%s' is not known for %s", name, names->site);
	struct sym_file *file = names->file;

	if (file && !sym_has_dwarf(file))
		return sym_no_dwarf(file, what);
	if (file)
		return sym_fail(ctx, ENODATA, "%s, which has no prototype in %s%s; use argN", what,
				file->path, sym_dwarf_obstacle(file, names->start));
	if (!sym_has_btf(ctx, NULL))
		return sym_no_btf(ctx, what);
	if (!sym_has_btf(ctx, names->module))
		return sym_fail(ctx, ENODATA,
				"%s, as the module %s has no BTF; it needs CONFIG_DEBUG_INFO_BTF_MODULES, or else use argN",
				what, names->module);
	return sym_fail(ctx, ENODATA,
			"%s, which the kernel's BTF leaves out; use argN, with a cast for its members", what);
}

static int lacks_variable(struct sym_context *ctx, struct sym_site_names *names, const char *name)
{
	const struct sym_declared_param *param;
	struct sym_choices choices = { 0 };
	const char *ending, *local;
	size_t index = 0;

	if (names->is_function ? !names->has_prototype : names->file && !sym_has_dwarf(names->file))
		return lacks_parameters(ctx, names, name);
	sym_suggest_init(&choices.nearest, ctx, name);
	sym_for_each(param, &declared_at(ctx, names)->params)
		if (*param->name)
			sym_offer(&choices, param->name);
	while (names->line && (local = sym_next_local(names->line, &index)))
		sym_offer(&choices, local);
	ending = sym_suggestion(&choices.nearest, NULL);
	if (!ending && names->named && names->file)
		sym_suggest_globals(names->file, &choices.nearest);
	else if (!ending && names->named && !sym_suggest_kernel_variables(ctx, &choices.nearest))
		ending = sym_format(ctx, "%s; globals need a kernel with CONFIG_KALLSYMS_ALL",
				    sym_choices_text(&choices, ""));
	return sym_fail(ctx, ENOENT, "'%s' is no %s%s%s, and no global%s", name,
			names->line ? "variable" : "parameter", names->site ? " of " : "",
			names->site ?: "", ending ?: sym_choices_text(&choices, "; see tracectl list"));
}

int sym_find_variable(struct sym_context *ctx, const struct sym_args *args, const char *name,
		      struct sym_variable *variable)
{
	struct sym_site_names *names = args->names;
	int error;

	if (!names)
		return sym_finish(ctx, sym_fail(ctx, ENODATA, "'%s' is not known there", name));
	if (find_parameter(ctx, args, name, variable))
		return sym_finish(ctx, 0);
	if (names->line)
		error = sym_find_at_line(names->line, name, variable);
	else if (names->file)
		error = sym_find_global(names->file, names->start, names->probe, name, variable);
	else
		error = sym_find_kernel_variable(ctx, names->module, name, variable);
	return sym_finish(ctx, error == -ENOENT ? lacks_variable(ctx, names, name) : error);
}

static const char *take_bits(const struct sym_part *part, uint64_t first, unsigned int count,
			     struct tracectl_field *field)
{
	if (part->place.base == TRACECTL_REG_UNKNOWN)
		return part->obstacle ?: SYM_OPTIMIZED_OUT;
	*field = part->place;
	if (field->loads > 1)
		field->offset[field->loads - 2] += first / 8;
	else if (field->loads)
		field->value += first / 8;
	if (field->loads)
		first %= 8;
	if (first + count > 64)
		return "it is beyond the eight bytes of a register that can be read";
	for (field->size = 1; 8 * field->size < first + count; field->size *= 2)
		;
	if (first || count != 8U * field->size) {
		field->flags |= TRACECTL_FIELD_BITS;
		field->index = first;
		field->scale = count;
	}
	return NULL;
}

const char *sym_variable_bits(const struct sym_variable *variable, uint64_t bit_offset,
			      unsigned int bit_size, struct tracectl_field *field)
{
	const char *obstacle = variable->obstacle ?: NO_SUCH_PART;

	for (size_t i = 0; !variable->obstacle && i < variable->nr_parts; i++) {
		const struct sym_part *part = &variable->parts[i];
		uint64_t first = bit_offset - 8ULL * part->offset;

		if (first >= 8ULL * part->size)
			continue;
		obstacle = first + bit_size > 8ULL * part->size ? SCATTERED :
								  take_bits(part, first, bit_size, field);
		break;
	}
	if (obstacle)
		*field = (struct tracectl_field){
			.base = TRACECTL_REG_UNKNOWN, .index = TRACECTL_REG_NONE, .size = 8,
		};
	return obstacle;
}

const struct sym_type *sym_param_type(struct sym_context *ctx, const struct sym_args *args,
				      size_t index)
{
	const struct sym_declared *declared;
	const struct sym_passed *passed;
	const struct sym_type *type;

	if (args->names && args->names->shown)
		return index < args->nr_params ? args->names->shown[index] : NULL;
	if (!args->names || index >= args->nr_passed)
		return NULL;
	declared = declared_at(ctx, args->names);
	passed = &args->passed[index];
	if (passed->param >= declared->params.n)
		return NULL;
	type = declared->params.v[passed->param].type;
	if (passed->by_address)
		return sym_pointer_to(ctx, type);
	return !passed->part.offset && passed->part.size == type->size ? type : NULL;
}

const struct sym_type *sym_arg_type(struct sym_context *ctx, const struct sym_args *args,
				    unsigned int n)
{
	struct tracectl_field arg;

	if (args->abi == SYM_ABI_TYPED)
		return sym_param_type(ctx, args, n - 1);
	if (!sym_arg(args, n, false, &arg) || arg.base == TRACECTL_REG_UNKNOWN)
		return NULL;
	for (size_t i = 0; i < args->nr_passed; i++) {
		const struct tracectl_field *place = &args->passed[i].part.place;

		if (place->base == arg.base && place->value == arg.value && place->loads == arg.loads)
			return sym_param_type(ctx, args, i);
	}
	return NULL;
}

const struct sym_type *sym_ret_type(struct sym_context *ctx, const struct sym_args *args)
{
	const struct sym_type *type;

	if (!args->names || args->returned.kind != SYM_RETURNS_VALUE)
		return NULL;
	type = declared_at(ctx, args->names)->result;
	if (!type || type->kind != SYM_TYPE_STRUCT)
		return type && type->size <= 8 ? type : NULL;
	/* The function gives back the address at which its caller wanted the structure. */
	return type->size > 16 && args->abi != SYM_ABI_GO ? sym_pointer_to(ctx, type) : NULL;
}
