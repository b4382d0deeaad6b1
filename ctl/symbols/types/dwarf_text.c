// SPDX-License-Identifier: GPL-2.0-only
/* Writing a function's prototype from DWARF as a declaration in C, for a listing. */
#include "symbols/types/die.h"

#define MAX_DEPTH	16

static void write_dwarf_type(Dwarf_Die *owner, bool keywords, struct sym_text *text, int depth);

static void write_type_die(Dwarf_Die type, bool keywords, struct sym_text *text, int depth)
{
	const char *before = NULL, *after = NULL;
	Dwarf_Die inner;

	switch (dwarf_tag(&type)) {
	case DW_TAG_const_type:
		if (!sym_die_type(&type, &inner) || dwarf_tag(&inner) != DW_TAG_pointer_type)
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

/* Writes the type of @owner. */
static void write_dwarf_type(Dwarf_Die *owner, bool keywords, struct sym_text *text, int depth)
{
	Dwarf_Die type;

	if (depth <= MAX_DEPTH && sym_die_type(owner, &type))
		write_type_die(type, keywords, text, depth);
	else
		sym_text_word(text, "void");
}

void sym_write_dwarf_type(Dwarf_Die *type, bool keywords, struct sym_text *text)
{
	write_type_die(*type, keywords, text, 0);
}

bool sym_dwarf_declaration(struct sym_file *file, uint64_t address, struct sym_text *text)
{
	struct sym_subprogram *function = sym_find_subprogram(file, address);
	struct sym_signature signature;
	bool c;

	if (!function || !sym_read_signature(function, true, &signature))
		return false;
	c = function->unit->language == SYM_LANGUAGE_C;
	text->n = 0;
	if (signature.result.addr)
		write_dwarf_type(&signature.result, c, text, 0);
	else
		sym_text_word(text, "void");
	sym_text_word(text, c && !signature.n && !signature.variadic ? "(void" : "(");
	for (size_t i = 0; i < signature.n; i++) {
		sym_text_add(text, i ? ", " : "");
		write_dwarf_type(&signature.params[i], c, text, 0);
		sym_text_word(text, dwarf_diename(&signature.params[i]));
	}
	sym_text_add(text, !signature.variadic ? ")" : signature.n ? ", ...)" : "...)");
	return true;
}
