/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of the compiler, which turns a parsed rule into the fields and tests of
 * uapi/rule.h for one site. Each file uses only those that are listed after it:
 *
 *   compile.c     the rule's list of fields, and its result
 *   keys.c        the fields that group hits, or pair the sides of a span
 *   predicate.c   comparisons
 *   source.c      what names mean, and the walk over a value's operators
 *   read.c        how an object is read into a field
 *   object.c      C's operators and types, as offsets and loads
 *   program.c     the program's fields, labels and notes
 *
 * The module knows only registers, offsets and loads, and one field has few loads. A
 * field can start from the number in an earlier one, though. The compiler calls such a
 * number a link. Links make longer chains, keep an argument for the exit, and give the
 * length of data.
 *
 * While a value is worked out, its base or index FIELD0 + n means link n of the compiler.
 * Links become hidden fields only when a field that needs them is emitted, so a value
 * that nothing records or tests costs nothing.
 */
#ifndef LIB_RULE_COMPILER_H
#define LIB_RULE_COMPILER_H

#include <errno.h>

#include "lib/base/error.h"
#include "lib/rule/rule.h"
#include "symbols/values.h"

#define NOT_EMITTED	(-1)
#define MAX_LINKS	(3 * TRACECTL_MAX_FIELDS)
#define MAX_DECLARED	(3 * TRACECTL_MAX_FIELDS + 1)

/* These flags say how data ends. */
#define DATA_FLAGS	(TRACECTL_FIELD_LENGTH | TRACECTL_FIELD_VECTOR)

/* An object is what an expression of C stands for, before it is read. */
struct object {
	enum {
		OBJECT_NUMBER,		/* @field yields it */
		OBJECT_MEMORY,		/* @field yields its address */
		OBJECT_PARTS,		/* it is @offset bytes into @variable, which is in registers */
	} storage;
	/*
	 * These have a type in the prototype, but get it only when an operator needs one. So
	 * argN and ret mean the same with and without debug information.
	 */
	enum { OBJECT_PLAIN, OBJECT_ARG, OBJECT_RESULT } origin;
	unsigned int number;		/* of that argument */
	struct tracectl_field field;
	const struct sym_type *type;	/* NULL if it has none */
	const char *obstacle;		/* says why it is null, if the base of @field is UNKNOWN */
	const char *untyped;		/* as in struct sym_variable */
	const struct sym_variable *variable;
	uint64_t offset;
	uint8_t load_size, bit_offset, bit_size;	/* as in struct sym_member */
	bool in_buffer;			/* it is one of several bytes, reached by * or [] */
};

/* A value is an object as it is read. */
struct value {
	struct tracectl_field field;
	const char *obstacle;
	const struct sym_type *type;	/* in C; NULL if it has none, or the rule gave another */
	const struct sym_type *enumeration;	/* its enum, whatever type the rule gave; or NULL */
};

/* This is a field that the rule can name. It is emitted if it is recorded or tested. */
struct declared {
	struct value value;
	const struct rule_field *given;	/* NULL for a part of (*) */
	enum { NOT_EVALUATED, BEING_EVALUATED, EVALUATED } state;
	int index;			/* in the program */
	unsigned int column;
	bool recorded;			/* if not, it is a parameter that the list leaves out */
	bool used;			/* by the predicate or by another field */
	bool ignored;			/* it is a ret that says nothing new */
};

struct compiler {
	struct sym_context *ctx;
	const struct rule *rule;
	const struct sym_site *site;
	unsigned int flags;
	struct program *program;
	struct declared *current;	/* the field that is being evaluated, or NULL */
	bool in_predicate;
	unsigned int nr_declared, nr_links, nr_steps;
	struct declared declared[MAX_DECLARED];
	struct link {
		struct tracectl_field field;
		const char *obstacle;
	} links[MAX_LINKS];
	/* These are the program's fields as they were before their links were emitted. */
	struct tracectl_field emitted[TRACECTL_MAX_FIELDS];
};

static inline bool is_data(unsigned int type)
{
	return TRACECTL_TYPE_IS_DATA(type);
}

static inline bool is_signed(unsigned int type)
{
	return type == TRACECTL_TYPE_SIGNED || type == TRACECTL_TYPE_ERRNO;
}

static inline bool is_link(unsigned int reg)
{
	return reg >= TRACECTL_REG_FIELD0 && reg < TRACECTL_REG_FIELD0 + MAX_LINKS;
}

/* With BITS, @index is no register. */
static inline bool has_index_link(const struct tracectl_field *field)
{
	return !(field->flags & TRACECTL_FIELD_BITS) && is_link(field->index);
}

static inline bool is_at_exit(const struct tracectl_field *field)
{
	return field->flags & TRACECTL_FIELD_AT_EXIT;
}

static inline struct rule_type plain_type(enum tracectl_type type, unsigned int size)
{
	return (struct rule_type){ .type = type, .size = size };
}

static inline const struct sym_type *enum_or_null(const struct sym_type *type)
{
	return type && type->kind == SYM_TYPE_ENUM ? type : NULL;
}

/* Tells whether the types of the site's parameters and result can be asked for. */
static inline bool knows_types(const struct compiler *c)
{
	return c->rule->needs_values || c->rule->prototype;
}

static inline const char *declared_name(const struct declared *declared)
{
	return declared->given ? declared->given->name : declared->value.field.name;
}

/* Passes on the error of a function of symbols/, if @err is one. */
static inline int symbols_error(struct compiler *c, int err, unsigned int column)
{
	return err ? lib_error_at(column, err == -ENOENT ? EINVAL : -err, "%s", sym_error(c->ctx)) : 0;
}

/* program.c. The @text and @obstacle of a note are static, and may be NULL. */
void add_note(struct program *program, const char *text);
void note_null(struct program *program, const char *name, const char *obstacle);
bool same_place(const struct tracectl_field *a, const struct tracectl_field *b);
/* Returns the register that stands for @field's number, or a negative errno. */
int add_link(struct compiler *c, const struct tracectl_field *field, const char *obstacle,
	     unsigned int column);
/* These return the index of the field. A note calls it @name. */
int emit_field(struct compiler *c, const struct value *value, const char *name, unsigned int column);
/* This emits a hidden field, unless some field already has the value. */
int emit_operand(struct compiler *c, const struct value *value, const char *name,
		 unsigned int column);
/* Adds the constants of @type, if it is an enum. @fields is as in struct tracectl_label. */
void add_labels(struct compiler *c, const struct sym_type *type, uint32_t fields);

/* object.c. @expr is the operator. With @at_exit, the memory that it leads to is read then. */
void set_type(struct tracectl_field *field, struct rule_type type);
void learn_type(struct compiler *c, struct object *object);
int object_from_variable(struct compiler *c, struct object *object,
			 const struct sym_variable *variable, bool at_exit, unsigned int column);
int object_apply(struct compiler *c, struct object *object, const struct rule_expr *expr,
		 const struct value *index, bool at_exit);

/* read.c. This reads @object as @source says. @length is NULL unless it has one. */
int object_read(struct compiler *c, const struct object *object, const struct rule_source *source,
		const struct value *length, bool at_exit, struct value *value);
/* Makes data into the pointer to it. */
void value_to_pointer(struct value *value);

/* source.c */
struct tracectl_field result_as_number(const struct sym_returned *returned);
struct declared *find_declared(struct compiler *c, const char *name);
int evaluate_declared(struct compiler *c, struct declared *declared);
/* Evaluates a field that is named at @column. */
int use_declared(struct compiler *c, struct declared *declared, unsigned int column);
int evaluate_source(struct compiler *c, const struct rule_source *source, struct value *value);

/* keys.c. This emits the keys, the value and the field of "on", where they are not yet. */
int compile_keys(struct compiler *c);

/* predicate.c */
int compile_predicate(struct compiler *c);

#endif /* LIB_RULE_COMPILER_H */
