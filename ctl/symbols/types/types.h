/* SPDX-License-Identifier: GPL-2.0-only */
/* Calling conventions and prototypes: from "the second argument" to a register. */
#ifndef TRACECTL_SYMBOLS_TYPES_H
#define TRACECTL_SYMBOLS_TYPES_H

#include "symbols/elf/file.h"
#include "symbols/base/names.h"

enum sym_abi {
	SYM_ABI_SYSV,
	SYM_ABI_SYSV_NO_FLOATS,	/* they have been overwritten at the site */
	SYM_ABI_KERNEL,
	SYM_ABI_GO,
	SYM_ABI_GO_STACK,	/* ABI0, of assembly */
	SYM_ABI_UNKNOWN,	/* a clone, or the middle of a function */
	SYM_ABI_MARKER,
};

struct sym_args {
	enum sym_abi abi;
	size_t nr_params;
	const struct tracectl_field *params;
	const struct tracectl_field *result;
};

#define SYM_MAX_PARAMS	16
#define SYM_MAX_SCALARS	16

/* A number or a pointer; an aggregate is made of these. */
struct sym_scalar {
	uint32_t offset;
	uint32_t size;
	enum tracectl_type type;
};

struct sym_value {
	const char *name;
	uint64_t size;
	uint32_t align;
	bool aggregate;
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
void sym_add_scalar(struct sym_value *value, uint64_t offset, uint64_t size,
		    enum tracectl_type type);

/* A declaration in C, put together from the left. It is cut if it is too long. */
struct sym_text {
	char v[512];
	size_t n;
};

void sym_text_add(struct sym_text *text, const char *string);

/* Also adds a space before @word, where C's style has one. */
void sym_text_word(struct sym_text *text, const char *word);

/* dwarf.c */
bool sym_has_dwarf(struct sym_file *file);
bool sym_dwarf_function(struct sym_file *file, uint64_t address, Dwarf_Die *function);

struct sym_inlined {
	size_t count;
	const char *name;	/* of the first */
	bool several;		/* functions */
};

/*
 * The inlined copies of the functions that match. With @quick, looks only as far
 * as takes no noticeable time: at least in the unit of @address, if that is small.
 */
void sym_find_inlined(struct sym_file *file, const struct sym_pattern *pattern, bool quick,
		      uint64_t address, struct sym_inlined *inlined);

/* dwarf_types.c */
bool sym_dwarf_prototype(struct sym_file *file, uint64_t address, struct sym_prototype *prototype);
bool sym_dwarf_declaration(struct sym_file *file, uint64_t address, struct sym_text *text);

/* btf.c: @module is NULL for the kernel proper. */
bool sym_has_btf(struct sym_context *ctx, const char *module);
bool sym_btf_prototype(struct sym_context *ctx, const char *module, const char *name,
		       struct sym_prototype *prototype);
bool sym_btf_declaration(struct sym_context *ctx, const char *module, const char *name,
			 struct sym_text *text);

#endif /* TRACECTL_SYMBOLS_TYPES_H */
