/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Data by name: the types of a program or of the kernel, and the variables of a site.
 *
 * One struct sym_type stands for a type of BTF or of DWARF, with its typedefs and
 * qualifiers looked through. A context hands out the same pointer for the same type each
 * time. Types, and the strings in them, last until sym_forget_types().
 *
 * Nothing is read before it is asked for, so a rule that names a parameter and its members
 * costs the compilation unit of its function. The other units are searched only for a
 * global, a cast or a structure that this unit does not define.
 *
 * As in symbols.h, a function that returns int gives 0 or a negative errno, and then
 * sym_error() has one line for the user. That line names what is missing, with the nearest
 * names or what to install.
 */
#ifndef TRACECTL_SYMBOLS_VALUES_H
#define TRACECTL_SYMBOLS_VALUES_H

#include "symbols/symbols.h"

enum sym_type_kind {
	SYM_TYPE_VOID,
	SYM_TYPE_INTEGER,	/* also a character or a bool */
	SYM_TYPE_ENUM,
	SYM_TYPE_FLOAT,
	SYM_TYPE_POINTER,
	SYM_TYPE_REFERENCE,	/* of C++: it is stored as a pointer, and stands for its target */
	SYM_TYPE_ARRAY,
	SYM_TYPE_STRUCT,	/* also a union or a class */
	SYM_TYPE_FUNCTION,
	SYM_TYPE_OTHER,		/* only its size is known */
};

struct sym_type {
	enum sym_type_kind kind;
	const char *name;	/* as a declaration has it, such as "const struct file *" */
	uint64_t size;		/* in bytes; 0 if it is not known */
	uint64_t count;		/* of an array's elements; 0 if it is not known */
	bool is_signed;		/* of an integer or an enum */
	bool is_char;		/* a plain char, of which strings are made; not a uint8_t */
	bool is_const;
	bool is_union;
	bool is_declaration;	/* a structure or an enum that is only declared here */
	bool is_counted_string;	/* see sym_is_counted_string() */
};

/* Gives what a pointer or a reference points to, or an array's element. It is never NULL. */
const struct sym_type *sym_type_target(struct sym_context *ctx, const struct sym_type *type);

/* Gives the type of &x, or of a cast with a star. It is never NULL. */
const struct sym_type *sym_pointer_to(struct sym_context *ctx, const struct sym_type *type);

/*
 * Replaces a type that is only declared with its definition, and leaves any other alone.
 * The size of a pointer's target is known only after this. -ENODATA means that there is no
 * definition, or that there are several which differ.
 */
int sym_complete_type(struct sym_context *ctx, const struct sym_type **type);

struct sym_member {
	const char *name;
	const struct sym_type *type;
	uint64_t offset;	/* in bytes, from the start of the outermost structure */
	/*
	 * A bit field is @bit_size bits, from bit @bit_offset upwards, of the number of
	 * @load_size bytes at @offset. For any other member these three are 0.
	 */
	uint8_t load_size, bit_offset, bit_size;
	const char *obstacle;	/* why it has no fixed offset, as in a virtual base; or NULL */
};

/*
 * Finds a member as C or C++ does, also within anonymous members and base classes. @type is
 * completed first. -ENOENT means that there is no such member, and -EOPNOTSUPP that it
 * cannot be located.
 */
int sym_find_member(struct sym_context *ctx, const struct sym_type *type, const char *name,
		    struct sym_member *member);

/* Gives all that sym_find_member() can name, in the order of their declarations. */
int sym_type_members(struct sym_context *ctx, const struct sym_type *type,
		     const struct sym_member **members, size_t *count);

/* Tells whether @type is a string of Go or a &str of Rust, and gives its two members. */
bool sym_is_counted_string(struct sym_context *ctx, const struct sym_type *type,
			   struct sym_member *data, struct sym_member *length);

struct sym_enumerator {
	const char *name;
	uint64_t value;		/* extended to 64 bits as the enum's sign says */
	uint64_t mask;		/* of a flag, as in struct tracectl_label; else 0 */
	uint16_t style;		/* enum tracectl_label_style */
};

/* Returns the number of constants, which is 0 unless @type is an enum. */
size_t sym_enumerators(struct sym_context *ctx, const struct sym_type *type,
		       const struct sym_enumerator **constants);

/* -ENOENT means that the enum has no such constant. */
int sym_find_enumerator(struct sym_context *ctx, const struct sym_type *type, const char *name,
			uint64_t *value);

/*
 * Finds the definition of a type in @file, or if that is NULL in the files of the process
 * @pid, or if that is 0 in the kernel. @name is as for sym_find_type().
 */
int sym_find_listed_type(struct sym_context *ctx, const char *file, pid_t pid, const char *name,
			 const struct sym_type **type);

/*
 * All that follows needs the arguments of a site that was resolved with SYM_VALUES.
 *
 * This finds the type of a cast, in the site's file or in the kernel and its modules. @name
 * has no stars and single spaces: "struct sock", "pid_t", "ns::Widget" or "unsigned long".
 * A structure may also go by its tag alone. C's own types, and those of <stdint.h>, are
 * known without BTF or DWARF.
 */
int sym_find_type(struct sym_context *ctx, const struct sym_args *args, const char *name,
		  const struct sym_type **type);

#define SYM_MAX_PARTS	16

/* A part is some bytes of a variable that is not in memory as a whole. */
struct sym_part {
	uint32_t offset, size;
	struct tracectl_field place;	/* yields those bytes as a number */
	const char *obstacle;		/* if the base of @place is UNKNOWN */
};

/*
 * The places in a variable have only @base, @value, @loads and @offset set, and NONE as
 * their index. They hold at the site itself. To use one when the call ends, a rule must
 * keep the register or the address in a field at the entry; this goes for IP too, from
 * which the globals of a file are found.
 */
struct sym_variable {
	const char *name;
	enum { SYM_PARAMETER, SYM_LOCAL, SYM_GLOBAL } scope;
	/* This is NULL for a global that has only a symbol. It is then in memory. */
	const struct sym_type *type;
	const char *untyped;		/* then, a sentence on why, and on what to do */
	/* Unless NULL, none of it can be read here. It is worded as in symbols.h. */
	const char *obstacle;
	bool in_memory;
	struct tracectl_field address;	/* if @in_memory, this yields its address */
	size_t nr_parts;		/* if not */
	struct sym_part parts[SYM_MAX_PARTS];
};

/*
 * Finds a local variable of a source line, or else a parameter, or else a global. One that
 * is optimized out is found, and has an obstacle. -ENOENT means that there is no such name,
 * and -ENODATA that there is no BTF or DWARF to tell.
 */
int sym_find_variable(struct sym_context *ctx, const struct sym_args *args, const char *name,
		      struct sym_variable *variable);

/*
 * Overwrites @field so that it yields @bit_size bits of a variable that is not in memory,
 * from @bit_offset on. It sets @size, and BITS unless they are the low bytes of a part; the
 * type and EXTEND are left to the caller. Returns NULL, or an obstacle, and then the base
 * is UNKNOWN.
 */
const char *sym_variable_bits(const struct sym_variable *variable, uint64_t bit_offset,
			      unsigned int bit_size, struct tracectl_field *field);

/*
 * These give the type of what sym_arg() and sym_returned() yield, or NULL if that is not
 * known or is not the whole of one parameter or of the result.
 */
const struct sym_type *sym_arg_type(struct sym_context *ctx, const struct sym_args *args,
				    unsigned int n);
const struct sym_type *sym_ret_type(struct sym_context *ctx, const struct sym_args *args);

/* Likewise for a field of sym_params(), so that (*) can show an enum by name. */
const struct sym_type *sym_param_type(struct sym_context *ctx, const struct sym_args *args,
				      size_t index);

#endif /* TRACECTL_SYMBOLS_VALUES_H */
