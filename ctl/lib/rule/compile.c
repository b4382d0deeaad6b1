// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiles a parsed rule for one site: its list of fields, its predicate, and the type of
 * its result. compiler.h describes the parts that do the rest. Nothing here talks to the
 * module.
 *
 * All fields are declared before any is evaluated, so that one can name a later one.
 */
#include <string.h>
#include <sys/param.h>

#include "lib/rule/compiler.h"
#include "uapi/result.h"
#include "util/kinds.h"

#define FLOAT_RESULT	"a floating-point result is read only if the rule asks for it, as with (ret), because that keeps the probe on traps"
#define STAT_FIELDS	"stat records no fields, so those that the predicate does not use are ignored"
#define GROUP_FIELDS	"stat records no fields, so those that neither the predicate, --by nor --value uses are ignored"
#define CLOSING_FIELDS	"a span has only the fields of its first rule, so those of the second that neither its predicate nor 'on' uses are ignored"

static bool rule_has_field(const struct rule *rule, const char *name)
{
	for (unsigned int i = 0; i < rule->nr_fields; i++)
		if (!strcmp(rule->fields[i].name, name))
			return true;
	return false;
}

static struct declared *declare(struct compiler *c, const struct rule_field *given,
				unsigned int column)
{
	struct declared *declared = &c->declared[c->nr_declared++];

	*declared = (struct declared){
		.given = given, .state = given ? NOT_EVALUATED : EVALUATED, .index = NOT_EMITTED,
		.column = column, .recorded = true,
	};
	return declared;
}

static int link_parameter(struct compiler *c, uint8_t *reg, unsigned int column);

/* Copies a field of sym_params(). Where it names others of them, the copy has links. */
static int take_parameter(struct compiler *c, size_t index, struct tracectl_field *field,
			  unsigned int column)
{
	const struct tracectl_field *params;
	int err = 0;

	sym_params(c->site->args, &params);
	*field = params[index];
	if (is_link(field->base))
		err = link_parameter(c, &field->base, column);
	if (!err && has_index_link(field))
		err = link_parameter(c, &field->index, column);
	return err;
}

static int link_parameter(struct compiler *c, uint8_t *reg, unsigned int column)
{
	size_t index = *reg - TRACECTL_REG_FIELD0;
	struct tracectl_field field;
	int link = take_parameter(c, index, &field, column) ?:
		   add_link(c, &field, sym_param_obstacle(c->site->args, index), column);

	if (link < 0)
		return link;
	*reg = link;
	return 0;
}

/* Declares the fields of (*), for records if @recorded and otherwise only for their names. */
static int declare_parameters(struct compiler *c, bool recorded, unsigned int column)
{
	const struct sym_args *args = c->site->args;
	const struct tracectl_field *params;
	size_t count = sym_params(args, &params);

	for (size_t i = 0; i < MIN(count, TRACECTL_MAX_FIELDS); i++) {
		bool replaced = rule_has_field(c->rule, params[i].name);
		struct declared *declared;
		int err;

		if (params[i].flags & TRACECTL_FIELD_HIDDEN || (recorded && replaced) ||
		    (is_at_exit(&params[i]) && c->flags & TRACECTL_RULE_ENTRY_ONLY) ||
		    (!recorded && !replaced && find_declared(c, params[i].name)))
			continue;
		declared = declare(c, NULL, column);
		declared->recorded = recorded;
		err = take_parameter(c, i, &declared->value.field, column);
		if (err)
			return err;
		declared->value.obstacle = sym_param_obstacle(args, i);
		if (knows_types(c) && params[i].type <= TRACECTL_TYPE_HEX)
			declared->value.type = enum_or_null(sym_param_type(c->ctx, args, i));
		declared->value.enumeration = declared->value.type;
	}
	return 0;
}

/* A field that the rule names itself wins over the prototype's. */
static int declare_prototype(struct compiler *c, unsigned int column)
{
	const struct sym_returned *returned = sym_returned(c->site->args);
	int err = declare_parameters(c, true, column);

	if (!(c->flags & TRACECTL_RULE_STAT))
		add_note(c->program, sym_params_remark(c->site->args));
	if (!err && returned->kind == SYM_RETURNS_VALUE && !(c->flags & TRACECTL_RULE_ENTRY_ONLY) &&
	    !rule_has_field(c->rule, "ret"))
		declare(c, NULL, column)->value.field = returned->field;
	return err;
}

static int declare_fields(struct compiler *c)
{
	const struct rule *rule = c->rule;
	int err = 0;

	if (kind_has(rule->probe.kind, KIND_ALL_FIELDS) && !rule->has_fields)
		return declare_prototype(c, rule->name_column);
	for (const struct rule_field *f = rule->fields; !err && f < rule->fields + rule->nr_fields; f++) {
		if (f->prototype)
			err = declare_prototype(c, f->source.column);
		else
			declare(c, f, f->source.column);
	}
	/* The parameters of these have the same types in a list as they have by default. */
	if (!err && has_kernel_event(rule))
		err = declare_parameters(c, false, rule->name_column);
	return err;
}

static bool is_exit_result(const struct tracectl_field *field)
{
	return is_at_exit(field) && !strcmp(field->name, "ret");
}

/* Every exit record has AX, so such a result needs only its type. */
static bool is_plain_result(const struct tracectl_field *field)
{
	return field->base == TRACECTL_REG_AX && !field->loads && !field->value &&
	       field->index == TRACECTL_REG_NONE && field->type <= TRACECTL_TYPE_FLOAT &&
	       !(field->flags & (TRACECTL_FIELD_SWAP | TRACECTL_FIELD_BITS));
}

static int record_field(struct compiler *c, struct declared *declared)
{
	const struct tracectl_field *field = &declared->value.field;
	const struct rule_field *given = declared->given;
	/* A span may be paired on its ret, so there that is a field like any other. */
	bool side = rule_is_side(c->rule);
	int err = evaluate_declared(c, declared);

	if (err || !declared->recorded)
		return err;
	/* With neither a type nor a prototype, it is the result that every exit has anyway. */
	declared->ignored = given && is_exit_result(field) && given->source.expr->kind == RULE_RET &&
			    !given->source.type.size && !side &&
			    sym_returned(c->site->args)->kind == SYM_RETURNS_UNKNOWN;
	if (declared->ignored || c->flags & TRACECTL_RULE_STAT)
		return 0;
	if (!side && is_exit_result(field) && is_plain_result(field)) {
		c->program->ret_type = TRACECTL_RET_TYPE(field->type, field->size);
		return 0;
	}
	/* A result that cannot be read needs no field either. describe_result() sees to it. */
	if (!side && is_exit_result(field) && field->base == TRACECTL_REG_UNKNOWN)
		return 0;
	declared->index = emit_field(c, &declared->value, field->name, declared->column);
	return MIN(declared->index, 0);
}

static bool reads_register_at_exit(const struct program *program, uint8_t reg)
{
	for (unsigned int i = 0; i < program->nr_fields; i++)
		if (program->fields[i].base == reg && is_at_exit(&program->fields[i]))
			return true;
	return false;
}

/* Gives the result in the exit record a type, unless one of the fields has done so. */
static void describe_result(struct compiler *c)
{
	const struct sym_returned *returned = sym_returned(c->site->args);
	const struct declared *declared = find_declared(c, "ret");
	struct program *program = c->program;
	struct tracectl_field field;

	if (c->flags & (TRACECTL_RULE_ENTRY_ONLY | TRACECTL_RULE_STAT) ||
	    returned->kind == SYM_RETURNS_UNKNOWN ||
	    (declared && declared->value.field.base != TRACECTL_REG_UNKNOWN))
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

/* Fields of one enum share its labels. */
static void label_fields(struct compiler *c)
{
	const struct declared *end = c->declared + c->nr_declared;
	uint32_t done = 0;

	for (const struct declared *d = c->declared; d < end; d++) {
		uint32_t fields = 0;

		if (d->index == NOT_EMITTED || done & 1U << d->index || !enum_or_null(d->value.type))
			continue;
		for (const struct declared *same = d; same < end; same++)
			if (same->index != NOT_EMITTED && same->value.type == d->value.type)
				fields |= 1U << same->index;
		add_labels(c, d->value.type, fields);
		done |= fields;
	}
}

static void label_result(struct compiler *c)
{
	const struct declared *declared = find_declared(c, "ret");

	if (!c->program->ret_type || sym_returned(c->site->args)->kind != SYM_RETURNS_VALUE)
		return;
	add_labels(c, declared && declared->given ? declared->value.type :
		      sym_ret_type(c->ctx, c->site->args), 0);
}

/*
 * (*) counts as used if any of its fields is. In a span, a field of the exit has the effect
 * that its side is hit there.
 */
static bool has_unused_fields(const struct compiler *c)
{
	bool any_used = false;

	for (const struct declared *d = c->declared; d < c->declared + c->nr_declared; d++) {
		bool used = d->used || (rule_is_side(c->rule) && is_at_exit(&d->value.field));

		if (d->given && !d->ignored && !used)
			return true;
		any_used |= used;
	}
	return c->rule->nr_fields && !any_used &&
	       (c->rule->prototype || !(c->rule->nr_tests || rule_is_grouped(c->rule)));
}

static const char *unused_fields_note(const struct rule *rule)
{
	if (rule->ends_span && !rule->begins_span)
		return CLOSING_FIELDS;
	return rule_is_grouped(rule) ? GROUP_FIELDS : STAT_FIELDS;
}

bool rule_needs_result(const struct rule *rule, unsigned int flags)
{
	if (kind_has(rule->probe.kind, KIND_NO_EXIT) || flags & TRACECTL_RULE_ENTRY_ONLY)
		return false;
	if (!(flags & TRACECTL_RULE_STAT))
		return true;
	for (unsigned int i = 0; i < rule->nr_exprs; i++)
		if (rule->exprs[i].kind == RULE_RET)
			return true;
	return rule->prototype && !strcmp(rule->on, "ret");
}

int rule_compile(struct sym_context *ctx, const struct rule *rule, const struct sym_site *site,
		 unsigned int flags, struct program *program)
{
	struct compiler c;
	int err;

	/* The arrays are not cleared, because they are large and this runs for every site. */
	memset(&c, 0, offsetof(struct compiler, declared));
	c.ctx = ctx;
	c.rule = rule;
	c.site = site;
	c.flags = flags;
	c.program = program;
	memset(program, 0, offsetof(struct program, fields));
	program->nr_notes = 0;

	err = declare_fields(&c);
	for (unsigned int i = 0; !err && i < c.nr_declared; i++)
		err = record_field(&c, &c.declared[i]);
	err = err ?: compile_keys(&c) ?: compile_predicate(&c);
	if (err)
		return err;
	if (flags & TRACECTL_RULE_GROUP && program->nr_fields > RULE_MAX_GROUP_FIELDS)
		return lib_error(E2BIG,
				 "with --by or --value a rule has at most %d fields, counting the predicate's and the hidden ones",
				 RULE_MAX_GROUP_FIELDS);
	describe_result(&c);
	if (knows_types(&c)) {
		label_result(&c);
		label_fields(&c);
	}
	if (flags & TRACECTL_RULE_STAT && has_unused_fields(&c))
		add_note(program, unused_fields_note(rule));
	return 0;
}
