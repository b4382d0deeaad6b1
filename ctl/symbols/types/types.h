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
#include "symbols/values.h"

/* An ABI says by which rules the arguments of a site are found. */
enum sym_abi {
	SYM_ABI_SYSV,		/* C, C++ and Rust */
	SYM_ABI_KERNEL,
	SYM_ABI_GO,
	SYM_ABI_GO_STACK,	/* Go's ABI0, which its assembly uses */
	SYM_ABI_UNKNOWN,	/* a clone, or the middle of a function */
	SYM_ABI_MARKER,		/* as the note of an SDT marker says */
	SYM_ABI_TYPED,		/* as the resolver says; see sym_typed_args() */
	SYM_ABI_LINE,		/* a source line has variables, but no arguments */
};

/* This says where one part of a parameter is passed. */
struct sym_passed {
	size_t param;		/* counted from 0 */
	struct sym_part part;	/* of size 0 if there is nothing to read */
	bool by_address;	/* its place yields the address of the parameter */
};

struct sym_declared_param {
	const char *name;
	const struct sym_type *type;
};

/* These are the names and the types in a prototype. */
struct sym_declared {
	const struct sym_type *result;	/* NULL if there is no prototype */
	DECLARE_VECTOR(struct sym_declared_param, params);
};

/* A site's names say what the names in a rule can mean there. */
struct sym_site_names {
	const char *site;
	struct sym_file *file;		/* NULL in the kernel */
	const char *module;
	uint64_t start, probe;		/* of the function in @file, and of the site */
	bool named;			/* the rule has no glob, so an error may take time */
	bool is_function;
	bool has_prototype, truncated;
	bool loaded;			/* @declared is read only when it is needed */
	struct sym_declared declared;
	struct sym_line_place *line;	/* of a source line */
	const struct sym_type **shown;	/* there, the types of the fields of (*) */
};

/*
 * An obstacle is a static string that says why a value is null. It is worded to follow
 * "x is null in f: ".
 */
struct sym_args {
	enum sym_abi abi;
	const char *obstacle;		/* to argN, under SYM_ABI_UNKNOWN */

	/* These are set only for a marker, or under SYM_PROTOTYPE. */
	size_t nr_params;
	const struct tracectl_field *params;
	const char *const *obstacles;	/* one for each of @params; may be NULL */
	const char *omission;		/* says what @params leave out */

	/* These are for values.h. A function has one part for each of @params. */
	struct sym_site_names *names;
	const struct sym_passed *passed;
	size_t nr_passed;

	const char *renumbering;	/* says why argN is not the Nth parameter */
	struct sym_returned returned;
	/*
	 * Instructions may have run before the probe. These are sets of enum tracectl_reg: the
	 * registers that they overwrote, and those that point to memory which they changed.
	 */
	uint64_t lost, target_changed;
};

/* A pool holds one copy of each struct sym_args that differs only in its result. */
struct sym_args_pool {
	DECLARE_VECTOR(const struct sym_args *, all);
};

#define SYM_MAX_PARAMS	16
#define SYM_MAX_SCALARS	16
#define SYM_MAX_PIECES	8

/* A scalar is a number or a pointer, at some offset in a value. */
struct sym_scalar {
	uint32_t offset;
	uint32_t size;
	enum tracectl_type type;
	bool raw;		/* it is several numbers, or bit fields, and so is shown in hex */
};

/* A value is a parameter or a result, with its type flattened into scalars. */
struct sym_value {
	const char *name;
	const char *opaque;	/* the obstacle, if we cannot tell how it is passed */
	uint64_t size;
	uint32_t align;
	bool aggregate;		/* a structure, a union or an array */
	bool in_memory;		/* never in registers, however small */
	bool by_reference;	/* C++ passes its address instead */
	bool misaligned;	/* it is packed, and a member is not at its natural place */
	bool extended;		/* it is or holds a long double */
	bool overflows;		/* it has more scalars than there is room for */
	bool rust;		/* its members are passed one by one, or else by its address */
	/* These have a bit for each of the first 16 bytes that a scalar of that kind covers. */
	uint16_t integer_bytes, float_bytes;
	size_t nr_scalars;
	struct sym_scalar scalars[SYM_MAX_SCALARS];
};

enum sym_piece_kind {
	SYM_PIECE_REGISTER,
	SYM_PIECE_MEMORY,	/* at the address in @reg, plus @value */
	SYM_PIECE_STACK,	/* @value bytes above the first argument on the stack */
	SYM_PIECE_CONSTANT,
	SYM_PIECE_ADDRESS,	/* a constant pointer, @value bytes from the probe */
};

/* A piece says where some bytes of a parameter are. */
struct sym_piece {
	uint32_t offset, size;
	enum sym_piece_kind kind;
	unsigned int reg;	/* as DWARF numbers them */
	int64_t value;
};

enum sym_presence {
	SYM_PRESENT,		/* the pieces, if there are any, say where */
	SYM_LATE,		/* it has a location only further on in the function */
	SYM_ABSENT,		/* it has none anywhere */
};

/* This is what DWARF says of a parameter at the function's entry. */
struct sym_location {
	enum sym_presence presence;
	bool tentative;		/* the pieces may refute the convention, but are not to be read */
	size_t nr_pieces;
	struct sym_piece pieces[SYM_MAX_PIECES];
};

struct sym_parameter {
	struct sym_value value;
	struct sym_location location;
};

struct sym_prototype {
	struct sym_value result;	/* of size 0 if there is none */
	const char *lost_result;	/* an obstacle, if the function may not return it */
	const char *doubt;		/* an obstacle, if the convention does not hold */
	bool llvm;			/* callers may leave an unused parameter undefined */
	bool may_drop;			/* it, or an unused result, may even have been removed */
	bool variadic, truncated;
	int dictionary;			/* the parameter that Go passes it before, or -1 */
	size_t nr_params;
	struct sym_parameter params[SYM_MAX_PARAMS];
};

#define SYM_UNKNOWN_TYPE "it is not known how a value of that type, or one after it, is passed"
#define SYM_CHANGED "the compiler has changed how the function is called, and DWARF does not say where this value is"
#define SYM_OVERWRITTEN "the function changes that before its first instruction that can be probed"

#define SYM_OPTIMIZED_OUT "the compiler has optimized it out there; it would be kept with -O0 or -Og"
#define SYM_INSTALL_DWARF "; install its debug package (-dbgsym or -debuginfo), or build it with -g"

/* type.c */

/* These are the names that exist where an unknown one was asked for. */
struct sym_choices {
	struct sym_suggestions nearest;	/* the caller initializes this */
	const char *all;
	size_t count;
};

void sym_offer(struct sym_choices *choices, const char *name);

/* Returns the end of a message: the nearest names, or all if they are few, or @otherwise. */
const char *sym_choices_text(const struct sym_choices *choices, const char *otherwise);

/* builtin.c */
const char *sym_skip_qualifiers(const char *name);

/* Returns one of C's own types or of <stdint.h>, or NULL. */
const struct sym_type *sym_builtin_type(struct sym_context *ctx, const char *name);

/* prototype.c */

/* Leaves it with no result and no parameters. This is cheaper than to zero all of it. */
void sym_prototype_init(struct sym_prototype *prototype);
void sym_add_scalar(struct sym_value *value, uint64_t offset, uint64_t size,
		    enum tracectl_type type, bool raw);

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

/* Says why the function at @address has no prototype, worded to follow the file's name. */
const char *sym_dwarf_obstacle(struct sym_file *file, uint64_t address);

/* The file must have DWARF. */
struct sym_args_pool *sym_dwarf_pool(struct sym_file *file);

/* inlined.c */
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

/* dwarf_prototype.c: these return false if the function has no prototype. */

/* This is one compiled copy of a function. */
struct sym_instance {
	uint64_t start, probe;		/* its first byte, and the probed instruction */
	const char *symbol;		/* or "" */
	bool local;			/* only this file can call it by name */
	bool clone;
};

/* Unless @with_params, the parameters are read only if the result depends on them. */
bool sym_dwarf_prototype(struct sym_file *file, const struct sym_instance *instance,
			 bool with_params, struct sym_prototype *prototype);

/* dwarf_text.c */
bool sym_dwarf_declaration(struct sym_file *file, uint64_t address, struct sym_text *text);

/* dwarf_types.c */

/* Fails with @what, the file's name, why it has no DWARF, and what to install. */
int sym_no_dwarf(struct sym_file *file, const char *what);

/* The unit of the function at @near comes first, unless that is 0. */
int sym_find_dwarf_type(struct sym_file *file, uint64_t near, const char *name,
			const struct sym_type **type);
void sym_dwarf_declared(struct sym_file *file, uint64_t start, struct sym_declared *declared);

/* dwarf_globals.c */

/* Finds a global as the function at @start sees it. With -ENOENT it sets no message. */
int sym_find_global(struct sym_file *file, uint64_t start, uint64_t probe, const char *name,
		    struct sym_variable *variable);
void sym_suggest_globals(struct sym_file *file, struct sym_suggestions *nearest);

/* Tells whether the function has such a parameter, be it beyond those of its prototype. */
bool sym_has_parameter(struct sym_file *file, uint64_t start, const char *name);

/* btf_types.c */

/* Fails with @what, and with what kernel it would take. */
int sym_no_btf(struct sym_context *ctx, const char *what);
int sym_find_btf_type(struct sym_context *ctx, const char *module, const char *name,
		      const struct sym_type **type);
void sym_btf_declared(struct sym_context *ctx, const char *module, const char *name,
		      struct sym_declared *declared);

/* Returns NULL if BTF lacks the variable. It sets *@per_cpu if each CPU has a copy. */
const struct sym_type *sym_btf_variable_type(struct sym_context *ctx, const char *module,
					     const char *name, bool *per_cpu);

/* btf.c: @module is NULL for the kernel proper. */
struct btf;
/* Returns libbpf's handle, which lasts until sym_forget_btf(), or NULL. */
const struct btf *sym_kernel_btf(struct sym_context *ctx, const char *module);
/* Returns the type with that @id in sym_kernel_btf(), or NULL. */
const struct sym_type *sym_btf_type(struct sym_context *ctx, const char *module, uint32_t id);
/* Returns the type that C writes as @text, such as "const char *", or NULL. */
const struct sym_type *sym_btf_type_named(struct sym_context *ctx, const char *module,
					  const char *text);
bool sym_has_btf(struct sym_context *ctx, const char *module);
void sym_forget_btf(struct sym_context *ctx);
bool sym_btf_prototype(struct sym_context *ctx, const char *module, const char *name,
		       bool with_params, struct sym_prototype *prototype);
bool sym_btf_declaration(struct sym_context *ctx, const char *module, const char *name,
			 struct sym_text *text);

#endif /* TRACECTL_SYMBOLS_TYPES_H */
