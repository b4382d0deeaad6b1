// SPDX-License-Identifier: GPL-2.0-only
/* Apply files and option values, as people type them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "cli/script.h"

static char message[1024];
static FILE *real_stderr;

static void capture(void)
{
	memset(message, 0, sizeof(message));
	real_stderr = stderr;
	stderr = fmemopen(message, sizeof(message) - 1, "w");
}

static int captured(int status)
{
	fclose(stderr);
	stderr = real_stderr;
	return status;
}

static int parse(struct script *script, const char *text, size_t size)
{
	capture();
	return captured(script_parse(script, "f", text, size));
}

static void check_clean(const char *text, size_t size)
{
	const struct request *create, *enable;
	struct script script;

	if (parse(&script, text, size))
		fail_msg("%s\ngave %s", text, message);
	assert_int_equal(script.nr_lines, 2);
	assert_ptr_equal(script.lines[0].verb, &verb_create);
	assert_ptr_equal(script.lines[1].verb, &verb_enable);
	create = &script.lines[0].request;
	enable = &script.lines[1].request;
	assert_string_equal(create->names[0], "a");
	assert_int_equal(create->create.buffer, 4 << 20);
	assert_int_equal(enable->nr_rules, 1);
	assert_string_equal(enable->rules[0], "k:f if arg1 > 2");
	script_free(&script);
}

static void untidy_files(void **state)
{
	static const char *const files[] = {
		"create a --buffer 4M\nenable a 'k:f if arg1 > 2'\n",
		"create a --buffer 4m\r\nenable a 'k:f if arg1 > 2'\r\n",
		"create a --buffer 4MiB\renable a 'k:f if arg1 > 2'",
		"\ufeffcreate a --buffer=4096K\n\ufeffenable a \"k:f if arg1 > 2\"\n",
		"\n\n\tcreate\ta\t--buffer\t4MB  \t\n \t\n  enable a 'k:f if arg1 > 2'\t\n\n",
		"# it's\ncreate a --buffer 4M # \"\n#\\\nenable a k:f\\ if' arg1 '\">\"\\ 2 #",
		"create \\\n --buffer 4M \\ \r\n a\nenable a \"k:f if \\\narg1 > 2\" \\",
		"create\u00a0a --buffer '4 MiB'\nenable -- a 'k:f if arg1 > 2'",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		check_clean(files[i], strlen(files[i]));
}

static void utf16(void **state)
{
	static const unsigned short text[] =
		u"\ufeffcreate a --buffer 4M\r\nenable a 'k:f if arg1 > 2'\r\n";

	(void)state;
	check_clean((const char *)text, sizeof(text) - 2);
}

static void quoting(void **state)
{
	static const char text[] = "a#b '#' '' \"\\\"\\\\\\n\" '\\' $x * \\'";
	static const char *const words[] = { "a#b", "#", "", "\"\\\\n", "\\", "$x", "*", "'" };
	struct lexer lexer;

	(void)state;
	assert_int_equal(lexer_init(&lexer, text, strlen(text)), 0);
	assert_int_equal(lexer_next(&lexer), ARRAY_SIZE(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		assert_string_equal(lexer.argv[i], words[i]);
	assert_int_equal(lexer_next(&lexer), 0);
	lexer_free(&lexer);
}

static void errors_are_placed(void **state)
{
	static const char *const cases[][2] = {
		{ "\n\n  crate a", "f:3:3: a line begins with create" },
		{ "\ufefftracectl create a", "f:1:1: leave out the word" },
		{ "create a\r\ncreate b --buffer 4X\r\n", "f:2:19: --buffer needs a size" },
		{ "create \u00e9 --buffer=1", "f:1:19: --buffer is from 4K" },
		{ "create a --buffer", "f:1:10: --buffer needs a value" },
		{ "create a \\\n\t--bufer 1M", "f:2:2: create has no option --bufer" },
		{ "create a --help", "f:1:10: create has no option --help" },
		{ "create a b", "f:1:10: create did not expect 'b'" },
		{ "create a --on-full wait", "f:1:20: --on-full is drop, overwrite or block" },
		{ "create a --block-timeout 1s", "f:1:1: --block-timeout needs --on-full" },
		{ " attach a", "f:1:2: attach needs -p PID" },
		{ "attach a -p 1,x", "f:1:13: -p needs a number" },
		{ "attach a -xf", "f:1:10: attach has no option -x" },
		{ "attach a --follow=1", "f:1:10: --follow takes no value" },
		{ "handover a b --tid 1", "f:1:14: handover has no option --tid" },
		{ "enable a 'k:f\nenable a k:g'", "f:1:10: this quote is not closed" },
		{ "enable a \u2018k:f\u2019", "f:1:10: a typographic quote" },
		{ "enable a k:f\033", "f:1:13: a control character" },
		{ "enable a k:f if arg1", "f:1:14: a rule is one word" },
		{ "enable a k:f --slower-than 5", "f:1:28: --slower-than needs a unit" },
		{ "enable a 'k:f'\"(arg1:\"s33)", "f:1:23: " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct script script;

		assert_int_equal(parse(&script, cases[i][0], strlen(cases[i][0])), EXIT_FAILURE);
		script_free(&script);
		if (!strstr(message, cases[i][1]))
			fail_msg("%s\ngave %s", cases[i][0], message);
	}
}

static void several_pids(void **state)
{
	static const char text[] = "attach 7 -p 1 2 -p 3,4 --pid '5 6' -f";
	struct script script;

	(void)state;
	assert_int_equal(parse(&script, text, strlen(text)), 0);
	assert_int_equal(script.lines[0].request.nr_scopes, 6);
	for (int i = 0; i < 6; i++)
		assert_int_equal(script.lines[0].request.scopes[i].opts.pid, i + 1);
	script_free(&script);
}

static void values(void **state)
{
	static const struct {
		int (*parse)(const char *option, const char *text, uint64_t *value);
		const char *text;
		uint64_t value;		/* 0 if it must be refused */
	} cases[] = {
		{ cli_parse_size, "010", 10 },
		{ cli_parse_size, "1.5g", 3 << 29 },
		{ cli_parse_size, "1.5", 0 },
		{ cli_parse_size, "4,096", 0 },
		{ cli_parse_size, "-4M", 0 },
		{ cli_parse_size, "M", 0 },
		{ cli_parse_size, "", 0 },
		{ cli_parse_size, "17179869185G", 0 },
		{ cli_parse_size, "18446744073709551617", 0 },
		{ cli_parse_time, "2", 2000000000 },
		{ cli_parse_time, ".25", 250000000 },
		{ cli_parse_time, "0.3ms", 300000 },
		{ cli_parse_time, "7\u00b5s", 7000 },
		{ cli_parse_time, "2m", 120000000000 },
		{ cli_parse_time, "1.2.3s", 0 },
		{ cli_parse_time, "1e3", 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t value;

		capture();
		if (captured(cases[i].parse("-x", cases[i].text, &value)))
			value = 0;
		else
			assert_int_not_equal(value, 0);
		assert_int_equal(value, cases[i].value);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(untidy_files),
		cmocka_unit_test(utf16),
		cmocka_unit_test(quoting),
		cmocka_unit_test(errors_are_placed),
		cmocka_unit_test(several_pids),
		cmocka_unit_test(values),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
