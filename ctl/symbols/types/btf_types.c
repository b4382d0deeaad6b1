// SPDX-License-Identifier: GPL-2.0-only
/*
 * The types of the kernel and its modules, from BTF.
 *
 * A module's BTF numbers its types on from the kernel's, and refers to those. A type by its
 * name is looked for in the site's module, then in the kernel, and only then in the other
 * modules, each of which costs a file to read.
 */
#include <dirent.h>
#include <errno.h>

#include "symbols/types/btf.h"
#include "symbols/types/node.h"

struct btf_node {
	struct sym_node node;
	struct sym_btf *types;
	const struct btf_type *peeled;
};

static const struct sym_type_reader btf_reader;

static const struct sym_type *btf_type_of(struct sym_context *ctx, struct sym_btf *types,
					  uint32_t id);

static const char *btf_name(const struct sym_btf *types, uint32_t offset)
{
	return btf__name_by_offset(types->btf, offset);
}

static void classify_btf_type(struct sym_context *ctx, struct btf_node *new, bool aliased)
{
	const struct btf_type *peeled = new->peeled;
	struct sym_type *type = &new->node.type;

	type->size = peeled->size;
	switch (btf_kind(peeled)) {
	case BTF_KIND_UNKN:
		type->kind = SYM_TYPE_VOID;
		break;
	case BTF_KIND_INT:
		type->kind = SYM_TYPE_INTEGER;
		type->is_signed = btf_int_encoding(peeled) & BTF_INT_SIGNED;
		type->is_char = sym_is_char(btf_name(new->types, peeled->name_off), type->is_const,
					    aliased);
		break;
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		type->kind = SYM_TYPE_ENUM;
		type->is_signed = sym_is_signed_btf_enum(peeled);
		type->is_declaration = !btf_vlen(peeled);
		break;
	case BTF_KIND_FLOAT:
		type->kind = SYM_TYPE_FLOAT;
		break;
	case BTF_KIND_PTR:
		type->kind = SYM_TYPE_POINTER;
		type->size = 8;
		break;
	case BTF_KIND_ARRAY:
		new->node.target = btf_type_of(ctx, new->types, btf_array(peeled)->type);
		type->kind = SYM_TYPE_ARRAY;
		type->count = btf_array(peeled)->nelems;
		type->size = type->count * new->node.target->size;
		if (!aliased)
			type->name = sym_array_name(ctx, new->node.target, type->count);
		break;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_FWD:
		type->kind = SYM_TYPE_STRUCT;
		type->is_declaration = btf_is_fwd(peeled);
		type->is_union = btf_is_union(peeled) || (btf_is_fwd(peeled) && btf_kflag(peeled));
		type->size = type->is_declaration ? 0 : peeled->size;
		break;
	default:
		type->kind = btf_is_func_proto(peeled) ? SYM_TYPE_FUNCTION : SYM_TYPE_OTHER;
		type->size = 0;
	}
}

static const struct sym_type *btf_type_of(struct sym_context *ctx, struct sym_btf *types,
					  uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(types->btf, id);
	struct sym_text name = { 0 };
	bool aliased = false;
	struct btf_node *new;

	if (types->base && id < types->first)
		types = types->base;
	new = table_find(&types->nodes, id);
	if (new)
		return &new->node.type;
	new = type ? sym_alloc(ctx, sizeof(*new)) : NULL;
	if (!new)
		return sym_void_type();
	for (; btf_is_mod(type) || btf_is_typedef(type); type = btf__type_by_id(types->btf, type->type)) {
		new->node.type.is_const |= btf_is_const(type);
		aliased |= btf_is_typedef(type);
	}
	sym_write_btf_type(types->btf, id, &name);
	if (!aliased && btf_is_composite(type) && !type->name_off)
		sym_text_word(&name, "{...}");
	new->node.type.name = sym_strndup(ctx, name.v, name.n);
	new->node.reader = &btf_reader;
	new->types = types;
	new->peeled = type;
	classify_btf_type(ctx, new, aliased);
	sym_table_put(ctx, &types->nodes, id, new);
	return &new->node.type;
}

static const struct sym_type *read_btf_target(struct sym_context *ctx, struct sym_node *node)
{
	struct btf_node *self = (struct btf_node *)node;

	return btf_type_of(ctx, self->types, self->peeled->type);
}

static void read_btf_members(struct sym_context *ctx, struct sym_node *node,
			     struct sym_raw_members *raw)
{
	struct btf_node *self = (struct btf_node *)node;

	for (int i = 0; !node->type.is_declaration && i < btf_vlen(self->peeled); i++) {
		const struct btf_member *member = &btf_members(self->peeled)[i];
		const char *name = btf_name(self->types, member->name_off);

		sym_append(ctx, raw, (struct sym_raw_member){
			.name = *name ? name : NULL,
			.type = btf_type_of(ctx, self->types, member->type),
			.bit_offset = btf_member_bit_offset(self->peeled, i),
			.bit_size = btf_member_bitfield_size(self->peeled, i),
		});
	}
}

static void read_btf_enumerators(struct sym_context *ctx, struct sym_node *node)
{
	struct btf_node *self = (struct btf_node *)node;
	const struct btf_type *type = self->peeled;

	for (int i = 0; i < btf_vlen(type); i++) {
		bool wide = btf_is_enum64(type);

		sym_append(ctx, &node->enumerators, (struct sym_enumerator){
			.name = btf_name(self->types, wide ? btf_enum64(type)[i].name_off :
							     btf_enum(type)[i].name_off),
			.value = sym_extend(&node->type, wide ? btf_enum64_value(&btf_enum64(type)[i]) :
								(uint64_t)btf_enum(type)[i].val),
		});
	}
}

struct btf_search {
	struct sym_context *ctx;
	const char *name;
	enum sym_tag tag;
	const struct sym_type *found;
	bool declared, differ;
	struct sym_suggestions *nearest;	/* unless NULL, it is offered every name */
};

static bool has_btf_tag(const struct btf_type *type, enum sym_tag tag)
{
	switch (btf_kind(type)) {
	case BTF_KIND_STRUCT:
		return tag == SYM_TAG_STRUCT;
	case BTF_KIND_UNION:
		return tag == SYM_TAG_UNION;
	case BTF_KIND_FWD:
		return tag == (btf_kflag(type) ? SYM_TAG_UNION : SYM_TAG_STRUCT);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return tag == SYM_TAG_ENUM;
	default:
		return tag == SYM_TAG_NONE && (btf_is_typedef(type) || btf_is_int(type));
	}
}

static bool search_one_btf(struct btf_search *s, struct sym_btf *types)
{
	for (uint32_t id = types ? types->first : 0; types && id - types->first < types->count; id++) {
		const struct btf_type *type = btf__type_by_id(types->btf, id);
		const struct sym_type *candidate;

		if (!type->name_off || !has_btf_tag(type, s->tag))
			continue;
		if (s->nearest)
			sym_suggest(s->nearest, btf_name(types, type->name_off));
		if (strcmp(btf_name(types, type->name_off), s->name))
			continue;
		candidate = btf_type_of(s->ctx, types, id);
		if (candidate->is_declaration && s->tag)
			s->declared = true;
		else if (s->found)
			s->differ |= !sym_same_layout(s->ctx, s->found, candidate);
		else
			s->found = candidate;
	}
	return s->found;
}

static bool search_near_btf(struct btf_search *s, struct sym_btf *types)
{
	return search_one_btf(s, types) || search_one_btf(s, types->base);
}

static bool search_module_btfs(struct btf_search *s)
{
	DIR *folder = opendir(sym_btf_folder(s->ctx));
	struct dirent *entry;

	while (folder && (entry = readdir(folder)))
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, "vmlinux"))
			search_one_btf(s, sym_load_btf(s->ctx, entry->d_name));
	if (folder)
		closedir(folder);
	return s->found;
}

#define SEVERAL		"the kernel has several different types of that name"
#define UNDEFINED	"neither the kernel's BTF nor that of a loaded module defines it"

static void define_btf_type(struct sym_context *ctx, struct sym_node *node)
{
	struct btf_node *self = (struct btf_node *)node;
	struct btf_search s = {
		.ctx = ctx,
		.name = btf_name(self->types, self->peeled->name_off),
		.tag = node->type.kind == SYM_TYPE_ENUM ? SYM_TAG_ENUM :
		       node->type.is_union ? SYM_TAG_UNION : SYM_TAG_STRUCT,
	};

	if (!search_near_btf(&s, self->types))
		search_module_btfs(&s);
	node->definition = s.differ ? NULL : s.found;
	node->undefined = s.differ ? SEVERAL "; cast to it in a function of its module" : UNDEFINED;
}

static const struct sym_type_reader btf_reader = {
	read_btf_target, read_btf_members, read_btf_enumerators, define_btf_type,
};

/* A name without a keyword is a typedef, or else a tag. */
static void search_btf_tags(struct btf_search *s, struct sym_btf *types, enum sym_tag tag,
			    bool everywhere)
{
	for (s->tag = tag; s->tag <= (tag ?: SYM_TAG_ENUM); s->tag++)
		if (everywhere ? search_module_btfs(s) : search_near_btf(s, types))
			break;
}

int sym_no_btf(struct sym_context *ctx, const char *what)
{
	return sym_fail(ctx, ENODATA,
			"%s, as this kernel has no BTF; it needs one that is built with CONFIG_DEBUG_INFO_BTF",
			what);
}

int sym_find_btf_type(struct sym_context *ctx, const char *module, const char *name,
		      const struct sym_type **type)
{
	struct sym_btf *types = sym_load_btf(ctx, module) ?: sym_load_btf(ctx, NULL);
	struct btf_search s = { .ctx = ctx, .name = sym_skip_qualifiers(name) };
	uint64_t key = table_string_key(s.name, strlen(s.name));
	enum sym_tag tag = sym_take_tag(&s.name);
	struct sym_suggestions nearest;

	if (!types)
		return sym_no_btf(ctx, sym_format(ctx, "the type %s is not known", name));
	*type = table_find(&types->named, key);
	if (*type)
		return 0;
	search_btf_tags(&s, types, tag, false);
	if (!s.found)
		search_btf_tags(&s, types, tag, true);
	if (s.differ)
		return sym_fail(ctx, ENODATA, "%s is ambiguous: " SEVERAL, name);
	if (s.found) {
		sym_table_put(ctx, &types->named, key, (void *)s.found);
		*type = s.found;
		return 0;
	}
	if (s.declared)
		return sym_fail(ctx, ENODATA, "%s is only declared, and " UNDEFINED, name);
	sym_suggest_init(&nearest, ctx, s.name);
	s.nearest = &nearest;
	search_btf_tags(&s, types, tag, false);
	return sym_fail(ctx, ENOENT, "the kernel has no type '%s'%s", name,
			sym_suggestion(&nearest, "; its module may not be loaded"));
}

const struct sym_type *sym_btf_type(struct sym_context *ctx, const char *module, uint32_t id)
{
	struct sym_btf *types = sym_load_btf(ctx, module);

	return types && id < btf__type_cnt(types->btf) ? btf_type_of(ctx, types, id) : NULL;
}

const struct sym_type *sym_btf_type_named(struct sym_context *ctx, const char *module,
					  const char *text)
{
	size_t length = strcspn(text, "*");
	const struct sym_type *type;
	const char *name;

	while (length && text[length - 1] == ' ')
		length--;
	if (length > 6 && !strncmp(text + length - 6, " const", 6))
		length -= 6;
	name = sym_strndup(ctx, text, length);
	type = sym_builtin_type(ctx, name);
	if (!type && sym_find_btf_type(ctx, module, name, &type))
		return NULL;
	for (; (text = strchr(text, '*')); text++)
		type = sym_pointer_to(ctx, type);
	return type;
}

const struct sym_type *sym_btf_variable_type(struct sym_context *ctx, const char *module,
					     const char *name, bool *per_cpu)
{
	struct sym_btf *types = sym_load_btf(ctx, module);

	for (uint32_t i = 0; types && i < types->count; i++) {
		const struct btf_type *section = btf__type_by_id(types->btf, types->first + i);

		for (int j = 0; btf_is_datasec(section) && j < btf_vlen(section); j++) {
			const struct btf_type *variable =
				btf__type_by_id(types->btf, btf_var_secinfos(section)[j].type);

			if (!btf_is_var(variable) || strcmp(btf_name(types, variable->name_off), name))
				continue;
			*per_cpu |= !!strstr(btf_name(types, section->name_off), "percpu");
			return btf_type_of(ctx, types, variable->type);
		}
	}
	return NULL;
}

void sym_btf_declared(struct sym_context *ctx, const char *module, const char *name,
		      struct sym_declared *declared)
{
	struct sym_btf *types = sym_load_btf(ctx, module);
	const struct btf *btf;
	const struct btf_type *type = sym_find_btf_prototype(ctx, module, name, &btf);

	if (!type)
		return;
	declared->result = btf_type_of(ctx, types, type->type);
	for (int i = 0; i < btf_vlen(type) && btf_params(type)[i].type; i++)
		sym_append(ctx, &declared->params, (struct sym_declared_param){
			btf_name(types, btf_params(type)[i].name_off),
			btf_type_of(ctx, types, btf_params(type)[i].type),
		});
}
