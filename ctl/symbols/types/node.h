/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is behind a struct sym_type. This header is private to types/.
 *
 * type.c has the rules of the languages, which are the same for BTF and DWARF. It asks the
 * reader that made a type for one step at a time, and keeps each answer in the node.
 */
#ifndef TRACECTL_SYMBOLS_NODE_H
#define TRACECTL_SYMBOLS_NODE_H

#include "symbols/types/types.h"

/* This is a member as its own structure declares it. */
struct sym_raw_member {
	const char *name;	/* NULL if it is anonymous */
	const struct sym_type *type;
	uint64_t bit_offset, bit_size;
	bool inherited;		/* its members count too, unless the structure has their names */
	const char *obstacle;
};

struct sym_raw_members {
	struct sym_raw_member *v;
	size_t n, room;
};

struct sym_node;

struct sym_type_reader {
	/* This may return NULL for void. */
	const struct sym_type *(*target)(struct sym_context *ctx, struct sym_node *node);
	void (*members)(struct sym_context *ctx, struct sym_node *node, struct sym_raw_members *raw);
	void (*enumerators)(struct sym_context *ctx, struct sym_node *node);
	/* This sets @definition, or else @undefined. */
	void (*define)(struct sym_context *ctx, struct sym_node *node);
};

struct sym_node {
	struct sym_type type;
	const struct sym_type_reader *reader;	/* NULL for a type of our own making */

	const struct sym_type *target, *pointer, *definition;
	const char *undefined;		/* says why it has no definition */
	const char *hidden;		/* says why some of its members are not known */
	bool has_members, has_enumerators;
	DECLARE_VECTOR(struct sym_member, members);
	DECLARE_VECTOR(struct sym_enumerator, enumerators);
};

static inline struct sym_node *sym_node_of(const struct sym_type *type)
{
	return (struct sym_node *)type;
}

/* This is also what stands for any type if memory is short. */
const struct sym_type *sym_void_type(void);

/* Returns the name of an array of @count of @element. */
const char *sym_array_name(struct sym_context *ctx, const struct sym_type *element, uint64_t count);

/* Tells whether an integer type called @base makes strings. @aliased says by a typedef. */
bool sym_is_char(const char *base, bool is_const, bool aliased);

/* Extends the low bytes of @value as the size and the sign of @type say. */
uint64_t sym_extend(const struct sym_type *type, uint64_t value);

/* A tag is the keyword that the name of a type may begin with. */
enum sym_tag { SYM_TAG_NONE, SYM_TAG_STRUCT, SYM_TAG_UNION, SYM_TAG_ENUM };

/* Moves *@name past its keyword. */
enum sym_tag sym_take_tag(const char **name);

/* Tells whether two definitions of one name can stand for each other. */
bool sym_same_layout(struct sym_context *ctx, const struct sym_type *a, const struct sym_type *b);

#endif /* TRACECTL_SYMBOLS_NODE_H */
