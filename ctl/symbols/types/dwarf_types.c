// SPDX-License-Identifier: GPL-2.0-only
/*
 * The types of a program, from DWARF.
 *
 * Each compilation unit describes the types that it uses, and may only declare one that it
 * merely points to. clang and gcc also leave a C++ class to the unit that has its vtable. A
 * declaration is completed by its qualified name from the other units. C lets two files give
 * one tag to different structures, so the definitions must then agree.
 */
#include <errno.h>

#include "symbols/types/die.h"
#include "symbols/types/node.h"

#define MAX_ALIASES	64	/* typedefs and qualifiers in a row */
#define MAX_DIMENSIONS	16

#define DW_AT_GO_EMBEDDED_FIELD	0x2903

#define VIRTUAL_BASE	"it is in a virtual base class, whose place differs from object to object"
#define NO_OFFSET	"DWARF gives it no fixed offset"
#define RUST_ENUM	"it is an enum of Rust, whose members depend on the variant"

struct dwarf_node {
	struct sym_node node;
	struct sym_file *file;
	enum sym_language language;
	Dwarf_Die peeled;
};

static const struct sym_type_reader dwarf_reader;

static const struct sym_type *dwarf_type_of(struct sym_file *file, enum sym_language language,
					    Dwarf_Die *die, int depth);

static const struct sym_type *type_of_owner(struct sym_file *file, enum sym_language language,
					    Dwarf_Die *owner, int depth)
{
	Dwarf_Die type;

	return sym_die_type(owner, &type) ? dwarf_type_of(file, language, &type, depth) :
					    sym_void_type();
}

const struct sym_type *sym_type_of_die(struct sym_file *file, enum sym_language language,
				       Dwarf_Die *owner)
{
	return type_of_owner(file, language, owner, 0);
}

static void classify_base_type(struct dwarf_node *new, bool aliased)
{
	Dwarf_Word encoding = sym_die_number(&new->peeled, DW_AT_encoding);
	struct sym_type *type = &new->node.type;

	switch (encoding) {
	case DW_ATE_float:
		type->kind = SYM_TYPE_FLOAT;
		break;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
	case DW_ATE_address:
	case DW_ATE_boolean:
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		type->kind = SYM_TYPE_INTEGER;
		type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		type->is_char = type->size == 1 &&
				sym_is_char(dwarf_diename(&new->peeled) ?: "", type->is_const, aliased);
		break;
	}
}

/* Returns 0 for a flexible array, and for one whose length is a variable. */
static uint64_t count_of(Dwarf_Die *subrange)
{
	Dwarf_Attribute attribute;
	Dwarf_Word bound;

	if (!dwarf_formudata(dwarf_attr(subrange, DW_AT_upper_bound, &attribute), &bound))
		return bound + 1;
	return sym_die_number(subrange, DW_AT_count);
}

/* One DIE has all the dimensions of an array, so the types of its rows are made here. */
static void classify_array(struct dwarf_node *new, bool aliased, int depth)
{
	const struct sym_type *element = type_of_owner(new->file, new->language, &new->peeled,
						       depth + 1);
	struct sym_context *ctx = new->file->ctx;
	uint64_t counts[MAX_DIMENSIONS] = { 0 };
	Dwarf_Die subrange;
	size_t n = 0;

	sym_for_each_child(&subrange, &new->peeled) {
		if (n == MAX_DIMENSIONS)
			return;
		counts[n++] = count_of(&subrange);
	}
	if (element->is_declaration)
		sym_complete_type(ctx, &element);
	for (n = n ?: 1; n--;) {
		struct sym_node *row = n ? sym_alloc(ctx, sizeof(*row)) : &new->node;

		if (!row)
			return;
		row->type.kind = SYM_TYPE_ARRAY;
		row->type.count = counts[n];
		row->type.size = counts[n] * element->size;
		if (n || !(aliased || dwarf_diename(&new->peeled)))
			row->type.name = sym_array_name(ctx, element, counts[n]);
		row->target = element;
		element = &row->type;
	}
}

static bool is_counted_string(struct dwarf_node *new)
{
	const char *name = dwarf_diename(&new->peeled) ?: "";

	if (new->language == SYM_LANGUAGE_RUST)
		return !strcmp(name, "&str") || !strcmp(name, "&mut str");
	return new->language == SYM_LANGUAGE_GO && !strcmp(name, "string");
}

static void classify_dwarf_type(struct dwarf_node *new, bool aliased, int depth)
{
	struct sym_type *type = &new->node.type;
	Dwarf_Die *die = &new->peeled;
	int tag = dwarf_tag(die);

	type->kind = SYM_TYPE_OTHER;
	type->size = sym_die_number(die, DW_AT_byte_size);
	switch (tag) {
	case DW_TAG_base_type:
		classify_base_type(new, aliased);
		break;
	case DW_TAG_enumeration_type:
		type->kind = SYM_TYPE_ENUM;
		type->size = type->size ?: type_of_owner(new->file, new->language, die, depth + 1)->size;
		type->is_signed = sym_is_signed_enum(die);
		type->is_declaration = dwarf_hasattr(die, DW_AT_declaration);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		type->kind = tag == DW_TAG_pointer_type ? SYM_TYPE_POINTER : SYM_TYPE_REFERENCE;
		type->size = 8;
		break;
	case DW_TAG_array_type:
		classify_array(new, aliased, depth);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		type->kind = SYM_TYPE_STRUCT;
		type->is_union = tag == DW_TAG_union_type;
		type->is_declaration = dwarf_hasattr(die, DW_AT_declaration);
		type->is_counted_string = is_counted_string(new);
		break;
	case DW_TAG_subroutine_type:
		/* A func of Go is a pointer to a closure. */
		if (new->language == SYM_LANGUAGE_GO) {
			type->kind = SYM_TYPE_POINTER;
			new->node.target = sym_void_type();
		} else {
			type->kind = SYM_TYPE_FUNCTION;
		}
		break;
	}
}

static bool is_alias(int tag)
{
	return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type ||
	       tag == DW_TAG_immutable_type;
}

static const struct sym_type *dwarf_type_of(struct sym_file *file, enum sym_language language,
					    Dwarf_Die *die, int depth)
{
	struct dwarf_node *new = table_find(&file->dwarf->nodes, (uintptr_t)die->addr);
	struct sym_text name = { 0 };
	bool aliased = false;

	if (new)
		return &new->node.type;
	new = depth <= MAX_DIMENSIONS ? sym_alloc(file->ctx, sizeof(*new)) : NULL;
	if (!new)
		return sym_void_type();
	*new = (struct dwarf_node){
		.node.reader = &dwarf_reader, .file = file, .language = language, .peeled = *die,
	};
	sym_write_dwarf_type(die, language == SYM_LANGUAGE_C, &name);
	new->node.type.name = sym_strndup(file->ctx, name.v, name.n);
	sym_table_put(file->ctx, &file->dwarf->nodes, (uintptr_t)die->addr, new);

	for (int i = 0; i < MAX_ALIASES && is_alias(dwarf_tag(&new->peeled)); i++) {
		new->node.type.is_const |= dwarf_tag(&new->peeled) == DW_TAG_const_type;
		aliased |= dwarf_tag(&new->peeled) == DW_TAG_typedef;
		if (!sym_die_type(&new->peeled, &new->peeled))
			return &new->node.type;
	}
	classify_dwarf_type(new, aliased, depth);
	return &new->node.type;
}

static const struct sym_type *read_dwarf_target(struct sym_context *ctx __attribute__((unused)),
						struct sym_node *node)
{
	struct dwarf_node *self = (struct dwarf_node *)node;

	return sym_type_of_die(self->file, self->language, &self->peeled);
}

/* Old DWARF gives the offset as an expression that adds it. A union's members have none. */
static bool read_member_offset(Dwarf_Die *member, uint64_t *offset)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	*offset = 0;
	if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
		return true;
	if (dwarf_getlocation(&attribute, &ops, &count) || count != 1 ||
	    ops->atom != DW_OP_plus_uconst)
		return false;
	*offset = ops->number;
	return *offset <= INT32_MAX;
}

static void read_dwarf_member(struct dwarf_node *self, Dwarf_Die *die, struct sym_raw_member *raw)
{
	uint64_t offset;

	*raw = (struct sym_raw_member){
		.name = dwarf_tag(die) == DW_TAG_member ? dwarf_diename(die) : NULL,
		.type = sym_type_of_die(self->file, self->language, die),
		.bit_size = sym_die_number(die, DW_AT_bit_size),
		.inherited = dwarf_tag(die) == DW_TAG_inheritance ||
			     (self->language == SYM_LANGUAGE_GO &&
			      sym_die_flag(die, DW_AT_GO_EMBEDDED_FIELD)),
	};
	if (dwarf_tag(die) == DW_TAG_inheritance)
		raw->name = raw->type->name;
	if (!read_member_offset(die, &offset))
		raw->obstacle = sym_die_number(die, DW_AT_virtuality) ? VIRTUAL_BASE : NO_OFFSET;
	raw->bit_offset = 8 * offset + sym_die_number(die, DW_AT_data_bit_offset);
	/* The older attribute counts from the highest bit of a word of the member's size. */
	if (dwarf_hasattr(die, DW_AT_bit_offset))
		raw->bit_offset += 8 * (sym_die_number(die, DW_AT_byte_size) ?: raw->type->size) -
				   sym_die_number(die, DW_AT_bit_offset) - raw->bit_size;
}

static void read_dwarf_members(struct sym_context *ctx, struct sym_node *node,
			       struct sym_raw_members *all)
{
	struct dwarf_node *self = (struct dwarf_node *)node;
	struct sym_raw_member raw;
	Dwarf_Die die;

	sym_for_each_child(&die, &self->peeled) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_variant_part)
			node->hidden = RUST_ENUM;
		/* Before DWARF 5, a static member is one that is only declared. */
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    dwarf_hasattr(&die, DW_AT_declaration))
			continue;
		read_dwarf_member(self, &die, &raw);
		sym_append(ctx, all, raw);
	}
}

static void read_dwarf_enumerators(struct sym_context *ctx, struct sym_node *node)
{
	Dwarf_Die die;

	sym_for_each_child(&die, &((struct dwarf_node *)node)->peeled)
		if (dwarf_tag(&die) == DW_TAG_enumerator && dwarf_diename(&die))
			sym_append(ctx, &node->enumerators, (struct sym_enumerator){
				.name = dwarf_diename(&die),
				.value = sym_extend(&node->type, sym_die_number(&die, DW_AT_const_value)),
			});
}

struct dwarf_search {
	struct sym_file *file;
	const char *name;	/* qualified */
	enum sym_tag tag;
	bool exact;		/* @name leaves out none of the outer scopes */
	const struct sym_type *found;
	const struct sym_named_die *first, *rival;
	bool declared;
};

static enum sym_tag tag_of(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
		return SYM_TAG_STRUCT;
	case DW_TAG_union_type:
		return SYM_TAG_UNION;
	case DW_TAG_enumeration_type:
		return SYM_TAG_ENUM;
	default:
		return SYM_TAG_NONE;
	}
}

/* Searches @unit, or all units if that is NULL. */
static bool search_types(struct dwarf_search *s, struct sym_unit *unit)
{
	struct sym_named_die *named;

	for (named = sym_dies_named(s->file, unit, s->name); named && !s->rival; named = named->next) {
		const struct sym_type *candidate;

		if (named->is_variable || tag_of(&named->die) != s->tag ||
		    !sym_has_qualified_name(named, s->name, s->exact))
			continue;
		/* C++ allows only one definition of a name, and thousands of units may repeat it. */
		if (s->found && named->unit->language != SYM_LANGUAGE_C &&
		    sym_is_same_scope(named->scope, s->first->scope) && !sym_is_private(named->scope))
			continue;
		candidate = dwarf_type_of(s->file, named->unit->language, &named->die, 0);
		if (candidate->is_declaration && (s->tag || s->found)) {
			s->declared = true;
		} else if (!s->found || s->found->is_declaration) {
			s->found = candidate;
			s->first = named;
		} else if (!sym_same_layout(s->file->ctx, s->found, candidate)) {
			s->rival = named;
		}
	}
	return s->found;
}

static const char *describe_rivals(const struct dwarf_search *s)
{
	struct sym_context *ctx = s->file->ctx;

	if (!sym_is_same_scope(s->first->scope, s->rival->scope))
		return sym_format(ctx, "it may mean %s or %s", sym_qualified_name(ctx, s->first),
				  sym_qualified_name(ctx, s->rival));
	return sym_format(ctx, "%s and %s define it differently", sym_unit_name(s->first->unit),
			  sym_unit_name(s->rival->unit));
}

static const char *describe_undefined(const struct sym_file *file)
{
	return sym_format(file->ctx,
			  "the DWARF of %s does not define it; probe the library that does, or build the file that does with -g (for clang, -fstandalone-debug)",
			  file->path);
}

static void define_dwarf_type(struct sym_context *ctx, struct sym_node *node)
{
	struct dwarf_node *self = (struct dwarf_node *)node;
	struct dwarf_search s = {
		.file = self->file,
		.name = sym_qualified_die_name(ctx, &self->peeled),
		.tag = tag_of(&self->peeled),
		.exact = true,
	};

	search_types(&s, NULL);
	node->definition = s.rival ? NULL : s.found;
	node->undefined = s.rival ? describe_rivals(&s) : describe_undefined(self->file);
}

static const struct sym_type_reader dwarf_reader = {
	read_dwarf_target, read_dwarf_members, read_dwarf_enumerators, define_dwarf_type,
};

/* A name without a keyword is a typedef, or else a tag. One in no namespace comes first. */
static bool search_tags(struct dwarf_search *s, struct sym_unit *unit, enum sym_tag tag)
{
	for (int exact = 1; exact >= 0; exact--) {
		s->exact = exact;
		for (s->tag = tag; s->tag <= (tag ?: SYM_TAG_ENUM); s->tag++)
			if (search_types(s, unit))
				return true;
	}
	return false;
}

int sym_no_dwarf(struct sym_file *file, const char *what)
{
	if (sym_locate_dwarf(file))
		return sym_fail(file->ctx, ENODATA, "%s in %s%s", what, file->path,
				sym_dwarf_obstacle(file, 0));
	return sym_fail(file->ctx, ENODATA, "%s in %s, which has no DWARF" SYM_INSTALL_DWARF, what,
			file->path);
}

int sym_find_dwarf_type(struct sym_file *file, uint64_t near, const char *name,
			const struct sym_type **type)
{
	struct dwarf_search s = { .file = file, .name = sym_skip_qualifiers(name) };
	enum sym_tag tag = sym_take_tag(&s.name);
	struct sym_context *ctx = file->ctx;
	struct sym_suggestions nearest;
	struct sym_unit *home;

	if (!sym_has_dwarf(file))
		return sym_no_dwarf(file, sym_format(ctx, "the type %s is not known", name));
	home = near ? sym_home_unit(file, near) : NULL;
	if (!home || !search_tags(&s, home, tag))
		search_tags(&s, NULL, tag);
	if (!s.found && home && home->language == SYM_LANGUAGE_GO) {
		struct dwarf_search in_package = {
			.file = file, .name = sym_name_in_package(ctx, home, s.name),
		};

		if (search_tags(&in_package, NULL, tag))
			s = in_package;
	}
	if (s.rival)
		return sym_fail(ctx, ENOTUNIQ, "%s is ambiguous in %s: %s", name, file->path,
				describe_rivals(&s));
	*type = s.found;
	if (s.found)
		return 0;
	if (s.declared)
		return sym_fail(ctx, ENODATA, "%s is only declared, and %s", name,
				describe_undefined(file));
	sym_suggest_init(&nearest, ctx, s.name);
	sym_suggest_dies(file, false, &nearest);
	return sym_fail(ctx, ENOENT, "%s has no type '%s'%s", file->path, name,
			sym_suggestion(&nearest, "; DWARF has only the types that the code uses"));
}

void sym_dwarf_declared(struct sym_file *file, uint64_t start, struct sym_declared *declared)
{
	struct sym_subprogram *function = sym_find_subprogram(file, start);
	struct sym_signature signature;
	enum sym_language language;

	if (!function || !sym_read_signature(function, true, &signature))
		return;
	language = function->unit->language;
	declared->result = signature.result.addr ? sym_type_of_die(file, language, &signature.result) :
						   sym_void_type();
	for (size_t i = 0; i < signature.n; i++)
		sym_append(file->ctx, &declared->params, (struct sym_declared_param){
			dwarf_diename(&signature.params[i]) ?: "",
			sym_type_of_die(file, language, &signature.params[i]),
		});
}
