// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiles the fields that have a use besides being recorded: the keys and the value by which
 * stat groups its hits, and the field on which the sides of a span are paired.
 *
 * Under stat none of the rule's own fields is emitted. A key that names one is a copy of it,
 * so the keys are in the order in which they were given.
 */
#include <string.h>

#include "lib/rule/compiler.h"
#include "lib/rule/scan.h"

static int spelling_length(const struct rule *rule)
{
	int length = rule->text_column - rule->column;

	while ((unsigned char)rule->spelling[length - 1] <= ' ')
		length--;
	return length < 500 ? length : 500;
}

int rule_blame_key(const struct rule *rule, const struct rule_field *key)
{
	const struct tctl_error *error = tctl_last_error();

	return lib_error(error->code, "%s '%s' does not fit %.*s: %s",
			 key == rule->value ? "--value" : "--by", key->name, spelling_length(rule),
			 rule->spelling, error->message);
}

const struct rule_field *rule_first_exit_key(const struct rule *rule)
{
	for (unsigned int i = 0; i < rule->nr_keys; i++)
		if (rule_source_uses_exit(&rule->keys[i].source))
			return &rule->keys[i];
	return rule->value && rule_source_uses_exit(&rule->value->source) ? rule->value : NULL;
}

static bool is_output(const struct rule *rule, const struct sym_site *site,
		      const struct rule_expr *expr)
{
	const struct tracectl_field *params;
	size_t count;

	if (expr->kind != RULE_NAME || rule_names_field(rule, expr))
		return false;
	count = sym_params(site->args, &params);
	for (size_t i = 0; i < count; i++)
		if (is_at_exit(&params[i]) && !strcmp(params[i].name, expr->name))
			return true;
	return false;
}

/* A key must not move the hit that begins a span, so there only the text of the rule counts. */
bool rule_names_output(const struct rule *rule, const struct sym_site *site)
{
	for (const struct rule_expr *e = rule->exprs; e < rule->exprs + rule->nr_exprs; e++)
		if ((e->column || !rule_is_side(rule)) && is_output(rule, site, e))
			return true;
	return false;
}

static int evaluate_key(struct compiler *c, const struct rule_field *key, struct value *value)
{
	struct declared *declared = find_declared(c, key->name);
	int err;

	if (c->flags & TRACECTL_RULE_ENTRY_ONLY && is_output(c->rule, c->site, key->source.expr))
		return lib_error(EINVAL, "%s has that value only at its exit, which is left out",
				 c->site->name);
	if (!declared) {
		err = evaluate_source(c, &key->source, value);
	} else {
		err = use_declared(c, declared, 0);
		*value = declared->value;
		if (!declared->given && key->source.expr->kind == RULE_RET && knows_types(c))
			value->type = enum_or_null(sym_ret_type(c->ctx, c->site->args));
	}
	memcpy(value->field.name, key->name, sizeof(key->name));
	return err;
}

/* These two return the index of the field. */
static int emit_key(struct compiler *c, const struct rule_field *key)
{
	struct value value;
	int index = evaluate_key(c, key, &value) ?: emit_field(c, &value, key->name, 0);

	if (index >= 0)
		add_labels(c, value.type, 1U << index);
	return index;
}

static int find_key(const struct compiler *c, const char *name)
{
	for (unsigned int i = 0; i < c->program->nr_fields; i++)
		if (c->program->by & 1U << i && !strcmp(c->program->fields[i].name, name))
			return i;
	return NOT_EMITTED;
}

static int emit_value(struct compiler *c, const struct rule_field *given)
{
	int index = find_key(c, given->name);
	struct value value;
	int err = evaluate_key(c, given, &value);

	if (err)
		return err;
	if (value.field.type > TRACECTL_TYPE_ERRNO)
		return lib_error(EINVAL, "a histogram needs an integer, and this is %s",
				 value.field.type == TRACECTL_TYPE_FLOAT ? "a floating-point number" :
				 value.field.type == TRACECTL_TYPE_STR ? "a string" :
				 value.field.type == TRACECTL_TYPE_BYTES ? "bytes" : "an address");
	if (index != NOT_EMITTED)
		return index;
	/* The module counts a group's value itself, but a reader takes a span's from the record. */
	if (!rule_is_side(c->rule))
		value.field.flags |= TRACECTL_FIELD_HIDDEN;
	return emit_field(c, &value, given->name, 0);
}

static int compile_on(struct compiler *c)
{
	const struct rule *rule = c->rule;
	struct declared *declared = find_declared(c, rule->on);
	int index;

	if (!declared || !declared->recorded)
		return lib_error_at(rule->on_column, EINVAL,
				    "%s records no field '%s': both sides of the span need one, as in (%s=arg1)",
				    c->site->name, rule->on, starts_word(*rule->on) ? rule->on : "NAME");
	declared->used = true;
	index = declared->index != NOT_EMITTED ? declared->index : find_key(c, rule->on);
	if (index == NOT_EMITTED && rule->value && !strcmp(rule->value->name, rule->on))
		index = c->program->value;
	if (index == NOT_EMITTED)
		index = emit_field(c, &declared->value, rule->on, rule->on_column);
	if (index < 0)
		return index;
	c->program->on = index;
	return 0;
}

int compile_keys(struct compiler *c)
{
	const struct rule *rule = c->rule;
	int index;

	for (unsigned int i = 0; i < rule->nr_keys; i++) {
		index = emit_key(c, &rule->keys[i]);
		if (index < 0)
			return rule_blame_key(rule, &rule->keys[i]);
		c->program->by |= 1U << index;
	}
	if (rule->value) {
		index = emit_value(c, rule->value);
		if (index < 0)
			return rule_blame_key(rule, rule->value);
		c->program->value = index;
	}
	return *rule->on ? compile_on(c) : 0;
}
