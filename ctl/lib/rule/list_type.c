// SPDX-License-Identifier: GPL-2.0-only
/*
 * tctl_list_type(): the members of a structure or the constants of an enum, as a rule can
 * name them. It never talks to the module.
 */
#include <errno.h>

#include "lib/base/error.h"
#include "lib/rule/list.h"
#include "symbols/values.h"

static int give_member(const struct sym_member *member, tctl_member_fn *fn, void *context)
{
	return fn(context, &(struct tctl_member){
		.kind = TCTL_MEMBER_FIELD,
		.name = member->name,
		.type = member->type->name,
		.obstacle = member->obstacle,
		.offset = member->obstacle ? 0 : member->offset + member->bit_offset / 8,
		.size = member->type->size,
		.bit_offset = member->bit_offset % 8,
		.bit_size = member->bit_size,
		.flags = member->type->is_signed ? TCTL_MEMBER_SIGNED : 0,
	});
}

static int give_type(struct sym_context *symbols, const struct sym_type *type, tctl_member_fn *fn,
		     void *context)
{
	uint32_t flags = type->is_signed ? TCTL_MEMBER_SIGNED : 0;
	const struct sym_enumerator *constants;
	const struct sym_member *members;
	size_t count = 0;
	int result;

	if (type->kind == SYM_TYPE_STRUCT) {
		result = sym_type_members(symbols, type, &members, &count);
		if (result)
			return lib_error(-result, "%s", sym_error(symbols));
	}
	result = fn(context, &(struct tctl_member){
		.kind = TCTL_MEMBER_WHOLE, .name = type->name, .type = type->name, .size = type->size,
		.flags = flags,
	});
	for (size_t i = 0; !result && i < count; i++)
		result = give_member(&members[i], fn, context);
	count = sym_enumerators(symbols, type, &constants);
	for (size_t i = 0; !result && i < count; i++)
		result = fn(context, &(struct tctl_member){
			.kind = TCTL_MEMBER_CONSTANT, .name = constants[i].name, .type = type->name,
			.size = type->size, .value = constants[i].value, .flags = flags,
		});
	return result;
}

int tctl_list_type(const struct tctl_list_opts *given, tctl_member_fn *fn, void *context)
{
	struct sym_context *symbols;
	const struct sym_type *type;
	struct tctl_list_opts opts;
	int result = list_copy_opts(&opts, given);

	if (result)
		return result;
	if (opts.flags)
		return lib_unknown_option();
	if (!opts.pattern || !*opts.pattern)
		return lib_error(EINVAL, "no type to list was given");
	symbols = sym_context_new();
	if (!symbols)
		return lib_no_memory();
	result = sym_find_listed_type(symbols, opts.file, opts.pid, opts.pattern, &type);
	if (result)
		result = lib_error(-result, "%s", sym_error(symbols));
	else
		result = give_type(symbols, type, fn, context);
	sym_context_free(symbols);
	return result;
}
