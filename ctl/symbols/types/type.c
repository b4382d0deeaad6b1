// SPDX-License-Identifier: GPL-2.0-only
/*
 * The operations on a type that do not depend on whether BTF or DWARF describes it.
 *
 * The members of a structure are flattened once, into the list of all that a program could
 * name with one dot: its own, those of its anonymous members, and those of its base classes
 * that it does not hide. A base class is also a member by its own name, since a cast in a rule
 * does not move a pointer. A search and a listing both use that list, and so cannot disagree.
 */
#include <errno.h>
#include <inttypes.h>

#include "symbols/types/node.h"

#define MAX_DEPTH	64
#define MAX_MEMBERS	65536
#define MAX_NAMED	8	/* members or constants that a message lists */

#define AMBIGUOUS	"several base classes have a member of that name; put the name of one before it, as in this->Base.member"
#define WIDE_BITS	"it is a bit field that spans more than eight bytes"

const struct sym_type *sym_void_type(void)
{
	static const struct sym_node node = { .type = { .kind = SYM_TYPE_VOID, .name = "void" } };

	return &node.type;
}

const struct sym_type *sym_type_target(struct sym_context *ctx, const struct sym_type *type)
{
	struct sym_node *node = sym_node_of(type);

	if (!node->target && node->reader &&
	    (type->kind == SYM_TYPE_POINTER || type->kind == SYM_TYPE_REFERENCE ||
	     type->kind == SYM_TYPE_ARRAY))
		node->target = node->reader->target(ctx, node);
	return node->target ?: sym_void_type();
}

const struct sym_type *sym_pointer_to(struct sym_context *ctx, const struct sym_type *type)
{
	struct sym_node *node = sym_node_of(type), *new;
	struct sym_text name = { 0 };

	if (node->pointer)
		return node->pointer;
	new = sym_alloc(ctx, sizeof(*new));
	if (!new)
		return sym_void_type();
	sym_text_word(&name, type->name);
	sym_text_word(&name, "*");
	new->type = (struct sym_type){
		.kind = SYM_TYPE_POINTER, .name = sym_strndup(ctx, name.v, name.n), .size = 8,
	};
	new->target = type;
	if (type != sym_void_type())
		node->pointer = &new->type;
	return &new->type;
}

const char *sym_array_name(struct sym_context *ctx, const struct sym_type *element, uint64_t count)
{
	const char *name = element->name;
	int stem = element->kind == SYM_TYPE_ARRAY ? strcspn(name, "[") : strlen(name);

	return sym_format(ctx, "%.*s[%.0" PRIu64 "]%s", stem, name, count, name + stem);
}

/* The kernel's file names, and much other text, are const unsigned char. A u8 is never text. */
bool sym_is_char(const char *base, bool is_const, bool aliased)
{
	return !strcmp(base, "char") || (is_const && !aliased && !strcmp(base, "unsigned char"));
}

uint64_t sym_extend(const struct sym_type *type, uint64_t value)
{
	unsigned int unused = type->size && type->size < 8 ? 64 - 8 * type->size : 0;

	value <<= unused;
	return type->is_signed ? (uint64_t)((int64_t)value >> unused) : value >> unused;
}

static const struct sym_type *definition_of(struct sym_context *ctx, const struct sym_type *type)
{
	struct sym_node *node = sym_node_of(type);

	if (!type->is_declaration)
		return type;
	if (!node->definition && !node->undefined) {
		/* A damaged file may make a type its own base class. */
		node->undefined = "its definition depends on itself";
		node->reader->define(ctx, node);
	}
	return node->definition;
}

int sym_complete_type(struct sym_context *ctx, const struct sym_type **type)
{
	const struct sym_type *definition = definition_of(ctx, *type);

	if (!definition)
		return sym_finish(ctx, sym_fail(ctx, ENODATA, "%s is only declared, and %s",
						(*type)->name, sym_node_of(*type)->undefined));
	*type = definition;
	return sym_finish(ctx, 0);
}

/* An aligned load is preferred, as it cannot reach into a page that the structure does not. */
static void place_bit_field(struct sym_member *member, uint64_t first, uint64_t bits)
{
	for (int aligned = 1; aligned >= 0; aligned--) {
		for (uint64_t size = 1; size <= 8; size *= 2) {
			uint64_t offset = aligned ? first / 8 & -size : first / 8;

			if (bits > 64 || first - 8 * offset + bits > 8 * size)
				continue;
			member->offset = offset;
			member->load_size = size;
			member->bit_offset = first - 8 * offset;
			member->bit_size = bits;
			return;
		}
	}
	member->obstacle = WIDE_BITS;
}

static struct sym_member *member_named(const struct sym_node *node, const char *name)
{
	struct sym_member *member;

	sym_for_each(member, &node->members)
		if (!strcmp(member->name, name))
			return member;
	return NULL;
}

static void flatten_members(struct sym_context *ctx, struct sym_node *node, int depth);

static bool declares(struct sym_context *ctx, const struct sym_raw_members *all, const char *name,
		     int depth)
{
	const struct sym_raw_member *raw;

	sym_for_each(raw, all) {
		if (raw->name && !strcmp(raw->name, name))
			return true;
		if (raw->name || raw->inherited)
			continue;
		flatten_members(ctx, sym_node_of(raw->type), depth + 1);
		if (member_named(sym_node_of(raw->type), name))
			return true;
	}
	return false;
}

/* Adds the members of an anonymous member or a base class. */
static void adopt_members(struct sym_context *ctx, struct sym_node *node,
			  const struct sym_raw_members *all, const struct sym_raw_member *raw, int depth)
{
	struct sym_node *inner = sym_node_of(definition_of(ctx, raw->type));
	const struct sym_member *member;

	if (!inner) {
		node->hidden = sym_format(ctx, "its base %s is only declared, and %s", raw->type->name,
					  sym_node_of(raw->type)->undefined);
		return;
	}
	if (inner == node)
		return;
	flatten_members(ctx, inner, depth + 1);
	node->hidden = node->hidden ?: inner->hidden;
	sym_for_each(member, &inner->members) {
		struct sym_member copy = *member, *rival;

		if (node->members.n >= MAX_MEMBERS)
			break;
		if (raw->inherited && declares(ctx, all, member->name, depth))
			continue;
		rival = raw->inherited ? member_named(node, member->name) : NULL;
		if (rival) {
			rival->obstacle = rival->obstacle ?: AMBIGUOUS;
			continue;
		}
		copy.offset += raw->bit_offset / 8;
		copy.obstacle = raw->obstacle ?: copy.obstacle;
		sym_append(ctx, &node->members, copy);
	}
}

static void flatten_members(struct sym_context *ctx, struct sym_node *node, int depth)
{
	struct sym_raw_members all = { 0 };
	const struct sym_raw_member *raw;

	if (node->type.kind != SYM_TYPE_STRUCT || node->has_members || depth > MAX_DEPTH)
		return;
	node->has_members = true;
	node->reader->members(ctx, node, &all);
	sym_for_each(raw, &all) {
		struct sym_member member = {
			.name = raw->name, .type = raw->type, .offset = raw->bit_offset / 8,
			.obstacle = raw->obstacle,
		};

		if (raw->bit_size)
			place_bit_field(&member, raw->bit_offset, raw->bit_size);
		if (raw->name)
			sym_append(ctx, &node->members, member);
		if (!raw->name || raw->inherited)
			adopt_members(ctx, node, &all, raw, depth);
	}
}

int sym_type_members(struct sym_context *ctx, const struct sym_type *type,
		     const struct sym_member **members, size_t *count)
{
	int error = sym_complete_type(ctx, &type);

	if (error)
		return error;
	if (type->kind != SYM_TYPE_STRUCT)
		return sym_fail(ctx, EINVAL, "%s is not a structure, and has no members", type->name);
	flatten_members(ctx, sym_node_of(type), 0);
	*members = sym_node_of(type)->members.v;
	*count = sym_node_of(type)->members.n;
	return sym_finish(ctx, 0);
}

bool sym_same_layout(struct sym_context *ctx, const struct sym_type *a, const struct sym_type *b)
{
	struct sym_node *x = sym_node_of(a), *y = sym_node_of(b);

	if (a->kind != b->kind || a->size != b->size)
		return false;
	flatten_members(ctx, x, 0);
	flatten_members(ctx, y, 0);
	if (x->members.n != y->members.n)
		return false;
	for (size_t i = 0; i < x->members.n; i++) {
		const struct sym_member *m = &x->members.v[i], *n = &y->members.v[i];

		if (m->offset != n->offset || m->bit_offset != n->bit_offset ||
		    m->bit_size != n->bit_size || m->type->size != n->type->size ||
		    strcmp(m->name, n->name))
			return false;
	}
	return true;
}

void sym_offer(struct sym_choices *choices, const char *name)
{
	sym_suggest(&choices->nearest, name);
	if (choices->count++ < MAX_NAMED)
		choices->all = choices->all ? sym_format(choices->nearest.ctx, "%s, %s", choices->all,
							 name) : name;
}

const char *sym_choices_text(const struct sym_choices *choices, const char *otherwise)
{
	if (choices->count && choices->count <= MAX_NAMED)
		otherwise = sym_format(choices->nearest.ctx, "; it has %s", choices->all);
	return sym_suggestion(&choices->nearest, otherwise);
}

int sym_find_member(struct sym_context *ctx, const struct sym_type *type, const char *name,
		    struct sym_member *member)
{
	const struct sym_member *members, *found;
	struct sym_choices choices = { 0 };
	const char *hidden;
	size_t count = 0;
	int error = sym_complete_type(ctx, &type) ?: sym_type_members(ctx, type, &members, &count);

	if (error)
		return error;
	found = member_named(sym_node_of(type), name);
	if (found && found->obstacle)
		return sym_fail(ctx, EOPNOTSUPP, "member '%s' of %s cannot be read: %s", name,
				type->name, found->obstacle);
	if (found) {
		*member = *found;
		return 0;
	}

	sym_suggest_init(&choices.nearest, ctx, name);
	for (size_t i = 0; i < count; i++)
		sym_offer(&choices, members[i].name);
	hidden = sym_node_of(type)->hidden;
	return sym_finish(ctx, sym_fail(ctx, ENOENT, "%s has no member '%s'%s", type->name, name,
					hidden ? sym_format(ctx, " that is known: %s", hidden) :
						 sym_choices_text(&choices, "; see tracectl list --type")));
}

bool sym_is_counted_string(struct sym_context *ctx, const struct sym_type *type,
			   struct sym_member *data, struct sym_member *length)
{
	struct sym_node *node = sym_node_of(type);
	const struct sym_member *pointer, *count;
	bool rust;

	if (!type->is_counted_string)
		return false;
	flatten_members(ctx, node, 0);
	rust = member_named(node, "data_ptr");
	pointer = member_named(node, rust ? "data_ptr" : "str");
	count = member_named(node, rust ? "length" : "len");
	if (!pointer || !count)
		return false;
	*data = *pointer;
	*length = *count;
	return true;
}

size_t sym_enumerators(struct sym_context *ctx, const struct sym_type *type,
		       const struct sym_enumerator **constants)
{
	struct sym_node *node = type->kind == SYM_TYPE_ENUM ? sym_node_of(definition_of(ctx, type)) :
							      NULL;

	*constants = NULL;
	if (!node)
		return 0;
	if (!node->has_enumerators)
		node->reader->enumerators(ctx, node);
	node->has_enumerators = true;
	*constants = node->enumerators.v;
	return node->enumerators.n;
}

int sym_find_enumerator(struct sym_context *ctx, const struct sym_type *type, const char *name,
			uint64_t *value)
{
	const struct sym_enumerator *constants;
	size_t count = sym_enumerators(ctx, type, &constants);
	struct sym_choices choices = { 0 };

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(constants[i].name, name)) {
			*value = constants[i].value;
			return 0;
		}
	}
	sym_suggest_init(&choices.nearest, ctx, name);
	for (size_t i = 0; i < count; i++)
		sym_offer(&choices, constants[i].name);
	return sym_finish(ctx, sym_fail(ctx, ENOENT, "%s has no constant '%s'%s", type->name, name,
					sym_choices_text(&choices, "; see tracectl list --type")));
}
