// SPDX-License-Identifier: GPL-2.0-only
/* Finding the DIEs of a function's parameters and result, and whether it has a prototype. */
#include "symbols/types/die.h"

static void collect_parameters(Dwarf_Die *parent, struct sym_signature *signature, bool nested)
{
	Dwarf_Die die;

	sym_for_each_child(&die, parent) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_GNU_formal_parameter_pack && !nested)
			collect_parameters(&die, signature, true);
		signature->variadic |= tag == DW_TAG_unspecified_parameters;
		if (tag != DW_TAG_formal_parameter)
			continue;
		/* Go lists its results as parameters with this flag. */
		if (sym_die_flag(&die, DW_AT_variable_parameter)) {
			if (!signature->result.addr)
				signature->result = die;
		} else if (signature->n < SYM_MAX_PARAMS) {
			signature->params[signature->n++] = die;
		} else {
			signature->truncated = true;
		}
	}
}

/*
 * A function with no result and no parameters may be just that. But so is every function
 * in DWARF that was made only for backtraces, and a thunk that the compiler wrote.
 */
static bool is_truly_void(struct sym_subprogram *function)
{
	Dwarf_Die *die = &function->die, origin, unit, child;

	if (sym_die_flag(die, DW_AT_artificial) || dwarf_hasattr_integrate(die, DW_AT_trampoline))
		return false;
	if (function->unit->has_types || function->unit->language == SYM_LANGUAGE_GO ||
	    sym_die_flag(die, DW_AT_prototyped))
		return true;
	/* After link-time optimization the types are in the unit of the source file. */
	if (sym_die_follow(die, DW_AT_abstract_origin, &origin) && origin.cu != die->cu &&
	    dwarf_diecu(&origin, &unit, NULL, NULL))
		sym_for_each_child(&child, &unit)
			if (dwarf_tag(&child) == DW_TAG_base_type)
				return true;
	return false;
}

bool sym_read_signature(struct sym_subprogram *function, bool with_params,
			struct sym_signature *signature)
{
	enum sym_language language = function->unit->language;
	Dwarf_Die source = function->die;

	memset(signature, 0, offsetof(struct sym_signature, params));
	if (language == SYM_LANGUAGE_ASSEMBLY)
		return false;
	if (dwarf_hasattr_integrate(&source, DW_AT_type))
		signature->result = source;
	if (!with_params && (signature->result.addr || sym_die_flag(&source, DW_AT_prototyped)))
		return true;
	/*
	 * A concrete copy of a function may list the parameters in another order, so
	 * they are taken from its abstract origin. That does not hold for a C++
	 * method, whose origin has hidden parameters that the copy drops, or for Go.
	 */
	if (language != SYM_LANGUAGE_GO && dwarf_hasattr(&source, DW_AT_abstract_origin) &&
	    !dwarf_hasattr_integrate(&source, DW_AT_object_pointer) &&
	    !sym_die_follow(&source, DW_AT_abstract_origin, &source))
		return false;
	collect_parameters(&source, signature, false);
	return signature->result.addr || signature->n || is_truly_void(function);
}

bool sym_has_parameter(struct sym_file *file, uint64_t start, const char *name)
{
	struct sym_subprogram *function = sym_find_subprogram(file, start);
	Dwarf_Die source, die;

	if (!function)
		return false;
	source = function->die;
	sym_die_follow(&function->die, DW_AT_abstract_origin, &source);
	sym_for_each_child(&die, &source)
		if (dwarf_tag(&die) == DW_TAG_formal_parameter &&
		    !strcmp(dwarf_diename(&die) ?: "", name))
			return true;
	return false;
}
