// SPDX-License-Identifier: GPL-2.0-only
/*
 * The prototypes of kernel functions, from the BTF in /sys/kernel/btf, read with
 * libbpf. The kernel has checked its BTF, so unlike DWARF it is trusted here.
 */
#include <bpf/libbpf.h>

#include "symbols/types/btf.h"

static void release_btf(void *object)
{
	struct sym_btf *types = object;

	table_free(&types->functions, NULL);
	table_free(&types->nodes, NULL);
	table_free(&types->named, NULL);
	btf__free(types->btf);
	types->btf = NULL;
}

/* The list has the latest first, so a module's goes before the kernel's. */
void sym_forget_btf(struct sym_context *ctx)
{
	for (; ctx->btfs; ctx->btfs = ctx->btfs->next)
		release_btf(ctx->btfs);
}

const char *sym_btf_folder(const struct sym_context *ctx)
{
	return ctx->btf_folder ?: "/sys/kernel/btf";
}

struct sym_btf *sym_load_btf(struct sym_context *ctx, const char *module)
{
	struct sym_btf *base = module ? sym_load_btf(ctx, NULL) : NULL, *new;
	libbpf_print_fn_t print;

	for (new = ctx->btfs; new; new = new->next)
		if (!strcmp(new->module, module ?: ""))
			return new->btf ? new : NULL;
	new = sym_alloc(ctx, sizeof(*new));
	if (!new)
		return NULL;
	new->module = module ? sym_strndup(ctx, module, strlen(module)) : "";
	new->next = ctx->btfs;
	ctx->btfs = new;
	if (module && !base)
		return NULL;

	print = libbpf_set_print(NULL);
	new->btf = btf__parse_raw_split(sym_format(ctx, "%s/%s", sym_btf_folder(ctx),
						   module ?: "vmlinux"), base ? base->btf : NULL);
	libbpf_set_print(print);
	if (!new->btf || !sym_defer(ctx, release_btf, new))
		return NULL;
	new->base = base;
	new->first = base ? btf__type_cnt(base->btf) : 1;
	new->count = btf__type_cnt(new->btf) - new->first;
	return new;
}

const struct btf *sym_kernel_btf(struct sym_context *ctx, const char *module)
{
	struct sym_btf *types = sym_load_btf(ctx, module);

	return types ? types->btf : NULL;
}

bool sym_has_btf(struct sym_context *ctx, const char *module)
{
	return sym_load_btf(ctx, module);
}

static bool collect_initials(struct sym_context *ctx, struct sym_btf *types)
{
	types->initials = sym_alloc(ctx, types->count + 1);
	for (uint32_t i = 0; types->initials && i < types->count; i++) {
		const struct btf_type *type = btf__type_by_id(types->btf, types->first + i);

		if (btf_is_func(type))
			types->initials[i] = *btf__name_by_offset(types->btf, type->name_off);
	}
	return types->initials;
}

static void index_functions(struct sym_context *ctx, struct sym_btf *types, uint8_t initial)
{
	const uint8_t *at = types->initials, *end = at + types->count;

	types->indexed[initial] = true;
	for (; (at = memchr(at, initial, end - at)); at++) {
		const struct btf_type *type = btf__type_by_id(types->btf,
							      types->first + (at - types->initials));
		const char *name = btf__name_by_offset(types->btf, type->name_off);

		sym_table_put(ctx, &types->functions, table_string_key(name, strlen(name)),
			      (void *)type);
	}
}

static const struct btf_type *find_function(struct sym_context *ctx, struct sym_btf *types,
					    const char *name, size_t length)
{
	if (!length || (!types->initials && !collect_initials(ctx, types)))
		return NULL;
	if (!types->indexed[(uint8_t)*name])
		index_functions(ctx, types, *name);
	return table_find(&types->functions, table_string_key(name, length));
}

const struct btf_type *sym_find_btf_prototype(struct sym_context *ctx, const char *module,
					      const char *name, const struct btf **btf)
{
	struct sym_btf *types = sym_load_btf(ctx, module);
	const struct btf_type *function;
	size_t length;

	if (!types)
		return NULL;
	*btf = types->btf;
	sym_role(name, &length);
	function = find_function(ctx, types, name, length);
	/* What a module has in common with the kernel is kept only there. */
	if (!function)
		return module ? sym_find_btf_prototype(ctx, NULL, name, btf) : NULL;
	return btf__type_by_id(*btf, function->type);
}

static const struct btf_type *peel_type(const struct btf *btf, uint32_t id, bool *constant)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	for (; btf_is_mod(type) || btf_is_typedef(type); type = btf__type_by_id(btf, type->type))
		*constant |= btf_is_const(type);
	return type;
}

/* Only a const char * counts. Without const it is more often a buffer to be filled. */
static bool points_to_string(const struct btf *btf, const struct btf_type *pointer)
{
	bool constant = false;
	const struct btf_type *target = peel_type(btf, pointer->type, &constant);

	return constant && btf_is_int(target) &&
	       !strcmp(btf__name_by_offset(btf, target->name_off), "char");
}

/* A flag gives the sign, but some versions of pahole set it for every enum. */
bool sym_is_signed_btf_enum(const struct btf_type *type)
{
	for (int i = 0; btf_kflag(type) && i < btf_vlen(type); i++)
		if (btf_is_enum(type) ? btf_enum(type)[i].val < 0 :
					(int32_t)btf_enum64(type)[i].val_hi32 < 0)
			return true;
	return false;
}

static bool has_misaligned_member(const struct btf *btf, const struct btf_type *type)
{
	for (int i = 0; i < btf_vlen(type); i++) {
		int align = btf__align_of(btf, btf_members(type)[i].type);

		if (align > 0 && !btf_member_bitfield_size(type, i) &&
		    btf_member_bit_offset(type, i) % (8 * align))
			return true;
	}
	return false;
}

static void describe_btf_value(const struct btf *btf, uint32_t id, struct sym_value *value)
{
	enum tracectl_type kind = TRACECTL_TYPE_HEX;
	bool constant = false;
	const struct btf_type *type = peel_type(btf, id, &constant);

	*value = (struct sym_value){ .size = type->size, .align = 8 };
	if (btf_is_void(type)) {
		value->size = 0;
	} else if (btf_is_ptr(type)) {
		value->size = 8;
		kind = points_to_string(btf, type) ? TRACECTL_TYPE_STR : TRACECTL_TYPE_PTR;
	} else if (btf_is_int(type)) {
		kind = btf_int_encoding(type) & BTF_INT_SIGNED ? TRACECTL_TYPE_SIGNED :
								 TRACECTL_TYPE_UNSIGNED;
	} else if (btf_is_any_enum(type)) {
		kind = sym_is_signed_btf_enum(type) ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED;
	} else if (btf_is_composite(type)) {
		value->aggregate = true;
		value->misaligned = value->size <= 16 && has_misaligned_member(btf, type);
	} else {
		value->opaque = SYM_UNKNOWN_TYPE;
	}
	sym_add_scalar(value, 0, value->size, kind, false);
}

bool sym_btf_prototype(struct sym_context *ctx, const char *module, const char *name,
		       bool with_params, struct sym_prototype *prototype)
{
	const struct btf *btf;
	const struct btf_type *type = sym_find_btf_prototype(ctx, module, name, &btf);

	if (!type)
		return false;
	sym_prototype_init(prototype);
	describe_btf_value(btf, type->type, &prototype->result);
	for (int i = 0; with_params && i < btf_vlen(type); i++) {
		const struct btf_param *given = &btf_params(type)[i];
		struct sym_parameter *param = &prototype->params[i];

		prototype->variadic = !given->type;
		prototype->truncated = given->type && i == SYM_MAX_PARAMS;
		if (prototype->variadic || prototype->truncated)
			break;
		describe_btf_value(btf, given->type, &param->value);
		param->value.name = btf__name_by_offset(btf, given->name_off);
		param->location = (struct sym_location){ .presence = SYM_PRESENT };
		prototype->nr_params++;
	}
	return true;
}

void sym_write_btf_type(const struct btf *btf, uint32_t id, struct sym_text *text)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	const char *name = btf__name_by_offset(btf, type->name_off);

	if (btf_is_const(type) && !btf_is_ptr(btf__type_by_id(btf, type->type)))
		sym_text_word(text, "const");
	if (btf_is_mod(type) || btf_is_ptr(type) || btf_is_array(type)) {
		sym_write_btf_type(btf, btf_is_array(type) ? btf_array(type)->type : type->type, text);
		name = btf_is_ptr(type) ? "*" : btf_is_array(type) ? "[]" : NULL;
	} else if (btf_is_struct(type) || (btf_is_fwd(type) && !btf_kflag(type))) {
		sym_text_word(text, "struct");
	} else if (btf_is_union(type) || btf_is_fwd(type)) {
		sym_text_word(text, "union");
	} else if (btf_is_any_enum(type)) {
		sym_text_word(text, "enum");
	} else if (btf_is_void(type) || btf_is_func_proto(type)) {
		name = id ? "function" : "void";
	}
	sym_text_word(text, name);
}

bool sym_btf_declaration(struct sym_context *ctx, const char *module, const char *name,
			 struct sym_text *text)
{
	const struct btf *btf;
	const struct btf_type *type = sym_find_btf_prototype(ctx, module, name, &btf);
	int i;

	if (!type)
		return false;
	text->n = 0;
	sym_write_btf_type(btf, type->type, text);
	sym_text_word(text, btf_vlen(type) ? "(" : "(void");
	for (i = 0; i < btf_vlen(type); i++) {
		const struct btf_param *param = &btf_params(type)[i];

		sym_text_add(text, i ? ", " : "");
		if (param->type)
			sym_write_btf_type(btf, param->type, text);
		sym_text_word(text,
			      param->type ? btf__name_by_offset(btf, param->name_off) : "...");
	}
	sym_text_add(text, ")");
	return true;
}
