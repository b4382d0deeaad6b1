/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the readers of DWARF share. This header is private to types/. A DIE is one entry
 * of DWARF's tree, such as a function, a parameter or a type.
 */
#ifndef TRACECTL_SYMBOLS_DIE_H
#define TRACECTL_SYMBOLS_DIE_H

#include <dwarf.h>

#include "symbols/types/lines.h"
#include "symbols/types/sections.h"

#define SYM_MAX_ORIGINS	4	/* abstract origins in a row */

enum sym_language {
	SYM_LANGUAGE_OTHER,
	SYM_LANGUAGE_ASSEMBLY,
	SYM_LANGUAGE_C,
	SYM_LANGUAGE_CXX,
	SYM_LANGUAGE_GO,
	SYM_LANGUAGE_RUST,
};

/* This counts the inlined copies of one function. */
struct sym_copies {
	const char *name;	/* mangled */
	size_t count;
};

struct sym_unit {
	Dwarf_Die die;		/* of the split unit, if there is one */
	Dwarf_Die skeleton;	/* the DIE in the program, which has the lines */
	const char *obstacle;	/* says why the split unit cannot be read */
	uint64_t base;		/* libdw leaves this out of the addresses in location lists */
	enum sym_language language;
	bool gcc;
	bool tracks_variables;	/* a location that is no list holds from the entry on */
	unsigned int go_version;	/* the 19 of Go 1.19 */
	enum { SYM_NOT_INDEXED, SYM_TOP_INDEXED, SYM_ALL_INDEXED } indexed;
	bool has_types;
	bool copies_counted;
	DECLARE_VECTOR(struct sym_copies, copies);
	struct sym_die_index *names;
};

struct sym_subprogram {
	Dwarf_Die die;
	struct sym_unit *unit;
};

struct sym_unit_span {
	uint64_t start, end;
	Dwarf_Die die;
};

struct sym_dwarf {
	Elf *elf;		/* the file that holds it; NULL if there is none */
	GElf_Shdr info;		/* the header of .debug_info */
	bool opened, spanned;
	Dwarf *dwarf;
	const char *obstacle;	/* says why it could not be opened */
	struct sym_sections sections, shared_sections;	/* the latter are in the file of dwz */
	struct sym_package *package;
	struct table units;	/* struct sym_unit, by the place of the DIE */
	struct table functions;	/* struct sym_subprogram, by address */
	struct table results;	/* struct sym_value, by the place of the type's DIE */
	struct table nodes;	/* struct sym_type, likewise */
	struct table lines;	/* struct sym_line_table, likewise */
	struct sym_die_index *names;	/* of all units */
	DECLARE_VECTOR(struct sym_unit_span, spans);
	struct sym_args_pool pool;
};

/* dwarf.c */

/* Finds where the DWARF is, and reads none of it. Returns NULL if there is none. */
struct sym_dwarf *sym_locate_dwarf(struct sym_file *file);

/* These need sym_has_dwarf(). *@position starts as NULL. */
struct sym_unit *sym_unit_of(struct sym_file *file, Dwarf_Die *die);
struct sym_unit *sym_next_unit(struct sym_file *file, Dwarf_CU **position);
struct sym_unit *sym_unit_at(struct sym_file *file, uint64_t address);

/* Finds the function whose code starts at @address, or returns NULL. */
struct sym_subprogram *sym_find_subprogram(struct sym_file *file, uint64_t address);

/*
 * These give the unit of a function's source file, or NULL. After link-time optimization
 * that is not the @unit that has its code.
 */
struct sym_unit *sym_source_unit(struct sym_file *file, struct sym_unit *unit, Dwarf_Die *function);
struct sym_unit *sym_home_unit(struct sym_file *file, uint64_t address);

/* package.c: sets the DIE and the base of @unit, which has its skeleton, or its obstacle. */
void sym_find_in_package(struct sym_file *file, struct sym_unit *unit, uint64_t id);

/* dwarf_values.c */

/* Gives the type of @owner. A stub for a type in a type unit is replaced by that type. */
bool sym_die_type(Dwarf_Die *owner, Dwarf_Die *type);

/* Describes the type of @owner. That of void has size 0. */
void sym_describe_value(Dwarf_Die *owner, enum sym_language language, struct sym_value *value);

bool sym_is_signed_enum(Dwarf_Die *type);

/* dwarf_text.c: with @keywords, a structure is written as in C. */
void sym_write_dwarf_type(Dwarf_Die *type, bool keywords, struct sym_text *text);

/* dwarf_types.c: gives the type of @owner, which is never NULL. */
const struct sym_type *sym_type_of_die(struct sym_file *file, enum sym_language language,
				       Dwarf_Die *owner);

/* dwarf_names.c */

/* This is a namespace or a class. An anonymous one has no name. */
struct sym_die_scope {
	const char *name;
	const struct sym_die_scope *outer;
};

struct sym_named_die {
	struct sym_named_die *next;
	Dwarf_Die die;
	const char *name;
	const struct sym_die_scope *scope;
	struct sym_unit *unit;
	bool is_variable;
};

/* Returns a list that holds all that may be called @name in @unit, or in any if that is NULL. */
struct sym_named_die *sym_dies_named(struct sym_file *file, struct sym_unit *unit, const char *name);

/* Offers the names of all variables, or else of all types. */
void sym_suggest_dies(struct sym_file *file, bool variables, struct sym_suggestions *nearest);

/* Unless @exact, @name may leave out outer scopes. */
bool sym_has_qualified_name(const struct sym_named_die *named, const char *name, bool exact);
const char *sym_qualified_name(struct sym_context *ctx, const struct sym_named_die *named);
const char *sym_qualified_die_name(struct sym_context *ctx, Dwarf_Die *die);

bool sym_is_same_scope(const struct sym_die_scope *a, const struct sym_die_scope *b);

/* Tells whether @scope is, or is within, an anonymous one. */
bool sym_is_private(const struct sym_die_scope *scope);

/* Returns how many steps @outer is around @inner, or -1 if it is not. */
int sym_scope_distance(const struct sym_die_scope *inner, const struct sym_die_scope *outer);
const struct sym_die_scope *sym_scope_of_function(struct sym_context *ctx, Dwarf_Die *function);

static inline const char *sym_unit_name(struct sym_unit *unit)
{
	return dwarf_diename(&unit->die) ?: "a unit";
}

/* A unit of Go is a package, whose name goes before those of its globals and its types. */
static inline const char *sym_name_in_package(struct sym_context *ctx, struct sym_unit *unit,
					      const char *name)
{
	return sym_format(ctx, "%s.%s", sym_unit_name(unit), name);
}

/* dwarf_expression.c */

/* This is the instruction at which a location is to hold. */
struct sym_point {
	struct sym_file *file;
	uint64_t probe;
	Dwarf_Die *function;	/* whose frame it is in; NULL if only globals are asked for */
};

/* These set the place of @variable, or its obstacle. @ops are of @attribute. */
void sym_evaluate_location(const struct sym_point *point, Dwarf_Attribute *attribute,
			   const Dwarf_Op *ops, size_t count, struct sym_variable *variable);
void sym_evaluate_constant(Dwarf_Attribute *attribute, struct sym_variable *variable);

/* dwarf_globals.c: @function is the one that is asking, and may be NULL. */
int sym_find_global_from(struct sym_file *file, struct sym_unit *home, Dwarf_Die *function,
			 uint64_t probe, const char *name, struct sym_variable *variable);

/* dwarf_lines.c: these are for the code of a function, of an inlined copy or of a block. */
void sym_read_code(struct sym_context *ctx, const struct sym_unit *unit, Dwarf_Die *die,
		   struct sym_spans *code);
bool sym_code_holds(const struct sym_spans *code, uint64_t address);

/* dwarf_signature.c */

/* These are the DIEs that make up the prototype of a function. */
struct sym_signature {
	Dwarf_Die result;	/* it has the result's type; .addr is NULL for void */
	bool variadic, truncated;
	size_t n;
	Dwarf_Die params[SYM_MAX_PARAMS];
};

/* Returns false if the function has no prototype. */
bool sym_read_signature(struct sym_subprogram *function, bool with_params,
			struct sym_signature *signature);

/* dwarf_location.c */

/* Tells whether @die is @origin, or a concrete copy of it. */
bool sym_derives_from(Dwarf_Die die, const Dwarf_Die *origin);

/* @param is one of the signature of @function. */
void sym_read_location(struct sym_subprogram *function, Dwarf_Die *param,
		       const struct sym_instance *instance, struct sym_location *location);

static inline Dwarf_Word sym_die_number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &value) ? 0 : value;
}

static inline bool sym_die_flag(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	bool value;

	return !dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &value) && value;
}

/*
 * Gives an attribute that holds a location, or NULL. Go writes it as a block, which libdw
 * refuses since DWARF 4. A short block has the same bytes as an expression.
 */
static inline Dwarf_Attribute *sym_die_location(Dwarf_Die *die, unsigned int name,
						Dwarf_Attribute *attribute)
{
	Dwarf_Block block;

	if (!dwarf_attr_integrate(die, name, attribute))
		return NULL;
	if (attribute->form == DW_FORM_block1 && !dwarf_formblock(attribute, &block) &&
	    block.length < 0x80)
		attribute->form = DW_FORM_exprloc;
	return attribute;
}

/* Follows a reference that @die has itself. @target may be @die. */
static inline bool sym_die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), target);
}

#define sym_for_each_child(child, parent)					\
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

#endif /* TRACECTL_SYMBOLS_DIE_H */
