// SPDX-License-Identifier: GPL-2.0-only
/* Tests how a reader pairs spans, and what it lists as open at its end. */
#include "scripted.h"

static void mark_named(uint32_t probe, const char *name)
{
	struct {
		uint64_t length;
		char text[8];
	} field = { .length = strlen(name) };

	memcpy(field.text, name, field.length);
	put_record(MARKER, probe, &field, sizeof(field));
}

static uint64_t enter(uint64_t number, uint64_t frame)
{
	script.frame = frame;
	return put(ENTRY, PLAIN, number);
}

static void list_user_call(uint64_t began, uint64_t frame)
{
	script.frame = frame;
	list_call(PLAIN, began);
}

static void spans_nest_in_their_thread(void **state)
{
	hit(MARKER, END);
	put(MARKER, BEGIN, 1);
	put(MARKER, BEGIN, 2);
	script.tid = 8;
	hit(MARKER, END);
	script.tid = 7;
	for (int i = 0; i < 3; i++)
		hit(MARKER, END);
	for (int i = 0; i < 3; i++)
		hit(MARKER, TICK);
	open_reader(TCTL_READ_LIVE, 0);
	assert_int_equal(expect_file(0, "span:begin(2)+2 span:begin(1)+4 span:tick+1 span:tick+1"), 0);
}

static void keys_pair_across_the_threads_of_a_process(void **state)
{
	const struct tctl_event *event;

	allocate(ALLOC, 10, 0x1000);
	allocate(ALLOC, 20, 0x2000);
	allocate(ALLOC, 30, 0x2000);
	mark_named(NAMED_BEGIN, "a");
	mark_named(NAMED_BEGIN, "ab");
	script.tid = 8;
	script.pid = 8;
	put(ENTRY, FREE, 0x1000);
	script.tid = 9;
	script.pid = 7;
	put(ENTRY, FREE, 0xdead00001000);
	put(ENTRY, FREE, 0x2000);
	put(ENTRY, FREE, 0x2000);
	mark_named(NAMED_END, "a");
	mark_named(NAMED_END, "b");
	open_reader(TCTL_READ_LIVE, 0);
	assert_int_equal(tctl_reader_next(script.reader, &event), 1);
	assert_true(event->time == 106 && event->span.duration == 6 && event->tid == 7);
	assert_int_equal(tctl_event_ret(event)->u, 0x1000);
	expect("span:alloc(30)(8192)+5 span:lock(a)+6");
	assert_int_equal(tctl_reader_info(script.reader)->superseded_spans, 1);
}

static void slower_than_applies_to_spans(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	for (int wait = 9; wait < 11; wait++) {
		hit(MARKER, SLOW_BEGIN);
		script.now += wait;
		hit(MARKER, END);
	}
	expect("span:slow+11");

	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	hit(MARKER, SLOW_BEGIN);
	script.now += 9;
	hit(MARKER, SLOW_BEGIN);
	finish();
	expect("open:slow+11");
}

static void exec_and_exit_detach_spans(void **state)
{
	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	allocate(ALLOC, 1, 16);
	put(TRACECTL_RECORD_EXEC, 0, 'x');
	put(ENTRY, FREE, 16);
	allocate(ALLOC, 2, 16);
	script.now += 10;
	put(TRACECTL_RECORD_TASK_EXIT, 0, 0);
	put(ENTRY, FREE, 16);
	script.now += 1000;
	finish();
	expect("open:alloc(2)(16)+11 open:alloc(1)(16)+1");
}

static void the_end_of_one_thread_detaches_only_its_own_spans(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	allocate(ALLOC, 1, 16);
	put(MARKER, BEGIN, 1);
	script.flags = TRACECTL_RECORD_F_THREAD;
	put(TRACECTL_RECORD_TASK_EXIT, 0, 0);
	hit(MARKER, END);
	put(ENTRY, FREE, 16);
	finish();
	expect("gone span:alloc(1)(16)+4");
}

static void unreadable_keys_are_counted(void **state)
{
	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	mark_named(NAMED_BEGIN, "a");
	for (int i = 0; i < 3; i++) {
		script.flags = TRACECTL_RECORD_F_MASKS;
		put(MARKER, i ? NAMED_END : NAMED_BEGIN, 0, 1);
	}
	mark_named(NAMED_BEGIN, "b");
	finish();
	expect("lost:span=3 open:lock(a)+5? open:lock(b)+1");
}

static void a_million_spans_are_held(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	put(MARKER, BEGIN, 1);
	for (uint64_t i = 1; i < MAX_SPANS; i++) {
		allocate(ALLOC, 8, 16 * i);
		if (i % 8192 == 0)
			expect("");
	}
	expect("");
	assert_true(script.reader->stage->spans.bytes <= 96 * MAX_SPANS);
	allocate(ALLOC, 8, 1);
	put(MARKER, BEGIN, 2);
	put(ENTRY, FREE, 1);
	/* This one belongs to the span that had no room. */
	hit(MARKER, END);
	expect("lost:span=2");
	hit(MARKER, END);
	put(ENTRY, FREE, 16);
	expect("span:begin(1)+1048580 span:alloc(8)(16)+1048580");
}

static void spans_share_the_fate_of_their_trees(void **state)
{
	uint64_t began;

	for (uint32_t flags = 0; flags <= TCTL_READER_OPEN; flags += TCTL_READER_OPEN) {
		open_reader(TCTL_READ_LIVE, flags);
		began = begin(TRACECTL_TREE_PENDING, 0);
		for (int i = 1; i < 4; i++)
			allocate(ALLOC_UNDER, i, i);
		script.tid = 8;
		put(ENTRY, FREE, 1);
		script.tid = 7;
		end(TRACECTL_TREE_KEPT, began);

		began = begin(TRACECTL_TREE_PENDING, 0);
		for (int i = 4; i < 7; i++)
			allocate(ALLOC_UNDER, i, i);
		put(ENTRY, FREE, 2);
		put(ENTRY, FREE, 4);
		end(TRACECTL_TREE_DROPPED, began);
		put(ENTRY, FREE, 5);
		finish();
		expect(flags ? "open:alloc(3)(3)+11" : ">root span:alloc(1)(1)+3 <root span:alloc(2)(2)+8");
	}
}

static void leaks_are_grouped_by_stack(void **state)
{
	static const char leaks[] =
		"open:alloc(500)(3)+4=500[2] open:alloc(10)(1)+6x2=30[1] open:begin(0)+2[1]";

	for (uint64_t flags = 0; flags <= TCTL_READER_OPEN; flags += TCTL_READER_OPEN) {
		open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
		for (int i = 1; i < 5; i++) {
			script.stack = STACK(i == 3 ? 2 : 1);
			allocate(ALLOC, i == 3 ? 500 : 10 * i, i);
		}
		script.stack = STACK(1);
		put(MARKER, BEGIN, 0);
		put(ENTRY, FREE, 4);
		finish();
		expect_file(flags, leaks);
	}
}

static void a_loss_makes_what_began_before_it_inexact(void **state)
{
	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	put(MARKER, BEGIN, 1);
	lose(TRACECTL_LOST_FULL, 0);
	put(MARKER, BEGIN, 2);
	put(TRACECTL_RECORD_GAP, 0, TRACECTL_GAP_DEBUGGER);
	put(MARKER, BEGIN, 3);
	lose(TRACECTL_LOST_MISSED, KERNEL);
	finish();
	expect("lost:full=1 gap lost:missed=1 open:begin(1)+6? open:begin(2)+4? open:begin(3)+2");
}

static void the_list_lacks_calls_that_have_ended_since(void **state)
{
	uint64_t outer = enter(1, 0x7100), inner = enter(2, 0x7000);

	open_reader(TCTL_READ_LIVE, TCTL_READER_FINISHES);
	expect(">plain(1) >plain(2)");
	assert_ptr_equal(script.reader->next, live_next);
	script.to_list = true;
	script.flags = TRACECTL_RECORD_F_ARGS;
	put(TRACECTL_RECORD_OPEN, SYSCALL, 1, 0, 3);
	list_user_call(inner, 0x7000);
	list_user_call(outer, 0x7100);
	list_call(ALLOC, inner);
	finish();
	leave(PLAIN, inner);
	expect("<plain open:plain+2 open:syscall(3)+1");
}

static void a_long_list_is_asked_for_again(void **state)
{
	const struct tctl_event *event;
	uint64_t count = 0;

	script.now = 100000;
	for (int i = 0; i < 10000; i++)
		list_call(PLAIN, i);
	open_reader(TCTL_READ_DRAIN, 0);
	finish();
	while (tctl_reader_next(script.reader, &event) > 0)
		assert_int_equal(event->open.age, 100000 - count++);
	assert_int_equal(count, 10000);
}

static void kernel_calls_are_followed_through_a_writers_runs(void **state)
{
	const struct tctl_event *event;
	int in_runs = 0;
	uint64_t began;

	open_reader(TCTL_READ_LIVE, TCTL_READER_FINISHES);
	call(KERNEL);
	hit(ENTRY, KERNEL);
	began = hit(ENTRY, KERNEL);
	hit(ENTRY, KERNEL);
	leave(KERNEL, began);
	call(KERNEL);
	script.tid = 8;
	hit(ENTRY, KERNEL);
	tctl_reader_close(record_round(0, &in_runs));
	assert_true(in_runs >= 4);
	script.tid = 7;
	list_call(0, 0);
	finish();
	assert_int_equal(tctl_reader_next(script.reader, &event), 1);
	assert_true(event->type == TCTL_EVENT_OPEN && event->flags == TCTL_EVENT_NO_ARGS);
	assert_true(event->open.age == 7 && event->tid == 7);
	assert_string_equal(event->comm, "app");
	expect("");
}

static void nothing_is_listed_without_the_module_or_the_rule(void **state)
{
	list_call(0, 0);
	for (int i = 0; i < 2; i++) {
		open_reader(TCTL_READ_LIVE, TCTL_READER_FINISHES);
		hit(ENTRY, KERNEL);
		expect(">kernel");
		script.disabled_probe = i ? 0 : KERNEL;
		script.tctl.features = i ? 0 : TRACECTL_FEATURE_QUESTIONS;
		finish();
		expect("");
	}
}

static void open_calls_have_their_fields_and_stacks(void **state)
{
	uint64_t outer, inner, fiber;

	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	script.stack = STACK(1);
	outer = enter(1, 0x7200);
	enter(2, 0x7100);
	inner = enter(3, 0x7100);
	enter(4, 0x7000);
	fiber = enter(5, TRACECTL_FRAME_OTHER | 0x9000);
	script.tid = 8;
	list_user_call(fiber, TRACECTL_FRAME_OTHER | 0x9000);
	script.tid = 7;
	list_user_call(outer, 0x7200);
	list_user_call(inner, 0x7100);
	finish();
	expect("open:plain(1)+5[1] open:plain(3)+3 open:plain(5)+1");
}

static void calls_stay_open_in_a_process_that_ends(void **state)
{
	uint64_t fiber;

	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	enter(1, 0x7200);
	enter(2, 0x7000);
	enter(3, 0x7100);
	enter(4, TRACECTL_FRAME_TAIL | 0x7100);
	fiber = enter(5, TRACECTL_FRAME_GO | 0x100);
	script.tid = 8;
	leave(PLAIN, fiber);
	put(TRACECTL_RECORD_TASK_EXIT, 0, 0);
	script.now += 1000;
	finish();
	expect("open:plain(1)+6 open:plain(3)+4 open:plain(4)+3");
}

static void a_destroyed_session_leaves_calls_in_doubt(void **state)
{
	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	enter(1, 0x7000);
	put(MARKER, BEGIN, 2);
	script.flush_flags = TRACECTL_FLUSH_DESTROYED;
	expect("open:plain(1)+2? open:begin(2)+1");
	finish();
	expect("");
}

static void a_file_is_listed_by_its_own_open_records(void **state)
{
	for (int listed = 0; listed < 2; listed++) {
		uint64_t outer = enter(1, 0x7100);

		open_reader(TCTL_READ_LIVE, 0);
		enter(2, 0x7000);
		leave(PLAIN, enter(3, 0x6000));
		if (listed)
			list_user_call(outer, 0x7100);
		finish();
		expect_file(TCTL_READER_OPEN, listed ? "open:plain(1)+4" : "open:plain(1)+3 open:plain(2)+2");
	}
}

static void a_million_calls_are_followed(void **state)
{
	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	for (uint64_t i = 0; i < MAX_CALLS; i++) {
		hit(ENTRY, KERNEL);
		if (i % 8192 == 0)
			expect("");
	}
	expect("");
	call(KERNEL);
	assert_int_equal(script.reader->stage->calls.count, MAX_CALLS);
	expect("lost:span=1");
	assert_int_equal(script.reader->stage->calls.count, MAX_CALLS);
}

/* The counts of bytes begin so near their bounds that there is room for one of each. */
static void bytes_are_bounded_too(void **state)
{
	struct stage *stage;

	open_reader(TCTL_READ_LIVE, TCTL_READER_OPEN);
	stage = script.reader->stage;
	stage->pool.bytes = MAX_NAMES_BYTES - sizeof(struct names) - sizeof(void *);
	for (int i = 1; i < 4; i++) {
		script.stack = STACK(i == 2 ? 2 : 1);
		put(MARKER, BEGIN, i);
	}
	expect("lost:span=1");

	stage->spans.bytes = MAX_SPAN_BYTES - sizeof(struct span) - 48;
	put(MARKER, BEGIN, 4);
	put(MARKER, BEGIN, 5);
	enter(1, 0x7200);
	expect("lost:span=1");

	stage->calls.bytes = MAX_CALL_BYTES - sizeof(struct held) - 56;
	enter(2, 0x7100);
	enter(3, 0x7000);
	put(TRACECTL_RECORD_TASK_EXIT, 0, 0);
	finish();
	expect("lost:span=1 open:begin(1)+8x2[1] open:begin(4)+5 open:plain(1)+3 open:plain(2)+2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(spans_nest_in_their_thread),
		SCRIPTED(keys_pair_across_the_threads_of_a_process),
		SCRIPTED(slower_than_applies_to_spans),
		SCRIPTED(exec_and_exit_detach_spans),
		SCRIPTED(the_end_of_one_thread_detaches_only_its_own_spans),
		SCRIPTED(unreadable_keys_are_counted),
		SCRIPTED(a_million_spans_are_held),
		SCRIPTED(spans_share_the_fate_of_their_trees),
		SCRIPTED(leaks_are_grouped_by_stack),
		SCRIPTED(a_loss_makes_what_began_before_it_inexact),
		SCRIPTED(the_list_lacks_calls_that_have_ended_since),
		SCRIPTED(a_long_list_is_asked_for_again),
		SCRIPTED(kernel_calls_are_followed_through_a_writers_runs),
		SCRIPTED(nothing_is_listed_without_the_module_or_the_rule),
		SCRIPTED(open_calls_have_their_fields_and_stacks),
		SCRIPTED(calls_stay_open_in_a_process_that_ends),
		SCRIPTED(a_destroyed_session_leaves_calls_in_doubt),
		SCRIPTED(a_file_is_listed_by_its_own_open_records),
		SCRIPTED(a_million_calls_are_followed),
		SCRIPTED(bytes_are_bounded_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
