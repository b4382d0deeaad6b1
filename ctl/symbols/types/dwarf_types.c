// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a function's prototype from DWARF, as values and as text.
 *
 * A calling convention does not care how a type is nested, only which numbers and
 * pointers lie at which offsets. So each parameter is flattened into a list of
 * scalars, through typedefs, members, base classes and arrays. On the way it is
 * marked if the language passes it in a special manner: by reference, as C++ does
 * with a class that has a destructor or a copy constructor, or always in memory.
 *
 * A type that is not understood, or whose passing the language leaves open, is marked
 * as opaque rather than guessed at. DWARF is untrusted and its types may form a
 * cycle, so both the depth and the number of members that are visited are bounded.
 */
#include <dwarf.h>

#include "symbols/types/types.h"

#define MAX_DEPTH	16
#define MAX_MEMBERS	4096	/* visited for one value; types may form a cycle */

struct flattener {
	struct sym_value *value;
	int language;
	int budget;		/* how many more members may be visited */
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type);
}

static bool peeled_type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	return type_of(die, type) && !dwarf_peel_type(type, type);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

static bool flag_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool value;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &value) && value;
}

static int language_of(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;
}

static void add_scalar(struct flattener *f, uint64_t offset, uint64_t size, enum tracectl_type type)
{
	if (size <= 16 && size > f->value->align)
		f->value->align = size;
	sym_add_scalar(f->value, offset, size, type);
}

static void flatten_base(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size)
{
	const char *name = dwarf_diename(type);

	switch (number_of(type, DW_AT_encoding)) {
	case DW_ATE_complex_float:
		add_scalar(f, offset, size / 2, TRACECTL_TYPE_FLOAT);
		add_scalar(f, offset + size / 2, size / 2, TRACECTL_TYPE_FLOAT);
		f->value->opaque |= size > 16;
		break;
	case DW_ATE_float:
		add_scalar(f, offset, size, TRACECTL_TYPE_FLOAT);
		if (SYM_LONG_DOUBLE_IN_MEMORY && size > 8 && name && !strcmp(name, "long double"))
			f->value->in_memory = true;
		else
			f->value->opaque |= size > 8;
		break;
	case DW_ATE_signed:
	case DW_ATE_signed_char:
		add_scalar(f, offset, size, TRACECTL_TYPE_SIGNED);
		break;
	default:
		add_scalar(f, offset, size, TRACECTL_TYPE_UNSIGNED);
	}
}

static bool points_to_string(Dwarf_Die *pointer)
{
	const char *name;
	Dwarf_Die target;

	if (dwarf_tag(pointer) != DW_TAG_pointer_type || !peeled_type_of(pointer, &target))
		return false;
	name = dwarf_diename(&target);
	return dwarf_tag(&target) == DW_TAG_base_type && name && !strcmp(name, "char");
}

/* Whether a member function makes C++ pass the class by its address. */
static bool is_nontrivial(Dwarf_Die *class, Dwarf_Die *method)
{
	const char *name = dwarf_diename(method), *class_name = dwarf_diename(class);
	Dwarf_Die param, type;

	if (number_of(method, DW_AT_virtuality))
		return true;
	if (!name || !class_name || flag_of(method, DW_AT_artificial) ||
	    flag_of(method, DW_AT_deleted) ||
	    number_of(method, DW_AT_defaulted) == DW_DEFAULTED_in_class)
		return false;
	if (name[0] == '~')
		return true;
	/* A copy or move constructor takes "this", and then a reference to the class. */
	return !strncmp(name, class_name, strcspn(class_name, "<")) &&
	       !dwarf_child(method, &param) && !dwarf_siblingof(&param, &param) &&
	       peeled_type_of(&param, &type) &&
	       (dwarf_tag(&type) == DW_TAG_reference_type ||
		dwarf_tag(&type) == DW_TAG_rvalue_reference_type) &&
	       peeled_type_of(&type, &type) && type.addr == class->addr;
}

static void flatten_type(struct flattener *f, Dwarf_Die *owner, uint64_t offset, int depth);

static void flatten_members(struct flattener *f, Dwarf_Die *type, uint64_t offset, int depth)
{
	Dwarf_Word convention = number_of(type, DW_AT_calling_convention);
	Dwarf_Die member;

	f->value->aggregate = true;
	f->value->by_reference |= convention == DW_CC_pass_by_reference;
	/* Rust's ABI is not specified beyond scalars. */
	f->value->opaque |= f->language == DW_LANG_Rust;
	if (dwarf_child(type, &member))
		return;
	do {
		int tag = dwarf_tag(&member);

		if (tag == DW_TAG_subprogram && !convention)
			f->value->by_reference |= is_nontrivial(type, &member);
		else if ((tag == DW_TAG_member && !flag_of(&member, DW_AT_declaration)) ||
			 tag == DW_TAG_inheritance)
			flatten_type(f, &member,
				     offset + number_of(&member, DW_AT_data_member_location) +
				     number_of(&member, DW_AT_data_bit_offset) / 8, depth + 1);
	} while (--f->budget > 0 && !dwarf_siblingof(&member, &member));
}

static void flatten_array(struct flattener *f, Dwarf_Die *type, uint64_t offset, uint64_t size,
			  int depth)
{
	size_t first = f->value->nr_scalars, i;
	Dwarf_Word element_size = 0;
	Dwarf_Die element;

	f->value->aggregate = true;
	f->value->opaque |= flag_of(type, DW_AT_GNU_vector) || f->language == DW_LANG_Rust;
	if (!size)
		return;
	flatten_type(f, type, offset, depth + 1);
	if (peeled_type_of(type, &element))
		dwarf_aggregate_size(&element, &element_size);
	if (element_size == size)
		return;
	f->value->in_memory |= f->language == DW_LANG_Go;
	/* Of the other elements it matters only whether they are floating-point. */
	for (i = first; i < f->value->nr_scalars; i++)
		if (f->value->scalars[i].type != TRACECTL_TYPE_FLOAT)
			break;
	sym_add_scalar(f->value, offset, size,
		       i < f->value->nr_scalars ? TRACECTL_TYPE_HEX : TRACECTL_TYPE_FLOAT);
}

/* Adds the scalars in the type of @owner. */
static void flatten_type(struct flattener *f, Dwarf_Die *owner, uint64_t offset, int depth)
{
	Dwarf_Word size;
	Dwarf_Die type;

	if (depth > MAX_DEPTH || f->budget <= 0 || !peeled_type_of(owner, &type)) {
		f->value->opaque = true;
		return;
	}
	if (dwarf_aggregate_size(&type, &size))
		size = 0;
	if (!depth)
		f->value->size = size;

	switch (dwarf_tag(&type)) {
	case DW_TAG_base_type:
		flatten_base(f, &type, offset, size);
		break;
	case DW_TAG_enumeration_type:
		add_scalar(f, offset, size,
			   size >= 4 ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		f->value->opaque |= flag_of(&type, DW_AT_declaration);
		flatten_members(f, &type, offset, depth);
		break;
	case DW_TAG_array_type:
		flatten_array(f, &type, offset, size, depth);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
	case DW_TAG_subroutine_type:	/* a Go func */
	case DW_TAG_unspecified_type:	/* nullptr_t */
		add_scalar(f, offset, 8,
			   points_to_string(&type) ? TRACECTL_TYPE_STR : TRACECTL_TYPE_PTR);
		if (!depth)
			f->value->size = 8;
		break;
	default:
		f->value->opaque = true;
	}
}

static void describe_dwarf_value(Dwarf_Die *owner, int language, struct sym_value *value)
{
	struct flattener f = { value, language, MAX_MEMBERS };

	*value = (struct sym_value){ .name = dwarf_diename(owner) };
	flatten_type(&f, owner, 0, 0);
	if (value->opaque && !value->size)
		value->size = 8;
	/* An empty class takes up a byte, but is not passed. */
	if (value->aggregate && !value->nr_scalars && !value->by_reference && !value->opaque)
		value->size = 0;
}

struct parameters {
	Dwarf_Die v[SYM_MAX_PARAMS];
	size_t n;
	Dwarf_Die result;	/* the DIE with the result's type; .addr is NULL for void */
	bool variadic;
};

static void collect_parameters(Dwarf_Die *parent, struct parameters *params, bool nested)
{
	Dwarf_Die die;

	if (dwarf_child(parent, &die))
		return;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_GNU_formal_parameter_pack && !nested)
			collect_parameters(&die, params, true);
		params->variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag != DW_TAG_formal_parameter)
			continue;
		/* Go lists its results as parameters with this flag. */
		if (flag_of(&die, DW_AT_variable_parameter)) {
			if (!params->result.addr)
				params->result = die;
		} else if (params->n < SYM_MAX_PARAMS) {
			params->v[params->n++] = die;
		}
	} while (!dwarf_siblingof(&die, &die));
}

/* Returns the language, or -1 if the function has no prototype. */
static int find_parameters(struct sym_file *file, uint64_t address, struct parameters *params)
{
	Dwarf_Attribute attribute;
	Dwarf_Die function, type;
	int language;

	*params = (struct parameters){ 0 };
	if (!sym_dwarf_function(file, address, &function))
		return -1;
	language = language_of(&function);
	if (language == DW_LANG_Mips_Assembler)
		return -1;
	/*
	 * A concrete copy of a function may list the parameters in another order, so
	 * they are taken from its abstract origin. That does not hold for a C++
	 * method, whose origin has hidden parameters that the copy drops, or for Go.
	 */
	if (!dwarf_hasattr_integrate(&function, DW_AT_object_pointer) &&
	    dwarf_attr(&function, DW_AT_abstract_origin, &attribute) &&
	    dwarf_formref_die(&attribute, &type) && language != DW_LANG_Go)
		function = type;
	if (type_of(&function, &type))
		params->result = function;
	collect_parameters(&function, params, false);
	return language;
}

bool sym_dwarf_prototype(struct sym_file *file, uint64_t address, struct sym_prototype *prototype)
{
	struct parameters params;
	int language = find_parameters(file, address, &params);
	size_t i;

	if (language < 0)
		return false;
	prototype->result = (struct sym_value){ 0 };
	if (params.result.addr)
		describe_dwarf_value(&params.result, language, &prototype->result);
	for (i = 0; i < params.n; i++)
		describe_dwarf_value(&params.v[i], language, &prototype->params[i]);
	prototype->nr_params = params.n;
	return true;
}

/* Writes the type of @owner. */
static void write_dwarf_type(Dwarf_Die *owner, bool keywords, struct sym_text *text, int depth)
{
	const char *before = NULL, *after = NULL;
	Dwarf_Die type, inner;

	if (depth > MAX_DEPTH || !type_of(owner, &type)) {
		sym_text_word(text, "void");
		return;
	}
	switch (dwarf_tag(&type)) {
	case DW_TAG_const_type:
		if (!type_of(&type, &inner) || dwarf_tag(&inner) != DW_TAG_pointer_type)
			before = "const";
		break;
	case DW_TAG_pointer_type:
		after = "*";
		break;
	case DW_TAG_reference_type:
		after = "&";
		break;
	case DW_TAG_rvalue_reference_type:
		after = "&&";
		break;
	case DW_TAG_array_type:
		after = "[]";
		break;
	case DW_TAG_structure_type:
		before = keywords ? "struct" : NULL;
		break;
	case DW_TAG_union_type:
		before = keywords ? "union" : NULL;
		break;
	case DW_TAG_enumeration_type:
		before = keywords ? "enum" : NULL;
		break;
	}
	sym_text_word(text, before);
	if (dwarf_diename(&type)) {
		sym_text_word(text, dwarf_diename(&type));
	} else if (dwarf_tag(&type) == DW_TAG_subroutine_type) {
		sym_text_word(text, "function");
	} else if (dwarf_haschildren(&type) > 0 && !after) {
		sym_text_word(text, "{...}");
	} else {
		write_dwarf_type(&type, keywords, text, depth + 1);
		sym_text_word(text, after);
	}
}

bool sym_dwarf_declaration(struct sym_file *file, uint64_t address, struct sym_text *text)
{
	const int c17 = 0x2c;
	struct parameters params;
	int language = find_parameters(file, address, &params);
	bool c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
		 language == DW_LANG_C11 || language == c17;
	size_t i;

	if (language < 0)
		return false;
	text->n = 0;
	if (params.result.addr)
		write_dwarf_type(&params.result, c, text, 0);
	else
		sym_text_word(text, "void");
	sym_text_word(text, c && !params.n && !params.variadic ? "(void" : "(");
	for (i = 0; i < params.n; i++) {
		sym_text_add(text, i ? ", " : "");
		write_dwarf_type(&params.v[i], c, text, 0);
		sym_text_word(text, dwarf_diename(&params.v[i]));
	}
	sym_text_add(text, !params.variadic ? ")" : params.n ? ", ...)" : "...)");
	return true;
}
