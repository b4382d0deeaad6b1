// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the names in a rule mean at a site, and the walk over the operators of a value.
 *
 * A name is a field of the rule, or else a variable of the traced code. A field's name alone
 * stands for the value that the field records. With an operator it stands for
 * the field's source instead, so that p->next works whatever type p is shown in.
 */
#include <stdio.h>
#include <string.h>

#include "lib/rule/compiler.h"
#include "util/kinds.h"

/* Fields can name each other, so the length of the text does not bound the work. */
#define MAX_STEPS	1024

#define VOID_RESULT	"the function returns nothing, so ret is whatever the register happens to hold"

/* This is what the steps of one source share. */
struct walk {
	const struct rule_source *source;
	bool at_exit;
	struct sym_variable variable;	/* at which it starts, if it starts at one */
};

static int walk_expr(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
		     struct object *object);

/*
 * A result that the rule gives no type stays a number, so that JSON has the same type
 * with and without a prototype. A pointer keeps the sign that shows MAP_FAILED and the
 * kernel's error pointers as small negative numbers.
 */
struct tracectl_field result_as_number(const struct sym_returned *returned)
{
	struct tracectl_field field = returned->field;

	memset(field.name, 0, sizeof(field.name));
	if (field.type == TRACECTL_TYPE_PTR)
		set_type(&field, plain_type(TRACECTL_TYPE_SIGNED, 8));
	else if (field.type == TRACECTL_TYPE_HEX)
		field.type = TRACECTL_TYPE_UNSIGNED;
	return field;
}

static int require_exit(struct compiler *c, const char *what, unsigned int column)
{
	if (kind_has(c->rule->probe.kind, KIND_NO_EXIT))
		return lib_error_at(column, EINVAL, "a %s has no %s",
				    probe_kinds[c->rule->probe.kind].name, what);
	if (c->flags & TRACECTL_RULE_ENTRY_ONLY)
		return lib_error_at(column, EINVAL, "%s needs the exit, which --entry-only leaves out",
				    what);
	return 0;
}

static bool wants_float(const struct walk *walk, const struct rule_expr *expr)
{
	return walk->source->expr == expr && walk->source->type.type == TRACECTL_TYPE_FLOAT;
}

static int start_at_argument(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			     struct object *object)
{
	const struct sym_args *args = c->site->args;
	bool floating = wants_float(walk, expr);

	*object = (struct object){
		.origin = OBJECT_ARG, .number = expr->number, .obstacle = sym_arg_obstacle(args),
	};
	if (!sym_arg(args, expr->number, floating, &object->field))
		return lib_error_at(walk->source->column, EINVAL, "%s has no %sargument %u",
				    c->site->name, floating ? "floating-point " : "", object->number);
	add_note(c->program, sym_arg_remark(args));
	return 0;
}

/* A type in the rule overrides the prototype, and reads the register whatever is in it. */
static int start_at_result(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			   struct object *object)
{
	const struct sym_returned *returned = sym_returned(c->site->args);
	const struct rule_source *source = walk->source;
	bool floating = wants_float(walk, expr);
	int err = require_exit(c, "ret", source->column);

	if (err)
		return err;
	*object = (struct object){ .origin = OBJECT_RESULT };
	if (source->expr == expr && !source->type.size && returned->kind != SYM_RETURNS_UNKNOWN) {
		object->field = result_as_number(returned);
		object->obstacle = returned->obstacle;
		return 0;
	}
	if (!sym_ret(c->site->args, floating, &object->field))
		return lib_error_at(source->column, EINVAL, "%s has no %sresult", c->site->name,
				    floating ? "floating-point " : "");
	if (returned->kind == SYM_RETURNS_NOTHING)
		add_note(c->program, VOID_RESULT);
	return 0;
}

static int start_at_builtin(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			    struct object *object)
{
	struct tracectl_field *field = &object->field;

	*object = (struct object){
		.field = {
			.base = expr->number, .index = TRACECTL_REG_NONE,
			.type = TRACECTL_TYPE_UNSIGNED, .size = 4,
			.flags = walk->at_exit ? TRACECTL_FIELD_AT_EXIT : 0,
		},
	};
	if (field->base != TRACECTL_REG_DURATION)
		return 0;
	field->size = 8;
	field->flags = TRACECTL_FIELD_AT_EXIT;
	return require_exit(c, "$duration", expr->column);
}

/* In its own source, the name of a field means what it would mean without that field. */
struct declared *find_declared(struct compiler *c, const char *name)
{
	for (struct declared *d = c->declared; d < c->declared + c->nr_declared; d++)
		if (d != c->current && !d->ignored && !strcmp(declared_name(d), name))
			return d;
	return NULL;
}

static int no_such_name(struct compiler *c, const struct rule_expr *expr, int err, const char *why)
{
	char names[MAX_DECLARED * (TRACECTL_FIELD_NAME + 2)];
	size_t length = 0;

	if (err != -ENOENT && err != -ENODATA)
		return symbols_error(c, err, expr->column);
	if (!c->in_predicate || !c->rule->has_fields || !c->nr_declared)
		return lib_error_at(expr->column, EINVAL, "%s", why);
	for (unsigned int i = 0; i < c->nr_declared; i++)
		if (!c->declared[i].ignored)
			length += sprintf(names + length, "%s, ", declared_name(&c->declared[i]));
	return lib_error_at(expr->column, EINVAL,
			    "%s has no field '%s': use %.*sargN or ret, and quote a string (%s)",
			    c->site->name, expr->name, (int)length, names, why);
}

static int start_at_variable(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			     struct object *object)
{
	int err = sym_find_variable(c->ctx, c->site->args, expr->name, &walk->variable);
	char why[256];

	if (err)
		return no_such_name(c, expr, err, sym_error(c->ctx));
	if (expr->is_local && walk->variable.scope == SYM_GLOBAL) {
		snprintf(why, sizeof(why), "%.100s has no parameter '%.100s'", c->site->name,
			 expr->name);
		return no_such_name(c, expr, -ENOENT, why);
	}
	return object_from_variable(c, object, &walk->variable, walk->at_exit, expr->column);
}

/*
 * In the predicate of a function, *(p + 8) and p:u32 take a field of (*) as the plain number
 * that it is. So they mean the same as they do with an argN.
 */
static bool takes_plain_number(const struct compiler *c, const struct walk *walk)
{
	const struct rule_source *source = walk->source;

	if (!c->in_predicate || has_kernel_event(c->rule) || walk->at_exit || source->length ||
	    source->type.swapped || source->type.type > TRACECTL_TYPE_BYTES)
		return false;
	for (const struct rule_expr *e = source->expr; e->operand; e = e->operand)
		if (e->kind != RULE_LOAD && e->kind != RULE_OFFSET)
			return false;
	return true;
}

static void start_at_value(const struct value *value, struct object *object)
{
	*object = (struct object){ .field = value->field, .obstacle = value->obstacle };
	memset(object->field.name, 0, sizeof(object->field.name));
}

static int start_at_parameter(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			      const struct declared *declared, struct object *object)
{
	const struct rule_source *source = walk->source;
	struct value value = declared->value;

	/* The buffer of a system call keeps its length if the rule only shows more of it. */
	if (value.field.flags & DATA_FLAGS && source->expr == expr && !source->length &&
	    (source->type.type == TRACECTL_TYPE_STR || source->type.type == TRACECTL_TYPE_BYTES) &&
	    (source->type.type == value.field.type || value.field.flags & TRACECTL_FIELD_LENGTH)) {
		start_at_value(&value, object);
		return 0;
	}
	if (!takes_plain_number(c, walk) &&
	    !sym_find_variable(c->ctx, c->site->args, expr->name, &walk->variable) &&
	    walk->variable.scope == SYM_PARAMETER)
		return object_from_variable(c, object, &walk->variable, walk->at_exit, expr->column);
	if (value.field.flags & DATA_FLAGS)
		value_to_pointer(&value);
	start_at_value(&value, object);
	return 0;
}

/* Tells whether the name @expr of a field means its @value, rather than its source. */
static bool starts_at_recorded_value(const struct walk *walk, const struct rule_expr *expr,
				     const struct value *value)
{
	unsigned int type = value->field.type;

	/* With these types the source alone is another number, or in another register. */
	if (value->field.flags & TRACECTL_FIELD_SWAP || (type == TRACECTL_TYPE_FLOAT && !value->type))
		return true;
	return walk->source->expr == expr && !walk->at_exit && !is_data(type) &&
	       !is_data(walk->source->type.type);
}

static int start_at_name(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
			 struct object *object)
{
	struct declared *declared = find_declared(c, expr->name), *outer = c->current;
	const struct rule_source *source;
	int err;

	if (!declared)
		return start_at_variable(c, walk, expr, object);
	err = use_declared(c, declared, expr->column);
	if (err)
		return err;
	if (!declared->given)
		return start_at_parameter(c, walk, expr, declared, object);
	if (starts_at_recorded_value(walk, expr, &declared->value)) {
		start_at_value(&declared->value, object);
		return 0;
	}
	source = &declared->given->source;
	walk->at_exit |= source->at_exit;
	c->current = declared;
	err = walk_expr(c, walk, source->expr, object);
	c->current = outer;
	return err;
}

static bool is_plain_register(struct compiler *c, const struct rule_expr *expr)
{
	return expr->kind == RULE_ARG ||
	       (expr->kind == RULE_RET && sym_returned(c->site->args)->kind == SYM_RETURNS_UNKNOWN);
}

/*
 * Evaluates a length or an index. A register of unknown type is taken as an int, because its
 * upper half may be undefined and no count that matters needs it.
 */
static int evaluate_count(struct compiler *c, const struct rule_expr *expr, struct rule_type type,
			  bool at_exit, struct value *value)
{
	struct rule_source source = { .expr = expr, .type = type, .column = expr->column };
	struct declared *result = expr->kind == RULE_RET ? find_declared(c, "ret") : NULL;
	int err;

	if (!type.size && result && result->given && result->given->source.expr->kind == RULE_RET &&
	    !is_data(result->given->source.type.type))
		source.type = result->given->source.type;
	if (!source.type.size && is_plain_register(c, expr))
		source.type = plain_type(TRACECTL_TYPE_SIGNED, 4);
	/* A field gives the number that it has recorded, even to a value of the exit. */
	source.at_exit = at_exit && !(expr->kind == RULE_NAME && find_declared(c, expr->name));
	err = evaluate_source(c, &source, value);
	if (err)
		return err;
	if (value->field.type > TRACECTL_TYPE_ERRNO || value->field.type == TRACECTL_TYPE_PTR)
		return lib_error_at(expr->column, EINVAL, "a length or an index must be an integer");
	return 0;
}

static int walk_expr(struct compiler *c, struct walk *walk, const struct rule_expr *expr,
		     struct object *object)
{
	struct value index;
	int err;

	if (++c->nr_steps > MAX_STEPS + c->rule->nr_exprs)
		return lib_error_at(expr->column, E2BIG, "the fields name each other too often");
	switch (expr->kind) {
	case RULE_ARG:
		return start_at_argument(c, walk, expr, object);
	case RULE_RET:
		return start_at_result(c, walk, expr, object);
	case RULE_BUILTIN:
		return start_at_builtin(c, walk, expr, object);
	case RULE_NAME:
		return start_at_name(c, walk, expr, object);
	default:
		break;
	}
	err = walk_expr(c, walk, expr->operand, object);
	if (!err && expr->index)
		err = evaluate_count(c, expr->index, (struct rule_type){}, walk->at_exit, &index);
	if (err)
		return err;
	if (needs_operand_type(expr))
		learn_type(c, object);
	return object_apply(c, object, expr, expr->index ? &index : NULL, walk->at_exit);
}

static int walk_source(struct compiler *c, const struct rule_source *source, struct value *value)
{
	struct object object;
	struct value length;
	struct walk walk;
	int err = 0;

	walk.source = source;
	walk.at_exit = rule_source_uses_exit(source);
	if (source->length) {
		err = evaluate_count(c, source->length, source->length_type, walk.at_exit, &length);
		walk.at_exit |= !err && is_at_exit(&length.field);
	}
	err = err ?: walk_expr(c, &walk, source->expr, &object) ?:
	      object_read(c, &object, source, source->length ? &length : NULL, walk.at_exit, value);
	if (!err && object.origin == OBJECT_RESULT && !source->type.size && knows_types(c))
		value->type = enum_or_null(sym_ret_type(c->ctx, c->site->args));
	return err;
}

/* Reads at the exit what a field reads at the entry. */
static int read_again(struct compiler *c, struct declared *declared, struct value *value)
{
	struct rule_source source = declared->given->source;
	struct declared *outer = c->current;
	int err;

	source.at_exit = true;
	c->current = declared;
	err = evaluate_source(c, &source, value);
	c->current = outer;
	return err;
}

int evaluate_source(struct compiler *c, const struct rule_source *source, struct value *value)
{
	const struct rule_expr *expr = source->expr;
	struct declared *declared = expr->kind == RULE_NAME ? find_declared(c, expr->name) : NULL;
	int err = source->at_exit ? require_exit(c, "@exit", source->column) : 0;

	if (!err && declared)
		err = use_declared(c, declared, expr->column);
	if (err)
		return err;
	if (!declared || source->type.size)
		return walk_source(c, source, value);
	if (source->at_exit && !is_at_exit(&declared->value.field))
		return declared->given ? read_again(c, declared, value) : walk_source(c, source, value);
	*value = declared->value;
	return 0;
}

int evaluate_declared(struct compiler *c, struct declared *declared)
{
	struct declared *outer = c->current;
	int err;

	if (declared->state == EVALUATED)
		return 0;
	declared->state = BEING_EVALUATED;
	c->current = declared;
	err = evaluate_source(c, &declared->given->source, &declared->value);
	c->current = outer;
	memcpy(declared->value.field.name, declared->given->name, TRACECTL_FIELD_NAME);
	declared->state = EVALUATED;
	return err;
}

int use_declared(struct compiler *c, struct declared *declared, unsigned int column)
{
	if (declared->state == BEING_EVALUATED)
		return lib_error_at(column, EINVAL,
				    "the fields '%s' and '%s' are defined by each other: rename one",
				    declared_name(declared), declared_name(c->current));
	declared->used = true;
	return evaluate_declared(c, declared);
}

static bool is_local_somewhere(struct sym_context *ctx, const struct sym_result *sites,
			       const char *name)
{
	struct sym_variable variable;

	for (const struct sym_target *t = sites->targets; t < sites->targets + sites->nr_targets; t++)
		for (size_t i = 0; i < t->nr_sites; i++)
			if (!sym_find_variable(ctx, t->sites[i].args, name, &variable) &&
			    variable.scope != SYM_GLOBAL)
				return true;
	return false;
}

void rule_bind_names(struct sym_context *ctx, const struct rule *rule,
		     const struct sym_result *sites)
{
	if (!rule->needs_values || (sites->nr_targets == 1 && sites->targets->nr_sites == 1))
		return;
	for (struct rule_expr *e = rule->exprs; e < rule->exprs + rule->nr_exprs; e++)
		if (e->kind == RULE_NAME && !rule_names_field(rule, e))
			e->is_local = is_local_somewhere(ctx, sites, e->name);
}
