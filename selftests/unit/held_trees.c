// SPDX-License-Identifier: GPL-2.0-only
/* Tests how a reader holds trees, and how it reads up to a trigger. */
#include "scripted.h"

#define PENDING		TRACECTL_TREE_PENDING
#define WANTED		TRACECTL_TREE_WANTED
#define KEPT		TRACECTL_TREE_KEPT
#define DROPPED		TRACECTL_TREE_DROPPED
#define LEFT		TRACECTL_TREE_LEFT
#define WHOLE		">root >under <under <root"

static void whole_tree(enum tracectl_tree_state verdict)
{
	uint64_t began = begin(PENDING, 0);

	call(UNDER);
	end(verdict, began);
}

static uint64_t undecided(void)
{
	return tctl_reader_info(script.reader)->undecided_trees;
}

static void a_tree_waits_for_its_verdict(void **state)
{
	uint64_t began;

	open_reader(TCTL_READ_LIVE, 0);
	began = begin(PENDING, 0);
	call(UNDER);
	script.tid = 8;
	whole_tree(DROPPED);
	put(ENTRY, PLAIN, 1);
	expect(">plain(1)@8");
	script.tid = 7;
	script.cpu = 1;
	end(KEPT, began);
	expect(WHOLE);
	assert_int_equal(script.reader->stage->trees.bytes, 0);
}

static void a_dropped_tree_leaves_what_is_no_part_of_it(void **state)
{
	uint64_t began = begin(PENDING, 0);

	put(ENTRY, PLAIN, 1);
	call(UNDER);
	put(TRACECTL_RECORD_FORK, 0, 9);
	end(DROPPED, began);
	open_reader(TCTL_READ_LIVE, 0);
	expect(">plain(1) fork");
}

static void inner_calls_have_verdicts_of_their_own(void **state)
{
	uint64_t outer = begin(PENDING, 0), inner;

	call(UNDER);
	inner = hit(ENTRY, ROOT);
	call(UNDER);
	end(TRACECTL_TREE_INNER_KEPT, inner);
	call(ROOT);
	inner = begin(TRACECTL_TREE_INNER_WANTED, 0);
	call(ROOT);
	leave(ROOT, inner);
	call(UNDER);
	end(DROPPED, outer);
	open_reader(TCTL_READ_LIVE, 0);
	expect(WHOLE " >root >root <root <root");
}

static void a_tree_that_was_left_is_judged_by_its_last_event(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	for (uint64_t threshold = 0; threshold < 3; threshold++) {
		uint64_t began = begin(PENDING, threshold);

		call(UNDER);
		script.now += 1000;
		tell_tree(LEFT, began, 0);
		expect("");
		script.now++;
		expect(threshold == 1 ? ">root >under <under" : "");
	}
}

static void a_hit_implies_a_tree(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	call(UNDER);
	expect("");
	end(KEPT, 50);
	expect(">under <under <root");

	/* This is what a session sees after a hand-over. */
	leave(UNDER, 60);
	tell_tree(PENDING, 55, 0);
	call(UNDER);
	end(KEPT, 55);
	expect("<under >under <under <root");

	call(UNDER);
	whole_tree(KEPT);
	expect(WHOLE);
	assert_int_equal(undecided(), 1);
}

static void a_wanted_tree_passes_at_once(void **state)
{
	uint64_t began = begin(WANTED, 0);

	open_reader(TCTL_READ_LIVE, 0);
	call(UNDER);
	expect(">root >under <under");
	end(KEPT, began);
	whole_tree(DROPPED);
	began = begin(WANTED, 0);
	expect("<root >root");
	end(KEPT, began);
	expect("<root");
}

static void a_lost_verdict_holds_up_no_other_tree(void **state)
{
	open_reader(TCTL_READ_LIVE, 0);
	begin(PENDING, 5);
	lose(TRACECTL_LOST_NOTICE, 0);
	whole_tree(KEPT);
	expect("lost:notice=1 " WHOLE);
	assert_int_equal(undecided(), 1);
}

static void trees_of_one_thread_may_overlap(void **state)
{
	uint64_t first = begin(PENDING, 0), second, third;

	open_reader(TCTL_READ_LIVE, 0);
	call(UNDER);
	second = begin(PENDING, 0);
	end(KEPT, first);
	expect(">root >under <under");
	call(UNDER);
	third = begin(PENDING, 0);
	end(DROPPED, second);
	end(DROPPED, third);
	expect(">root <root");
}

static void idle_tasks_are_told_apart_by_their_cpus(void **state)
{
	uint64_t began;

	script.pid = 0;
	script.tid = 0;
	began = begin(PENDING, 0);
	script.cpu = 1;
	whole_tree(DROPPED);
	script.cpu = 0;
	end(KEPT, began);
	open_reader(TCTL_READ_LIVE, 0);
	expect(">root <root");
}

static void an_end_judges_by_the_age_so_far(void **state)
{
	uint64_t slow;

	open_reader(TCTL_READ_LIVE, 0);
	begin(PENDING, 50);
	script.now += 100;
	script.tid = 8;
	begin(PENDING, 50);
	put(TRACECTL_RECORD_TASK_EXIT, 0, 0);
	expect(">root gone@8");
	assert_int_equal(undecided(), 1);

	script.tid = 9;
	slow = begin(PENDING, 50);
	script.now += 100;
	list_call(ROOT, slow);
	script.tid = 10;
	list_call(ROOT, begin(PENDING, 50));
	finish();
	expect(">root@9 open:root+102@9");
	assert_int_equal(undecided(), 2);
	assert_int_equal(tctl_reader_state(script.reader), TCTL_READER_END);
	expect("");
}

static void held_events_keep_stacks_and_positions(void **state)
{
	const struct tctl_event *event;
	uint64_t began = begin(PENDING, 0);

	for (int i = 0; i < 3; i++) {
		script.stack = STACK(1 + i / 2);
		script.frame = 0x7000;
		hit(ENTRY, UNDER);
	}
	put(MARKER, POINTER, 5);
	open_reader(TCTL_READ_LIVE, 0);
	expect("");
	assert_int_equal(script.reader->stage->pool.by_key.count, 3);
	end(KEPT, began);
	for (int i = 0; i < 2; i++)
		assert_int_equal(tctl_reader_next(script.reader, &event), 1);
	assert_int_equal(tctl_event_position(event)->address, 0x7000);
	assert_false(tctl_event_stack_is_cut(event));
	expect_file(0, ">under[1] >under[2] *pointer(5) <root");
	assert_int_equal(script.reader->stage->pool.bytes, 0);
}

static void a_writer_takes_runs_only_of_wanted_trees(void **state)
{
	uint64_t began = begin(WANTED, 0);

	open_reader(TCTL_READ_LIVE, 0);
	for (int i = 0; i < 3; i++)
		call(UNDER);
	end(KEPT, began);
	for (int i = 0; i < 3; i++)
		whole_tree(i == 1 ? KEPT : DROPPED);
	assert_true(expect_file(0, ">root >under <under >under <under >under <under <root " WHOLE) > 0);
}

/* Reads the rest of a tree of @calls calls that has outgrown its room. Returns the events held. */
static uint64_t expect_cut_tree(uint64_t calls)
{
	uint64_t given = 0, lost = 0, depth = 0, time = 0;
	const struct tctl_event *event;
	uint32_t last = 0;

	while (tctl_reader_next(script.reader, &event) > 0) {
		assert_true(event->time >= time && event->tid == (pid_t)script.tid);
		time = event->time;
		if (event->type == TCTL_EVENT_LOST) {
			assert_true(!lost && event->lost.cause == TCTL_LOST_TREE);
			lost = event->lost.count;
			continue;
		}
		assert_true(depth || !given);
		depth += event->type == TCTL_EVENT_ENTRY ? 1 : -1;
		last = event->probe->id;
		given++;
	}
	assert_true(lost && !depth && last == ROOT);
	assert_int_equal(given + lost, 2 * calls);
	return given;
}

static void a_tree_is_bounded(void **state)
{
	const uint64_t pairs = MAX_TREE_BYTES / 192 + 1000;
	uint64_t began = begin(PENDING, 0), outer;

	open_reader(TCTL_READ_LIVE, 0);
	for (uint64_t i = 0; i < pairs; i++) {
		outer = hit(ENTRY, UNDER);
		call(UNDER);
		leave(UNDER, outer);
		if (i % 4096 == 0)
			expect("");
	}
	end(KEPT, began);
	assert_true(expect_cut_tree(2 * pairs + 1) > 1300000);
	whole_tree(KEPT);
	expect(WHOLE);
}

static void a_full_tree_that_is_dropped_tells_of_no_loss(void **state)
{
	uint64_t began = begin(PENDING, 0);

	open_reader(TCTL_READ_LIVE, 0);
	script.reader->stage->trees.max_bytes = 32768;
	for (int i = 0; i < 1000; i++)
		call(UNDER);
	put(ENTRY, PLAIN, 1);
	expect(">plain(1)");
	end(DROPPED, began);
	expect("");
}

static void all_trees_are_bounded(void **state)
{
	uint64_t began[3];

	open_reader(TCTL_READ_LIVE, 0);
	script.reader->stage->trees.max_all_bytes = 65536;
	for (script.tid = 10; script.tid < 13; script.tid++) {
		began[script.tid - 10] = begin(PENDING, 0);
		for (int i = 0; i < (script.tid == 12 ? 1 : 400); i++)
			call(UNDER);
	}
	expect("");
	assert_true(script.reader->stage->trees.bytes <= 65536 + 65536 / 8);
	script.tid = 12;
	end(KEPT, began[2]);
	expect("lost:tree=3@12 <root@12");
	script.tid = 11;
	end(KEPT, began[1]);
	expect_cut_tree(401);
}

static void fire(void)
{
	script.trigger.time = put(ENTRY, PLAIN, 0);
	script.trigger.cpu = script.cpu;
	script.trigger.probe = PLAIN;
	script.trigger.type = ENTRY;
}

static void a_triggered_round_ends_with_its_trigger(void **state)
{
	script.on_full = TRACECTL_ON_FULL_OVERWRITE;
	open_reader(TCTL_READ_TRIGGERED, 0);
	for (int i = 1; i < 4; i++)
		put(ENTRY, PLAIN, i);
	ring_of(0)->tail = 48;
	ring_of(0)->tail_hits = 1;
	expect("");
	script.cpu = 1;
	fire();
	script.now--;
	put(ENTRY, PLAIN, 4);
	script.trigger.missed = 5;
	expect("lost:overwritten=1 >plain(2) >plain(3) >plain(0)");
	assert_int_equal(script.thaws, 1);
	assert_int_equal(tctl_reader_info(script.reader)->missed_triggers, 5);
	expect("");

	script.tid = 8;
	begin(PENDING, 0);
	script.tid = 7;
	fire();
	list_call(PLAIN, 100);
	script.flush_flags = TRACECTL_FLUSH_DESTROYED;
	finish();
	expect(">plain(4) >root@8 >plain(0)");
	assert_int_equal(tctl_reader_info(script.reader)->triggers, 2);
	assert_int_equal(tctl_reader_state(script.reader), TCTL_READER_DESTROYED);
}

static void a_snapshot_of_a_frozen_session_does_not_thaw_it(void **state)
{
	script.on_full = TRACECTL_ON_FULL_OVERWRITE;
	put(ENTRY, PLAIN, 1);
	fire();
	put(ENTRY, PLAIN, 2);
	for (int i = 0; i < 2; i++) {
		open_reader(TCTL_READ_SNAPSHOT, 0);
		expect(">plain(1) >plain(0)");
		assert_int_equal(tctl_reader_info(script.reader)->triggers, 1);
	}
	assert_int_equal(script.thaws, 0);
}

static void triggers_need_a_session_that_overwrites(void **state)
{
	struct tctl_reader_opts opts = { .size = sizeof(opts), .mode = TCTL_READ_TRIGGERED };

	assert_null(tctl_reader_open(&script.tctl, "test", &opts));
	assert_int_equal(tctl_last_error()->code, EINVAL);
	script.on_full = TRACECTL_ON_FULL_OVERWRITE;
	script.tctl.features = 0;
	assert_null(tctl_reader_open(&script.tctl, "test", &opts));
	assert_int_equal(tctl_last_error()->code, EOPNOTSUPP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(a_tree_waits_for_its_verdict),
		SCRIPTED(a_dropped_tree_leaves_what_is_no_part_of_it),
		SCRIPTED(inner_calls_have_verdicts_of_their_own),
		SCRIPTED(a_tree_that_was_left_is_judged_by_its_last_event),
		SCRIPTED(a_hit_implies_a_tree),
		SCRIPTED(a_wanted_tree_passes_at_once),
		SCRIPTED(a_lost_verdict_holds_up_no_other_tree),
		SCRIPTED(trees_of_one_thread_may_overlap),
		SCRIPTED(idle_tasks_are_told_apart_by_their_cpus),
		SCRIPTED(an_end_judges_by_the_age_so_far),
		SCRIPTED(held_events_keep_stacks_and_positions),
		SCRIPTED(a_writer_takes_runs_only_of_wanted_trees),
		SCRIPTED(a_tree_is_bounded),
		SCRIPTED(a_full_tree_that_is_dropped_tells_of_no_loss),
		SCRIPTED(all_trees_are_bounded),
		SCRIPTED(a_triggered_round_ends_with_its_trigger),
		SCRIPTED(a_snapshot_of_a_frozen_session_does_not_thaw_it),
		SCRIPTED(triggers_need_a_session_that_overwrites),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
