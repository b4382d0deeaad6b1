// SPDX-License-Identifier: GPL-2.0-only
/* report --slower-than, --under, --depth and --fold. */
#include "reported.h"

static uint32_t top, handle, parse, step;

static void start(void)
{
	top = function("top");
	handle = function_of("handle", "id", 0);
	parse = function("parse");
	step = function("step");
	record("trace");
}

/* handle(id) { parse { step } step }, where parse takes half of the time. */
static void request(uint64_t id, uint64_t start, uint64_t length)
{
	emit_words(TRACECTL_RECORD_ENTRY, 0, handle, start, id);
	enter(parse, start + 1);
	call(step, start + 2, start + 3);
	leave(parse, start + 1, start + 1 + length / 2);
	call(step, start + length - 2, start + length - 1);
	leave(handle, start, start + length);
}

static void serve(void)
{
	start();
	enter(top, 10);
	request(1, 100, 100);
	call(step, 300, 310);
	request(2, 1000, 400);
	leave(top, 10, 2000);
}

DEFINE_TEST(slower_than_gives_whole_calls_that_took_longer)
{
	serve();
	assert_string_equal(tree_of("--slower-than 100ns"),
			    "top() {\n  handle(id=2) {\n    parse() = 0;\n  } = 0; /* handle */\n} = 0; /* top */\n");
	assert_string_equal(reported("--slower-than 99ns --name handle --format json trace",
				     "jq -c '[.type, .args.id, .duration]' out"),
			    "[\"exit\",1,100]\n[\"exit\",2,400]\n");
	assert_int_equal(report_status("--slower-than 5 trace"), EXIT_USAGE);
}

DEFINE_TEST(under_keeps_the_trees_of_its_roots)
{
	serve();
	assert_string_equal(reported("--under 'ha*' --format folded trace", "LC_ALL=C sort out"),
			    "app;handle 248\napp;handle;parse 248\napp;handle;parse;step 2\napp;handle;step 2\n");
	assert_string_equal(tree_of("--under parse --under handle --name step"),
			    "step() = 0;\nstep() = 0;\nstep() = 0;\nstep() = 0;\n");
	assert_has(reported("--under nothing trace", "cat out err"), "no call matches --under");
}

DEFINE_TEST(a_slow_root_has_its_entry_and_its_slow_callees)
{
	serve();
	assert_string_equal(reported("--under handle --slower-than 100ns --format json trace",
				     "jq -r '\"\\(.type) \\(.name) \\(.ts)\"' out"),
			    "entry handle 1000\nexit parse 1201\nexit handle 1400\n");
}

DEFINE_TEST(depth_counts_from_the_root)
{
	serve();
	assert_string_equal(tree_of("--depth 1"), "top() = 0;\n");
	assert_string_equal(tree_of("--depth 2"),
			    "top() {\n  handle(id=1) = 0;\n  step() = 0;\n  handle(id=2) = 0;\n} = 0; /* top */\n");
	assert_string_equal(tree_of("--under parse --depth 1"), "parse() = 0;\nparse() = 0;\n");
	assert_string_equal(tree_of("--under handle --depth 2 --slower-than 100ns"),
			    "handle(id=2) {\n  parse() = 0;\n} = 0; /* handle */\n");
	assert_int_equal(report_status("--depth 0 trace"), EXIT_USAGE);
}

DEFINE_TEST(a_root_ends_by_an_exception_and_not_by_a_recursion)
{
	start();
	enter_at(parse, 10, 1);
	enter_at(parse, 20, 2);
	leave(parse, 20, 30);
	enter_at(step, 40, 2);
	enter_at(top, 1000, 1);
	leave(top, 1000, 2000);
	assert_string_equal(tree_of("--under parse"),
			    "parse() {\n  parse() = 0;\n  step(); /* no return seen */\n} /* parse: no return seen */\n");
	assert_string_equal(tree_of("--under parse --slower-than 100ns"), "");
}

DEFINE_TEST(callers_that_have_no_entry_count_too)
{
	start();
	lone_exit(step, 1, 2);
	lone_exit(step, 20, 30);
	lone_exit(parse, 15, 40);
	call(step, 50, 60);
	lone_exit(top, 10, 100);
	assert_string_equal(tree_of("--depth 1"), "step() = 0;\ntop() = 0;\n");
	assert_string_equal(tree_of("--under parse --depth 2"),
			    "parse() {\n  step() = 0;\n} = 0; /* parse */\n");
	assert_string_equal(reported("--under top --depth 2 --format json trace", "jq .ts out | xargs"),
			    "40 50 60 100\n");
}

DEFINE_TEST(a_root_outlives_a_loss)
{
	start();
	enter(top, 1);
	enter(parse, 10);
	call(step, 20, 30);
	lose(35, 1);
	call(step, 40, 50);
	leave(parse, 10, 60);
	call(step, 70, 80);
	assert_string_equal(reported("--under parse --depth 2 --format json trace", "jq .ts out | xargs"),
			    "10 20 30 35 40 50 60\n");
}

DEFINE_TEST(threads_are_cut_apart_and_stay_in_order)
{
	start();
	enter(parse, 10);
	source.tid = 8;
	call(step, 20, 500);
	enter(parse, 510);
	leave(parse, 510, 700);
	source.tid = 7;
	leave(parse, 10, 800);
	assert_string_equal(reported("--under parse --slower-than 100ns --format json trace",
				     "jq .ts out | xargs"), "10 510 700 800\n");
}

DEFINE_TEST(a_call_that_is_already_slow_at_the_end_is_shown)
{
	start();
	for (int listed = 0; listed < 2; listed++) {
		emit_words(TRACECTL_RECORD_ENTRY, 0, handle, 100, 5);
		enter(step, 950);
		source.pid = 8;
		source.tid = 9;
		enter(top, 960);
		source.tid = 8;
		emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, 1000, 0);
		source.pid = 7;
		source.tid = 7;
		if (listed) {
			emit_open(handle, 100, 1000, TCTL_EVENT_NO_ARGS, 0);
			emit_open(step, 950, 1000, TCTL_EVENT_NO_ARGS, 0);
		}
		assert_string_equal(reported("--slower-than 30ns --name '*' --format json trace",
					     "jq -c '[.type, .name, .args, .age]' out"),
				    "[\"open\",\"step\",{},50]\n[\"open\",\"handle\",{\"id\":5},900]\n");
		assert_string_equal(tree_of("--slower-than 50ns --under handle --tid 7"),
				    "handle(id=5); /* still running */\n");
		record("trace");
	}
	stop_recording();
}

DEFINE_TEST(spans_are_cut_by_their_duration_and_their_start)
{
	uint32_t span = function_of("lock", "n", TCTL_RULE_BEGINS_SPAN);

	start();
	enter(parse, 100);
	emit_span(span, 50, 150, 1);
	emit_span(span, 160, 170, 2);
	leave(parse, 100, 200);
	assert_string_equal(tree_of("--slower-than 10ns --name lock"), "lock(n=1); /* span */\n");
	assert_string_equal(tree_of("--under parse --depth 1 --name lock"), "lock(n=2); /* span */\n");
}

/* Each call takes over 400 bytes of the queue. */
static uint64_t overflow_queue(uint64_t time)
{
	for (int i = 0; i < 200000; i++, time += 2)
		call(step, time, time + 1);
	return time;
}

DEFINE_TEST(a_full_queue_is_told_of)
{
	uint64_t end;

	start();
	enter(parse, 5);
	end = overflow_queue(10);
	leave(parse, 5, end);
	leave(top, 1, end + 1);
	assert_has(reported("--under parse --under step --slower-than 1s trace",
			    "grep -c parse out; cat err"),
		   "2\ntracectl: warning: the cut is not exact under 1 call");
	assert_has(reported("--under top --name top trace", "cat err"), "not exact under 1 call");
	assert_string_equal(reported("--under parse --depth 2 --format summary trace",
				     "awk '/step/ { print $1 }' out"), "200000\n");
}

static void call_with(uint64_t id, int64_t result)
{
	static uint64_t time;

	time += 100;
	emit_words(TRACECTL_RECORD_ENTRY, 0, handle, time, id);
	emit_words(TRACECTL_RECORD_EXIT, 0, handle, time + 10, 10, result);
}

DEFINE_TEST(a_fold_hides_values_that_differ_but_no_failure)
{
	static const int64_t results[] = { 5, 6, 7, -2, -2, -13, 0xffffffff, 8, 8, 0, 9 };

	start();
	for (unsigned int i = 0; i < ARRAY_SIZE(results); i++)
		call_with(i < 3 ? 1 : i, results[i]);
	assert_string_equal(tree_of("--fold"),
			    "handle(id=1) = *; /* 3 times */\nhandle(id=*) = -2; /* 2 times */\n"
			    "handle(id=5) = -13;\nhandle(id=6) = 4294967295;\n"
			    "handle(id=*) = 8; /* 2 times */\nhandle(id=9) = 0;\nhandle(id=10) = 9;\n");
	assert_has(shell("cat out"), "  0.030 us [      7] | handle(id=1)");
	assert_int_equal(report_status("--fold trace"), EXIT_USAGE);
}

DEFINE_TEST(a_fold_takes_subtrees_of_one_shape)
{
	uint64_t time = 10;

	start();
	for (int i = 0; i < 10000; i++) {
		uint64_t began = time++;

		enter(parse, began);
		for (int k = 0; k < (i < 9999 ? 2 : 3); k++, time += 2)
			call(step, time, time + 1);
		leave(parse, began, time++);
	}
	assert_string_equal(tree_of("--fold"),
			    "parse() { /* 9999 times */\n  step() = 0; /* 19998 times */\n} = 0; /* parse */\n"
			    "parse() {\n  step() = 0; /* 3 times */\n} = 0; /* parse */\n");
	assert_has(shell("cat out"), " 49.995 us [      7] | } = 0;");
	assert_string_equal(tree_of("--fold --slower-than 5ns"), "parse() = 0;\n");
}

DEFINE_TEST(a_fold_ends_at_a_loss_and_at_another_stack)
{
	static const struct frame stacks[] = { { { .function = "a" }, 0 }, { { .function = "b" }, 1 } };

	start();
	for (int i = 0; i < 5; i++) {
		if (i == 2)
			lose(10 * i, 1);
		source.stack = &stacks[i == 4];
		source.depth = 1;
		call(step, 10 * i + 1, 10 * i + 2);
	}
	assert_string_equal(tree_of("--fold"),
			    "step() = 0; /* 2 times */\n  /* from a+0x0 */\n/* LOST 1 event (full) */\n"
			    "step() = 0; /* 2 times */\n  /* from a+0x0 */\nstep() = 0;\n  /* from b+0x0 */\n");
}

DEFINE_TEST(a_fold_of_unlike_calls_is_the_plain_tree)
{
	start();
	enter(top, 1);
	for (uint64_t i = 1; i < 5000; i++) {
		request(i, 100 * i, 50);
		call(step, 100 * i + 60, 100 * i + 70);
	}
	reported("--format tree trace", "mv out plain");
	reported("--format tree --fold trace", "cmp out plain");
}

DEFINE_TEST(a_marker_stays_within_its_slow_call)
{
	uint32_t mark = add_probe((struct probe){ .pub = { "app:mark", .kind = TCTL_PROBE_MARKER } });

	start();
	enter(parse, 10);
	emit(TRACECTL_RECORD_MARKER, 0, mark, 20, NULL, 0);
	leave(parse, 10, 100);
	assert_string_equal(tree_of("--slower-than 50ns"), "parse() {\n  app:mark();\n} = 0; /* parse */\n");
}

static void emit_nonsense(uint32_t span)
{
	for (uint64_t time = 100; time < 3000; time += random() % 2) {
		uint64_t began = time - random() % 20, frame = (0x70000 - 64 * (random() % 6)) |
							       (random() % 4 ? 0 : TRACECTL_FRAME_OTHER);
		uint32_t probe = 1 + random() % 4;

		source.tid = 7 + random() % 2;
		switch (random() % 40) {
		case 0:
			lose(time, 1);
			break;
		case 1:
			emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, time, 0);
			break;
		case 2 ... 3:
			emit_span(span, began, time, 0);
			break;
		case 4 ... 6:
			emit_open(random() % 4 ? probe : span, began, time, random() % 2 << 9, 0);
			break;
		case 7 ... 20:
			emit_words(TRACECTL_RECORD_EXIT, random() % 4 << 2, probe, time, time - began, 1, 0);
			break;
		default:
			emit_words(TRACECTL_RECORD_ENTRY, random() % 2 ? TRACECTL_RECORD_F_FRAME : 0, probe,
				   time, random() % 2, frame);
		}
	}
}

DEFINE_TEST(brackets_balance_whatever_a_file_holds)
{
	static const char *const cuts[] = {
		"", "--depth 2", "--under parse", "--slower-than 3ns",
		"--under parse --depth 3 --slower-than 3ns",
	};
	char arguments[128];

	start();
	srandom(1);
	emit_nonsense(function_of("lock", "n", TCTL_RULE_BEGINS_SPAN));
	for (size_t i = 0; i < ARRAY_SIZE(cuts); i++) {
		sprintf(arguments, "%s --format chrome trace", cuts[i]);
		assert_string_equal(reported(arguments, "jq '[.traceEvents[].ph] | indices(\"B\") as $b | [($b | length > 0), (indices(\"E\") | length) - ($b | length)]' out | xargs"),
				    "[ true, 0 ]\n");
		sprintf(arguments, "%s --format tree --fold trace", cuts[i]);
		assert_string_equal(reported(arguments, "tr -dc '\\001-\\003' <out"), "");
		sprintf(arguments, "%s --format summary trace", cuts[i]);
		assert_has(reported(arguments, "cat out"), "parse (app)");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(slower_than_gives_whole_calls_that_took_longer),
		TEST(under_keeps_the_trees_of_its_roots),
		TEST(a_slow_root_has_its_entry_and_its_slow_callees),
		TEST(depth_counts_from_the_root),
		TEST(a_root_ends_by_an_exception_and_not_by_a_recursion),
		TEST(callers_that_have_no_entry_count_too),
		TEST(a_root_outlives_a_loss),
		TEST(threads_are_cut_apart_and_stay_in_order),
		TEST(a_call_that_is_already_slow_at_the_end_is_shown),
		TEST(spans_are_cut_by_their_duration_and_their_start),
		TEST(a_full_queue_is_told_of),
		TEST(a_fold_hides_values_that_differ_but_no_failure),
		TEST(a_fold_takes_subtrees_of_one_shape),
		TEST(a_fold_ends_at_a_loss_and_at_another_stack),
		TEST(a_fold_of_unlike_calls_is_the_plain_tree),
		TEST(a_marker_stays_within_its_slow_call),
		TEST(brackets_balance_whatever_a_file_holds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
