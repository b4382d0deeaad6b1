// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading the prototype of one compiled copy of a function from DWARF.
 *
 * DWARF gives the signature that the source has, and compilers depart from it. gcc
 * does so only in a clone, which gets a name of its own. LLVM removes the unused
 * parameters and the unused result of a function that no other file can call, and
 * keeps the name; only newer releases mark that, with DW_CC_nocall. Go adds a
 * parameter to a generic function. So beside the types, a prototype carries the
 * location of each parameter and says how far the calling convention can be trusted.
 */
#include "symbols/types/die.h"

#define GO_DICTIONARY_BEHIND_RECEIVER	20	/* the release that put it there */

#define FOREIGN		"the function has a calling convention of its own, and DWARF does not say where this value is"
#define COROUTINE	"this part of a coroutine takes the coroutine's frame, not its parameters"

/* Many functions return the same type, so each is flattened once. */
static void describe_result(struct sym_file *file, const struct sym_unit *unit, Dwarf_Die *owner,
			    struct sym_value *value)
{
	const struct sym_value *known = NULL;
	Dwarf_Die type = { 0 };

	if (sym_die_type(owner, &type))
		known = table_find(&file->dwarf->results, (uintptr_t)type.addr);
	if (known) {
		*value = *known;
		return;
	}
	sym_describe_value(owner, unit->language, value);
	if (type.addr)
		sym_table_put(file->ctx, &file->dwarf->results, (uintptr_t)type.addr,
			      sym_copy(file->ctx, value, sizeof(*value)));
}

static void describe_parameter(struct sym_subprogram *function, Dwarf_Die *die,
			       struct sym_value *value)
{
	enum sym_language language = function->unit->language;

	sym_describe_value(die, language, value);
	value->name = dwarf_diename(die);
	if (!dwarf_hasattr_integrate(die, DW_AT_type)) {
		value->opaque = SYM_UNKNOWN_TYPE;
		value->size = 8;
	}
	/* A definition in the old style of C gets its floats as doubles. */
	if (language == SYM_LANGUAGE_C && value->size == 4 && value->float_bytes &&
	    !value->aggregate && !sym_die_flag(&function->die, DW_AT_prototyped) &&
	    function->die.cu == die->cu) {
		value->size = 8;
		value->nr_scalars = 0;
		sym_add_scalar(value, 0, 8, TRACECTL_TYPE_FLOAT, false);
	}
}

/* clang gives these parts the DWARF of the coroutine itself. */
static bool is_coroutine_part(const char *symbol)
{
	static const char *const suffixes[] = { ".resume", ".destroy", ".cleanup" };

	for (const char *dot = strchr(symbol, '.'); dot; dot = strchr(dot + 1, '.'))
		for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
			if (sym_starts_with(dot, suffixes[i]))
				return true;
	return false;
}

/* A closure is numbered, as in "func1" or "deferwrap2". */
static bool is_go_closure(const char *name)
{
	static const char *const words[] = { "func", "gowrap", "deferwrap" };
	size_t length = strcspn(name, "0123456789");

	for (size_t i = 0; name[length] && i < ARRAY_SIZE(words); i++)
		if (length == strlen(words[i]) && sym_starts_with(name, words[i]))
			return true;
	return false;
}

/*
 * A generic function is "F[go.shape.int]", and a method "(*T[go.shape.int]).M". The
 * closures within them, and the functions that compare types, take no dictionary.
 */
static int find_go_dictionary(const struct sym_unit *unit, const char *name,
			      const struct sym_prototype *prototype)
{
	const char *rest;

	if (!name || !strstr(name, "[go.shape.") || sym_starts_with(name, "type:") ||
	    sym_starts_with(name, "type.."))
		return -1;
	for (size_t i = 0; i < prototype->nr_params; i++)
		if (!strcmp(prototype->params[i].value.name ?: "", ".dict"))
			return -1;
	rest = strrchr(name, ']');
	if (!rest || !*++rest)
		return 0;
	rest += *rest == ')';
	if (*rest++ != '.' || strpbrk(rest, ".-") || is_go_closure(rest))
		return -1;
	return !unit->go_version || unit->go_version >= GO_DICTIONARY_BEHIND_RECEIVER;
}

/*
 * clang describes the calls that optimized code makes. rustc does not, but its
 * unoptimized code keeps every parameter in memory.
 */
static bool is_optimized(struct sym_subprogram *function, const struct sym_prototype *prototype)
{
	if (dwarf_hasattr(&function->die, DW_AT_call_all_calls) ||
	    dwarf_hasattr(&function->die, DW_AT_GNU_all_call_sites))
		return true;
	for (size_t i = 0; i < prototype->nr_params; i++) {
		const struct sym_location *location = &prototype->params[i].location;

		if (location->presence == SYM_ABSENT)
			return true;
		for (size_t j = 0; j < location->nr_pieces; j++)
			if (location->pieces[j].kind != SYM_PIECE_MEMORY)
				return true;
	}
	return !prototype->nr_params && function->unit->language == SYM_LANGUAGE_RUST;
}

static void read_parameters(struct sym_file *file, struct sym_subprogram *function,
			    const struct sym_instance *instance, struct sym_signature *signature,
			    struct sym_prototype *prototype)
{
	/* If the lists are damaged, no more is known than without them. */
	bool located = sym_read_location_lists(&file->dwarf->sections);

	for (size_t i = 0; i < signature->n; i++) {
		struct sym_parameter *param = &prototype->params[i];

		describe_parameter(function, &signature->params[i], &param->value);
		param->location = (struct sym_location){ .presence = SYM_ABSENT };
		if (located)
			sym_read_location(function, &signature->params[i], instance, &param->location);
	}
	prototype->nr_params = signature->n;
	prototype->variadic = signature->variadic;
	prototype->truncated = signature->truncated;
	if (function->unit->language == SYM_LANGUAGE_GO)
		prototype->dictionary = find_go_dictionary(function->unit,
							   dwarf_diename(&function->die), prototype);
}

static void forget_coroutine_signature(struct sym_prototype *prototype)
{
	prototype->result = (struct sym_value){ 0 };
	prototype->doubt = COROUTINE;
	for (size_t i = 0; i < prototype->nr_params; i++)
		prototype->params[i].location = (struct sym_location){ .presence = SYM_PRESENT };
}

bool sym_dwarf_prototype(struct sym_file *file, const struct sym_instance *instance,
			 bool with_params, struct sym_prototype *prototype)
{
	struct sym_subprogram *function = sym_find_subprogram(file, instance->start);
	struct sym_signature signature;
	const struct sym_unit *unit;
	Dwarf_Word convention;
	bool llvm;

	if (!function)
		return false;
	unit = function->unit;
	llvm = !unit->gcc && unit->language != SYM_LANGUAGE_GO;
	with_params |= llvm && instance->local;
	if (!sym_read_signature(function, with_params, &signature))
		return false;

	sym_prototype_init(prototype);
	if (signature.result.addr)
		describe_result(file, unit, &signature.result, &prototype->result);
	if (with_params)
		read_parameters(file, function, instance, &signature, prototype);
	prototype->llvm = llvm;
	prototype->may_drop = instance->clone ||
			      (llvm && instance->local && is_optimized(function, prototype));

	/* gcc does not write this attribute here, and to look for it takes time. */
	convention = unit->gcc ? DW_CC_normal :
				 sym_die_number(&function->die, DW_AT_calling_convention);
	if (convention == DW_CC_nocall) {
		prototype->may_drop = true;
		prototype->doubt = SYM_CHANGED;
	} else if (convention > DW_CC_nocall || unit->language == SYM_LANGUAGE_OTHER) {
		prototype->doubt = FOREIGN;
		if (prototype->result.aggregate)
			prototype->result.opaque = FOREIGN;
	}
	if (llvm && is_coroutine_part(instance->symbol))
		forget_coroutine_signature(prototype);
	return true;
}
