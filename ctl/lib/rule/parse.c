// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses the text of a rule into a struct rule, by recursive descent. It checks the
 * syntax alone, and looks no name up. The values within it are left to parse_source.c.
 *
 * A predicate is not kept as a tree. It becomes a list of comparisons, each of which
 * names the one to go on with if it is true and if it is false. That is the form that
 * the module runs.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "lib/rule/parse_source.h"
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
	    (strchr(")|", scan_peek(s)) || !strncmp(s->at, "&&", 2))) {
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

static int parse_rule(struct scanner *s, struct rule *rule)
{
	struct scanner before;
	const char *word;
	int err;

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
	if (!scan_peek(s))
		return 0;

	before = *s;
	word = scan_word(s);
	if (!word || strcmp(word, "if"))
		return scan_expected(&before, rule->has_fields ? "'if'" : "'(' or 'if'");
	err = parse_or(s, rule, 0);
	return err ?: scan_peek(s) ? scan_expected(s, "'&&' or '||'") : 0;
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
	return has_kernel_event(rule);
}

struct rule *rule_parse(const char *text)
{
	struct scanner s = { .text = text, .at = text };
	struct rule *rule;
	size_t length, nr_exprs;

	if (!text) {
		lib_error(EINVAL, "no rule was given");
		return NULL;
	}
	length = strlen(text);
	nr_exprs = MIN(length, TRACECTL_MAX_TEXT);
	rule = malloc(sizeof(*rule) + nr_exprs * sizeof(*rule->exprs) + 2 * length + 2);
	if (!rule) {
		lib_no_memory();
		return NULL;
	}
	/* A batch parses thousands of rules, so a field or a test is cleared only when it is used. */
	memset(rule, 0, offsetof(struct rule, fields));
	rule->exprs = (struct rule_expr *)(rule + 1);
	s.exprs = rule->exprs;
	s.strings = memset(rule->exprs + nr_exprs, 0, 2 * length + 2);
	if (parse_rule(&s, rule)) {
		free(rule);
		return NULL;
	}
	rule->nr_exprs = s.exprs - rule->exprs;
	rule->needs_values = needs_values(rule);
	return rule;
}

int tctl_rule_check(const char *text)
{
	struct rule *rule = rule_parse(text);
	int err = rule ? 0 : lib_last_error();

	free(rule);
	return err;
}
