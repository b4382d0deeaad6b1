// SPDX-License-Identifier: GPL-2.0-only
/* Gaps, missed calls and results that mean nothing show as such in every format. */
#include "cli/cli.h"
#include "printed.h"
#include "uapi/result.h"

#define FTRACE_ADVICE "kernel calls may pass unseen: kernel.ftrace_enabled is 0; set it to 1"

static struct tctl_writer *writer;
static char notes[1024];

static void emit_troubles(void)
{
	uint32_t work = function("work"), read = add_probe((struct probe){ .pub.name = "read" });

	emit_words(TRACECTL_RECORD_GAP, 0, work, 10, TRACECTL_GAP_DEBUGGER);
	source.pid = 0;
	source.tid = 0;
	emit_words(TRACECTL_RECORD_GAP, 0, 0, 20, TRACECTL_GAP_FTRACE);
	emit_words(TRACECTL_RECORD_LOST, 0, read, 30, 5, TRACECTL_LOST_MISSED);
	emit_words(TRACECTL_RECORD_LOST, 0, 0, 40, 2, TRACECTL_LOST_MISSED);
}

static void write_event(const struct tctl_event *event)
{
	assert_int_equal(tctl_writer_add(writer, event), 0);
}

/* Records the troubles in a file, and returns what "report" makes of it. */
static const char *reported(const char *format, const char *option)
{
	reset_source();
	writer = tctl_writer_open("trace", &source.reader, NULL);
	source.sink = write_event;
	emit_troubles();
	assert_int_equal(tctl_writer_close(writer), 0);
	shell("rm -rf out");
	optind = 0;
	assert_int_equal(cmd_report(option ? 6 : 5, (char *[]){
		"report", "--format", (char *)format, "-oout", "trace", (char *)option, NULL
	}), 0);
	return shell("[ -d out ] && babeltrace2 out 2>&1 || cat out");
}

DEFINE_TEST(events_name_the_cause_and_what_is_known)
{
	assert_string_equal(reported("json", NULL),
			    "{\"type\":\"gap\",\"ts\":10,\"cpu\":0,\"pid\":7,\"tid\":7,\"comm\":\"app\",\"probe\":\"u:/bin/app:work\",\"name\":\"work\",\"cause\":\"debugger\"}\n"
			    "{\"type\":\"gap\",\"ts\":20,\"cpu\":0,\"pid\":0,\"tid\":0,\"comm\":\"app\",\"cause\":\"ftrace\"}\n"
			    "{\"type\":\"lost\",\"ts\":30,\"cpu\":0,\"probe\":\"k:read\",\"name\":\"read\",\"count\":5,\"cause\":\"missed\"}\n"
			    "{\"type\":\"lost\",\"ts\":40,\"cpu\":0,\"count\":2,\"cause\":\"missed\"}\n");
	for (int tree = 0; tree < 2; tree++) {
		const char *text = reported(tree ? "tree" : "text", NULL);

		assert_has(text, "GAP: calls of work by process 7 may pass unseen: a debugger");
		assert_has(text, "GAP: " FTRACE_ADVICE);
		assert_has(text, "LOST 5 events of k:read (missed)");
		assert_has(text, "LOST 2 events (missed)");
	}
}

DEFINE_TEST(every_report_shows_them)
{
	static const char *const expected[][3] = {
		{ "summary", "LOST 7 events", "GAP: " FTRACE_ADVICE },
		{ "folded", "[LOST 7 events] 0\n", "[GAP ftrace] 0\n[GAP debugger] 0\n" },
		{ "flamegraph", "LOST 7 events", "GAP (ftrace, debugger)" },
		{ "chrome", "\"name\":\"gap\"", "{\"lost\":7,\"gaps\":[\"ftrace\",\"debugger\"]}" },
		{ "ctf", "lost:k:read: ", "cause = \"ftrace\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const char *text = reported(expected[i][0], NULL);

		assert_has(text, expected[i][1]);
		assert_has(text, expected[i][2]);
	}
}

DEFINE_TEST(filters_do_not_hide_a_gap)
{
	assert_has(reported("summary", "--from=1s"), FTRACE_ADVICE);
	assert_has(reported("text", "--name=other"), FTRACE_ADVICE);
	assert_has(reported("text", "--pid=1"), "a debugger");
}

DEFINE_TEST(a_later_cause_or_an_unknown_probe_is_still_a_gap)
{
	print_as("summary");
	emit_words(TRACECTL_RECORD_GAP, 0, 99, 10, 1000);
	assert_has(printed(), "GAP: calls may pass unseen: only a newer tracectl");
}

static const char *stat_text(struct stat_row row, struct stat_options options)
{
	FILE *file = fopen("out", "w");

	assert_int_equal(stat_print(fileno(file), &row, 1, &options), 0);
	fclose(file);
	return shell("cat out");
}

DEFINE_TEST(stat_shows_gaps)
{
	struct stat_options options = { .gaps = gap_bit(TCTL_GAP_FTRACE) };
	struct stat_row row = { .probe = "k:read", .name = "read", .count = 3 };

	assert_has(stat_text((struct stat_row){}, options), "GAP: " FTRACE_ADVICE);
	options.json = true;
	assert_has(stat_text(row, options), ",\"gaps\":[\"ftrace\"]}\n");
}

DEFINE_TEST(stat_shows_calls_that_did_not_return)
{
	struct stat_row row = { .probe = "u:app:fail", .name = "fail", .count = 3, .unfinished = 2 };

	assert_has(stat_text(row, (struct stat_options){}), "  fail (no return seen: 2)\n");
	assert_has(stat_text(row, (struct stat_options){ .json = true }), ",\"unfinished\":2}\n");
}

static void return_value(const char *name, uint32_t ret_type, uint64_t value)
{
	struct probe probe = { .pub = { name, .kind = TCTL_PROBE_USER }, .ret_type = ret_type };

	emit_words(TRACECTL_RECORD_EXIT, 0, add_probe(probe), 10, 5, value);
}

DEFINE_TEST(a_void_function_shows_no_result)
{
	print_as("text");
	return_value("nothing", TRACECTL_RET_VOID, 42);
	return_value("real", TRACECTL_RET_UNREADABLE, 42);
	printed();
	assert_string_equal(shell("grep -o '<- .*' out"),
			    "<- nothing <0.005 us>\n<- real = null <0.005 us>\n");
	print_as("json");
	return_value("nothing", TRACECTL_RET_VOID, 42);
	assert_has(printed(), "\"ret\":null}");
}

static void keep_note(void *context, enum tctl_level level, int op, const char *message)
{
	snprintf(notes + strlen(notes), sizeof(notes) - strlen(notes), "%s\n", message);
}

DEFINE_TEST(an_untyped_result_that_looks_like_an_error_gets_one_hint)
{
	source.reader.message = keep_note;
	print_as("text");
	return_value("typed", TRACECTL_RET_TYPE(TRACECTL_TYPE_SIGNED, 8), 0xffffffff);
	return_value("wide", 0, -1);
	return_value("hash", 0, 0x9e3779b9);
	assert_string_equal(notes, "");
	return_value("open", 0, 0xfffffffe);
	return_value("close", 0, 0xffffffff);
	assert_has(printed(), "<- open = 4294967294");
	assert_string_equal(notes,
			    "open returned 4294967294 and has no prototype: if it returns an int, that is -2, and (ret:s32) in the rule shows it so\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(events_name_the_cause_and_what_is_known),
		TEST(every_report_shows_them),
		TEST(filters_do_not_hide_a_gap),
		TEST(a_later_cause_or_an_unknown_probe_is_still_a_gap),
		TEST(stat_shows_gaps),
		TEST(stat_shows_calls_that_did_not_return),
		TEST(a_void_function_shows_no_result),
		TEST(an_untyped_result_that_looks_like_an_error_gets_one_hint),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
