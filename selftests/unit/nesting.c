// SPDX-License-Identifier: GPL-2.0-only
/* The formats that follow calls, when entries and exits pair and when they do not. */
#include <time.h>

#include "printed.h"

#define TREE_START	"# DURATION      TID   FUNCTION\n           [      7] | /* app, PID 7 */\n"

/* Only the FUNCTION column, without the first thread's name. */
static const char *tree_text(void)
{
	assert_int_equal(output_close(output), 0);
	return shell("tail -n +3 out | cut -d '|' -f 2- | cut -c 2-");
}

static const char *sorted(void)
{
	assert_int_equal(output_close(output), 0);
	return shell("LC_ALL=C sort out");
}

DEFINE_TEST(tree_folds_leaves_across_other_threads)
{
	uint32_t a = function("a"), b = function("b");

	print_as("tree");
	enter(a, 0);
	enter(b, 100);
	source.tid = 8;
	call(b, 150, 200);
	source.tid = 7;
	leave(b, 100, 1350);
	leave(a, 0, 12500000);
	assert_string_equal(printed(), TREE_START
			    "           [      7] | a() {\n"
			    "           [      8] | /* app, PID 7 */\n"
			    "  0.050 us [      8] | b() = 0;\n"
			    "  1.250 us [      7] |   b() = 0;\n"
			    " 12.500 ms [      7] | } = 0; /* a */\n");
}

/* a { b { c c } c }, then c */
static void emit_lone_exits(void)
{
	uint32_t a = function("a"), b = function("b"), c = function("c");

	lone_exit(c, 20, 30);
	lone_exit(c, 40, 50);
	lone_exit(b, 10, 60);
	lone_exit(c, 70, 80);
	lone_exit(a, 5, 105);
	lone_exit(c, 110, 120);
}

DEFINE_TEST(lone_exits_nest)
{
	print_as("tree");
	emit_lone_exits();
	assert_string_equal(tree_text(),
			    "a() {\n  b() {\n    c() = 0;\n    c() = 0;\n  } = 0; /* b */\n  c() = 0;\n} = 0; /* a */\nc() = 0;\n");
	print_as("folded");
	emit_lone_exits();
	assert_string_equal(sorted(),
			    "app;a 40\napp;a;b 30\napp;a;b;c 20\napp;a;c 10\napp;c 10\n");
}

DEFINE_TEST(a_lone_exit_takes_paired_calls_as_children)
{
	uint32_t a = function("a"), b = function("b");

	print_as("folded");
	call(b, 10, 30);
	lone_exit(a, 5, 105);
	assert_string_equal(sorted(), "app;a 80\napp;a;b 20\n");
	print_as("tree");
	call(b, 10, 30);
	lone_exit(a, 5, 105);
	assert_string_equal(tree_text(), "b() = 0;\na() = 0; /* began before lines above */\n");
}

DEFINE_TEST(longjmp_out_of_a_recursion)
{
	uint32_t f = function("f"), g = function("g");

	print_as("tree");
	enter(f, 10);
	enter(f, 20);
	enter(g, 30);
	leave(f, 10, 90);
	call(g, 100, 110);
	assert_string_equal(tree_text(),
			    "f() {\n  f() {\n    g(); /* no return seen */\n  } /* f: no return seen */\n} = 0; /* f */\ng() = 0;\n");
}

DEFINE_TEST(exec_ends_the_program_calls_but_not_the_kernel_ones)
{
	uint32_t user = function("execve"), start = function("main");
	uint32_t kernel = add_probe((struct probe){ .pub.name = "do_execve" });

	print_as("tree");
	enter(user, 10);
	enter(kernel, 20);
	emit(TRACECTL_RECORD_EXEC, 0, 0, 30, "/bin/sh", 8);
	leave(kernel, 20, 40);
	enter(start, 50);
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_TAIL, start, 60, 0, 0);
	assert_string_equal(tree_text(),
			    "execve() {\n  k:do_execve() {\n    /* executed /bin/sh */\n  } = 0; /* k:do_execve */\n} /* execve: no return seen */\nmain(); /* tail call */\n");
}

/* The exit of the first b is lost. */
static void emit_loss(void)
{
	uint32_t a = function("a"), b = function("b");

	enter(a, 10);
	call(b, 15, 20);
	enter(b, 30);
	lose(40, 1);
	call(b, 50, 60);
	leave(a, 10, 110);
}

DEFINE_TEST(a_lost_exit_does_not_swallow_later_calls)
{
	print_as("folded");
	emit_loss();
	assert_string_equal(sorted(), "[LOST 1 events] 0\napp;a 85\napp;a;b 15\n");
	print_as("tree");
	emit_loss();
	assert_has(tree_text(), "} /* a: exit may be lost */\nb() = 0;\n} = 0; /* a */\n");
	print_as("summary");
	enter(function("c"), 10);
	lose(20, 1);
	assert_has(printed(), "  1           -           -           -           -           -  c");
}

DEFINE_TEST(slices_nest_even_if_fibers_do_not)
{
	uint32_t a = function("a"), b = function("b"), c = function("c");

	print_as("chrome");
	enter(a, 10000);
	enter(b, 20000);
	leave(a, 10000, 30000);
	leave(b, 20000, 40000);
	leave(c, 5000, 50000);
	assert_int_equal(output_close(output), 0);
	assert_string_equal(shell("jq -r '.traceEvents | map(select(.ts)) | sort_by(.ts) | map(.ph + .name + (.ts | tostring)) | join(\" \")' out"),
			    "Bc5 Ba10 Bb20 Eb20.001 Ea30 Bb30.001 Eb40 Ec50\n");
}

DEFINE_TEST(a_flush_releases_only_what_has_waited)
{
	uint32_t f = function("f");
	struct timespec now;
	uint64_t future;

	clock_gettime(CLOCK_MONOTONIC, &now);
	future = (now.tv_sec + 3600) * 1000000000ULL;
	print_as("tree");
	assert_int_equal(output_timeout(output), -1);
	enter(f, 1);
	assert_true(output_timeout(output) > 0);
	assert_int_equal(output_flush(output), 0);
	assert_int_equal(output_timeout(output), -1);

	lone_exit(f, 2, 3);
	lone_exit(f, future, future + 5);
	assert_int_equal(output_flush(output), 0);
	assert_string_equal(shell("cat out"), TREE_START
			    "           [      7] | f() {\n"
			    "  0.001 us [      7] |   f() = 0;\n");
	assert_has(printed(), "0.005 us");
}

DEFINE_TEST(summary_counts_a_recursion_once)
{
	uint32_t f = function("f"), g = function("g");
	uint32_t mark = add_probe((struct probe){ .pub = { "mark", .flags = TCTL_RULE_ENTRY_ONLY } });

	print_as("summary");
	enter(f, 1000);
	enter(g, 2000);
	call(f, 3000, 6000);
	enter(mark, 6500);
	leave(g, 2000, 7000);
	leave(f, 1000, 11000);
	assert_int_equal(output_close(output), 0);
	assert_string_equal(shell("cut -c 1-36,61- out"),
			    "       CALLS       TOTAL        SELF         MAX  FUNCTION\n"
			    "           2   10.000 us    8.000 us   10.000 us  f (app)\n"
			    "           1    5.000 us    2.000 us    5.000 us  g (app)\n"
			    "           1           -           -           -  k:mark\n");
}

DEFINE_TEST(summary_percentiles_are_within_a_tenth)
{
	uint32_t f = function("f");

	print_as("summary");
	for (uint64_t i = 1; i <= 1000; i++)
		call(f, i * 1000000, i * 1000000 + i * 500);
	assert_int_equal(output_close(output), 0);
	assert_in_range(atoi(shell("tail -n 1 out | cut -c 37-48")), 225, 275);
	assert_in_range(atoi(shell("tail -n 1 out | cut -c 49-60")), 446, 544);
}

DEFINE_TEST(stacks_give_the_path)
{
	static const struct frame stack[] = {
		{ { .function = "sys", .flags = TCTL_FRAME_KERNEL }, 0 },
		{ { .file = "/lib/libc.so.6" }, 1 },
		{ { .function = "main" }, 2 },
	};
	uint32_t start = function("main");
	uint32_t read = add_probe((struct probe){ .pub.name = "vfs_read" });

	source.stack = stack;
	for (int by_calls = 0; by_calls < 2; by_calls++) {
		print_as("folded");
		output_set_options(output, &(struct output_options){
			.weight = by_calls ? WEIGHT_CALLS : WEIGHT_TIME,
		});
		enter(start, 10);
		source.depth = 3;
		call(read, 20, 50);
		leave(start, 10, 110);
		assert_string_equal(sorted(), by_calls ?
				    "app;main 1\napp;main;[libc.so.6];sys_[k];vfs_read_[k] 1\n" :
				    "app;main 70\napp;main;[libc.so.6];sys_[k];vfs_read_[k] 30\n");
	}
}

DEFINE_TEST(flame_graph_widths_follow_time)
{
	const char *text;

	print_as("flamegraph");
	emit_lone_exits();
	text = printed();
	assert_has(text, "<title>all (0.110 us, 100.00%)</title><rect x=\"10.000\" y=\"130\" width=\"1180.000\"");
	assert_has(text, "<title>b (0.050 us, 45.45%)</title><rect x=\"10.000\" y=\"79\" width=\"536.364\"");
	assert_has(text, "<title>c (0.010 us, 9.09%)</title><rect x=\"1082.727\" y=\"96\"");
}

/* Enough calls that spans are merged on the way. */
DEFINE_TEST(long_traces_add_up)
{
	uint32_t a = function("a"), b = function("b"), c = function("c");
	uint64_t time = 10;

	print_as("folded");
	for (int i = 0; i < 400000; i++, time += 10) {
		enter(b, time);
		call(c, time + 1, time + 3);
		leave(b, time, time + 5);
	}
	lone_exit(a, 5, time);
	assert_string_equal(sorted(), "app;a 2000005\napp;a;b 1200000\napp;a;b;c 800000\n");
}

DEFINE_TEST(endless_paths_are_pruned_and_keep_their_time)
{
	uint32_t probes[800];
	uint64_t time = 10;
	char name[16];

	for (int i = 0; i < 800; i++) {
		snprintf(name, sizeof(name), "f%d", i);
		probes[i] = function(name);
	}
	print_as("folded");
	for (int outer = 0; outer < 800; outer++) {
		uint64_t start = time++;

		enter(probes[outer], start);
		for (int inner = 799; inner >= 0; inner--, time += 2)
			lone_exit(probes[inner], time, time + 1);
		leave(probes[outer], start, time++);
	}
	assert_int_equal(output_close(output), 0);
	assert_string_equal(shell("awk '{ sum += $2 } END { print sum, NR < 500000 }' out"),
			    "1280800 1\n");
}

DEFINE_TEST(totals_of_many_threads_add_up)
{
	uint32_t outer = function("outer"), probes[300];
	char name[16];

	for (int i = 0; i < 300; i++) {
		snprintf(name, sizeof(name), "f%d", i);
		probes[i] = function(name);
	}
	print_as("summary");
	for (source.tid = 1; source.tid <= 2000; source.tid++) {
		enter(outer, 0);
		call(outer, 1, 2);
		for (int i = 1; i <= 300; i++)
			call(probes[300 - i], 2 * i + 1, 2 * i + 2);
	}
	for (source.tid = 1; source.tid <= 2000; source.tid++)
		leave(outer, 0, 1000);
	assert_int_equal(output_close(output), 0);
	assert_string_equal(shell("tail -n +2 out | cut -c 1-36 | uniq -c | tr -s ' '"),
			    " 1 4000 2.000 ms 1.400 ms\n 300 2000 2.000 us 2.000 us\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(tree_folds_leaves_across_other_threads),
		TEST(lone_exits_nest),
		TEST(a_lone_exit_takes_paired_calls_as_children),
		TEST(longjmp_out_of_a_recursion),
		TEST(exec_ends_the_program_calls_but_not_the_kernel_ones),
		TEST(a_lost_exit_does_not_swallow_later_calls),
		TEST(slices_nest_even_if_fibers_do_not),
		TEST(a_flush_releases_only_what_has_waited),
		TEST(summary_counts_a_recursion_once),
		TEST(summary_percentiles_are_within_a_tenth),
		TEST(stacks_give_the_path),
		TEST(flame_graph_widths_follow_time),
		TEST(long_traces_add_up),
		TEST(totals_of_many_threads_add_up),
		TEST(endless_paths_are_pruned_and_keep_their_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
