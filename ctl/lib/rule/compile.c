// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiles a parsed rule for one site, into the fields and tests of uapi/rule.h.
 *
 * The module knows only registers, offsets and loads. symbols/ says where the site
 * keeps each argument, and this file adds the rule's dereferences and types. A value
 * that only the predicate needs becomes a hidden field, unless an existing field
 * already reads it. Nothing here does any input or output.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/rule/rule.h"
#include "util/kinds.h"

#define NOT_EMITTED	(-1)

/*
 * A field that a predicate can name. If records do not carry it, it is emitted only
 * when the predicate uses it.
 */
struct declared {
	struct tracectl_field field;
	int index;
};

struct compiler {
	const struct rule *rule;
	const struct sym_site *site;
	unsigned int flags;
	struct program *program;
	unsigned int nr_declared;
	struct declared declared[2 * TRACECTL_MAX_FIELDS + 1];
};

static bool is_data(unsigned int type)
{
	return type == TRACECTL_TYPE_STR || type == TRACECTL_TYPE_BYTES;
}

static bool is_signed(unsigned int type)
{
	return type == TRACECTL_TYPE_SIGNED || type == TRACECTL_TYPE_ERRNO;
}

static bool same_place(const struct tracectl_field *a, const struct tracectl_field *b)
{
	return a->base == b->base && a->index == b->index && a->scale == b->scale &&
	       a->value == b->value && a->loads == b->loads &&
	       !memcmp(a->offset, b->offset, sizeof(a->offset)) &&
	       !((a->flags ^ b->flags) & (TRACECTL_FIELD_AT_EXIT | TRACECTL_FIELD_HIGH_BYTE));
}

/* A type never widens the read, because the bytes beside a marker's int are something else. */
static void set_type(struct tracectl_field *field, struct rule_type type)
{
	bool widens = !is_data(type.type) && !is_data(field->type) && type.size > field->size;
	bool extend = is_signed(type.type);

	if (widens)
		extend = (field->flags & TRACECTL_FIELD_EXTEND) && (extend || type.size == 8);
	if (type.type == TRACECTL_TYPE_FLOAT) {
		widens = widens && field->type == TRACECTL_TYPE_FLOAT;
		extend = false;
	}
	if (!widens)
		field->size = type.size;
	field->type = type.type;
	field->flags &= ~TRACECTL_FIELD_EXTEND;
	if (extend)
		field->flags |= TRACECTL_FIELD_EXTEND;
}

static int dereference(struct tracectl_field *field, const struct rule_source *source)
{
	if (field->loads + source->loads > TRACECTL_MAX_LOADS)
		return lib_error_at(source->column, E2BIG,
				    "more than %d dereferences, counting the one that finds the argument",
				    TRACECTL_MAX_LOADS);
	for (unsigned int i = 0; i < source->loads; i++) {
		if (field->loads)
			field->offset[field->loads - 1] += (uint32_t)source->offset[i];
		else
			field->value += (uint64_t)source->offset[i];
		field->offset[field->loads++] = 0;
		field->size = 8;
		set_type(field, (struct rule_type){ TRACECTL_TYPE_SIGNED, 8 });
	}
	return 0;
}

static struct declared *find_name(struct compiler *c, const char *name)
{
	for (unsigned int i = 0; i < c->nr_declared; i++)
		if (!strcmp(c->declared[i].field.name, name))
			return &c->declared[i];
	return NULL;
}

static int no_such_field(struct compiler *c, const struct rule_source *source)
{
	char names[sizeof(c->declared) / sizeof(*c->declared) * (TRACECTL_FIELD_NAME + 2)];
	size_t length = 0;

	names[0] = '\0';
	for (unsigned int i = 0; i < c->nr_declared; i++)
		length += sprintf(names + length, "%s, ", c->declared[i].field.name);
	return lib_error_at(source->column, EINVAL,
			    "%s has no field '%s': use %sargN or ret, and quote a string",
			    c->site->name, source->name, names);
}

/* Fills @field with the place of @source, and with its type if it was given one. */
static int locate_source(struct compiler *c, const struct rule_source *source,
			 struct tracectl_field *field)
{
	bool floating = source->type.size && source->type.type == TRACECTL_TYPE_FLOAT &&
			!source->loads;
	int err;

	if (source->name) {
		const struct declared *named = find_name(c, source->name);

		if (!named)
			return no_such_field(c, source);
		*field = named->field;
	} else if (source->arg) {
		if (!sym_arg(c->site->args, source->arg, floating, field))
			return lib_error_at(source->column, EINVAL, "%s has no %sargument %u",
					    c->site->name, floating ? "floating-point " : "",
					    source->arg);
	} else if (kind_has(c->rule->probe.kind, KIND_NO_EXIT)) {
		return lib_error_at(source->column, EINVAL, "a marker has no ret");
	} else if (c->flags & TRACECTL_RULE_ENTRY_ONLY) {
		return lib_error_at(source->column, EINVAL,
				    "ret needs the exit, which --entry-only leaves out");
	} else if (sym_ret(c->site->args, floating, field)) {
		field->flags |= TRACECTL_FIELD_AT_EXIT;
	} else {
		return lib_error_at(source->column, EINVAL, "%s has no %sresult", c->site->name,
				    floating ? "floating-point " : "");
	}

	err = dereference(field, source);
	if (!err && source->type.size)
		set_type(field, source->type);
	return err;
}

/* Returns the index of the field. */
static int emit_field(struct compiler *c, const struct tracectl_field *field, bool hidden,
		      unsigned int column)
{
	struct program *program = c->program;
	struct tracectl_field *copy = &program->fields[program->nr_fields];
	unsigned int data = 0;

	if (program->nr_fields == TRACECTL_MAX_FIELDS)
		return lib_error_at(column, E2BIG, "more than %d fields, counting the predicate's",
				    TRACECTL_MAX_FIELDS);
	*copy = *field;
	sym_forget_changed(c->site->args, copy);
	if (hidden)
		copy->flags |= TRACECTL_FIELD_HIDDEN;
	for (const struct tracectl_field *f = program->fields; f <= copy; f++)
		data += is_data(f->type) ? f->size : 0;
	if (data > TRACECTL_MAX_DATA)
		return lib_error_at(column, E2BIG,
				    "strings and bytes add up to more than %d bytes: shorten some with strN",
				    TRACECTL_MAX_DATA);
	return program->nr_fields++;
}

static int declare_named(struct compiler *c, const struct tracectl_field *field,
			 unsigned int column)
{
	struct declared *declared = &c->declared[c->nr_declared++];

	declared->field = *field;
	declared->index = NOT_EMITTED;
	if (c->flags & TRACECTL_RULE_STAT)
		return 0;
	/* Every exit record has AX, so a plain result needs only its type. */
	if (!strcmp(field->name, "ret") && field->base == TRACECTL_REG_AX && !field->loads &&
	    (field->flags & TRACECTL_FIELD_AT_EXIT) && !is_data(field->type)) {
		c->program->ret_type = field->type | field->size << 8;
		return 0;
	}
	declared->index = emit_field(c, field, false, column);
	return declared->index < 0 ? declared->index : 0;
}

static bool rule_has_field(const struct rule *rule, const char *name)
{
	for (unsigned int i = 0; i < rule->nr_fields; i++)
		if (!strcmp(rule->fields[i].name, name))
			return true;
	return false;
}

/* A field that the rule names itself wins over the prototype's. */
static int declare_prototype(struct compiler *c, unsigned int column)
{
	const struct tracectl_field *params, *result = sym_result_field(c->site->args);
	size_t count = sym_params(c->site->args, &params);
	int err = 0;

	for (size_t i = 0; !err && i < count && i < TRACECTL_MAX_FIELDS; i++)
		if (!rule_has_field(c->rule, params[i].name))
			err = declare_named(c, &params[i], column);
	if (err || !result || (c->flags & TRACECTL_RULE_ENTRY_ONLY) || rule_has_field(c->rule, "ret"))
		return err;
	return declare_named(c, result, column);
}

static int declare_field(struct compiler *c, const struct rule_field *given)
{
	struct tracectl_field field;
	int err;

	if (given->prototype)
		return declare_prototype(c, given->source.column);
	err = locate_source(c, &given->source, &field);
	if (err)
		return err;
	memcpy(field.name, given->name, sizeof(field.name));
	return declare_named(c, &field, given->source.column);
}

/* A bare argN or ret has the type that the rule's fields give to that value. */
static struct declared *find_declared(struct compiler *c, const struct rule_source *source,
				      const struct tracectl_field *place, bool string)
{
	struct declared *found;
	char key[16] = "ret";

	if (source->type.size)
		return NULL;
	if (!source->loads) {
		if (source->arg)
			snprintf(key, sizeof(key), "arg%u", source->arg);
		found = find_name(c, source->name ?: key);
		if (found && (string || !is_data(found->field.type)))
			return found;
	}
	for (found = c->declared; found < c->declared + c->nr_declared; found++)
		if (same_place(&found->field, place) && found->field.base != TRACECTL_REG_UNKNOWN &&
		    (string ? found->field.type == TRACECTL_TYPE_STR : !is_data(found->field.type)))
			return found;
	return NULL;
}

/* Returns the index of a field that holds @source, to be compared with @other. */
static int operand_field(struct compiler *c, const struct rule_source *source,
			 const struct rule_operand *other)
{
	const struct program *program = c->program;
	struct tracectl_field field;
	struct declared *declared;
	int err;

	err = locate_source(c, source, &field);
	if (err)
		return err;
	declared = find_declared(c, source, &field, other->kind == RULE_STRING);
	if (declared && declared->index != NOT_EMITTED)
		return declared->index;

	if (declared)
		field = declared->field;
	else if (!source->type.size && other->kind == RULE_STRING)
		set_type(&field, (struct rule_type){ TRACECTL_TYPE_STR, RULE_STRING_SIZE });
	else if (!source->type.size && other->kind == RULE_ERRNO)
		set_type(&field, (struct rule_type){ TRACECTL_TYPE_ERRNO, 4 });
	else if (!source->type.size && is_data(field.type) && other->kind == RULE_INTEGER &&
		 !other->integer)
		set_type(&field, (struct rule_type){ TRACECTL_TYPE_PTR, 8 });

	for (unsigned int i = 0; i < program->nr_fields; i++) {
		const struct tracectl_field *f = &program->fields[i];

		if (same_place(f, &field) && f->type == field.type && f->size == field.size &&
		    !((f->flags ^ field.flags) & TRACECTL_FIELD_EXTEND))
			return i;
	}
	return emit_field(c, &field, true, source->column);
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
				    "this is longer than the %u bytes that are read: use strN",
				    program->fields[test->left].size);
	test->value = program->strings_size;
	memcpy(program->strings + test->value, right->string, size);
	program->strings_size += size;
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
	uint64_t value = test->right.integer, top = 1ULL << (field->size * 8 - 1);
	uint64_t mask = 2 * top - 1;
	bool equality = test->op == TRACECTL_TEST_EQ || test->op == TRACECTL_TEST_NE;

	if (field->flags & TRACECTL_FIELD_EXTEND)
		return equality && value <= mask && (value & top) ? value | ~mask : value;
	if (test->right.negative && !is_signed(field->type) && -value <= top)
		return value & mask;
	return value;
}

static int compile_test(struct compiler *c, const struct rule_test *given,
			struct tracectl_test *test)
{
	const struct rule_operand *right = &given->right;
	const struct tracectl_field *left, *other;
	int index = operand_field(c, &given->left.source, right);
	bool floating;

	if (index < 0)
		return index;
	*test = (struct tracectl_test){
		.op = given->op, .left = index, .right = TRACECTL_TEST_CONSTANT,
		.if_true = given->if_true, .if_false = given->if_false,
	};
	left = &c->program->fields[index];
	floating = left->type == TRACECTL_TYPE_FLOAT;

	if (left->type == TRACECTL_TYPE_STR)
		return compile_string(c->program, given, test);
	if (left->type == TRACECTL_TYPE_BYTES)
		return lib_error_at(given->left.column, EINVAL, "bytes cannot be compared");
	if (right->kind == RULE_STRING)
		return lib_error_at(given->left.column, EINVAL, "this is a number, not a str");
	if (given->op == TRACECTL_TEST_GLOB)
		return lib_error_at(right->column, EINVAL, "~ takes a glob in quotes");
	if (floating && given->op == TRACECTL_TEST_AND)
		return lib_error_at(given->left.column, EINVAL, "& is for integers");
	if (!floating && right->kind == RULE_FLOAT)
		return lib_error_at(given->left.column, EINVAL,
				    "this is an integer: add :f32 or :f64 to compare it with a fraction");
	if (right->kind != RULE_SOURCE) {
		test->value = floating ? float_bits(right, left->size) : integer_bits(given, left);
		return 0;
	}

	index = operand_field(c, &right->source, &given->left);
	if (index < 0)
		return index;
	other = &c->program->fields[index];
	if (is_data(other->type) || floating != (other->type == TRACECTL_TYPE_FLOAT) ||
	    (floating && left->size != other->size))
		return lib_error_at(right->column, EINVAL,
				    "two fields compare only if both are integers, or floats of one size");
	test->right = index;
	return 0;
}

int rule_compile(const struct rule *rule, const struct sym_site *site, unsigned int flags,
		 struct program *program)
{
	struct compiler c;
	int err = 0;

	/* There is no initializer, because this runs for every site and the arrays are large. */
	c.rule = rule;
	c.site = site;
	c.flags = flags;
	c.program = program;
	c.nr_declared = 0;
	memset(program, 0, offsetof(struct program, fields));

	if (rule->probe.kind == TRACECTL_KIND_MARKER && !rule->has_fields)
		err = declare_prototype(&c, rule->name_column);
	for (unsigned int i = 0; !err && i < rule->nr_fields; i++)
		err = declare_field(&c, &rule->fields[i]);
	for (unsigned int i = 0; !err && i < rule->nr_tests; i++)
		err = compile_test(&c, &rule->tests[i], &program->tests[program->nr_tests++]);
	return err;
}

bool program_equal(const struct program *a, const struct program *b)
{
	return !memcmp(a, b, offsetof(struct program, fields)) &&
	       !memcmp(a->fields, b->fields, a->nr_fields * sizeof(*a->fields)) &&
	       !memcmp(a->tests, b->tests, a->nr_tests * sizeof(*a->tests)) &&
	       !memcmp(a->strings, b->strings, a->strings_size);
}

bool program_needs_only_registers(const struct program *program)
{
	for (unsigned int i = 0; i < program->nr_fields; i++) {
		const struct tracectl_field *field = &program->fields[i];

		if (field->base != TRACECTL_REG_UNKNOWN &&
		    (field->loads || is_data(field->type) ||
		     (field->base >= TRACECTL_REG_XMM0 && field->base != TRACECTL_REG_NONE)))
			return false;
	}
	return true;
}
