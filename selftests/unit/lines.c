// SPDX-License-Identifier: GPL-2.0-only
/* Which lines the formats print, and that they reach a pipe whole. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

static ssize_t checked_write(int fd, const void *data, size_t size);

/* The writes of the formats come here, since this object goes before the archive. */
#define write checked_write
#include "util/newfile.c"
#undef write

#include "output/put.h"
#include "printed.h"

static int pipe_ends[2] = { -1, -1 };
static size_t longest_write;

/* A write to the pipe ends a line, and a long one is a single line that need not wait. */
static ssize_t checked_write(int fd, const void *data, size_t size)
{
	static char drained[1 << 20];
	const char *text = data;
	ssize_t written;

	if (fd != pipe_ends[1])
		return write(fd, data, size);
	assert_int_equal(text[size - 1], '\n');
	if (size > PIPE_BUF)
		assert_null(memchr(text, '\n', size - 1));
	longest_write = size > longest_write ? size : longest_write;
	written = write(fd, data, size);
	assert_int_equal(written, size);
	assert_int_equal(read(pipe_ends[0], drained, sizeof(drained)), size);
	return written;
}

DEFINE_TEST(every_format_writes_whole_lines_of_any_length)
{
	static const char *const formats[] = {
		"text", "tree", "summary", "chrome", "folded", "flamegraph", "json",
	};
	static struct frame stack[500];
	uint32_t probe = function("f");
	char name[200] = {};

	memset(name, 'x', sizeof(name) - 1);
	for (unsigned int i = 0; i < 500; i++)
		stack[i] = (struct frame){ { .function = name, .file = "/bin/app" }, i };
	source.stack = stack;
	source.sink = print_event;
	for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
		assert_int_equal(pipe2(pipe_ends, O_NONBLOCK), 0);
		assert_int_equal(output_open(&output, output_format(formats[i]), pipe_ends[1], NULL), 0);
		for (uint64_t time = 0; time < 1000; time += 2) {
			source.depth = time % 100 ? time % 30 : 500;
			call(probe, time, time + 1);
		}
		assert_int_equal(output_close(output), 0);
		close(pipe_ends[0]);
		close(pipe_ends[1]);
	}
	pipe_ends[1] = -1;
	assert_true(longest_write > 100000);
}

/* Process 7 has a hit, and process 8 has none. */
static const char *lives_as(const char *format)
{
	print_as(format);
	output_set_options(output, &(struct output_options){ .hides_idle = true });
	source.pid = 7;
	call(function("f"), 10, 20);
	for (; source.pid <= 8; source.pid++) {
		emit_words(TRACECTL_RECORD_FORK, 0, 0, 30, source.pid + 100);
		emit(TRACECTL_RECORD_EXEC, 0, 0, 40, source.pid == 7 ? "/busy" : "/idle", 6);
		emit_words(TRACECTL_RECORD_TASK_EXIT, 0, 0, 50, source.pid << 8);
	}
	printed();
	return shell("grep -oE 'forked 10.|\"child\":10.|/busy|/idle|exited with .|PID .' out | xargs");
}

DEFINE_TEST(processes_without_a_hit_are_left_out_for_people)
{
	assert_string_equal(lives_as("text"), "forked 107 /busy exited with 7\n");
	assert_string_equal(lives_as("tree"), "PID 7 forked 107 /busy exited with 7\n");
	assert_string_equal(lives_as("json"), "child:107 /busy child:108 /idle\n");
}

DEFINE_TEST(a_cut_stack_has_a_mark_in_every_format)
{
	static const char *const expected[][2] = {
		{ "text", "caller+0x0\n                                                         [stack cut short]\n" },
		{ "tree", "  /* [stack cut short] */\n" },
		{ "json", "}],\"stack_cut\":true}\n" },
		{ "chrome", "\"stack\":[\"caller+0x0\",\"[stack cut short]\"]" },
		{ "folded", "app;[stack cut short];caller;f 10\n" },
		{ "flamegraph", "<title>[stack cut short] (" },
		{ "ctf", "[1] = \"[stack cut short]\" ]" },
	};
	static const struct frame caller = { { .function = "caller" }, 0 };
	uint32_t probe = function("f");

	source.stack = &caller;
	for (size_t i = 0; i < 2 * sizeof(expected) / sizeof(*expected); i++) {
		source.reader.stack_is_cut = i % 2;
		shell("rm -rf out");
		print_as(expected[i / 2][0]);
		source.depth = 1;
		call(probe, 10, 20);
		if (i % 2)
			assert_has(printed(), expected[i / 2][1]);
		else
			assert_true(!strstr(printed(), "cut short") && !*shell("grep -r stack_cut out || :"));
	}
}

DEFINE_TEST(no_byte_of_a_name_escapes_escaping)
{
	char name[20], quick[200], careful[200];

	for (size_t at = 0; at < sizeof(name) - 1; at++) {
		for (int byte = 1; byte < 256; byte++) {
			memcpy(name, " ~function_name~ ~~", sizeof(name));
			name[at] = byte;
			*put_name(quick, name) = '\0';
			*put_printable(careful, name, strlen(name)) = '\0';
			assert_string_equal(quick, careful);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_format_writes_whole_lines_of_any_length),
		TEST(processes_without_a_hit_are_left_out_for_people),
		TEST(a_cut_stack_has_a_mark_in_every_format),
		TEST(no_byte_of_a_name_escapes_escaping),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
