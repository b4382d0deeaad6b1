/* SPDX-License-Identifier: GPL-2.0-only */
/* The steps on an object that read.c shares with the operators of object.c. */
#ifndef LIB_RULE_OBJECT_H
#define LIB_RULE_OBJECT_H

#include "lib/rule/compiler.h"

static inline bool is_kind(const struct sym_type *type, enum sym_type_kind kind)
{
	return type && type->kind == kind;
}

static inline bool is_pointer(const struct sym_type *type)
{
	return is_kind(type, SYM_TYPE_POINTER) || is_kind(type, SYM_TYPE_REFERENCE);
}

static inline bool is_aggregate(const struct sym_type *type)
{
	return is_kind(type, SYM_TYPE_STRUCT) || is_kind(type, SYM_TYPE_ARRAY);
}

static inline bool is_byte(const struct sym_type *type)
{
	return is_kind(type, SYM_TYPE_INTEGER) && type->size == 1;
}

struct rule_type number_type(const struct sym_type *type);
int restart_from_link(struct compiler *c, struct object *object, unsigned int column);
int move_to_exit(struct compiler *c, struct object *object, unsigned int column);
int load_as(struct compiler *c, struct object *object, struct rule_type type,
	    unsigned int column);
int load_value(struct compiler *c, struct object *object, unsigned int column);
int load_address(struct compiler *c, struct object *object, unsigned int column);
int follow_pointer(struct compiler *c, struct object *object, bool at_exit, unsigned int column);
int follow_reference(struct compiler *c, struct object *object, bool at_exit,
		     unsigned int column);
int enter_member(struct compiler *c, struct object *object, const struct sym_member *member,
		 unsigned int column);
int link_index(struct compiler *c, struct object *object, const struct value *value,
	       unsigned int column);

#endif /* LIB_RULE_OBJECT_H */
