// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiles the comparisons of a predicate. The parser has already laid out their jumps.
 *
 * An operand without a type takes one from the field that records it, or else from what it
 * is compared with. It becomes a hidden field, unless an existing field already reads it.
 */
#include <arpa/inet.h>
#include <string.h>

#include "lib/rule/compiler.h"

#define UNTYPED_RESULT	"there is no prototype, so ret is compared as an s64, in which an int is not negative; for an int write ret:s32"
#define NEVER_NEGATIVE	"the predicate asks whether an unsigned value is negative, which it never is; give it a type such as s32 or s64"

/* Returns the name of the value that @source starts from. */
static const char *root_name(const struct rule_source *source)
{
	const struct rule_expr *expr = source->expr;

	while (expr->operand)
		expr = expr->operand;
	return expr->name;
}

static bool same_expr(const struct rule_expr *a, const struct rule_expr *b)
{
	for (; a && b; a = a->operand, b = b->operand)
		if (a->kind != b->kind || a->number != b->number || !same_expr(a->index, b->index) ||
		    (a->name && strcmp(a->name, b->name)))
			return false;
	return a == b;
}

/* Members of a union are in one place and yet differ, so a typed value goes by its spelling. */
static bool records_source(const struct declared *declared, const struct rule_source *source,
			   const struct value *value)
{
	const struct rule_source *recorded = declared->given ? &declared->given->source : NULL;

	if (declared->ignored || declared->value.field.base == TRACECTL_REG_UNKNOWN)
		return false;
	if (!value->type)
		return declared->recorded && same_place(&declared->value.field, &value->field);
	return recorded && recorded->at_exit == source->at_exit && same_expr(recorded->expr, source->expr);
}

/* Returns the field that gives its type to @source, whose own value is @value. */
static struct declared *find_recording(struct compiler *c, const struct rule_source *source,
				       const struct value *value, bool string)
{
	struct declared *found;

	if (source->type.size)
		return NULL;
	if (!source->expr->operand && !source->at_exit) {
		found = find_declared(c, source->expr->name);
		if (found && (string || !is_data(found->value.field.type)))
			return found;
	}
	for (found = c->declared; found < c->declared + c->nr_declared; found++) {
		unsigned int type = found->value.field.type;

		if ((string ? type == TRACECTL_TYPE_STR || type == TRACECTL_TYPE_IPV4 : !is_data(type)) &&
		    records_source(found, source, value))
			return found;
	}
	return NULL;
}

/* An errno is an int, unless the prototype says that the result is wider. */
static void compare_as_errno(struct compiler *c, const struct rule_source *source,
			     struct tracectl_field *field)
{
	bool typed = source->expr->kind == RULE_RET &&
		     sym_returned(c->site->args)->kind == SYM_RETURNS_VALUE;

	if (!typed || field->type != TRACECTL_TYPE_FLOAT)
		set_type(field, plain_type(TRACECTL_TYPE_ERRNO, typed ? field->size : 4));
}

/* A value that has a type in C is read as a string only if it can lead to one. */
static int compare_as_string(struct compiler *c, const struct rule_source *source,
			     struct value *value)
{
	struct rule_source as_string = *source;

	if (value->field.type == TRACECTL_TYPE_STR || source->expr->kind == RULE_BUILTIN ||
	    (value->type && value->type->kind != SYM_TYPE_POINTER &&
	     value->type->kind != SYM_TYPE_ARRAY))
		return 0;
	as_string.type = plain_type(TRACECTL_TYPE_STR, RULE_STRING_SIZE);
	return evaluate_source(c, &as_string, value);
}

/* Whether the comparison comes out differently for an int, whose upper half is undefined. */
static bool depends_on_sign(enum tracectl_test_op op, const struct rule_operand *other)
{
	return other->kind == RULE_INTEGER &&
	       (other->negative || (op >= TRACECTL_TEST_LT && op <= TRACECTL_TEST_GE &&
				    !other->integer));
}

/* Returns the index of a field for @source, which has @value and is compared with @other. */
static int emit_compared(struct compiler *c, const struct rule_source *source, struct value *value,
			 enum tracectl_test_op op, const struct rule_operand *other)
{
	struct declared *declared = find_recording(c, source, value, other->kind == RULE_STRING);
	struct tracectl_field *field = &value->field;
	int err = 0;

	if (declared && declared->index != NOT_EMITTED)
		return declared->index;

	if (declared) {
		declared->used = true;
		*value = declared->value;
	} else if (source->type.size) {
		/* The rule has said how to read it. */
	} else if (other->kind == RULE_STRING) {
		err = compare_as_string(c, source, value);
	} else if (other->kind == RULE_ERRNO && !value->type && field->base != TRACECTL_REG_COMM) {
		compare_as_errno(c, source, field);
	} else if (is_data(field->type) && field->base != TRACECTL_REG_COMM &&
		   other->kind == RULE_INTEGER && !other->integer) {
		value_to_pointer(value);
	} else if (source->expr->kind == RULE_RET && depends_on_sign(op, other) &&
		   sym_returned(c->site->args)->kind == SYM_RETURNS_UNKNOWN) {
		add_note(c->program, UNTYPED_RESULT);
	}
	return err ?: emit_operand(c, value, root_name(source), source->column);
}

static int compile_string(struct program *program, const struct rule_test *given,
			  struct tracectl_test *test)
{
	const struct rule_operand *right = &given->right;
	size_t size;

	if (right->kind != RULE_STRING)
		return lib_error_at(right->column, EINVAL,
				    "a string compares only with one in quotes");
	if (test->op != TRACECTL_TEST_EQ && test->op != TRACECTL_TEST_NE &&
	    test->op != TRACECTL_TEST_GLOB)
		return lib_error_at(given->left.column, EINVAL,
				    "strings compare with ==, != and ~");
	size = strlen(right->string) + 1;
	if (size > sizeof(program->strings) - program->strings_size)
		return lib_error_at(right->column, E2BIG,
				    "the predicate's strings add up to more than %d bytes",
				    TRACECTL_MAX_STRINGS);
	if (test->op != TRACECTL_TEST_GLOB && size - 1 > program->fields[test->left].size)
		return lib_error_at(right->column, E2BIG,
				    "this is longer than the %u bytes that are read%s",
				    program->fields[test->left].size,
				    program->fields[test->left].base == TRACECTL_REG_COMM ? "" : ": use strN");
	test->value = program->strings_size;
	memcpy(program->strings + test->value, right->string, size);
	program->strings_size += size;
	return 0;
}

static int compile_ipv4(const struct rule_test *given, struct tracectl_test *test)
{
	struct in_addr address;

	if (given->right.kind != RULE_STRING || inet_pton(AF_INET, given->right.string, &address) != 1)
		return lib_error_at(given->right.column, EINVAL,
				    "expected an address in quotes, such as \"10.0.0.1\"");
	if (test->op != TRACECTL_TEST_EQ && test->op != TRACECTL_TEST_NE)
		return lib_error_at(given->left.column, EINVAL, "addresses compare with == and !=");
	test->value = __builtin_bswap32(ntohl(address.s_addr));
	return 0;
}

static uint64_t float_bits(const struct rule_operand *constant, unsigned int size)
{
	union { double f64; float f32; uint64_t bits; } value = { .bits = 0 };
	double real = constant->kind == RULE_FLOAT ? constant->real :
		      constant->negative ? (double)(int64_t)constant->integer :
		      (double)constant->integer;

	if (size == 4)
		value.f32 = real;
	else
		value.f64 = real;
	return value.bits;
}

/* -1 is all ones in an unsigned field, and 0xff is -1 in an s8, as in C. */
static uint64_t integer_bits(const struct rule_test *test, const struct tracectl_field *field)
{
	unsigned int width = field->flags & TRACECTL_FIELD_BITS ? field->scale : 8U * field->size;
	uint64_t value = test->right.integer, top = 1ULL << (width - 1);
	uint64_t mask = 2 * top - 1;
	bool equality = test->op == TRACECTL_TEST_EQ || test->op == TRACECTL_TEST_NE;

	if (field->flags & TRACECTL_FIELD_EXTEND)
		return equality && value <= mask && (value & top) ? value | ~mask : value;
	if (test->right.negative && !is_signed(field->type) && -value <= top)
		return value & mask;
	return value;
}

static int compile_constant(struct compiler *c, const struct rule_test *given,
			    struct tracectl_test *test)
{
	const struct tracectl_field *left = &c->program->fields[test->left];
	const struct rule_operand *right = &given->right;

	if (left->type == TRACECTL_TYPE_FLOAT && right->kind != RULE_TIME) {
		test->value = float_bits(right, left->size);
		return 0;
	}
	if (right->kind == RULE_TIME && left->base != TRACECTL_REG_DURATION)
		return lib_error_at(right->column, EINVAL,
				    "only $duration compares with a time: write a plain number");
	if (right->kind == RULE_FLOAT && left->base == TRACECTL_REG_DURATION)
		return lib_error_at(right->column, EINVAL, "give this time a unit: ns, us, ms or s");
	/* A value that is always null compares with any number, and the test is false. */
	if (right->kind == RULE_FLOAT && left->base != TRACECTL_REG_UNKNOWN)
		return lib_error_at(given->left.column, EINVAL,
				    "this is an integer: add :f32 or :f64 to compare it with a fraction");
	test->value = integer_bits(given, left);
	if (!is_signed(left->type) && !test->value &&
	    (test->op == TRACECTL_TEST_LT || test->op == TRACECTL_TEST_GE))
		add_note(c->program, NEVER_NEGATIVE);
	return 0;
}

static int compile_two_fields(struct compiler *c, const struct rule_test *given,
			      struct tracectl_test *test)
{
	const struct tracectl_field *left = &c->program->fields[test->left], *other;
	bool floating = left->type == TRACECTL_TYPE_FLOAT;
	const struct rule_source *source = &given->right.source;
	struct value value;
	int index;

	index = evaluate_source(c, source, &value) ?:
		emit_compared(c, source, &value, given->op, &given->left);
	if (index < 0)
		return index;
	other = &c->program->fields[index];
	if (is_data(other->type) || floating != (other->type == TRACECTL_TYPE_FLOAT) ||
	    (floating && left->size != other->size))
		return lib_error_at(given->right.column, EINVAL,
				    "two fields compare only if both are integers, or floats of one size");
	test->right = index;
	return 0;
}

/* Returns the name in @operand if that could be a constant of an enum, or else NULL. */
static const char *constant_name(struct compiler *c, const struct rule_operand *operand)
{
	const struct rule_source *source = &operand->source;

	if (operand->kind == RULE_ERRNO && !operand->negative)
		return operand->errno_name;
	if (operand->kind != RULE_SOURCE || source->expr->kind != RULE_NAME || source->type.size ||
	    source->at_exit || find_declared(c, source->expr->name))
		return NULL;
	return source->expr->name;
}

/* Returns the enum of @source, also if the rule shows it as another type; or NULL. */
static const struct sym_type *enum_of(struct compiler *c, const struct rule_source *source,
				      const struct value *value)
{
	const struct rule_expr *expr = source->expr;
	struct declared *declared = expr->kind == RULE_NAME ? find_declared(c, expr->name) : NULL;

	if (value->enumeration || !knows_types(c))
		return value->enumeration;
	if (declared && declared->given)
		expr = declared->given->source.expr;
	if (expr->kind == RULE_ARG)
		return enum_or_null(sym_arg_type(c->ctx, c->site->args, expr->number));
	return expr->kind == RULE_RET ? enum_or_null(sym_ret_type(c->ctx, c->site->args)) : NULL;
}

static bool is_variable(struct compiler *c, const char *name)
{
	struct sym_variable variable;

	return !sym_find_variable(c->ctx, c->site->args, name, &variable);
}

/* If the right operand names a constant of the left one's enum, this replaces it with that. */
static int resolve_constant(struct compiler *c, struct rule_test *test, struct value *left)
{
	const char *name = constant_name(c, &test->right);
	struct rule_source *source = &test->left.source;
	const struct sym_type *type = name ? enum_of(c, source, left) : NULL;
	uint64_t value;

	if (!type)
		return 0;
	if (sym_find_enumerator(c->ctx, type, name, &value)) {
		if (test->right.kind == RULE_ERRNO || is_variable(c, name))
			return 0;
		return symbols_error(c, sym_find_enumerator(c->ctx, type, name, &value),
				     test->right.column);
	}
	test->right = (struct rule_operand){
		.kind = RULE_INTEGER, .column = test->right.column, .integer = value,
		.negative = type->is_signed && (int64_t)value < 0,
	};
	/* A register holds only as many bits as the enum has. */
	if (left->type || source->type.size || !type->size || type->size >= left->field.size)
		return 0;
	source->type = plain_type(type->is_signed ? TRACECTL_TYPE_SIGNED : TRACECTL_TYPE_UNSIGNED,
				  type->size);
	return evaluate_source(c, source, left);
}

/* The parser cannot tell that PUT == kind starts with a constant. */
static void move_constant_right(struct compiler *c, struct rule_test *test)
{
	const char *name = constant_name(c, &test->left);
	const struct sym_type *type;
	struct value value;
	uint64_t number;

	if (!name || test->right.kind != RULE_SOURCE || is_variable(c, name) ||
	    evaluate_source(c, &test->right.source, &value))
		return;
	type = enum_of(c, &test->right.source, &value);
	if (type && !sym_find_enumerator(c->ctx, type, name, &number))
		rule_test_mirror(test);
}

static int compile_test(struct compiler *c, struct rule_test *given, struct tracectl_test *test)
{
	const struct rule_operand *right = &given->right;
	const struct tracectl_field *left;
	struct value value;
	int index;

	move_constant_right(c, given);
	index = evaluate_source(c, &given->left.source, &value) ?:
		resolve_constant(c, given, &value) ?:
		emit_compared(c, &given->left.source, &value, given->op, right);
	if (index < 0)
		return index;
	*test = (struct tracectl_test){
		.op = given->op, .left = index, .right = TRACECTL_TEST_CONSTANT,
		.if_true = given->if_true, .if_false = given->if_false,
	};
	left = &c->program->fields[index];

	if (left->type == TRACECTL_TYPE_STR)
		return compile_string(c->program, given, test);
	if (is_data(left->type))
		return lib_error_at(given->left.column, EINVAL, "%s cannot be compared",
				    left->type == TRACECTL_TYPE_BYTES ? "bytes" : "an ipv6 or a sockaddr");
	if (left->type == TRACECTL_TYPE_IPV4 && right->kind != RULE_SOURCE &&
	    (right->kind != RULE_INTEGER || right->integer))
		return compile_ipv4(given, test);
	if (right->kind == RULE_STRING)
		return lib_error_at(given->left.column, EINVAL, "this is a number, not a str");
	if (given->op == TRACECTL_TEST_GLOB)
		return lib_error_at(right->column, EINVAL, "~ takes a glob in quotes");
	if (left->type == TRACECTL_TYPE_FLOAT && given->op == TRACECTL_TEST_AND)
		return lib_error_at(given->left.column, EINVAL, "& is for integers");
	if (right->kind == RULE_SOURCE)
		return compile_two_fields(c, given, test);
	return compile_constant(c, given, test);
}

int compile_predicate(struct compiler *c)
{
	struct program *program = c->program;
	int err = 0;

	c->in_predicate = true;
	for (unsigned int i = 0; !err && i < c->rule->nr_tests; i++) {
		struct rule_test test = c->rule->tests[i];

		err = compile_test(c, &test, &program->tests[program->nr_tests++]);
	}
	return err;
}
