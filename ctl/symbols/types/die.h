/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the readers of DWARF share. This header is private to types/. A DIE is one entry
 * of DWARF's tree, such as a function, a parameter or a type.
 */
#ifndef TRACECTL_SYMBOLS_DIE_H
#define TRACECTL_SYMBOLS_DIE_H

#include <dwarf.h>

#include "symbols/types/sections.h"
#include "symbols/types/types.h"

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
	DECLARE_VECTOR(struct sym_unit_span, spans);
	struct sym_args_pool pool;
};

/* dwarf.c */

/* Finds where the DWARF is, and reads none of it. Returns NULL if there is none. */
struct sym_dwarf *sym_locate_dwarf(struct sym_file *file);

/* These two need sym_has_dwarf(). *@position starts as NULL. */
struct sym_unit *sym_next_unit(struct sym_file *file, Dwarf_CU **position);
struct sym_unit *sym_unit_at(struct sym_file *file, uint64_t address);

/* Finds the function whose code starts at @address, or returns NULL. */
struct sym_subprogram *sym_find_subprogram(struct sym_file *file, uint64_t address);

/* package.c: sets the DIE and the base of @unit, which has its skeleton, or its obstacle. */
void sym_find_in_package(struct sym_file *file, struct sym_unit *unit, uint64_t id);

/* dwarf_values.c */

/* Gives the type of @owner. A stub for a type in a type unit is replaced by that type. */
bool sym_die_type(Dwarf_Die *owner, Dwarf_Die *type);

/* Describes the type of @owner. That of void has size 0. */
void sym_describe_value(Dwarf_Die *owner, enum sym_language language, struct sym_value *value);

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

/* dwarf_location.c: @param is one of the signature of @function. */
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

/* Follows a reference that @die has itself. @target may be @die. */
static inline bool sym_die_follow(Dwarf_Die *die, unsigned int name, Dwarf_Die *target)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), target);
}

#define sym_for_each_child(child, parent)					\
	for (int end_ = dwarf_child(parent, child); !end_; end_ = dwarf_siblingof(child, child))

#endif /* TRACECTL_SYMBOLS_DIE_H */
