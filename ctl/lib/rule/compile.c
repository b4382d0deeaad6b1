// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiles a parsed rule for one site, into the fields and tests of uapi/rule.h.
 *
 * The module knows only registers, offsets and loads. symbols/ says where the site
 * keeps each argument, and this file adds the rule's dereferences and types. A value
 * that only the predicate needs becomes a hidden field, unless an existing field
 * already reads it. Nothing here does any input or output.
 *
 * A rule can be valid and still not do what its author expects: a field may always be
 * null, or a comparison never true. The program carries a note for each such case.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/rule/rule.h"
#include "uapi/result.h"
#include "util/kinds.h"

#define NOT_EMITTED	(-1)

#define FLOAT_RESULT	"a floating-point result is read only if the rule asks for it, as with (ret), because that keeps the probe on traps"
#define VOID_RESULT	"the function returns nothing, so ret is whatever the register happens to hold"
#define UNTYPED_RESULT	"there is no prototype, so ret is compared as an s64, in which an int is not negative; for an int write ret:s32"
#define NEVER_NEGATIVE	"the predicate asks whether an unsigned value is negative, which it never is; give it a type such as s32 or s64"
#define STAT_FIELDS	"stat records no fields, so those that the predicate does not use are ignored"

/*
 * A field that a predicate can name. If records do not carry it, it is emitted only
 * when the predicate uses it.
 */
struct declared {
	struct tracectl_field field;
	const char *obstacle;	/* says why it is null, if its base is UNKNOWN */
	int index;
	bool listed;		/* the rule names it, rather than (*) */
	bool tested;
};

struct compiler {
	const struct rule *rule;
	const struct sym_site *site;
	unsigned int flags;
	struct program *program;
	unsigned int nr_declared;
	struct declared declared[2 * TRACECTL_MAX_FIELDS + 1];
};

static struct rule_note *add_note(struct program *program, const char *text)
{
	struct rule_note *note;

	for (note = program->notes; note < program->notes + program->nr_notes; note++)
		if (note->text == text)
			return note;
	if (!text || program->nr_notes == RULE_MAX_NOTES)
		return NULL;
	program->nr_notes++;
	*note = (struct rule_note){ .text = text };
	return note;
}

static void note_null(struct program *program, const char *name, const char *obstacle)
{
	struct rule_note *note = add_note(program, obstacle);
	size_t used, length = strlen(name);

	if (!note)
		return;
	for (const char *at = note->nulls; *at; at += strcspn(at, ","), at += strspn(at, ", "))
		if (!strncmp(at, name, length) && strchr(",", at[length]))
			return;
	used = strlen(note->nulls);
	if (used + length + sizeof(", , ...") <= sizeof(note->nulls))
		sprintf(note->nulls + used, "%s%s", used ? ", " : "", name);
	else if (!strstr(note->nulls, "..."))
		stpcpy(note->nulls + used, ", ...");
	note->nr_nulls++;
}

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

static bool is_result(const struct rule_source *source)
{
	return !source->name && !source->arg;
}

/*
 * A result that the rule gives no type stays a number, so that JSON has the same type
 * with and without a prototype. A pointer keeps the sign that shows MAP_FAILED and the
 * kernel's error pointers as small negative numbers.
 */
static struct tracectl_field result_as_number(const struct sym_returned *returned)
{
	struct tracectl_field field = returned->field;

	memset(field.name, 0, sizeof(field.name));
	if (field.type == TRACECTL_TYPE_PTR)
		set_type(&field, (struct rule_type){ TRACECTL_TYPE_SIGNED, 8 });
	else if (field.type == TRACECTL_TYPE_HEX)
		field.type = TRACECTL_TYPE_UNSIGNED;
	return field;
}

/* A type in the rule overrides the prototype, and reads the register whatever is in it. */
static int locate_result(struct compiler *c, const struct rule_source *source, bool floating,
			 struct declared *value)
{
	const struct sym_returned *returned = sym_returned(c->site->args);

	if (kind_has(c->rule->probe.kind, KIND_NO_EXIT))
		return lib_error_at(source->column, EINVAL, "a marker has no ret");
	if (c->flags & TRACECTL_RULE_ENTRY_ONLY)
		return lib_error_at(source->column, EINVAL,
				    "ret needs the exit, which --entry-only leaves out");
	if (!source->type.size && !source->loads && returned->kind != SYM_RETURNS_UNKNOWN) {
		value->field = result_as_number(returned);
		value->obstacle = returned->obstacle;
		return 0;
	}
	if (!sym_ret(c->site->args, floating, &value->field))
		return lib_error_at(source->column, EINVAL, "%s has no %sresult", c->site->name,
				    floating ? "floating-point " : "");
	if (returned->kind == SYM_RETURNS_NOTHING)
		add_note(c->program, VOID_RESULT);
	return 0;
}

/* Fills @value with the place of @source, and with its type if it was given one. */
static int locate_source(struct compiler *c, const struct rule_source *source,
			 struct declared *value)
{
	bool floating = source->type.size && source->type.type == TRACECTL_TYPE_FLOAT &&
			!source->loads;
	const struct sym_args *args = c->site->args;
	int err = 0;

	*value = (struct declared){ .index = NOT_EMITTED };
	if (source->name) {
		struct declared *named = find_name(c, source->name);

		if (!named)
			return no_such_field(c, source);
		named->tested = true;
		value->field = named->field;
		value->obstacle = named->obstacle;
	} else if (source->arg) {
		if (!sym_arg(args, source->arg, floating, &value->field))
			return lib_error_at(source->column, EINVAL, "%s has no %sargument %u",
					    c->site->name, floating ? "floating-point " : "",
					    source->arg);
		value->obstacle = sym_arg_obstacle(args);
		add_note(c->program, sym_arg_remark(args));
	} else {
		err = locate_result(c, source, floating, value);
	}

	err = err ?: dereference(&value->field, source);
	if (!err && source->type.size)
		set_type(&value->field, source->type);
	return err;
}

/* Returns the index of the field. A note calls it @name. */
static int emit_field(struct compiler *c, const struct declared *value, const char *name,
		      bool hidden, unsigned int column)
{
	struct program *program = c->program;
	struct tracectl_field *copy = &program->fields[program->nr_fields];
	const char *obstacle;
	unsigned int data = 0;

	if (program->nr_fields == TRACECTL_MAX_FIELDS)
		return lib_error_at(column, E2BIG, "more than %d fields, counting the predicate's",
				    TRACECTL_MAX_FIELDS);
	*copy = value->field;
	obstacle = sym_forget_changed(c->site->args, copy) ?: value->obstacle;
	if (copy->base == TRACECTL_REG_UNKNOWN)
		note_null(program, name, obstacle);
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

static bool is_exit_result(const struct tracectl_field *field)
{
	return (field->flags & TRACECTL_FIELD_AT_EXIT) && !strcmp(field->name, "ret");
}

static int declare_named(struct compiler *c, const struct declared *value, unsigned int column)
{
	struct declared *declared = &c->declared[c->nr_declared++];
	const struct tracectl_field *field = &value->field;

	*declared = *value;
	declared->index = NOT_EMITTED;
	if (c->flags & TRACECTL_RULE_STAT)
		return 0;
	/* Every exit record has AX, so a plain result needs only its type. */
	if (is_exit_result(field) && field->base == TRACECTL_REG_AX && !field->loads &&
	    !is_data(field->type)) {
		c->program->ret_type = TRACECTL_RET_TYPE(field->type, field->size);
		return 0;
	}
	/* One that cannot be read needs no field either. describe_result() sees to it. */
	if (is_exit_result(field) && field->base == TRACECTL_REG_UNKNOWN)
		return 0;
	declared->index = emit_field(c, declared, field->name, false, column);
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
	const struct sym_args *args = c->site->args;
	const struct sym_returned *returned = sym_returned(args);
	const struct tracectl_field *params;
	size_t count = sym_params(args, &params);
	int err = 0;

	if (!(c->flags & TRACECTL_RULE_STAT))
		add_note(c->program, sym_params_remark(args));
	for (size_t i = 0; !err && i < count && i < TRACECTL_MAX_FIELDS; i++)
		if (!rule_has_field(c->rule, params[i].name))
			err = declare_named(c, &(struct declared){
				.field = params[i], .obstacle = sym_param_obstacle(args, i),
			}, column);
	if (err || returned->kind != SYM_RETURNS_VALUE || (c->flags & TRACECTL_RULE_ENTRY_ONLY) ||
	    rule_has_field(c->rule, "ret"))
		return err;
	return declare_named(c, &(struct declared){ .field = returned->field }, column);
}

static int declare_field(struct compiler *c, const struct rule_field *given)
{
	const struct rule_source *source = &given->source;
	struct declared value;
	int err;

	if (given->prototype)
		return declare_prototype(c, source->column);
	err = locate_source(c, source, &value);
	if (err)
		return err;
	memcpy(value.field.name, given->name, sizeof(value.field.name));
	value.listed = true;
	/* With neither a type nor a prototype, it is the result that every exit has anyway. */
	if (is_exit_result(&value.field) && !source->type.size && !source->loads &&
	    sym_returned(c->site->args)->kind == SYM_RETURNS_UNKNOWN)
		return 0;
	return declare_named(c, &value, source->column);
}

static bool reads_register_at_exit(const struct program *program, uint8_t reg)
{
	for (unsigned int i = 0; i < program->nr_fields; i++)
		if (program->fields[i].base == reg && program->fields[i].flags & TRACECTL_FIELD_AT_EXIT)
			return true;
	return false;
}

/* Gives the result in the exit record a type, unless one of the fields has done so. */
static void describe_result(struct compiler *c)
{
	const struct sym_returned *returned = sym_returned(c->site->args);
	const struct declared *declared = find_name(c, "ret");
	struct program *program = c->program;
	struct tracectl_field field;

	if (c->flags & (TRACECTL_RULE_ENTRY_ONLY | TRACECTL_RULE_STAT) ||
	    returned->kind == SYM_RETURNS_UNKNOWN ||
	    (declared && declared->field.base != TRACECTL_REG_UNKNOWN))
		return;
	field = result_as_number(returned);
	if (field.base == TRACECTL_REG_AX) {
		program->ret_type = TRACECTL_RET_TYPE(field.type, field.size);
		return;
	}
	/* A floating-point result costs nothing more if the rule reads it already. */
	if (returned->kind == SYM_RETURNS_VALUE && program->nr_fields < TRACECTL_MAX_FIELDS &&
	    reads_register_at_exit(program, field.base)) {
		memcpy(field.name, returned->field.name, sizeof(field.name));
		program->fields[program->nr_fields++] = field;
		return;
	}
	program->ret_type = returned->kind == SYM_RETURNS_NOTHING ? TRACECTL_RET_VOID :
								    TRACECTL_RET_UNREADABLE;
	if (returned->kind != SYM_RETURNS_NOTHING || declared)
		note_null(program, "ret", returned->obstacle ?: FLOAT_RESULT);
}

static void spell_source(const struct rule_source *source, char name[TRACECTL_FIELD_NAME])
{
	if (source->arg)
		snprintf(name, TRACECTL_FIELD_NAME, "arg%u", source->arg);
	else
		snprintf(name, TRACECTL_FIELD_NAME, "%s", source->name ?: "ret");
}

/* A bare argN or ret has the type that the rule's fields give to that value. */
static struct declared *find_declared(struct compiler *c, const struct rule_source *source,
				      const struct tracectl_field *place, bool string)
{
	char key[TRACECTL_FIELD_NAME];
	struct declared *found;

	if (source->type.size)
		return NULL;
	if (!source->loads) {
		spell_source(source, key);
		found = find_name(c, key);
		if (found && (string || !is_data(found->field.type)))
			return found;
	}
	for (found = c->declared; found < c->declared + c->nr_declared; found++)
		if (same_place(&found->field, place) && found->field.base != TRACECTL_REG_UNKNOWN &&
		    (string ? found->field.type == TRACECTL_TYPE_STR : !is_data(found->field.type)))
			return found;
	return NULL;
}

/* An errno is an int, unless the prototype says that the result is wider. */
static void compare_as_errno(struct compiler *c, const struct rule_source *source,
			     struct tracectl_field *field)
{
	bool typed = is_result(source) && !source->loads &&
		     sym_returned(c->site->args)->kind == SYM_RETURNS_VALUE;

	if (!typed || field->type != TRACECTL_TYPE_FLOAT)
		set_type(field, (struct rule_type){ TRACECTL_TYPE_ERRNO, typed ? field->size : 4 });
}

/* Whether the comparison comes out differently for an int, whose upper half is undefined. */
static bool depends_on_sign(enum tracectl_test_op op, const struct rule_operand *other)
{
	return other->kind == RULE_INTEGER &&
	       (other->negative || (op >= TRACECTL_TEST_LT && op <= TRACECTL_TEST_GE &&
				    !other->integer));
}

/* Returns the index of a field that holds @source, to be compared with @other by @op. */
static int operand_field(struct compiler *c, const struct rule_source *source,
			 enum tracectl_test_op op, const struct rule_operand *other)
{
	const struct program *program = c->program;
	struct declared value, *declared;
	struct tracectl_field *field = &value.field;
	char name[TRACECTL_FIELD_NAME];
	int err;

	err = locate_source(c, source, &value);
	if (err)
		return err;
	declared = find_declared(c, source, field, other->kind == RULE_STRING);
	if (declared && declared->index != NOT_EMITTED)
		return declared->index;

	if (declared) {
		declared->tested = true;
		value = *declared;
	} else if (source->type.size) {
		/* The rule has said how to read it. */
	} else if (other->kind == RULE_STRING) {
		set_type(field, (struct rule_type){ TRACECTL_TYPE_STR, RULE_STRING_SIZE });
	} else if (other->kind == RULE_ERRNO) {
		compare_as_errno(c, source, field);
	} else if (is_data(field->type) && other->kind == RULE_INTEGER && !other->integer) {
		set_type(field, (struct rule_type){ TRACECTL_TYPE_PTR, 8 });
	} else if (is_result(source) && !source->loads && depends_on_sign(op, other) &&
		   sym_returned(c->site->args)->kind == SYM_RETURNS_UNKNOWN) {
		add_note(c->program, UNTYPED_RESULT);
	}

	for (unsigned int i = 0; field->base != TRACECTL_REG_UNKNOWN && i < program->nr_fields; i++) {
		const struct tracectl_field *f = &program->fields[i];

		if (same_place(f, field) && f->type == field->type && f->size == field->size &&
		    !((f->flags ^ field->flags) & TRACECTL_FIELD_EXTEND))
			return i;
	}
	spell_source(source, name);
	return emit_field(c, &value, name, true, source->column);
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
	int index = operand_field(c, &given->left.source, given->op, right);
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
	/* A value that is always null compares with any number, and the test is false. */
	if (!floating && right->kind == RULE_FLOAT && left->base != TRACECTL_REG_UNKNOWN)
		return lib_error_at(given->left.column, EINVAL,
				    "this is an integer: add :f32 or :f64 to compare it with a fraction");
	if (right->kind != RULE_SOURCE) {
		test->value = floating ? float_bits(right, left->size) : integer_bits(given, left);
		if (!floating && !is_signed(left->type) && !test->value &&
		    (test->op == TRACECTL_TEST_LT || test->op == TRACECTL_TEST_GE))
			add_note(c->program, NEVER_NEGATIVE);
		return 0;
	}

	index = operand_field(c, &right->source, given->op, &given->left);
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

/* (*) counts as used if the predicate names any of its fields. */
static bool has_unused_fields(const struct compiler *c)
{
	bool any_tested = false;

	for (unsigned int i = 0; i < c->nr_declared; i++) {
		if (c->declared[i].listed && !c->declared[i].tested)
			return true;
		any_tested |= c->declared[i].tested;
	}
	return c->rule->nr_fields && (!c->rule->nr_tests || (c->rule->prototype && !any_tested));
}

bool rule_needs_result(const struct rule *rule, unsigned int flags)
{
	if (kind_has(rule->probe.kind, KIND_NO_EXIT) || flags & TRACECTL_RULE_ENTRY_ONLY)
		return false;
	if (!(flags & TRACECTL_RULE_STAT))
		return true;
	for (unsigned int i = 0; i < rule->nr_fields; i++)
		if (!rule->fields[i].prototype && is_result(&rule->fields[i].source))
			return true;
	for (const struct rule_test *t = rule->tests; t < rule->tests + rule->nr_tests; t++)
		if (is_result(&t->left.source) ||
		    (t->right.kind == RULE_SOURCE && is_result(&t->right.source)))
			return true;
	return false;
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
	program->nr_notes = 0;

	if (kind_has(rule->probe.kind, KIND_ALL_FIELDS) && !rule->has_fields)
		err = declare_prototype(&c, rule->name_column);
	for (unsigned int i = 0; !err && i < rule->nr_fields; i++)
		err = declare_field(&c, &rule->fields[i]);
	for (unsigned int i = 0; !err && i < rule->nr_tests; i++)
		err = compile_test(&c, &rule->tests[i], &program->tests[program->nr_tests++]);
	if (err)
		return err;
	describe_result(&c);
	if (flags & TRACECTL_RULE_STAT && has_unused_fields(&c))
		add_note(program, STAT_FIELDS);
	return 0;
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
