// SPDX-License-Identifier: GPL-2.0-only
/* The options that say what a rule is for, and how they are checked together. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "cli/rule_text.h"
#include "cli/script.h"

static char message[1024];

static int parse(struct script *script, const char *line)
{
	FILE *real_stderr = stderr;
	int status;

	memset(message, 0, sizeof(message));
	stderr = fmemopen(message, sizeof(message) - 1, "w");
	status = script_parse(script, "f", line, strlen(line));
	fclose(stderr);
	stderr = real_stderr;
	return status;
}

static void keys_are_split_outside_brackets(void **state)
{
	static const char *const keys[] = { "ret", "$comm", "(f<a, b> *)x[1,2]", "\"a,b\"", "$stack" };
	const struct tctl_rule_opts *rule;
	struct script script;

	assert_int_equal(parse(&script, "enable s --by 'ret, $comm ,(f<a, b> *)x[1,2],\"a,b\"' --stack-size 1K --by '$stack' k:f"),
			 0);
	rule = &script.lines[0].request.rule;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		assert_string_equal(rule->by[i], keys[i]);
	assert_null(rule->by[ARRAY_SIZE(keys)]);
	assert_int_equal(rule->flags, TCTL_RULE_STAT);
	assert_int_equal(rule->stack_size, 1024);
	script_free(&script);
}

static void spans_are_recognised(void **state)
{
	assert_true(rule_is_span("u:a until u:b"));
	assert_true(rule_is_span("u:a(p=ret)until\n\tsys:close(p=arg1) on p"));
	assert_true(rule_is_span("u:a(s=arg1:str) if s == \"\\\"\" until k:b"));
	assert_false(rule_is_span("u:until"));
	assert_false(rule_is_span("u:a(until=arg1) if until > 3"));
	assert_false(rule_is_span("u:a(s=arg1:str) if s == \"x until u:b\""));
	assert_false(rule_is_span("u:a if s == \"\\"));
}

static void refusals_give_the_reason(void **state)
{
	static const char *const cases[][2] = {
		{ "enable s --by ret, k:f", "--by needs keys" },
		{ "enable s --by '' k:f", "--by needs keys" },
		{ "enable s --value a --value b k:f", "one histogram" },
		{ "enable s --stat --stack k:f", "--by '$stack'" },
		{ "enable s --by ret --stack-size 1K k:f", "--stack-size needs" },
		{ "enable s --stat --snapshot-on k:g k:f", "needs events" },
		{ "enable s --stat --under k:g --slower-than 1ms k:f", "$duration" },
		{ "enable s --under k:g --by ret", "--by does not apply" },
		{ "enable s --under k:g --entry-only", "--entry-only does not apply" },
		{ "enable s --snapshot-on k:g --slower-than 1ms", "--slower-than does not apply" },
		{ "enable s --open k:f", "trace, record and stream" },
		{ "enable s k:f until k:g", "a span is one word" },
		{ "enable s --under k:f if ret", "a rule is one word" },
		{ "enable s --under 'k:f(arg0)'", "f:1:23: " },
		{ "enable s k:g --snapshot-on='k:f(arg0)'", "f:1:33: " },
	};
	struct script script;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!parse(&script, cases[i][0]) || !strstr(message, cases[i][1]))
			fail_msg("%s: %s", cases[i][0], message);
		script_free(&script);
	}
}

static void a_root_has_exits_despite_entry_only(void **state)
{
	struct script script;

	assert_int_equal(parse(&script, "enable s --under k:g --slower-than 1ms --entry-only k:f"), 0);
	script_free(&script);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_are_split_outside_brackets),
		cmocka_unit_test(spans_are_recognised),
		cmocka_unit_test(refusals_give_the_reason),
		cmocka_unit_test(a_root_has_exits_despite_entry_only),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
