// SPDX-License-Identifier: GPL-2.0-only
/* Calls nest by their positions on their stacks, and trace files keep those. */
#include <sys/stat.h>

#include "lib/read/merge.h"
#include "printed.h"

#define OWN(depth)		(0x7ffd00100000ULL - (depth))
#define FIBER(base, depth)	(TRACECTL_FRAME_OTHER | (0x500000ULL + (base) - (depth)))
#define GO(id, depth)		(TRACECTL_FRAME_GO | (uint64_t)(id) << 32 | (depth))

static struct tctl_writer *writer;

static void enter_at(uint32_t probe, uint64_t time, uint64_t frame)
{
	emit_words(TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_FRAME, probe, time, frame);
}

static void call_at(uint32_t probe, uint64_t start, uint64_t end, uint64_t frame)
{
	enter_at(probe, start, frame);
	leave(probe, start, end);
}

static void lone_exit_at(uint32_t probe, uint64_t start, uint64_t end, uint64_t frame)
{
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_ARGS | TRACECTL_RECORD_F_FRAME, probe, end,
		   end - start, 0, frame);
}

static uint32_t kernel_function(const char *name)
{
	return add_probe((struct probe){ .pub.name = name });
}

static const char *tree_of(void (*emit_all)(void))
{
	reset_source();
	print_as("tree");
	emit_all();
	assert_int_equal(output_close(output), 0);
	return shell("tail -n +3 out | cut -d '|' -f 2- | cut -c 2-");
}

static const char *paths_of(void (*emit_all)(void))
{
	reset_source();
	print_as("folded");
	output_set_options(output, &(struct output_options){ .weight = WEIGHT_CALLS });
	emit_all();
	assert_int_equal(output_close(output), 0);
	return shell("LC_ALL=C sort out");
}

static const char *slices_of(void (*emit_all)(void))
{
	reset_source();
	print_as("chrome");
	emit_all();
	assert_int_equal(output_close(output), 0);
	return shell("jq -r '.traceEvents | map(select(.ts)) | group_by(.tid)[] | sort_by(.ts) | map(.ph + .name) | join(\" \")' out");
}

static void emit_throws(void)
{
	uint32_t start = function("main"), fail = function("fail"), deep = function("deep");
	uint32_t recover = function("recover"), write = kernel_function("write");

	enter_at(start, 10, OWN(0));
	for (uint64_t time = 100; time < 300; time += 100) {
		enter_at(fail, time, OWN(32));
		enter_at(deep, time + 1, OWN(64));
		call_at(recover, time + 10, time + 20, OWN(32));
		call(write, time + 30, time + 40);
	}
	leave(start, 10, 1010);
}

DEFINE_TEST(an_exception_leaves_no_caller_behind)
{
	assert_string_equal(paths_of(emit_throws),
			    "app;main 1\napp;main;fail 2\napp;main;fail;deep 2\napp;main;recover 2\napp;main;write_[k] 2\n");
	assert_has(tree_of(emit_throws),
		   "main() {\n  fail() {\n    deep(); /* no return seen */\n  } /* fail: no return seen */\n  recover() = 0;\n  k:write() = 0;\n  fail() {\n");
	assert_has(slices_of(emit_throws), "Bmain Bfail Bdeep Edeep Efail Brecover Erecover Bwrite");
	print_as("summary");
	emit_throws();
	assert_has(printed(), "2    0.002 us    0.002 us           -           -           -  fail");
}

static void emit_equal_positions(void)
{
	uint32_t f = function("f"), g = function("g");
	uint32_t mark = add_probe((struct probe){ .pub = { "m", .kind = TCTL_PROBE_MARKER } });

	enter_at(f, 10, OWN(32));
	enter_at(g, 20, OWN(32) | TRACECTL_FRAME_TAIL);
	emit_words(TRACECTL_RECORD_MARKER, TRACECTL_RECORD_F_FRAME, mark, 25, OWN(32));
	leave(g, 20, 30);
	leave(f, 10, 30);
	enter_at(f, 40, OWN(32));
	emit_words(TRACECTL_RECORD_MARKER, TRACECTL_RECORD_F_FRAME, mark, 50, OWN(24));
}

DEFINE_TEST(a_tail_call_and_a_marker_stay_within_their_caller)
{
	assert_string_equal(paths_of(emit_equal_positions),
			    "app;f 2\napp;f;g 1\napp;f;g;m 1\napp;m 1\n");
}

/* The first goroutine is parked in outer, and goes on in another thread. */
static void emit_goroutines(void)
{
	uint32_t outer = function("outer"), inner = function("inner");
	uint32_t futex = kernel_function("futex");

	enter_at(outer, 10, GO(5, 64));
	enter_at(outer, 20, GO(9, 64));
	call_at(inner, 30, 40, GO(9, 128));
	call(futex, 42, 44);
	source.tid = 8;
	call_at(inner, 50, 60, GO(5, 128));
	leave(outer, 20, 65);
	leave(outer, 10, 70);
	source.tid = 7;
	call(futex, 80, 90);
}

DEFINE_TEST(goroutines_keep_their_own_callers_across_threads)
{
	assert_string_equal(paths_of(emit_goroutines),
			    "app;futex_[k] 1\napp;outer 2\napp;outer;futex_[k] 1\napp;outer;inner 2\n");
	assert_string_equal(slices_of(emit_goroutines),
			    "Bfutex Efutex\nBouter Binner Einner Eouter\nBouter Binner Einner Bfutex Efutex Eouter\n");
	assert_string_equal(tree_of(emit_goroutines),
			    "/* stack 2 */\nouter() {\n  inner() = 0;\n  k:futex() = 0;\n/* app, PID 7 */\n"
			    "/* stack 1 */\nouter() {\n  /* stack 1 */\n  inner() = 0;\n"
			    "/* stack 2 */\n} = 0; /* outer */\n/* stack 1 */\n} = 0; /* outer */\n"
			    "/* the thread's own stack */\nk:futex() = 0;\n");
}

static void emit_slow_goroutines(void)
{
	uint32_t outer = function("outer"), inner = function("inner");

	lone_exit_at(inner, 20, 30, GO(5, 128));
	lone_exit_at(outer, 35, 40, GO(9, 64));
	source.tid = 8;
	lone_exit_at(outer, 10, 50, GO(5, 64));
}

DEFINE_TEST(whole_calls_nest_within_their_goroutine)
{
	assert_string_equal(paths_of(emit_slow_goroutines), "app;outer 2\napp;outer;inner 1\n");
}

static uint64_t stack_size;

/* Two fibers on neighbouring stacks take turns within outer, three times. */
static void emit_fibers(void)
{
	uint32_t outer = function("outer"), inner = function("inner");

	for (uint64_t time = 100; time < 400; time += 100) {
		enter_at(outer, time, FIBER(stack_size, 64));
		enter_at(outer, time + 10, FIBER(0, 64));
		call_at(inner, time + 20, time + 25, FIBER(stack_size, 160));
		leave(outer, time, time + 30);
		call_at(inner, time + 40, time + 45, FIBER(0, 160));
		leave(outer, time + 10, time + 50);
	}
}

DEFINE_TEST(fibers_are_told_apart_by_distance)
{
	for (stack_size = 8192; stack_size <= 1 << 20; stack_size *= 8) {
		assert_string_equal(paths_of(emit_fibers), "app;outer 6\napp;outer;inner 6\n");
		assert_null(strstr(tree_of(emit_fibers), "no return seen"));
	}
}

/* Only the first round is wrong: its second outer is taken for a callee, until it returns. */
DEFINE_TEST(the_order_of_exits_tells_small_stacks_apart)
{
	stack_size = 2048;
	assert_string_equal(paths_of(emit_fibers),
			    "app;inner 1\napp;outer 6\napp;outer;inner 5\napp;outer;outer 1\n");
}

/* Coroutines that are copied to and from the thread's own stack all have one position. */
static void emit_copied_stacks(void)
{
	uint32_t a = function("a"), b = function("b"), c = function("c");

	enter_at(a, 10, OWN(64));
	call_at(b, 20, 30, OWN(64));
	enter_at(c, 40, OWN(64));
	leave(a, 10, 50);
	leave(c, 40, 60);
}

DEFINE_TEST(a_call_that_returns_after_all_takes_no_callees)
{
	assert_string_equal(paths_of(emit_copied_stacks), "app;a 2\napp;b 1\napp;c 1\n");
}

static void emit_deep_recursion(void)
{
	uint32_t f = function("f");

	enter_at(f, 10, OWN(0));
	enter_at(f, 20, OWN(512) | TRACECTL_FRAME_OTHER);
	call_at(function("handler"), 30, 40, FIBER(0, 64));
	call_at(f, 50, 60, OWN(1024) | TRACECTL_FRAME_OTHER);
}

DEFINE_TEST(a_stack_may_go_further_than_the_module_thought)
{
	assert_string_equal(paths_of(emit_deep_recursion),
			    "app;f 1\napp;f;f 1\napp;f;f;f 1\napp;handler 1\n");
}

DEFINE_TEST(side_stacks_end_with_their_program_and_are_bounded)
{
	uint32_t f = function("f"), g = function("g");

	print_as("folded");
	output_set_options(output, &(struct output_options){ .weight = WEIGHT_CALLS });
	enter_at(f, 10, GO(5, 64));
	emit(TRACECTL_RECORD_EXEC, 0, 0, 20, "/bin/sh", 8);
	call_at(g, 30, 40, GO(5, 128));
	for (uint64_t i = 0; i < 40000; i++)
		enter_at(f, 100 + i, FIBER(i << 14, 64));
	emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, 50000, 0);
	call_at(g, 50010, 50020, FIBER(39999 << 14, 128));
	assert_string_equal(printed(), "app;f 40001\napp;g 2\n");
}

static void write_event(const struct tctl_event *event)
{
	assert_int_equal(tctl_writer_add(writer, event), 0);
}

static uint64_t frame_number(uint64_t i)
{
	uint64_t noise = i * 0x9e3779b97f4a7c15ULL;
	const uint64_t frames[] = {
		OWN(64), OWN(noise >> 56 << 3), OWN(64) | TRACECTL_FRAME_TAIL,
		FIBER(noise >> 30 << 3, 0), GO(noise >> 34, i % 512 * 8), OWN(64), OWN(64),
	};

	return frames[i % 7];
}

static void check_frames(uint64_t count)
{
	struct tctl_reader *reader = tctl_reader_open_file("trace", NULL);
	const struct tctl_event *event;

	for (uint64_t i = 0; i < count; i++) {
		assert_int_equal(tctl_reader_next(reader, &event), 1);
		assert_int_equal(record_frame(event_record(event)), frame_number(i));
		assert_int_equal(tctl_event_arg(event, 0)->u, i);
	}
	assert_int_equal(tctl_reader_next(reader, &event), 0);
	tctl_reader_close(reader);
}

static uint32_t function_of_one_number(void)
{
	static const struct tracectl_field field = FIELD("n", UNSIGNED, 8);

	return add_probe((struct probe){
		.pub = { "f", .kind = TCTL_PROBE_USER }, .fields = &field, .nr_fields = 1,
	});
}

DEFINE_TEST(a_file_keeps_every_position)
{
	uint32_t probes[] = { function_of_one_number(), function_of_one_number() };

	writer = tctl_writer_open("trace", &source.reader, NULL);
	source.sink = write_event;
	for (uint64_t i = 0; i < 20000; i++) {
		source.cpu = i / 5 % 3;
		if (i % 11)
			emit_words(TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_FRAME, probes[i / 9 % 2],
				   i, i, frame_number(i));
		else
			emit_words(TRACECTL_RECORD_ENTRY,
				   TRACECTL_RECORD_F_FRAME | TRACECTL_RECORD_F_STACK, probes[0], i, i,
				   0, 0, 0, 0, 0, 0, 0, 0, 0, frame_number(i));
	}
	assert_int_equal(tctl_writer_close(writer), 0);
	check_frames(20000);
}

DEFINE_TEST(so_does_a_run_that_is_copied_from_a_ring)
{
	static struct {
		struct tracectl_ring header;
		struct {
			struct tracectl_record header;
			uint64_t n, frame;
		} records[(1 << 20) / 56 + 1];
	} ring;
	struct tracectl_open layout = { .nr_rings = 1, .ring_stride = sizeof(ring) };
	uint32_t probe = function_of_one_number(), copied = 0;
	struct tracectl_cursor cursor = {};
	struct merge merge;

	ring.header = (struct tracectl_ring){
		.version = TRACECTL_RING_VERSION, .data_size = 1 << 20,
		.data_offset = sizeof(ring.header), .head = 10000 * sizeof(*ring.records),
	};
	for (uint64_t i = 0; i < 10000; i++) {
		ring.records[i].header = (struct tracectl_record){
			sizeof(*ring.records), TRACECTL_RECORD_ENTRY, TRACECTL_RECORD_F_FRAME, probe, i,
			7, 7, "app",
		};
		ring.records[i].n = i;
		ring.records[i].frame = frame_number(i);
	}
	assert_int_equal(merge_init(&merge, &layout, &ring, &cursor, 0), 0);
	source.reader.merge = &merge;
	writer = tctl_writer_open("trace", &source.reader, NULL);
	for (merge_begin(&merge, UINT64_MAX, 0); merge_first(&merge); merge_advance(&merge)) {
		assert_int_equal(event_decode(&source.reader, merge_first(&merge)->record, 0), 1);
		copied += tctl_writer_add_run(writer, &source.reader.event.pub);
	}
	assert_int_equal(tctl_writer_close(writer), 0);
	merge_free(&merge);
	assert_in_range(copied, 9000, 10000);
	check_frames(10000);
}

/* 500 functions are called at random, at any of 16 depths. */
static off_t size_of_trace(bool with_frames)
{
	struct stat st;

	reset_source();
	for (int i = 0; i < 500; i++)
		function("f");
	writer = tctl_writer_open("trace", &source.reader, NULL);
	source.sink = write_event;
	srandom(1);
	for (uint64_t time = 0; time < 100000; time += 2) {
		uint32_t probe = 1 + random() % 500;
		uint64_t frame = OWN(random() % 16 * 48);

		if (with_frames)
			call_at(probe, time, time + 1, frame);
		else
			call(probe, time, time + 1);
	}
	assert_int_equal(tctl_writer_close(writer) | stat("trace", &st), 0);
	return st.st_size;
}

DEFINE_TEST(positions_add_little_to_a_file)
{
	off_t without = size_of_trace(false);

	assert_in_range(size_of_trace(true), without + 1, without * 104 / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_exception_leaves_no_caller_behind),
		TEST(a_tail_call_and_a_marker_stay_within_their_caller),
		TEST(goroutines_keep_their_own_callers_across_threads),
		TEST(whole_calls_nest_within_their_goroutine),
		TEST(fibers_are_told_apart_by_distance),
		TEST(the_order_of_exits_tells_small_stacks_apart),
		TEST(a_call_that_returns_after_all_takes_no_callees),
		TEST(a_stack_may_go_further_than_the_module_thought),
		TEST(side_stacks_end_with_their_program_and_are_bounded),
		TEST(a_file_keeps_every_position),
		TEST(so_does_a_run_that_is_copied_from_a_ring),
		TEST(positions_add_little_to_a_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
