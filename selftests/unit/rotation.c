// SPDX-License-Identifier: GPL-2.0-only
/* Numbered trace files: writing them, and reading several as one. */
#include <errno.h>

#include "lib/file/rotation.h"
#include "reported.h"

#define CALLS 3000

static void rotate(uint64_t max_size, uint64_t max_files, uint64_t flags)
{
	record_with("a.trace", (struct tctl_writer_opts){
		.flags = flags, .max_size = max_size, .max_files = max_files,
	});
}

static void emit_calls(void)
{
	static const struct frame stack[] = { { { .function = "main" }, 5 } };
	uint32_t outer = function("outer"), inner = function_of("inner", "n", 0);

	source.stack = stack;
	enter(outer, 1);
	for (uint64_t i = 1; i <= CALLS; i++) {
		source.depth = i % 7 == 0;
		emit_words(TRACECTL_RECORD_ENTRY, 0, inner, 10 * i, i * 0x9e3779b97f4a7c15);
		leave(inner, 10 * i, 10 * i + 5);
	}
	leave(outer, 1, 1000000);
	stop_recording();
}

static void assert_refused(const char *path, uint64_t max_size, uint64_t max_files, const char *why)
{
	struct tctl_writer_opts opts = {
		.size = sizeof(opts), .max_size = max_size, .max_files = max_files,
	};

	assert_null(tctl_writer_open(path, &source.reader, &opts));
	assert_has(tctl_last_error()->message, why);
}

DEFINE_TEST(the_number_goes_before_the_extension)
{
	static const char *const names[][2] = {
		{ "app.trace", "app.000003.trace" }, { "a.b/app", "a.b/app.000003" },
		{ "d/.app", "d/.app.000003" }, { "a.b.c", "a.b.000003.c" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		char *path = tctl_numbered_path(names[i][0], 3);

		assert_string_equal(path, names[i][1]);
		free(path);
	}
}

DEFINE_TEST(files_are_full_and_add_up_to_the_whole)
{
	record("whole");
	emit_calls();
	reported("--format json whole", "mv out expected");
	reported("--format tree whole", "mv out tree");

	for (uint64_t flags = 0; flags <= TCTL_WRITER_ZSTD; flags++) {
		char name[32];
		int count;

		rotate(MIN_FILE_SIZE, 0, flags);
		emit_calls();
		assert_string_equal(shell("stat -c %s a.* | awk '$1 > 4096 || (last && last < 3072); { last = $1 }'"),
				    "");
		assert_string_equal(reported("--format json a.*[0-4].trace a.*[5-9].trace",
					     "cmp out expected && cat err"), "");
		reported("--format tree a.*", "cmp out tree");

		count = atoi(shell("ls a.* | wc -l"));
		assert_true(count > 5);
		for (int i = 1; i <= count; i++) {
			sprintf(name, "--format json a.%06d.trace", i);
			assert_string_equal(reported(name, "test -s out && cat out >>joined && cat err"), "");
		}
		shell("cmp joined expected && rm joined a.*");
	}
}

DEFINE_TEST(only_the_last_files_stay)
{
	rotate(16 << 10, 2, 0);
	emit_calls();
	assert_string_equal(shell("ls -A | wc -l"), "2\n");
	assert_string_equal(reported("--format json a.*", "tail -n 1 out | jq .ts; cat err"), "1000000\n");
}

DEFINE_TEST(a_full_file_is_followed_by_no_empty_one)
{
	uint32_t f = function("f");

	rotate(MIN_FILE_SIZE, 0, 0);
	for (int time = 1; atoi(shell("cat a.* 2>/dev/null | wc -c")) <= MIN_FILE_SIZE - 1024; time++) {
		enter(f, time);
		assert_int_equal(tctl_writer_flush(writer), 0);
	}
	assert_int_equal(tctl_writer_flush(writer), 0);
	stop_recording();
	assert_string_equal(shell("ls -A"), "a.000001.trace\n");
}

DEFINE_TEST(a_rotation_that_cannot_work_is_refused)
{
	assert_refused("a.trace", MIN_FILE_SIZE - 1, 0, "at least 4096");
	assert_refused("a.trace", 0, 2, "needs a size");
	assert_refused("-", MIN_FILE_SIZE, 0, "standard output");
	assert_refused("none/a.trace", MIN_FILE_SIZE, 0, "No such file");
	shell("echo old >a.000017.trace");
	assert_refused("a.trace", MIN_FILE_SIZE, 0, "a.000017.trace is left from an earlier recording");
	assert_string_equal(shell("ls -A; cat a.*"), "a.000017.trace\nold\n");

	shell("mv a.000017.trace a.17.trace");
	rotate(MIN_FILE_SIZE, 0, 0);
	tctl_writer_abort(writer);
	writer = NULL;
	assert_string_equal(shell("ls -A"), "a.17.trace\n");
}

DEFINE_TEST(each_file_has_the_gaps_that_still_hold)
{
	const char *gaps = "jq -r 'select(.type == \"gap\") | .cause' out | xargs";

	rotate(16 << 10, 0, 0);
	emit_words(TRACECTL_RECORD_GAP, 0, function("f"), 1, TCTL_GAP_FILE_CHANGED);
	emit_words(TRACECTL_RECORD_GAP, 0, 0, 1, TCTL_GAP_CODE_DISCARDED);
	source.pid = 8;
	source.tid = 8;
	emit_words(TRACECTL_RECORD_GAP, 0, 0, 1, TCTL_GAP_DEBUGGER);
	emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, 1, 0);
	emit_calls();
	assert_string_equal(reported("--format json a.000003.trace", gaps), "file_changed\n");
	assert_has(shell("cat err"), "calls in /bin/app by process 7");
	assert_string_equal(reported("--format json a.*", gaps), "file_changed code_discarded debugger\n");
}

DEFINE_TEST(a_missing_file_is_a_loss)
{
	rotate(16 << 10, 0, 0);
	emit_calls();
	shell("rm a.000003.trace");
	assert_int_equal(atoi(reported("--format json a.*", "jq -s 'map(.count // 1) | add' out")),
			 2 * CALLS + 2);
	assert_has(shell("cat err"), "file 3 of the recording is missing, between a.000002.trace and");
	assert_has(reported("a.000001.trace a.000005.trace", "cat err"), "files 2 to 4 of the recording");
}

DEFINE_TEST(a_file_is_read_only_once)
{
	record("trace");
	emit_calls();
	shell("cp trace copy; mkfifo pipe");
	assert_int_equal(report_status("trace trace"), EXIT_FAILURE);
	assert_has(shell("cat err"), "trace is given twice");
	assert_int_equal(report_status("trace copy"), EXIT_FAILURE);
	assert_has(shell("cat err"), "copy and trace are one file given twice, or copies");
	assert_int_equal(report_status("trace pipe"), EXIT_FAILURE);
	assert_has(shell("cat err"), "pipe cannot be read with other files");
	assert_int_equal(report_status("trace none"), EXIT_FAILURE);
	assert_has(shell("cat err"), "cannot open none");
}

DEFINE_TEST(recordings_share_no_probe_frame_or_call)
{
	static const struct frame stacks[] = { { { .function = "a" }, 0 }, { { .function = "b" }, 0 } };

	for (int i = 0; i < 2; i++) {
		reset_source();
		source.reader.info.clock_offset = 1000 * (i + 1);
		source.stack = &stacks[i];
		source.depth = 1;
		record(i ? "later" : "trace");
		enter(function(i ? "g" : "f"), 100 - i);
		stop_recording();
	}
	assert_string_equal(tree_of("later"),
			    "f(); /* no return seen */\n  /* from a+0x0 */\ng(); /* no return seen */\n  /* from b+0x0 */\n");
	assert_has(shell("cat err"), "trace and later are from different recordings");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_number_goes_before_the_extension),
		TEST(files_are_full_and_add_up_to_the_whole),
		TEST(only_the_last_files_stay),
		TEST(a_full_file_is_followed_by_no_empty_one),
		TEST(a_rotation_that_cannot_work_is_refused),
		TEST(each_file_has_the_gaps_that_still_hold),
		TEST(a_missing_file_is_a_loss),
		TEST(a_file_is_read_only_once),
		TEST(recordings_share_no_probe_frame_or_call),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
