// SPDX-License-Identifier: GPL-2.0-only
/*
 * The last step of a value: reading an object into a field.
 *
 * The operators of object.c leave an object, which is often still an address. This file
 * decides whether it is read as a number, a string or bytes, and how long it is. It goes
 * by the type that the rule gives, or else by the object's own.
 */
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "lib/rule/object.h"

#define COMM_SIZE	16

/*
 * A pointer to const unsigned char is text as often as not: the kernel's file names are
 * such. One to a uint8_t is not.
 */
static bool is_string(struct compiler *c, const struct sym_type *type)
{
	const struct sym_type *target;

	if (!is_kind(type, SYM_TYPE_POINTER) && !is_kind(type, SYM_TYPE_ARRAY))
		return false;
	target = sym_type_target(c->ctx, type);
	return target->is_char || (is_pointer(type) && is_byte(target) && target->is_const &&
				   strstr(target->name, "char"));
}

/* A structure with one member, such as an atomic_t, stands for that member. */
static int unwrap(struct compiler *c, struct object *object, unsigned int column)
{
	const struct sym_member *members;
	char names[128] = "";
	size_t count, used = 0;
	int err;

	err = symbols_error(c, sym_type_members(c->ctx, object->type, &members, &count), column);
	if (err)
		return err;
	if (count == 1 && !members->obstacle && members->type != object->type)
		return enter_member(c, object, members, column);
	for (size_t i = 0; i < count && i < 4 && used < sizeof(names); i++)
		used += snprintf(names + used, sizeof(names) - used, "%s%s",
				 i ? ", " : " such as ", members[i].name);
	return lib_error_at(column, EINVAL, "this is a whole %s: name a member%s%s", object->type->name,
			    names, object->storage == OBJECT_MEMORY ? ", or write &A or A:bytes" : "");
}

/* Chooses how to read an object for which the rule gives no type. A size of 0 means as it is. */
static int choose_type(struct compiler *c, struct object *object, bool at_exit, unsigned int column,
		       struct rule_type *chosen)
{
	struct rule_type data = { .size = RULE_STRING_SIZE, .default_size = true };
	struct sym_member pointer, length;
	const struct sym_type *type;
	int err = 0;

	data.type = TRACECTL_TYPE_STR;
	for (int depth = 0; is_kind(object->type, SYM_TYPE_STRUCT) && depth < RULE_MAX_STEPS; depth++) {
		if (sym_is_counted_string(c->ctx, object->type, &pointer, &length)) {
			*chosen = data;
			return 0;
		}
		err = unwrap(c, object, column) ?: follow_reference(c, object, at_exit, column);
		if (err)
			return err;
	}
	type = object->type;
	if (is_kind(type, SYM_TYPE_ARRAY) && object->storage == OBJECT_PARTS)
		return lib_error_at(column, EINVAL, "this array is in registers: name an element");
	if (is_string(c, type)) {
		*chosen = data;
	} else if (is_kind(type, SYM_TYPE_ARRAY) && type->size &&
		   is_byte(sym_type_target(c->ctx, type))) {
		data.type = TRACECTL_TYPE_BYTES;
		*chosen = data;
	} else if (is_kind(type, SYM_TYPE_FUNCTION)) {
		*chosen = plain_type(TRACECTL_TYPE_SYM, 8);
	}
	return 0;
}

/* Replaces a string of Go or Rust with its pointer, and reads its length. */
static int split_counted(struct compiler *c, struct object *object, const struct sym_member *pointer,
			 const struct sym_member *count, struct value *length, unsigned int column)
{
	struct object other = *object;
	int err = enter_member(c, &other, count, column) ?: load_value(c, &other, column);

	*length = (struct value){ .field = other.field, .obstacle = other.obstacle };
	return err ?: enter_member(c, object, pointer, column);
}

/* Bytes whose number the rule does not give are those of the object, or of what it points to. */
static int size_data(struct compiler *c, const struct object *object, bool has_length,
		     struct rule_type *type, unsigned int column)
{
	const struct sym_type *whole = object->type;
	bool sized_by_type = type->type == TRACECTL_TYPE_BYTES && type->default_size && !has_length;
	int err;

	if (sized_by_type) {
		if (is_pointer(whole) && !is_byte(sym_type_target(c->ctx, whole)))
			whole = sym_type_target(c->ctx, whole);
		else if (is_pointer(whole) || object->storage != OBJECT_MEMORY)
			whole = NULL;
		err = whole ? symbols_error(c, sym_complete_type(c->ctx, &whole), column) : 0;
		if (err)
			return err;
		if (!whole || !whole->size)
			return lib_error_at(column, EINVAL,
					    "its size is not known: write bytesN or bytes[LEN]");
		if (whole->size > TRACECTL_MAX_LENGTH)
			add_note(c->program, "only the first 1024 bytes of a larger object are read");
		type->size = MIN(whole->size, TRACECTL_MAX_LENGTH);
	} else if (type->type == TRACECTL_TYPE_STR && is_kind(whole, SYM_TYPE_ARRAY) &&
		   whole->count > 1 && whole->size) {
		type->size = MIN(type->size, whole->size);
	}
	return 0;
}

static int read_data(struct compiler *c, struct object *object, struct rule_type type,
		     const struct value *length, bool at_exit, unsigned int column)
{
	bool takes_length = type.type == TRACECTL_TYPE_STR || type.type == TRACECTL_TYPE_BYTES;
	bool whole = type.type == TRACECTL_TYPE_BYTES && type.default_size && !length;
	struct tracectl_field *field = &object->field;
	struct sym_member pointer, count;
	struct value own_length;
	int err = 0;

	if (takes_length && is_kind(object->type, SYM_TYPE_STRUCT) &&
	    sym_is_counted_string(c->ctx, object->type, &pointer, &count)) {
		err = split_counted(c, object, &pointer, &count, &own_length, column);
		length = length ?: &own_length;
	}
	err = err ?: size_data(c, object, length, &type, column);
	if (err)
		return err;

	/* An array or a structure is the data. Anything else points to it. */
	if (object->storage != OBJECT_MEMORY || object->bit_size ||
	    !(is_aggregate(object->type) || (whole && !is_pointer(object->type))))
		err = load_address(c, object, column);
	if (!err && (at_exit || (length && is_at_exit(&length->field))))
		err = move_to_exit(c, object, column);
	if (!err && length && field->index != TRACECTL_REG_NONE)
		err = restart_from_link(c, object, column);
	if (!err && length) {
		err = link_index(c, object, length, column);
		field->flags |= TRACECTL_FIELD_LENGTH;
	}
	set_type(field, type);
	return err;
}

static bool needs_full_width(struct rule_type type)
{
	return type.swapped || type.type == TRACECTL_TYPE_IPV4 || type.type == TRACECTL_TYPE_SYM;
}

static int too_narrow(struct rule_type type, unsigned int column)
{
	return lib_error_at(column, EINVAL, "this value has fewer than the %u bytes of its type",
			    type.size);
}

/* Loads @object, for which the rule gives @type. @starred means that it was written *(A). */
static int load_for_type(struct compiler *c, struct object *object, struct rule_type type,
			 bool starred, bool at_exit, unsigned int column)
{
	int err = 0;

	/* A pointer is never an IPv4 address, but it may point to one. */
	if (type.type == TRACECTL_TYPE_IPV4 && is_pointer(object->type))
		err = follow_pointer(c, object, at_exit, column);
	if (err || object->storage == OBJECT_NUMBER)
		return err;
	if (!object->type || (object->in_buffer && (starred || needs_full_width(type))))
		return load_as(c, object, type, column);
	if (object->storage == OBJECT_MEMORY && object->type->kind == SYM_TYPE_ARRAY &&
	    type.type == TRACECTL_TYPE_PTR)
		return load_value(c, object, column);
	if (number_type(object->type).size || object->type->kind == SYM_TYPE_FUNCTION)
		return load_value(c, object, column);
	if (object->type->size && object->type->size < type.size)
		return too_narrow(type, column);
	return load_as(c, object, type, column);
}

static int read_number(struct compiler *c, struct object *object, struct rule_type type,
		       bool starred, bool at_exit, unsigned int column)
{
	struct tracectl_field *field = &object->field;
	const struct sym_type *own = object->type;
	unsigned int width;
	int err;

	if (!type.size)
		err = load_value(c, object, column);
	else
		err = load_for_type(c, object, type, starred, at_exit, column);
	width = field->flags & TRACECTL_FIELD_BITS ? field->scale : 8U * field->size;
	if (!err && type.type == TRACECTL_TYPE_FLOAT && field->flags & TRACECTL_FIELD_BITS)
		return lib_error_at(column, EINVAL, "this is a bit field, which is no float");
	if (!err && type.size && (field->flags & TRACECTL_FIELD_SWAP ||
				  (field->flags & TRACECTL_FIELD_BITS && needs_full_width(type))))
		err = restart_from_link(c, object, column);
	if (err)
		return err;
	if (type.type == TRACECTL_TYPE_FLOAT && own && number_type(own).size) {
		if (own->kind != SYM_TYPE_FLOAT)
			return lib_error_at(column, EINVAL, "this has the type %s, which is no float",
					    own->name);
		type.size = own->size;
	}
	if (needs_full_width(type) && !is_data(field->type) && width < 8 * type.size)
		return too_narrow(type, column);
	if (type.size)
		set_type(field, type);
	if (!at_exit || is_at_exit(field))
		return 0;

	/* The number is the argument itself, so all of it is kept from the entry. */
	type = plain_type(field->type, field->size);
	err = move_to_exit(c, object, column);
	field->type = type.type;
	field->size = type.size;
	return err;
}

static int read_comm(struct object *object, const struct rule_source *source)
{
	if (source->length || (source->type.size && source->type.type != TRACECTL_TYPE_STR))
		return lib_error_at(source->column, EINVAL, "$comm is a str");
	object->field.type = TRACECTL_TYPE_STR;
	object->field.size = MIN(source->type.size ?: COMM_SIZE, COMM_SIZE);
	return 0;
}

int object_read(struct compiler *c, const struct object *object, const struct rule_source *source,
		const struct value *length, bool at_exit, struct value *value)
{
	bool starred = source->expr->kind == RULE_LOAD || source->expr->kind == RULE_STAR;
	struct rule_type type = source->type;
	unsigned int column = source->column;
	struct object read = *object;
	int err = 0;

	if (object->untyped && (!type.size || is_data(type.type)))
		return lib_error_at(column, ENODATA,
				    type.size ? "%s; write &A if the data is in it, or (char *)A if it points there" :
						"%s", object->untyped);
	if (!type.size)
		err = choose_type(c, &read, at_exit, column, &type);
	if (err)
		return err;
	value->type = source->type.size ? NULL : read.type;
	value->enumeration = enum_or_null(read.type);
	if (read.field.base == TRACECTL_REG_COMM)
		err = read_comm(&read, source);
	else if (type.size && is_data(type.type))
		err = read_data(c, &read, type, length, at_exit, column);
	else
		err = read_number(c, &read, type, starred, at_exit, column);
	if (err)
		return err;
	value->field = read.field;
	value->obstacle = read.obstacle;
	return 0;
}

void value_to_pointer(struct value *value)
{
	if (value->field.flags & TRACECTL_FIELD_LENGTH)
		value->field.index = TRACECTL_REG_NONE;
	value->field.flags &= ~DATA_FLAGS;
	set_type(&value->field, plain_type(TRACECTL_TYPE_PTR, 8));
}
