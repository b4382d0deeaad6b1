// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reducing a type in DWARF to what a calling convention needs to know.
 *
 * A calling convention does not care how a type is nested, only which numbers and
 * pointers lie at which offsets. So each parameter is flattened into a list of
 * scalars, through typedefs, members, base classes and arrays. On the way it is
 * marked if the language passes it in a special manner: by reference, as C++ does
 * with a class that cannot be copied byte by byte, or always in memory.
 *
 * A type that is not understood, or whose passing the language leaves open, is marked
 * as opaque rather than guessed at. DWARF is untrusted and its types may form a
 * cycle, so both the depth and the number of members that are visited are bounded.
 *
 * libdw's helpers for peeling and measuring types are not used, because they stop at
 * a type unit, and cannot measure an array in a unit that dwz has made.
 */
#include "symbols/types/die.h"

#define MAX_DEPTH	16
#define MAX_ALIASES	64	/* typedefs and qualifiers in a row */
#define MAX_MEMBERS	4096	/* visited for one value */

#define RUST_AGGREGATE	"Rust does not specify how it passes structures, and DWARF does not say where this value is"
#define UNDEFINED_TYPE	"DWARF lacks the definition of its type, or of that of a value before it"

struct flattener {
	struct sym_value *value;
	enum sym_language language;
	int budget;		/* how many more members may be visited */
};

bool sym_die_type(Dwarf_Die *owner, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), type))
		return false;
	return !dwarf_hasattr(type, DW_AT_signature) || sym_die_follow(type, DW_AT_signature, type);
}

enum peeled { PEELED_TYPE, PEELED_VOID, PEELED_BROKEN };

/* Gives the type of @owner without its typedefs and qualifiers. @type may be @owner. */
static enum peeled peel_type(Dwarf_Die *owner, Dwarf_Die *type)
{
	Dwarf_Die at = *owner;

	for (int i = 0; i < MAX_ALIASES; i++) {
		if (!sym_die_type(&at, type))
			return dwarf_hasattr_integrate(&at, DW_AT_type) ? PEELED_BROKEN : PEELED_VOID;
		switch (dwarf_tag(type)) {
		case DW_TAG_typedef:
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
		case DW_TAG_immutable_type:
			at = *type;
			break;
		default:
			return PEELED_TYPE;
		}
	}
	return PEELED_BROKEN;
}

static bool has_type(Dwarf_Die *owner, Dwarf_Die *type)
{
	return peel_type(owner, type) == PEELED_TYPE;
}

static bool is_named(Dwarf_Die *die, const char *name)
{
	return !strcmp(dwarf_diename(die) ?: "", name);
}

static bool is_pointer(Dwarf_Die *type)
{
	switch (dwarf_tag(type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_subroutine_type:	/* a Go func */
		return true;
	case DW_TAG_unspecified_type:
		return is_named(type, "decltype(nullptr)");
	default:
		return false;
	}
}

/* Returns 0 if the size is not known. */
static uint64_t size_of(Dwarf_Die *type, int depth)
{
	uint64_t size = is_pointer(type) ? 8 : sym_die_number(type, DW_AT_byte_size);
	Dwarf_Die inner;

	if (size || depth > MAX_DEPTH || !has_type(type, &inner))
		return size;
	if (dwarf_tag(type) == DW_TAG_enumeration_type)
		return size_of(&inner, depth + 1);
	if (dwarf_tag(type) != DW_TAG_array_type)
		return 0;
	size = size_of(&inner, depth + 1);
	sym_for_each_child(&inner, type) {
		if (dwarf_hasattr(&inner, DW_AT_upper_bound))
			size *= sym_die_number(&inner, DW_AT_upper_bound) + 1;
		else
			size *= sym_die_number(&inner, DW_AT_count);
	}
	return size;
}

static void make_opaque(struct flattener *f, const char *obstacle)
{
	f->value->opaque = f->value->opaque ?: obstacle;
}

static void align_to(struct flattener *f, uint64_t align)
{
	if (align > f->value->align && align <= SYM_PAGE_SIZE)
		f->value->align = align;
}

static void add_scalar(struct flattener *f, uint64_t offset, uint64_t size, enum tracectl_type type)
{
	if (size && size <= 16) {
		align_to(f, size);
		f->value->misaligned |= offset % size;
	}
	sym_add_scalar(f->value, offset, size, type, false);
}

static void flatten_float(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	add_scalar(f, offset, size, TRACECTL_TYPE_FLOAT);
	if (size <= 8)
		return;
	if (SYM_LONG_DOUBLE_IN_MEMORY &&
	    (is_named(type, "long double") || is_named(type, "_Float64x")))
		f->value->extended = true;
	else
		make_opaque(f, SYM_UNKNOWN_TYPE);
}

static void flatten_base(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	switch (sym_die_number(type, DW_AT_encoding)) {
	case DW_ATE_complex_float:
		add_scalar(f, offset, size / 2, TRACECTL_TYPE_FLOAT);
		add_scalar(f, offset + size / 2, size / 2, TRACECTL_TYPE_FLOAT);
		if (size > 16)
			make_opaque(f, SYM_UNKNOWN_TYPE);
		break;
	case DW_ATE_float:
		flatten_float(f, type, offset, size);
		break;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		add_scalar(f, offset, size, TRACECTL_TYPE_SIGNED);
		break;
	case DW_ATE_address:
	case DW_ATE_boolean:
	case DW_ATE_unsigned:
	case DW_ATE_unsigned_char:
	case DW_ATE_UTF:
		add_scalar(f, offset, size, TRACECTL_TYPE_UNSIGNED);
		break;
	default:
		add_scalar(f, offset, size, TRACECTL_TYPE_UNSIGNED);
		make_opaque(f, SYM_UNKNOWN_TYPE);
	}
}

/* Old or strict DWARF does not give the underlying type, and then the constants must tell. */
bool sym_is_signed_enum(Dwarf_Die *type)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding;
	Dwarf_Sword value;
	Dwarf_Die inner;

	encoding = sym_die_number(has_type(type, &inner) ? &inner : type, DW_AT_encoding);
	if (encoding)
		return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	sym_for_each_child(&inner, type)
		if (dwarf_attr(&inner, DW_AT_const_value, &attribute) &&
		    dwarf_whatform(&attribute) == DW_FORM_sdata &&
		    !dwarf_formsdata(&attribute, &value) && value < 0)
			return true;
	return false;
}

/* A char of Rust has four bytes. */
static bool points_to_string(Dwarf_Die *pointer)
{
	Dwarf_Die target;

	return dwarf_tag(pointer) == DW_TAG_pointer_type && has_type(pointer, &target) &&
	       dwarf_tag(&target) == DW_TAG_base_type && is_named(&target, "char") &&
	       dwarf_bytesize(&target) == 1;
}

/* This is what the member functions of a C++ class say about copying it. */
struct copying {
	bool nontrivial;	/* a copy or its destruction runs code of the class */
	bool perhaps;		/* it does if a constructor's other parameters have defaults */
	bool allowed;		/* a copy or move constructor is declared, and not deleted */
	bool forbidden;		/* one is deleted, or a move assignment suppresses it */
};

/*
 * Returns the tag of the reference if the first parameter of @method refers to its own
 * class, and otherwise 0. *@more says that other parameters follow.
 */
static int takes_own_class(Dwarf_Die *class, Dwarf_Die *method, bool *more)
{
	Dwarf_Die param, type;
	int tag;

	if (dwarf_child(method, &param))
		return 0;
	while (dwarf_tag(&param) != DW_TAG_formal_parameter || sym_die_flag(&param, DW_AT_artificial))
		if (dwarf_siblingof(&param, &param))
			return 0;
	if (!has_type(&param, &type))
		return 0;
	tag = dwarf_tag(&type);
	if ((tag != DW_TAG_reference_type && tag != DW_TAG_rvalue_reference_type) ||
	    !has_type(&type, &type) || type.addr != class->addr)
		return 0;
	*more = !dwarf_siblingof(&param, &param);
	return tag;
}

/* The name of a constructor is that of its class, without the template's arguments. */
static bool is_constructor_name(const char *name, const char *class_name)
{
	size_t length = strcspn(class_name, "<");

	return !strncmp(name, class_name, length) && !name[length];
}

static void examine_method(Dwarf_Die *class, Dwarf_Die *method, struct copying *copying)
{
	const char *name = dwarf_diename(method) ?: "";
	bool deleted = sym_die_flag(method, DW_AT_deleted), more = false;
	bool provided = !deleted && !sym_die_flag(method, DW_AT_artificial) &&
			sym_die_number(method, DW_AT_defaulted) != DW_DEFAULTED_in_class;

	if (sym_die_number(method, DW_AT_virtuality) || (name[0] == '~' && provided)) {
		copying->nontrivial = true;
	} else if (!strcmp(name, "operator=")) {
		copying->forbidden |= !sym_die_flag(method, DW_AT_artificial) &&
			takes_own_class(class, method, &more) == DW_TAG_rvalue_reference_type;
	} else if (is_constructor_name(name, dwarf_diename(class) ?: "") &&
		   takes_own_class(class, method, &more)) {
		copying->perhaps |= more && provided;
		copying->nontrivial |= !more && provided;
		copying->allowed |= !more && !deleted;
		copying->forbidden |= !more && deleted;
	}
}

static void flatten_type(struct flattener *f, Dwarf_Die *owner, uint64_t offset, int depth);

static void flatten_member(struct flattener *f, Dwarf_Die *member, uint64_t offset, int depth)
{
	uint64_t bits = sym_die_number(member, DW_AT_bit_size);
	uint64_t first = sym_die_number(member, DW_AT_data_bit_offset);
	Dwarf_Die type;

	offset += sym_die_number(member, DW_AT_data_member_location);
	align_to(f, sym_die_number(member, DW_AT_alignment));
	if (!bits) {
		flatten_type(f, member, offset + first / 8, depth);
		return;
	}
	/* The older attribute counts from the highest bit of a word of the member's size. */
	if (dwarf_hasattr(member, DW_AT_bit_offset)) {
		first = sym_die_number(member, DW_AT_byte_size) ?:
			has_type(member, &type) ? size_of(&type, 0) : 0;
		first = 8 * first - sym_die_number(member, DW_AT_bit_offset) - bits;
	}
	sym_add_scalar(f->value, offset + first / 8, (first % 8 + bits + 7) / 8, TRACECTL_TYPE_HEX,
		       true);
}

/* A reference to a slice, a str or a trait object is two words, and passed as such. */
static bool is_rust_fat_pointer(Dwarf_Die *type, uint64_t size)
{
	const char *name = dwarf_diename(type) ?: "";

	return size == 16 && (name[0] == '&' || name[0] == '*');
}

static void flatten_members(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size,
			    int depth)
{
	Dwarf_Word convention = sym_die_number(type, DW_AT_calling_convention);
	struct copying copying = { .nontrivial = convention == DW_CC_pass_by_reference };
	Dwarf_Die member;

	f->value->aggregate = true;
	align_to(f, sym_die_number(type, DW_AT_alignment));
	if (dwarf_hasattr(type, DW_AT_declaration))
		make_opaque(f, UNDEFINED_TYPE);
	if (f->language == SYM_LANGUAGE_RUST && !is_rust_fat_pointer(type, size))
		make_opaque(f, RUST_AGGREGATE);
	/* gcc leaves out the members of a transparent union, which are pointers. */
	if (f->language == SYM_LANGUAGE_C && size && dwarf_haschildren(type) <= 0 &&
	    dwarf_tag(type) == DW_TAG_union_type)
		sym_add_scalar(f->value, offset, size, TRACECTL_TYPE_HEX, true);

	sym_for_each_child(&member, type) {
		int tag = dwarf_tag(&member);

		if (--f->budget <= 0) {
			make_opaque(f, SYM_UNKNOWN_TYPE);
			break;
		}
		if (tag == DW_TAG_subprogram && !convention && f->language == SYM_LANGUAGE_CXX)
			examine_method(type, &member, &copying);
		else if (tag == DW_TAG_inheritance && sym_die_number(&member, DW_AT_virtuality))
			copying.nontrivial = true;
		else if (tag == DW_TAG_inheritance ||
			 (tag == DW_TAG_member && !dwarf_hasattr(&member, DW_AT_declaration)))
			flatten_member(f, &member, offset, depth + 1);
	}
	if (copying.nontrivial || (copying.forbidden && !copying.allowed))
		f->value->by_reference = true;
	else if (copying.perhaps)
		make_opaque(f, SYM_UNKNOWN_TYPE);
}

static void flatten_array(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size,
			  int depth)
{
	size_t first = f->value->nr_scalars, i;
	Dwarf_Die element;

	f->value->aggregate = true;
	if (f->language == SYM_LANGUAGE_RUST)
		make_opaque(f, RUST_AGGREGATE);
	if (sym_die_flag(type, DW_AT_GNU_vector))
		make_opaque(f, SYM_UNKNOWN_TYPE);
	if (!has_type(type, &element) || dwarf_hasattr(&element, DW_AT_declaration))
		make_opaque(f, UNDEFINED_TYPE);
	else if (size)
		flatten_type(f, type, offset, depth + 1);
	if (!size || !has_type(type, &element) || size_of(&element, 0) == size)
		return;
	f->value->in_memory |= f->language == SYM_LANGUAGE_GO;
	/* Of the other elements it matters only whether they are floating-point. */
	for (i = first; i < f->value->nr_scalars; i++)
		if (f->value->scalars[i].type != TRACECTL_TYPE_FLOAT)
			break;
	sym_add_scalar(f->value, offset, size,
		       i < f->value->nr_scalars ? TRACECTL_TYPE_HEX : TRACECTL_TYPE_FLOAT, true);
}

/* Adds the scalars in the type of @owner. */
static void flatten_type(struct flattener *f, Dwarf_Die *owner, uint64_t offset, int depth)
{
	Dwarf_Die type;
	enum peeled peeled = depth > MAX_DEPTH ? PEELED_BROKEN : peel_type(owner, &type);
	uint64_t size;

	if (peeled != PEELED_TYPE) {
		if (depth || peeled == PEELED_BROKEN)
			make_opaque(f, UNDEFINED_TYPE);
		return;
	}
	size = size_of(&type, 0);
	if (!depth)
		f->value->size = size;

	switch (dwarf_tag(&type)) {
	case DW_TAG_base_type:
		flatten_base(f, &type, offset, size);
		break;
	case DW_TAG_enumeration_type:
		if (!size && f->language != SYM_LANGUAGE_RUST)
			make_opaque(f, UNDEFINED_TYPE);
		add_scalar(f, offset, size,
			   sym_is_signed_enum(&type) ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		flatten_members(f, &type, offset, size, depth);
		break;
	case DW_TAG_array_type:
		flatten_array(f, &type, offset, size, depth);
		break;
	default:
		if (is_pointer(&type))
			add_scalar(f, offset, size,
				   points_to_string(&type) ? TRACECTL_TYPE_STR : TRACECTL_TYPE_PTR);
		else
			make_opaque(f, SYM_UNKNOWN_TYPE);
	}
}

void sym_describe_value(Dwarf_Die *owner, enum sym_language language, struct sym_value *value)
{
	struct flattener f = { value, language, MAX_MEMBERS };

	*value = (struct sym_value){ .rust = language == SYM_LANGUAGE_RUST };
	flatten_type(&f, owner, 0, 0);
	if (value->opaque && !value->size)
		value->size = 8;
	/* What is passed by its address needs no more to be known of it. */
	if (value->by_reference)
		value->opaque = NULL;
	/* An empty class takes up a byte, but is not passed. */
	if (value->aggregate && !value->nr_scalars && !value->by_reference && !value->opaque)
		value->size = 0;
}
