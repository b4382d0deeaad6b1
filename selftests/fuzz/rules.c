// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a rule, and perhaps a line of keys and one with a value. It fails at a column
 * within the rule, or compiles to what uapi/rule.h allows. An error in the keys has no column.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "../unit/rule_sites.h"
#include "cli/rule_text.h"

static bool is_link(unsigned int reg)
{
	return reg >= TRACECTL_REG_FIELD0 && reg < TRACECTL_REG_UNKNOWN;
}

/* A field starts only from an earlier number, which has been read by then. */
static void check_link(const struct program *program, unsigned int index, unsigned int reg)
{
	const struct tracectl_field *link;

	if (!is_link(reg))
		return;
	assert(reg - TRACECTL_REG_FIELD0 < index);
	link = &program->fields[reg - TRACECTL_REG_FIELD0];
	assert(!TRACECTL_TYPE_IS_DATA(link->type));
	assert(!(link->flags & ~program->fields[index].flags & TRACECTL_FIELD_AT_EXIT));
}

static void check_field(const struct program *program, unsigned int index)
{
	const struct tracectl_field *field = &program->fields[index];
	bool data = TRACECTL_TYPE_IS_DATA(field->type);

	assert(field->loads <= TRACECTL_MAX_LOADS && memchr(field->name, 0, sizeof(field->name)));
	assert(field->type < __TRACECTL_TYPE_MAX && field->size);
	check_link(program, index, field->base);
	if (field->flags & TRACECTL_FIELD_BITS) {
		assert(!data && field->scale && field->index + field->scale <= 8 * field->size);
	} else {
		assert(field->scale <= 3);
		check_link(program, index, field->index);
	}
	if (data)
		assert(field->size <= TRACECTL_MAX_LENGTH &&
		       !(field->flags & (TRACECTL_FIELD_SWAP | TRACECTL_FIELD_EXTEND)));
	else
		assert(field->size <= 8 && __builtin_popcount(field->size) == 1);
	if (field->flags & TRACECTL_FIELD_LENGTH)
		assert(is_link(field->index) && !field->scale &&
		       (field->type == TRACECTL_TYPE_STR || field->type == TRACECTL_TYPE_BYTES));
	if (field->type == TRACECTL_TYPE_IPV4 || field->type == TRACECTL_TYPE_SYM)
		assert(field->size == (field->type == TRACECTL_TYPE_IPV4 ? 4 : 8));
	if (field->type == TRACECTL_TYPE_FLOAT)
		assert(field->size >= 4);
	if (field->base == TRACECTL_REG_COMM)
		assert(field->type == TRACECTL_TYPE_STR && !field->loads && !field->value);
	if (field->base == TRACECTL_REG_DURATION)
		assert(field->flags & TRACECTL_FIELD_AT_EXIT);
}

static void check_labels(const struct program *program)
{
	unsigned int at = 0;

	while (at < program->labels_size) {
		const struct tracectl_label *label = (const void *)program->labels + at;

		assert(label->size > sizeof(*label) && !(label->size % 8));
		assert(!((uint64_t)label->fields >> program->nr_fields));
		at += label->size;
	}
	assert(at == program->labels_size);
}

static void check_program(const struct program *program)
{
	unsigned int data = 0;

	assert(program->nr_fields <= TRACECTL_MAX_FIELDS &&
	       program->nr_tests <= TRACECTL_MAX_TESTS);
	for (unsigned int i = 0; i < program->nr_fields; i++) {
		check_field(program, i);
		if (TRACECTL_TYPE_IS_DATA(program->fields[i].type))
			data += program->fields[i].size;
	}
	assert(data <= TRACECTL_MAX_DATA);
	check_labels(program);

	for (unsigned int i = 0; i < program->nr_tests; i++) {
		const struct tracectl_test *test = &program->tests[i];

		assert(test->left < program->nr_fields);
		assert(test->right < program->nr_fields || test->right == TRACECTL_TEST_CONSTANT);
		assert(test->if_true > i && test->if_false > i);
		assert(test->if_true < program->nr_tests || test->if_true >= TRACECTL_TEST_ACCEPT);
		assert(test->if_false < program->nr_tests ||
		       test->if_false >= TRACECTL_TEST_ACCEPT);
		if (program->fields[test->left].type == TRACECTL_TYPE_STR)
			assert(test->value < program->strings_size);
	}
}

static bool compiles(const struct rule *rule, unsigned int flags)
{
	struct program program;

	for (const struct rule *side = rule; side; side = side->until) {
		if (compile_here(side, flags, &program))
			return false;
		check_program(&program);
	}
	return rule;
}

/* Each line gets memory of its own, so that the sanitizer sees a read beyond it. */
static char *next_line(char **rest)
{
	return *rest ? strdup(strsep(rest, "\n")) : NULL;
}

static void try_rule(const char *text, unsigned int flags)
{
	struct rule *rule = rule_parse(text);

	if (!compiles(rule, flags))
		assert(tctl_last_error()->column && tctl_last_error()->column <= strlen(text) + 1);
	free(rule);
	/* The command has a scanner of its own. */
	rule_is_span(text);
	rule_names_code(text);
}

static void try_grouped_rule(char *rest)
{
	char *text = next_line(&rest), *by = next_line(&rest), *value = next_line(&rest);
	const char *keys[2] = { by };
	struct rule *rule = rule_parse_grouped(text, (struct rule_grouping){ *by ? keys : NULL, value });

	if (!compiles(rule, TRACECTL_RULE_STAT | TRACECTL_RULE_GROUP))
		assert(tctl_last_error()->column <= strlen(text) + 1);
	free(rule);
	free(text);
	free(by);
	free(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	try_rule(text, size % 8);
	if (strchr(text, '\n'))
		try_grouped_rule(text);
	free(text);
	return 0;
}
