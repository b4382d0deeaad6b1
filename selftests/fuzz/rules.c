// SPDX-License-Identifier: GPL-2.0-only
/* The input is a rule. It fails at a column within it, or compiles to what uapi/rule.h allows. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "../unit/rule_sites.h"

static void check_program(const struct program *program)
{
	unsigned int data = 0;

	assert(program->nr_fields <= TRACECTL_MAX_FIELDS &&
	       program->nr_tests <= TRACECTL_MAX_TESTS);
	for (unsigned int i = 0; i < program->nr_fields; i++) {
		const struct tracectl_field *field = &program->fields[i];

		assert(field->loads <= TRACECTL_MAX_LOADS &&
		       memchr(field->name, 0, sizeof(field->name)));
		if (field->type >= TRACECTL_TYPE_STR)
			data += field->size;
		else
			assert(field->size <= 8 && __builtin_popcount(field->size) == 1);
	}
	assert(data <= TRACECTL_MAX_DATA);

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

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct rule *rule = rule_parse(text);
	struct program program;

	if (rule && !compile_here(rule, size % 8, &program))
		check_program(&program);
	else
		assert(tctl_last_error()->column && tctl_last_error()->column <= strlen(text) + 1);
	free(rule);
	free(text);
	return 0;
}
