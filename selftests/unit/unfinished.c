// SPDX-License-Identifier: GPL-2.0-only
/* Spans, open calls, triggers and trees that come late, through a file and every format. */
#include "reported.h"

#define SLICES "jq -r '.traceEvents | map(select(.ts)) | sort_by(.ts) | map(.ph + .name + (.ts | tostring)) | join(\" \")' out"
#define CTF "babeltrace2 --no-delta --clock-cycles out"

static const struct frame callers[] = {
	{ { .function = "leaky" }, 0 }, { { .function = "main" }, 1 },
};

DEFINE_TEST(spans_overlap_in_every_format)
{
	uint32_t span = function_of("lock", "n", TCTL_RULE_BEGINS_SPAN);

	record("trace");
	emit_span(span, 1000, 3000, 1);
	emit_words(TRACECTL_RECORD_SPAN, TRACECTL_RECORD_F_ARGS, span, 6000, 4000, 9, 2);
	assert_string_equal(reported("--format json trace", "jq -c '[.type, .args.n, .duration, .ret]' out"),
			    "[\"span\",1,2000,null]\n[\"span\",2,4000,9]\n");
	assert_has(reported("trace", "cat out"), "<> lock(n=2) = 9 <4.000 us>\n");
	assert_string_equal(tree_of(""), "lock(n=1); /* span */\nlock(n=2) = 9; /* span */\n");
	assert_string_equal(reported("--format chrome trace", SLICES), "block1 block2 elock3 elock6\n");
	assert_string_equal(reported("--format summary trace", "tail -n 1 out | cut -c 1-24,73-"),
			    "           2    6.000 us  lock [span] (app)\n");
	assert_string_equal(reported("--format folded trace", "cat out"), "app;lock 6000\n");
	assert_has(reported("--format ctf trace", CTF), "{ n = 2, ret = 9, duration = 4000 }");
}

DEFINE_TEST(an_open_closes_its_call_in_any_order)
{
	uint32_t outer = function_of("outer", "n", 0), inner = function("inner");

	for (int order = 0; order < 2; order++) {
		record("trace");
		emit_words(TRACECTL_RECORD_ENTRY, 0, outer, 1000, 5);
		enter(inner, 2000);
		emit_open(order ? inner : outer, order ? 2000 : 1000, 9000, TCTL_EVENT_NO_ARGS, 0);
		emit_open(order ? outer : inner, order ? 1000 : 2000, 9000, TCTL_EVENT_NO_ARGS, 0);
		assert_string_equal(tree_of(""),
				    "outer(n=5) {\n  inner(); /* still running */\n} /* outer: still running */\n");
		assert_has(shell("cat out"), "8.000 us [      7] | }");
		assert_string_equal(reported("--format folded trace", "cat out"),
				    "app;outer 1000\napp;outer;inner 7000\n");
	}
	assert_string_equal(reported("--format chrome trace", SLICES),
			    "Bouter1 Binner2 Einner9 Eouter9.001\n");
	assert_string_equal(reported("--format json trace", "tail -n 1 out | jq -c '[.age, .args, .count]'"),
			    "[8000,null,null]\n");
	assert_has(reported("trace", "cat out"), ".. outer <8.000 us, still running>");
}

DEFINE_TEST(an_open_with_no_entry_is_around_what_began_within_it)
{
	uint32_t f = function_of("f", "n", 0), g = function("g");

	for (int order = 0; order < 2; order++) {
		record("trace");
		lone_exit(g, 10, 20);
		lone_exit(g, 110, 120);
		lone_exit(g, 210, 220);
		emit_open(f, order ? 200 : 100, 900, TCTL_EVENT_NO_ENTRY, order ? 2 : 1);
		emit_open(f, order ? 100 : 200, 900, TCTL_EVENT_NO_ENTRY, order ? 1 : 2);
		assert_string_equal(tree_of(""),
				    "g() = 0;\nf(n=1) {\n  g() = 0;\n  f(n=2) {\n    g() = 0;\n"
				    "  } /* f: still running */\n} /* f: still running */\n");
		assert_string_equal(tree_of("--under f --depth 1"), "f(n=1); /* still running */\n");
	}
}

DEFINE_TEST(leaks_are_weighed_by_their_size)
{
	uint32_t span = function_of("malloc", "size", TCTL_RULE_BEGINS_SPAN);

	for (int sized = 0; sized < 2; sized++) {
		record("trace");
		source.stack = callers;
		source.depth = 2;
		emit_words(TRACECTL_RECORD_OPEN, 0, span, 900, 800, 0, 3, 96,
			   TCTL_EVENT_INEXACT | (sized ? TCTL_EVENT_HAS_TOTAL : 0), 32);
		assert_string_equal(reported("--format folded trace", "cat out"),
				    sized ? "app;main;leaky;malloc 96\n" : "app;main;leaky;malloc 3\n");
	}
	assert_string_equal(reported("--format folded --weight calls trace", "cat out"),
			    "app;main;leaky;malloc 3\n");
	assert_has(reported("--format flamegraph trace", "cat out"), "<title>leaky (96 bytes, 100.00%)");
	assert_string_equal(reported("--format json trace",
				     "jq -c '[.args.size, .count, .total, .inexact, .stack[1].function]' out"),
			    "[32,3,96,true,\"main\"]\n");
	assert_has(tree_of(""), "/* oldest of 3 unfinished, total size 96, unless its end was lost */\n  /* from leaky");
	assert_has(reported("--format ctf trace", CTF), "age = 800, count = 3, total = 96, inexact = 1");
	assert_string_equal(reported("--format chrome trace", SLICES), "bmalloc0.1 emalloc0.9\n");
}

DEFINE_TEST(the_exit_of_a_trigger_ends_its_call)
{
	uint32_t f = function("f"), g = function("g");

	record("trace");
	enter_at(f, 1000, 1);
	call(g, 2000, 3000);
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_ARGS | TRACECTL_RECORD_F_FRAME, f, 5000,
		   4000, 0, 0x70000 - 64);
	assert_string_equal(tree_of(""), "f() {\n  g() = 0;\n} = 0; /* f */\n");
	assert_string_equal(reported("--format chrome trace", SLICES), "Bf1 Bg2 Eg3 Ef5\n");
}

DEFINE_TEST(only_some_losses_take_exits)
{
	uint32_t f = function("f");

	record("trace");
	enter(f, 10);
	emit_words(TRACECTL_RECORD_LOST, 0, 0, 20, 4, TCTL_LOST_TREE);
	leave(f, 10, 30);
	enter(f, 40);
	emit_words(TRACECTL_RECORD_LOST, 0, 0, 50, 1, TCTL_LOST_FROZEN);
	assert_string_equal(tree_of(""),
			    "f() {\n  /* LOST 4 events (tree) */\n} = 0; /* f */\n"
			    "/* LOST 1 event (frozen) */\nf(); /* exit may be lost */\n");
	assert_string_equal(reported("--format json trace", "jq -c 'select(.cause) | .tid' out"),
			    "7\nnull\n");
	assert_string_equal(reported("--format json --tid 8 trace", "jq -r .cause out"), "frozen\n");
}

/* Each thread's tree comes after all that began later. */
static void emit_late_trees(unsigned int count)
{
	uint32_t f = function("f");

	record("trace");
	for (source.tid = count; source.tid; source.tid--)
		call(f, source.tid, 10000 - source.tid);
}

DEFINE_TEST(time_may_go_back_between_threads)
{
	emit_late_trees(3);
	assert_string_equal(reported("--format json --from 0s trace", "jq .ts out | xargs"),
			    "3 9997 2 9998 1 9999\n");
	assert_string_equal(reported("--format json --to @2ns trace", "jq .ts out | xargs"), "2 1\n");
	assert_string_equal(reported("--format ctf trace", CTF " | cut -c 18-21 | xargs"),
			    "0001 0002 0003 9997 9998 9999\n");
	emit_late_trees(259);
	assert_string_equal(reported("--format ctf trace", "ls out | wc -l; " CTF " | grep -o 'true_time = .'"),
			    "258\ntrue_time = 2\ntrue_time = 1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(spans_overlap_in_every_format),
		TEST(an_open_closes_its_call_in_any_order),
		TEST(an_open_with_no_entry_is_around_what_began_within_it),
		TEST(leaks_are_weighed_by_their_size),
		TEST(the_exit_of_a_trigger_ends_its_call),
		TEST(only_some_losses_take_exits),
		TEST(time_may_go_back_between_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
