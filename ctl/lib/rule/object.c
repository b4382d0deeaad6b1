// SPDX-License-Identifier: GPL-2.0-only
/*
 * C's operators and types, in terms of offsets and loads.
 *
 * An object stays an address for as long as it can, so a member or an element only adds
 * to an offset. A load is spent when a pointer is followed, and when the object is finally
 * read. Where a field cannot take another step, what it has so far becomes a link.
 *
 * A value for the exit is the same chain, cut where the first pointer is followed. The
 * part before the cut is the argument itself, and a link keeps it from the entry.
 */
#include <sys/param.h>

#include "lib/rule/object.h"

/* A type never widens the read, because the bytes beside a marker's int are something else. */
void set_type(struct tracectl_field *field, struct rule_type type)
{
	bool bits = field->flags & TRACECTL_FIELD_BITS, extend = is_signed(type.type);
	bool widens = !is_data(type.type) && !is_data(field->type) &&
		      8 * type.size > (bits ? field->scale : 8U * field->size);

	if (widens)
		extend = (field->flags & TRACECTL_FIELD_EXTEND) && (extend || type.size == 8);
	if (type.type == TRACECTL_TYPE_FLOAT) {
		widens = widens && field->type == TRACECTL_TYPE_FLOAT;
		extend = false;
	}
	if (bits && !widens)
		field->scale = 8 * type.size;
	else if (!widens)
		field->size = type.size;
	field->type = type.type;
	field->flags &= ~TRACECTL_FIELD_EXTEND;
	if (extend)
		field->flags |= TRACECTL_FIELD_EXTEND;
	if (type.swapped)
		field->flags |= TRACECTL_FIELD_SWAP;
}

static bool is_integer(const struct sym_type *type)
{
	return is_kind(type, SYM_TYPE_INTEGER) || is_kind(type, SYM_TYPE_ENUM);
}

/* Returns how a field holds a value of @type. The size is 0 if it cannot. */
struct rule_type number_type(const struct sym_type *type)
{
	if (is_pointer(type))
		return plain_type(TRACECTL_TYPE_PTR, 8);
	if (is_integer(type) && type->size <= 8 && powerof2(type->size))
		return plain_type(type->is_signed ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED,
				  type->size);
	if (type->kind == SYM_TYPE_FLOAT && (type->size == 4 || type->size == 8))
		return plain_type(TRACECTL_TYPE_FLOAT, type->size);
	return plain_type(TRACECTL_TYPE_HEX, 0);
}

void learn_type(struct compiler *c, struct object *object)
{
	const struct sym_args *args = c->site->args;
	const struct sym_type *type = NULL;

	if (object->origin == OBJECT_ARG)
		type = sym_arg_type(c->ctx, args, object->number);
	else if (object->origin == OBJECT_RESULT)
		type = sym_ret_type(c->ctx, args);
	if (!type || !number_type(type).size)
		return;
	object->origin = OBJECT_PLAIN;
	object->type = type;
	set_type(&object->field, number_type(type));
}

/* Makes a link of the number that @object's field yields, and starts the field from it. */
int restart_from_link(struct compiler *c, struct object *object, unsigned int column)
{
	struct tracectl_field *field = &object->field;
	int base = field->base;

	if (is_data(field->type))
		set_type(field, plain_type(TRACECTL_TYPE_PTR, 8));
	if (base != TRACECTL_REG_UNKNOWN)
		base = add_link(c, field, object->obstacle, column);
	if (base < 0)
		return base;
	*field = (struct tracectl_field){
		.base = base, .index = TRACECTL_REG_NONE, .type = field->type, .size = 8,
		.flags = field->flags & (TRACECTL_FIELD_AT_EXIT | TRACECTL_FIELD_EXTEND),
	};
	return 0;
}

/* Lets the steps that follow be taken when the call ends. */
int move_to_exit(struct compiler *c, struct object *object, unsigned int column)
{
	struct tracectl_field *field = &object->field;
	int err = 0;

	if (is_at_exit(field))
		return 0;
	/* A constant, such as the address of a kernel variable, need not be kept. */
	if (field->loads || field->index != TRACECTL_REG_NONE ||
	    (field->base != TRACECTL_REG_NONE && !is_link(field->base)))
		err = restart_from_link(c, object, column);
	field->flags |= TRACECTL_FIELD_AT_EXIT;
	return err;
}

static int add_offset(struct compiler *c, struct object *object, uint64_t offset,
		      unsigned int column)
{
	struct tracectl_field *field = &object->field;
	int64_t sum;
	int err = 0;

	if (object->storage == OBJECT_PARTS) {
		object->offset += offset;
		return 0;
	}
	if (field->loads) {
		sum = field->offset[field->loads - 1] + offset;
		if (sum == (int32_t)sum) {
			field->offset[field->loads - 1] = sum;
			return 0;
		}
		err = restart_from_link(c, object, column);
	}
	field->value += offset;
	return err;
}

/* Turns an object in memory or in parts into the number of @type that it begins with. */
int load_as(struct compiler *c, struct object *object, struct rule_type type,
	    unsigned int column)
{
	struct tracectl_field *field = &object->field;
	int err = 0;

	if (object->storage == OBJECT_PARTS) {
		object->obstacle = sym_variable_bits(object->variable,
						     8 * object->offset + object->bit_offset,
						     object->bit_size ?: 8 * type.size, field);
	} else {
		if (field->loads == TRACECTL_MAX_LOADS ||
		    (object->bit_size && field->index != TRACECTL_REG_NONE))
			err = restart_from_link(c, object, column);
		if (err)
			return err;
		field->offset[field->loads++] = 0;
		field->size = object->load_size ?: type.size;
		if (object->bit_size) {
			field->flags |= TRACECTL_FIELD_BITS;
			field->index = object->bit_offset;
			field->scale = object->bit_size;
		}
	}
	field->type = type.type;
	field->flags &= ~TRACECTL_FIELD_EXTEND;
	if (is_signed(type.type))
		field->flags |= TRACECTL_FIELD_EXTEND;
	*object = (struct object){ .field = *field, .type = object->type, .obstacle = object->obstacle };
	return 0;
}

static int no_number(const struct object *object, unsigned int column)
{
	return lib_error_at(column, EINVAL, "this has the type %s, which is no number%s",
			    object->type->name,
			    object->storage == OBJECT_MEMORY ? ": write &A for its address, or A:bytes" : "");
}

/* Turns @object into a number. As in C, an array or a function gives its address. */
int load_value(struct compiler *c, struct object *object, unsigned int column)
{
	const struct sym_type *type = object->type;
	int err;

	if (object->storage == OBJECT_NUMBER)
		return 0;
	if (!type)
		return load_as(c, object, plain_type(TRACECTL_TYPE_SIGNED, 8), column);
	if (object->storage == OBJECT_MEMORY &&
	    (type->kind == SYM_TYPE_ARRAY || type->kind == SYM_TYPE_FUNCTION)) {
		object->storage = OBJECT_NUMBER;
		object->type = sym_pointer_to(c->ctx, type->kind == SYM_TYPE_ARRAY ?
						      sym_type_target(c->ctx, type) : type);
		object->field.size = 8;
		set_type(&object->field, plain_type(TRACECTL_TYPE_PTR, 8));
		return 0;
	}
	if (type->kind == SYM_TYPE_ENUM) {
		err = symbols_error(c, sym_complete_type(c->ctx, &object->type), column);
		if (err)
			return err;
	}
	if (!number_type(object->type).size)
		return no_number(object, column);
	return load_as(c, object, number_type(object->type), column);
}

/* Turns @object into a number of 64 bits, to which offsets and loads can be added. */
int load_address(struct compiler *c, struct object *object, unsigned int column)
{
	struct tracectl_field *field = &object->field;
	int err = load_value(c, object, column);

	if (err)
		return err;
	if (object->type && (object->type->kind == SYM_TYPE_FLOAT ||
			     (is_integer(object->type) && object->type->size < 4)))
		return lib_error_at(column, EINVAL, "this has the type %s, which is no address",
				    object->type->name);
	if (field->base == TRACECTL_REG_COMM)
		return lib_error_at(column, EINVAL, "$comm is a string, and has no address");
	if (field->flags & (TRACECTL_FIELD_BITS | TRACECTL_FIELD_SWAP) ||
	    (object->type && !is_data(field->type) && field->size < 8))
		return restart_from_link(c, object, column);
	return 0;
}

/* Turns a pointer into what it points to. A number that is no pointer points to an s64. */
int follow_pointer(struct compiler *c, struct object *object, bool at_exit, unsigned int column)
{
	int err = load_address(c, object, column);
	const struct sym_type *target = NULL;

	if (!err && at_exit)
		err = move_to_exit(c, object, column);
	if (err)
		return err;
	if (is_pointer(object->type))
		target = sym_type_target(c->ctx, object->type);
	*object = (struct object){
		.storage = OBJECT_MEMORY, .field = object->field, .obstacle = object->obstacle,
		.type = is_kind(target, SYM_TYPE_VOID) ? NULL : target, .in_buffer = is_byte(target),
	};
	object->field.size = 8;
	set_type(&object->field, plain_type(TRACECTL_TYPE_PTR, 8));
	return 0;
}

int follow_reference(struct compiler *c, struct object *object, bool at_exit,
		     unsigned int column)
{
	return is_kind(object->type, SYM_TYPE_REFERENCE) ? follow_pointer(c, object, at_exit, column) : 0;
}

int object_from_variable(struct compiler *c, struct object *object,
			 const struct sym_variable *variable, bool at_exit, unsigned int column)
{
	int err = 0;

	*object = (struct object){
		.storage = OBJECT_MEMORY, .type = variable->type, .obstacle = variable->obstacle,
		.untyped = variable->type ? NULL : variable->untyped,
	};
	if (variable->obstacle) {
		object->field.base = TRACECTL_REG_UNKNOWN;
	} else if (variable->in_memory) {
		object->field = variable->address;
	} else {
		object->storage = OBJECT_PARTS;
		object->variable = variable;
	}
	object->field.index = TRACECTL_REG_NONE;
	object->field.type = TRACECTL_TYPE_PTR;
	object->field.size = 8;
	if (at_exit && variable->scope == SYM_GLOBAL && object->storage == OBJECT_MEMORY)
		err = move_to_exit(c, object, column);
	return err ?: follow_reference(c, object, at_exit, column);
}

int enter_member(struct compiler *c, struct object *object, const struct sym_member *member,
		 unsigned int column)
{
	object->type = member->type;
	object->load_size = member->load_size;
	object->bit_offset = member->bit_offset;
	object->bit_size = member->bit_size;
	object->in_buffer = false;
	return add_offset(c, object, member->offset, column);
}

static int lacks_type(struct compiler *c, const struct object *object, const struct rule_expr *expr)
{
	const char *example = expr->name ? "((struct NAME *)A)->MEMBER" : "((int *)A)[N]";

	if (object->untyped)
		return lib_error_at(expr->column, ENODATA, "%s", object->untyped);
	if (object->origin != OBJECT_PLAIN)
		return lib_error_at(expr->column, ENODATA,
				    "no prototype of %s gives this value a type: install the debug information, or write %s",
				    c->site->name, example);
	return lib_error_at(expr->column, EINVAL, "the value before this has no type: write %s", example);
}

/* A dot also follows a pointer, as it does in Go and Rust. */
static int apply_member(struct compiler *c, struct object *object, const struct rule_expr *expr,
			bool at_exit)
{
	const struct sym_type *type = object->type;
	struct sym_member member;
	int err;

	if (!type)
		return lacks_type(c, object, expr);
	if (type->kind == SYM_TYPE_STRUCT && expr->kind == RULE_ARROW)
		return lib_error_at(expr->column, EINVAL, "%s is no pointer: write .%s", type->name,
				    expr->name);
	if (is_pointer(type) || (type->kind == SYM_TYPE_ARRAY && expr->kind == RULE_ARROW)) {
		err = follow_pointer(c, object, at_exit, expr->column);
		if (err)
			return err;
	}
	if (!is_kind(object->type, SYM_TYPE_STRUCT))
		return lib_error_at(expr->column, EINVAL, "%s has no members%s", type->name,
				    object->type ? "" : ": write ((struct NAME *)A)->MEMBER");
	err = symbols_error(c, sym_find_member(c->ctx, object->type, expr->name, &member), expr->column);
	return err ?: enter_member(c, object, &member, expr->column);
}

/* Gives @object's field the number in @value as its index. */
int link_index(struct compiler *c, struct object *object, const struct value *value,
	       unsigned int column)
{
	int err = is_at_exit(&value->field) ? move_to_exit(c, object, column) : 0;
	int link = err ?: add_link(c, &value->field, value->obstacle, column);

	if (link < 0)
		return link;
	object->field.index = link;
	return 0;
}

static int add_index(struct compiler *c, struct object *object, const struct value *index,
		     unsigned int column)
{
	uint64_t size = object->type->size;
	int err = 0;

	if (object->storage != OBJECT_MEMORY)
		return lib_error_at(column, EINVAL, "this array is in registers: index it with a number");
	/* The module shifts an index by at most three bits, so any other size is a sum of those. */
	if (size > 64)
		return lib_error_at(column, EINVAL,
				    "an element of more than 64 bytes can only be indexed with a number");
	while (!err && size) {
		unsigned int scale = size >= 8 ? 3 : size >= 4 ? 2 : size >= 2;

		if (object->field.loads || object->field.index != TRACECTL_REG_NONE)
			err = restart_from_link(c, object, column);
		err = err ?: link_index(c, object, index, column);
		object->field.scale = scale;
		size -= 1 << scale;
	}
	return err;
}

static int apply_element(struct compiler *c, struct object *object, const struct rule_expr *expr,
			 const struct value *index, bool at_exit)
{
	const struct sym_type *type = object->type;
	int err = 0;

	if (!type)
		return lacks_type(c, object, expr);
	if (type->kind == SYM_TYPE_ARRAY) {
		/* An array of one element may be an old way to write a flexible one. */
		if (type->count > 1 && (uint64_t)expr->number >= type->count)
			return lib_error_at(expr->column, EINVAL, "%s has no element %lld", type->name,
					    (long long)expr->number);
		object->type = sym_type_target(c->ctx, type);
		object->in_buffer = is_byte(object->type);
	} else if (is_pointer(type)) {
		err = follow_pointer(c, object, at_exit, expr->column);
	} else {
		return lib_error_at(expr->column, EINVAL, "%s is neither an array nor a pointer",
				    type->name);
	}
	if (!err && object->type)
		err = symbols_error(c, sym_complete_type(c->ctx, &object->type), expr->column);
	if (err)
		return err;
	if (!object->type || !object->type->size)
		return lib_error_at(expr->column, EINVAL, "the elements of %s have no size: cast it",
				    type->name);
	if (index)
		return add_index(c, object, index, expr->column);
	return add_offset(c, object, expr->number * object->type->size, expr->column);
}

static int apply_offset(struct compiler *c, struct object *object, const struct rule_expr *expr)
{
	int err = load_address(c, object, expr->column) ?:
		  add_offset(c, object, expr->number, expr->column);

	*object = (struct object){ .field = object->field, .obstacle = object->obstacle };
	object->field.size = 8;
	set_type(&object->field, plain_type(TRACECTL_TYPE_SIGNED, 8));
	return err;
}

static int apply_address(struct compiler *c, struct object *object, const struct rule_expr *expr)
{
	if (object->storage != OBJECT_MEMORY || object->bit_size)
		return lib_error_at(expr->column, EINVAL, "this is %s, and has no address",
				    object->bit_size ? "a bit field" : "not in memory here");
	*object = (struct object){
		.field = object->field, .obstacle = object->obstacle,
		.type = object->type ? sym_pointer_to(c->ctx, object->type) : NULL,
	};
	return 0;
}

static int apply_cast(struct compiler *c, struct object *object, const struct rule_expr *expr)
{
	struct tracectl_field *field = &object->field;
	const struct sym_type *type;
	struct rule_type number;
	int err;

	err = symbols_error(c, sym_find_type(c->ctx, c->site->args, expr->name, &type), expr->column);
	if (err)
		return err;
	for (int i = 0; i < expr->number; i++)
		type = sym_pointer_to(c->ctx, type);
	number = number_type(type);
	/* Memory that has no type takes any, and a structure can be laid over any other. */
	if (object->storage == OBJECT_MEMORY && !object->bit_size && type->kind != SYM_TYPE_VOID &&
	    (!object->type || !number.size)) {
		object->type = type;
		object->untyped = NULL;
		object->in_buffer = false;
		return 0;
	}
	if (!number.size)
		return lib_error_at(expr->column, EINVAL,
				    "a number cannot be cast to %s: cast it to a pointer", type->name);
	err = load_value(c, object, expr->column);
	if (err)
		return err;
	if (field->base == TRACECTL_REG_COMM ||
	    ((number.type == TRACECTL_TYPE_FLOAT || field->type == TRACECTL_TYPE_FLOAT) &&
	     (number.type != field->type || number.size != field->size)))
		return lib_error_at(expr->column, EINVAL,
				    "a cast converts only between integers and pointers");
	if (field->flags & TRACECTL_FIELD_SWAP ||
	    (field->flags & TRACECTL_FIELD_EXTEND && !is_signed(number.type) &&
	     number.size < 8 && number.size > field->size))
		err = restart_from_link(c, object, expr->column);
	set_type(field, number);
	*object = (struct object){ .field = *field, .type = type, .obstacle = object->obstacle };
	return err;
}

int object_apply(struct compiler *c, struct object *object, const struct rule_expr *expr,
		 const struct value *index, bool at_exit)
{
	int err;

	switch (expr->kind) {
	case RULE_DOT:
	case RULE_ARROW:
		err = apply_member(c, object, expr, at_exit);
		break;
	case RULE_ELEMENT:
		err = apply_element(c, object, expr, index, at_exit);
		break;
	case RULE_OFFSET:
		return apply_offset(c, object, expr);
	case RULE_ADDRESS:
		return apply_address(c, object, expr);
	case RULE_CAST:
		err = apply_cast(c, object, expr);
		break;
	default:
		err = follow_pointer(c, object, at_exit, expr->column);
	}
	return err ?: follow_reference(c, object, at_exit, expr->column);
}
