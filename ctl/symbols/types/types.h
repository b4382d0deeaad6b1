/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The prototypes of functions, read from DWARF or BTF.
 *
 * A prototype is given in two forms: as text for a listing, and as values that are
 * reduced to what a calling convention needs to know. This folder says what the
 * parameters are. Where they are passed is for arch/ to say.
 */
#ifndef TRACECTL_SYMBOLS_TYPES_H
#define TRACECTL_SYMBOLS_TYPES_H

#include "symbols/elf/file.h"
#include "symbols/base/names.h"

/* An ABI says by which rules the arguments of a site are found. */
enum sym_abi {
	SYM_ABI_SYSV,		/* C, C++ and Rust */
	SYM_ABI_SYSV_NO_FLOATS,	/* likewise, but the floats are overwritten at the site */
	SYM_ABI_KERNEL,
	SYM_ABI_GO,
	SYM_ABI_GO_STACK,	/* Go's ABI0, which its assembly uses */
	SYM_ABI_UNKNOWN,	/* a clone, or the middle of a function */
	SYM_ABI_MARKER,		/* as the note of an SDT marker says */
};

/* @params and @result are set only for a marker, or if the prototype was asked for. */
struct sym_args {
	enum sym_abi abi;
	size_t nr_params;
	const struct tracectl_field *params;
	const struct tracectl_field *result;
	/*
	 * Instructions may have run before the probe. These are sets of enum tracectl_reg: the
	 * registers that they overwrote, and those that point to memory which they changed.
	 */
	uint64_t lost, target_changed;
};

#define SYM_MAX_PARAMS	16
#define SYM_MAX_SCALARS	16

/* A scalar is a number or a pointer, at some offset in a value. */
struct sym_scalar {
	uint32_t offset;
	uint32_t size;
	enum tracectl_type type;
};

/* A value is a parameter or a result, with its type flattened into scalars. */
struct sym_value {
	const char *name;
	uint64_t size;
	uint32_t align;
	bool aggregate;		/* a structure, a union or an array */
	bool in_memory;		/* never in registers, however small */
	bool by_reference;	/* C++ passes its address instead */
	bool opaque;		/* we cannot tell how it is passed */
	size_t nr_scalars;
	struct sym_scalar scalars[SYM_MAX_SCALARS];
};

struct sym_prototype {
	struct sym_value result;	/* of size 0 if there is none */
	size_t nr_params;
	struct sym_value params[SYM_MAX_PARAMS];
};

/* prototype.c */

/* A value with more scalars than there is room for is marked as passed in memory. */
void sym_add_scalar(struct sym_value *value, uint64_t offset, uint64_t size,
		    enum tracectl_type type);

/* This is a declaration in C, put together from the left. It is cut if it is too long. */
struct sym_text {
	char v[512];
	size_t n;
};

void sym_text_add(struct sym_text *text, const char *string);

/* Adds @word, and a space before it where C's style has one. */
void sym_text_word(struct sym_text *text, const char *word);

/* dwarf.c */
bool sym_has_dwarf(struct sym_file *file);

/* Finds the entry (DIE) of the function whose code starts at @address. */
bool sym_dwarf_function(struct sym_file *file, uint64_t address, Dwarf_Die *function);

struct sym_inlined {
	size_t count;
	const char *name;	/* of the first function that has a copy */
	bool several;		/* the copies are of more than one function */
};

/*
 * Counts the inlined copies of the functions that match. With @quick, it searches
 * only what takes no noticeable time: all the DWARF if that is small, or else the
 * compilation unit of @address if that is.
 */
void sym_find_inlined(struct sym_file *file, const struct sym_pattern *pattern, bool quick,
		      uint64_t address, struct sym_inlined *inlined);

/* dwarf_types.c: these return false if the function at @address has no prototype. */
bool sym_dwarf_prototype(struct sym_file *file, uint64_t address, struct sym_prototype *prototype);
bool sym_dwarf_declaration(struct sym_file *file, uint64_t address, struct sym_text *text);

/* btf.c: @module is NULL for the kernel proper. */
bool sym_has_btf(struct sym_context *ctx, const char *module);
bool sym_btf_prototype(struct sym_context *ctx, const char *module, const char *name,
		       struct sym_prototype *prototype);
bool sym_btf_declaration(struct sym_context *ctx, const char *module, const char *name,
			 struct sym_text *text);

#endif /* TRACECTL_SYMBOLS_TYPES_H */
