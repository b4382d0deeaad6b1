// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses the text of a rule into a struct rule, by recursive descent. It checks the
 * syntax alone, and looks no name up. The values within it are left to parse_source.c.
 *
 * A predicate is not kept as a tree. It becomes a list of comparisons, each of which
 * names the one to go on with if it is true and if it is false. That is the form that
 * the module runs.
 *
 * "until" and "on" are keywords only where a rule could end, so fields can have those names.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/rule/parse_source.h"
#include "lib/rule/span.h"
#include "util/errnos.h"
#include "util/kinds.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

static int parse_address(struct rule *rule)
{
	struct sym_query *probe = &rule->probe;
	char *end;

	if (probe->name_literal || strncmp(probe->name, "0x", 2))
		return 0;
	if (kind_has(probe->kind, KIND_IN_KERNEL))
		return lib_error_at(rule->name_column, EINVAL,
				    "a %s is probed by name, not by address",
				    probe->kind == TRACECTL_KIND_KERNEL ? "kernel function" :
									  "system call");
	errno = 0;
	probe->address = strtoull(probe->name, &end, 16);
	if (*end || errno)
		return lib_error_at(rule->name_column, EINVAL, "'%s' is not an address",
				    probe->name);
	probe->name = NULL;
	return 0;
}

static int parse_kind(struct scanner *s, struct rule *rule)
{
	char kinds[256];

	for (unsigned int kind = 0; kind < nr_probe_kinds; kind++) {
		if (scan_accept(s, kind_prefix(kind))) {
			rule->probe.kind = kind;
			return 0;
		}
	}
	kinds_describe(kinds, sizeof(kinds));
	return scan_error(s, "a rule starts with %s", kinds);
}

static int check_line_number(const struct rule *rule)
{
	const char *line = rule->probe.name;
	size_t digits = strspn(line, "0123456789");

	if (line[digits] || digits > 9 || *line == '0')
		return lib_error_at(rule->name_column, EINVAL,
				    "'%s' is not a line number: write line:[FILE:]SOURCE:LINE", line);
	return 0;
}

static int parse_probe(struct scanner *s, struct rule *rule)
{
	struct sym_query *probe = &rule->probe;
	const struct probe_kind *kind = &probe_kinds[probe->kind];
	unsigned int n = 0, names = kind->flags & KIND_HAS_PROVIDER ? 2 : 1;
	/* System calls and tracepoints are in no file, and their names tell no module. */
	bool has_file = !has_kernel_event(rule);
	const char *parts[3];
	bool quoted[3];

	for (;; s->at++) {
		int err;

		rule->name_column = s->at - s->text + 1;
		err = scan_part(s, &parts[n], &quoted[n]);
		if (err)
			return err;
		n++;
		if (*s->at != ':')
			break;
		if (n == names + has_file)
			return scan_error(s, "too many parts: write %s%s", kind->prefix, kind->syntax);
	}
	/* The resolver can tell the system of a tracepoint that was given without one. */
	if (n < names && probe->kind != TRACECTL_KIND_TRACEPOINT)
		return scan_error(s, "too few parts: write %s%s", kind->prefix, kind->syntax);

	probe->file = n > names ? parts[0] : NULL;
	probe->name = parts[n - 1];
	probe->name_literal = quoted[n - 1];
	if (!(kind->flags & KIND_HAS_PROVIDER))
		return parse_address(rule);
	if (n > 1) {
		probe->provider = parts[n - 2];
		probe->provider_literal = quoted[n - 2];
	}
	return probe->kind == TRACECTL_KIND_LINE ? check_line_number(rule) : 0;
}

/* Names @field by the text from @from to @to, with only the spaces that separate two words. */
static bool copy_name(struct rule_field *field, const char *from, const char *to)
{
	size_t length = 0;

	memset(field->name, 0, sizeof(field->name));
	for (; from < to; from++) {
		if (*from <= ' ' && !(length && is_word_byte(field->name[length - 1]) &&
				      from + 1 < to && is_word_byte(from[1])))
			continue;
		if (length == sizeof(field->name) - 1)
			return false;
		field->name[length++] = MAX(*from, ' ');
	}
	return true;
}

/* A value that is too long to be a name gives as many of its last members as fit. */
static bool name_by_members(struct scanner *s, struct rule_field *field, const char *end)
{
	const char *from = NULL;

	for (const struct rule_expr *e = field->source.expr; e->operand; e = e->operand) {
		const char *member = s->text + e->column - 1;

		if (e->kind == RULE_ELEMENT)
			continue;
		if ((e->kind != RULE_DOT && e->kind != RULE_ARROW) || !copy_name(field, member, end))
			break;
		from = member;
	}
	return from && copy_name(field, from, end);
}

static bool starts_at_result(const struct rule_expr *expr)
{
	while (expr->operand)
		expr = expr->operand;
	return expr->kind == RULE_RET;
}

static int parse_field(struct scanner *s, struct rule_field *field)
{
	struct rule_source *source = &field->source;
	struct scanner start;
	const char *name;
	int err;

	source->column = scan_column(s);
	start = *s;
	if (scan_accept(s, "*") && scan_peek(s) != '(' && strchr(",)", *s->at)) {
		field->prototype = true;
		return 0;
	}
	*s = start;
	name = scan_word(s);
	if (!name || !scan_accept(s, "=")) {
		name = NULL;
		*s = start;
	}

	err = parse_value(s, &source->expr);
	if (err)
		return err;
	if (name ? !copy_name(field, name, name + strlen(name)) :
		   !copy_name(field, start.at, s->at) && !name_by_members(s, field, s->at))
		return lib_error_at(source->column, EINVAL,
				    "a field's name has at most %zu characters: write NAME=SOURCE",
				    sizeof(field->name) - 1);
	if (!strcmp(field->name, "ret") && !starts_at_result(source->expr))
		return lib_error_at(source->column, EINVAL, "only a result can be named ret");
	return parse_suffixes(s, source);
}

static int parse_fields(struct scanner *s, struct rule *rule)
{
	rule->has_fields = true;
	if (scan_accept(s, ")"))
		return 0;
	do {
		struct rule_field *field = &rule->fields[rule->nr_fields];
		int err;

		if (rule->nr_fields == TRACECTL_MAX_FIELDS)
			return scan_error(s, "more than %d fields", TRACECTL_MAX_FIELDS);
		*field = (struct rule_field){ 0 };
		err = parse_field(s, field);
		if (err)
			return err;
		for (const struct rule_field *other = rule->fields; other < field; other++)
			if (!strcmp(other->name, field->name))
				return lib_error_at(field->source.column, EINVAL,
						    "two fields are called '%s': name one with NAME=",
						    field->prototype ? "*" : field->name);
		field->end_column = scan_column(s);
		rule->prototype |= field->prototype;
		rule->nr_fields++;
	} while (scan_accept(s, ","));
	return scan_accept(s, ")") ? 0 : scan_expected(s, "',' or ')'");
}

static int negate_operand(struct rule_operand *operand)
{
	if (operand->kind == RULE_FLOAT) {
		operand->real = -operand->real;
		return 0;
	}
	if (operand->kind == RULE_SOURCE || operand->kind == RULE_TIME)
		return lib_error_at(operand->column, EINVAL,
				    "'-' must be followed by a number or an errno name");
	if (operand->integer > 1ULL << 63)
		return lib_error_at(operand->column, EINVAL, "this number does not fit in 64 bits");
	operand->negative = operand->integer;
	operand->integer = -operand->integer;
	return 0;
}

static int parse_operand(struct scanner *s, struct rule_operand *operand)
{
	struct rule_source *source = &operand->source;
	char c = scan_peek(s);
	bool minus;
	int err;

	operand->column = scan_column(s);
	if (c == '"' || c == '\'') {
		operand->kind = RULE_STRING;
		return scan_string(s, &operand->string);
	}
	minus = scan_accept(s, "-");
	c = scan_peek(s);
	if (c >= '0' && c <= '9') {
		err = scan_number(s, operand);
	} else if (!starts_value(c)) {
		err = scan_expected(s, "a field, a number or a string");
	} else {
		int number;

		source->column = scan_column(s);
		err = parse_value(s, &source->expr);
		if (err)
			return err;
		number = source->expr->kind == RULE_NAME ? errno_number(source->expr->name) : 0;
		if (number) {
			operand->kind = RULE_ERRNO;
			operand->errno_name = source->expr->name;
			operand->integer = number;
			s->exprs--;
		} else {
			err = parse_suffixes(s, source);
		}
	}
	return err ?: minus ? negate_operand(operand) : 0;
}

void rule_test_mirror(struct rule_test *test)
{
	struct rule_operand left = test->left;

	test->left = test->right;
	test->right = left;
	if (test->op == TRACECTL_TEST_LT || test->op == TRACECTL_TEST_GT)
		test->op = test->op == TRACECTL_TEST_LT ? TRACECTL_TEST_GT : TRACECTL_TEST_LT;
	else if (test->op == TRACECTL_TEST_LE || test->op == TRACECTL_TEST_GE)
		test->op = test->op == TRACECTL_TEST_LE ? TRACECTL_TEST_GE : TRACECTL_TEST_LE;
}

static bool is_side_over(struct scanner *s)
{
	return !scan_peek(s) || scan_is_word_next(s, "until") || scan_is_word_next(s, "on");
}

static int parse_comparison(struct scanner *s, struct rule *rule)
{
	static const struct {
		const char *token;
		enum tracectl_test_op op;
	} ops[] = {
		{ "==", TRACECTL_TEST_EQ },
		{ "!=", TRACECTL_TEST_NE },
		{ "<=", TRACECTL_TEST_LE },
		{ ">=", TRACECTL_TEST_GE },
		{ "<", TRACECTL_TEST_LT },
		{ ">", TRACECTL_TEST_GT },
		{ "&", TRACECTL_TEST_AND },
		{ "~", TRACECTL_TEST_GLOB },
	};
	struct rule_test *test = &rule->tests[rule->nr_tests];
	struct rule_operand first = {};
	size_t i = 0;
	int err;

	if (rule->nr_tests == TRACECTL_MAX_TESTS)
		return scan_error(s, "more than %d comparisons", TRACECTL_MAX_TESTS);
	*test = (struct rule_test){ 0 };
	rule->nr_tests++;
	test->if_true = TRACECTL_TEST_ACCEPT;
	test->if_false = TRACECTL_TEST_REJECT;
	err = parse_operand(s, &first);
	if (err)
		return err;
	test->left = first;

	if (first.kind == RULE_SOURCE &&
	    (strchr(")|", scan_peek(s)) || !strncmp(s->at, "&&", 2) || is_side_over(s))) {
		test->op = TRACECTL_TEST_NE;
		test->right = (struct rule_operand){ .kind = RULE_INTEGER, .column = first.column };
		return 0;
	}
	while (!scan_accept(s, ops[i].token))
		if (++i == ARRAY_SIZE(ops))
			return scan_expected(s, "one of == != < <= > >= & ~");
	test->op = ops[i].op;
	err = parse_operand(s, &test->right);
	if (err || first.kind == RULE_SOURCE)
		return err;

	if (test->right.kind != RULE_SOURCE || test->op == TRACECTL_TEST_GLOB)
		return lib_error_at(first.column, EINVAL, "expected a field here, not a constant");
	rule_test_mirror(test);
	return 0;
}

/*
 * Each part of a predicate is first parsed as if it stood alone, so its tests jump to
 * ACCEPT and REJECT. The operators !, && and || only give those jumps new targets,
 * which this does for the tests from @first on.
 */
static void redirect_jumps(struct rule *rule, unsigned int first, uint8_t accept, uint8_t reject)
{
	for (unsigned int i = first; i < rule->nr_tests; i++) {
		uint8_t *ways[] = { &rule->tests[i].if_true, &rule->tests[i].if_false };

		for (int way = 0; way < 2; way++)
			if (*ways[way] >= TRACECTL_TEST_ACCEPT)
				*ways[way] = *ways[way] == TRACECTL_TEST_ACCEPT ? accept : reject;
	}
}

/* Tells whether the bracket that comes next is part of a value, as in ((T *)p)->m == 1. */
static bool opens_value(struct scanner *s)
{
	struct scanner ahead = *s;
	unsigned int open = 0;
	const char *string;

	if (is_cast_next(s))
		return true;
	do {
		char c = scan_peek(&ahead);

		if (!c)
			return false;
		if (c != '"' && c != '\'')
			ahead.at++;
		else if (scan_string(&ahead, &string))
			return false;
		open += (c == '(') - (c == ')');
	} while (open);
	return scan_peek(&ahead) && strchr("-.[:@=!<>~&", *ahead.at) && strncmp(ahead.at, "&&", 2);
}

static int parse_or(struct scanner *s, struct rule *rule, unsigned int depth);

static int parse_not(struct scanner *s, struct rule *rule, unsigned int depth)
{
	unsigned int first = rule->nr_tests;
	int err;

	if (depth > RULE_MAX_DEPTH)
		return scan_error(s, "nested more than %d deep", RULE_MAX_DEPTH);
	if (scan_accept(s, "!")) {
		err = parse_not(s, rule, depth + 1);
		redirect_jumps(rule, first, TRACECTL_TEST_REJECT, TRACECTL_TEST_ACCEPT);
		return err;
	}
	if (scan_peek(s) != '(' || opens_value(s))
		return parse_comparison(s, rule);
	s->at++;
	err = parse_or(s, rule, depth + 1);
	return err ?: scan_accept(s, ")") ? 0 : scan_expected(s, "'&&', '||' or ')'");
}

static int parse_and(struct scanner *s, struct rule *rule, unsigned int depth)
{
	unsigned int first = rule->nr_tests;
	int err;

	while (!(err = parse_not(s, rule, depth)) && scan_accept(s, "&&"))
		redirect_jumps(rule, first, rule->nr_tests, TRACECTL_TEST_REJECT);
	return err;
}

static int parse_or(struct scanner *s, struct rule *rule, unsigned int depth)
{
	unsigned int first = rule->nr_tests;
	int err;

	while (!(err = parse_and(s, rule, depth)) && scan_accept(s, "||"))
		redirect_jumps(rule, first, TRACECTL_TEST_ACCEPT, rule->nr_tests);
	return err;
}

/* Parses a rule that is no span, or one side of a span. */
static int parse_side(struct scanner *s, struct rule *rule)
{
	int err;

	s->exprs = rule->exprs;
	rule->column = scan_column(s);
	rule->spelling = s->at;
	err = parse_kind(s, rule) ?: parse_probe(s, rule);
	if (err)
		return err;
	rule->text_column = scan_column(s);
	rule->text = s->at;
	if (strlen(rule->text) > TRACECTL_MAX_TEXT)
		return scan_error(s, "fields and predicate are longer than %d bytes",
				  TRACECTL_MAX_TEXT);
	if (scan_accept(s, "(")) {
		err = parse_fields(s, rule);
		if (err)
			return err;
	}
	if (scan_is_word_next(s, "if")) {
		s->at += strlen("if");
		err = parse_or(s, rule, 0);
		if (err)
			return err;
	}
	rule->nr_exprs = s->exprs - rule->exprs;
	if (is_side_over(s))
		return 0;
	return scan_expected(s, rule->nr_tests ? "'&&' or '||'" : rule->has_fields ? "'if'" :
										      "'(' or 'if'");
}

/* The name is written as in a list of fields, but only its text is kept. */
static int parse_on(struct scanner *s, struct rule *rule)
{
	struct rule_field field;
	const char *start;
	int err;

	rule->on_column = scan_column(s);
	start = s->at;
	if (!starts_value(*start))
		return scan_expected(s, "the name of a field");
	err = parse_value(s, &field.source.expr);
	if (err)
		return err;
	if (!copy_name(&field, start, s->at))
		return lib_error_at(rule->on_column, EINVAL, "a field's name has at most %zu characters",
				    sizeof(field.name) - 1);
	memcpy(rule->on, field.name, sizeof(rule->on));
	return scan_peek(s) ? scan_expected(s, "nothing after the one field of 'on'") : 0;
}

/* @second has room for the other side, if the text has the word "until". */
static int parse_rule(struct scanner *s, struct rule *rule, struct rule *second)
{
	int err = parse_side(s, rule);

	if (err || !scan_peek(s))
		return err;
	if (!scan_accept(s, "until"))
		return scan_error(s, "'on' pairs the sides of a span: write RULE until RULE on FIELD");
	err = parse_side(s, second);
	if (err)
		return err;
	if (scan_is_word_next(s, "until"))
		return scan_error(s, "a span has only two sides");
	second->text = span_normalize(s, second->text);
	if (scan_accept(s, "on"))
		err = parse_on(s, second);
	return err ?: span_join(rule, second);
}

static int parse_key_source(struct scanner *s, struct rule_field *key)
{
	int err;

	if (!copy_name(key, s->text, strchr(s->text, '\0')))
		return lib_error(EINVAL,
				 "it has more than %zu characters: name it in the rule, as in (NAME=SOURCE), and give the NAME",
				 sizeof(key->name) - 1);
	if (!scan_peek(s))
		return lib_error(EINVAL, "it is empty");
	if (!strcmp(key->name, "$stack"))
		return lib_error(EINVAL, "a stack is no number");
	err = parse_value(s, &key->source.expr) ?: parse_suffixes(s, &key->source);
	if (!err && scan_peek(s))
		return lib_error(EINVAL, "expected a field's name or one source, but '%.100s' follows",
				 s->at);
	return err;
}

/* @room is where the rule's expressions and strings end. */
static int parse_key(struct scanner *room, const char *option, const char *text,
		     struct rule_field *key)
{
	struct scanner s = { .text = text, .at = text, .strings = room->strings, .exprs = room->exprs };

	*key = (struct rule_field){ 0 };
	if (parse_key_source(&s, key))
		return lib_error(EINVAL, "%s '%.200s': %s", option, text, tctl_last_error()->message);
	for (; room->exprs < s.exprs; room->exprs++)
		room->exprs->column = 0;
	room->strings = s.strings;
	return 0;
}

static int repeated_key(const char *text)
{
	return lib_error(EINVAL, "--by has the key '%s' twice", text);
}

static int add_key(struct scanner *room, struct rule *rule, const char *text)
{
	struct rule_field *key = &rule->keys[rule->nr_keys];

	if (!strcmp(text, "$stack")) {
		if (rule->by_stack)
			return repeated_key(text);
		rule->by_stack = true;
		return 0;
	}
	if (rule->nr_keys == RULE_MAX_GROUP_FIELDS)
		return lib_error(EINVAL, "--by takes at most %d keys", RULE_MAX_GROUP_FIELDS);
	if (parse_key(room, "--by", text, key))
		return lib_last_error();
	for (const struct rule_field *other = rule->keys; other < key; other++)
		if (!strcmp(other->name, key->name))
			return repeated_key(text);
	rule->nr_keys++;
	return 0;
}

static int parse_grouping(struct scanner *room, struct rule *rule, struct rule_grouping grouping)
{
	int err = 0;

	room->exprs = rule->exprs + rule->nr_exprs;
	for (const char *const *text = grouping.by; !err && text && *text; text++)
		err = add_key(room, rule, *text);
	if (!err && grouping.value) {
		rule->value = &rule->keys[rule->nr_keys];
		err = parse_key(room, "--value", grouping.value, rule->value);
	}
	rule->nr_exprs = room->exprs - rule->exprs;
	return err;
}

bool rule_names_field(const struct rule *rule, const struct rule_expr *expr)
{
	for (const struct rule_field *f = rule->fields; f < rule->fields + rule->nr_fields; f++)
		if (!strcmp(f->name, expr->name))
			return expr->column < f->source.column || expr->column >= f->end_column;
	return false;
}

/* A rule on registers alone leaves the types unread, and lets its sites share one program. */
static bool needs_values(const struct rule *rule)
{
	for (const struct rule_expr *e = rule->exprs; e < rule->exprs + rule->nr_exprs; e++)
		if (needs_operand_type(e) || e->kind == RULE_CAST ||
		    (e->kind == RULE_NAME && !rule_names_field(rule, e)))
			return true;
	/* The constants of an enum name the groups of a result. */
	for (unsigned int i = 0; i < rule->nr_keys; i++)
		if (rule->keys[i].source.expr->kind == RULE_RET)
			return true;
	return has_kernel_event(rule);
}

static bool expr_uses_exit(const struct rule_expr *expr)
{
	for (; expr; expr = expr->operand)
		if (expr->kind == RULE_RET || expr_uses_exit(expr->index) ||
		    (expr->kind == RULE_BUILTIN && expr->number == TRACECTL_REG_DURATION))
			return true;
	return false;
}

bool rule_source_uses_exit(const struct rule_source *source)
{
	return source->at_exit || expr_uses_exit(source->expr) || expr_uses_exit(source->length);
}

static bool uses_exit(const struct rule *rule)
{
	for (unsigned int i = 0; i < rule->nr_fields; i++)
		if (rule_source_uses_exit(&rule->fields[i].source))
			return true;
	for (const struct rule_test *test = rule->tests; test < rule->tests + rule->nr_tests; test++)
		if (rule_source_uses_exit(&test->left.source) ||
		    (test->right.kind == RULE_SOURCE && rule_source_uses_exit(&test->right.source)))
			return true;
	return false;
}

/*
 * Allocates a rule with all that it points to, and gives @s its room. The second side, if
 * the text can have one, is the next element of the array that is returned.
 */
static struct rule *allocate_rule(struct scanner *s, struct rule_grouping grouping)
{
	size_t length = strlen(s->text), nr_exprs = MIN(length, TRACECTL_MAX_TEXT);
	size_t nr_sides = strstr(s->text, "until") ? 2 : 1, nr_keys = !!grouping.value;
	size_t key_bytes = grouping.value ? strlen(grouping.value) + 1 : 0, strings;
	struct rule_field *keys;
	struct rule_expr *exprs;
	struct rule *rule;

	for (const char *const *key = grouping.by; key && *key; key++, nr_keys++)
		key_bytes += strlen(*key) + 1;
	nr_exprs += key_bytes;
	strings = 2 * (nr_sides * (length + 1) + key_bytes);
	rule = malloc(nr_sides * (sizeof(*rule) + nr_exprs * sizeof(*exprs)) +
		      nr_keys * sizeof(*keys) + strings);
	if (!rule) {
		lib_no_memory();
		return NULL;
	}
	keys = (struct rule_field *)(rule + nr_sides);
	exprs = (struct rule_expr *)(keys + nr_keys);
	/* A batch parses thousands of rules, so a field or a test is cleared only when it is used. */
	for (size_t i = 0; i < nr_sides; i++, exprs += nr_exprs) {
		memset(&rule[i], 0, offsetof(struct rule, fields));
		rule[i].exprs = exprs;
	}
	rule->keys = keys;
	s->strings = memset(exprs, 0, strings);
	return rule;
}

struct rule *rule_parse_grouped(const char *text, struct rule_grouping grouping)
{
	struct scanner s = { .text = text, .at = text };
	struct rule *rule;

	if (!text) {
		lib_error(EINVAL, "no rule was given");
		return NULL;
	}
	rule = allocate_rule(&s, grouping);
	if (!rule || parse_rule(&s, rule, rule + 1) || parse_grouping(&s, rule, grouping)) {
		free(rule);
		return NULL;
	}
	for (struct rule *side = rule; side; side = side->until) {
		side->needs_values = needs_values(side);
		side->uses_exit = uses_exit(side);
	}
	return rule;
}

struct rule *rule_parse(const char *text)
{
	return rule_parse_grouped(text, (struct rule_grouping){});
}

int tctl_rule_check(const char *text)
{
	struct rule *rule = rule_parse(text);
	int err = rule ? 0 : lib_last_error();

	free(rule);
	return err;
}
