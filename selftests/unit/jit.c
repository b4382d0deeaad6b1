// SPDX-License-Identifier: GPL-2.0-only
/* Names compiled code from the perf-PID.map of this very process, whatever is in it. */
#include <fcntl.h>
#include <sys/wait.h>

#include "lib/base/clock.h"
#include "lib/unwind/jit.h"
#include "lib/unwind/unwind.h"
#include "synthetic.h"

static char path[JIT_PATH_SIZE];
static struct jits jits;
static struct jit_event event;

static void set_process(pid_t pid)
{
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	event = (struct jit_event){ .pid = pid, .tid = pid };
	remove(path);
}

static int begin(void **state)
{
	jits = (struct jits){};
	set_process(getpid());
	return 0;
}

static int end(void **state)
{
	jits_free(&jits);
	assert_int_equal(jits.held, 0);
	remove(path);
	return 0;
}

static void put(const char *mode, const char *text)
{
	FILE *file = fopen(path, mode);

	assert_non_null(file);
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
}

static const char *name_then(uint64_t address)
{
	const struct perfmap_symbol *symbol;
	const char *file;

	symbol = jits_find(&jits, &event, address, &file);
	if (!symbol)
		return "none";
	assert_string_equal(file, path);
	return symbol->name;
}

static const char *name(uint64_t address)
{
	event.time = clock_nanoseconds(CLOCK_MONOTONIC);
	return name_then(address);
}

DEFINE_TEST(lines_as_compilers_write_them)
{
	assert_string_equal(name(0x1000), "none");
	assert_false(jits.has_warning);
	put("w", "1000 20 JS:*work /app/a.js:3:14\n"
		 "0x0000000000002000 0x0000000000000010 int Shop.buy(int, long)\r\n"
		 "3A00\tFf  \033[2J\n");
	assert_string_equal(name(0xfff), "none");
	assert_string_equal(name(0x1000), "JS:*work /app/a.js:3:14");
	assert_string_equal(name(0x101f), "JS:*work /app/a.js:3:14");
	assert_string_equal(name(0x1020), "none");
	assert_string_equal(name(0x2000), "int Shop.buy(int, long)");
	assert_string_equal(name(0x3afe), "\033[2J");
}

DEFINE_TEST(junk_is_skipped)
{
	char *line = calloc(1, 50000);

	put("w", "1000 10 good\n\nzz 10 a\n1000\n1000 0 empty\n1000 -1 b\n1000 10x c\n"
		 "10000000000001000 10 too many digits\n1000 ffffffffffffffff wraps\n2000 10 ");
	memset(line, 'n', 49999);
	put("a", line);
	put("a", "1000 10 the end of a long line\n3000 10 after\n");
	free(line);
	assert_string_equal(name(0x1000), "good");
	assert_int_equal(strlen(name(0x2000)), PERFMAP_MAX_NAME);
	assert_string_equal(name(0x3000), "after");
	assert_string_equal(name(UINT64_MAX), "none");
}

DEFINE_TEST(a_later_line_replaces_all_that_it_overlaps)
{
	put("w", "1000 100 a\n1100 100 b\n1200 100 c\n");
	assert_string_equal(name(0x1000), "a");
	put("a", "10f0 20 ne");
	assert_string_equal(name(0x10f0), "a");
	put("a", "w\n");
	assert_string_equal(name_then(0x10f0), "a");
	assert_string_equal(name(0x10f0), "new");
	assert_string_equal(name(0x1000), "none");
	assert_string_equal(name(0x11ff), "none");
	assert_string_equal(name(0x1200), "c");
}

DEFINE_TEST(a_file_may_be_rewritten_replaced_or_removed)
{
	put("w", "1000 10 first\n");
	assert_string_equal(name(0x1000), "first");
	put("w", "2000 10 other\n3000 10 more\n");
	assert_string_equal(name(0x1000), "none");
	assert_string_equal(name(0x2000), "other");
	put("w", "4000 1 a\n");
	assert_string_equal(name(0x2000), "none");
	remove(path);
	assert_string_equal(name(0x4000), "a");
	put("w", "4000 1 b\n");
	assert_string_equal(name(0x4000), "b");
}

DEFINE_TEST(only_the_end_of_a_huge_file_is_read)
{
	put("w", "1000 10 early\n");
	assert_string_equal(name(0x1000), "early");
	assert_int_equal(truncate(path, 1LL << 32), 0);
	put("a", "\n2000 10 late\n");
	assert_string_equal(name(0x2000), "late");
	assert_string_equal(name(0x1000), "none");
	assert_has(jits.warning, "is too large");
}

static void expect_refusal(const char *reason)
{
	jits_forget(&jits, event.pid);
	jits.has_warning = false;
	assert_string_equal(name(0x1000), "none");
	assert_true(jits.has_warning);
	assert_has(jits.warning, reason);
	jits.has_warning = false;
	name(0x1000);
	assert_false(jits.has_warning);
	assert_int_equal(remove(path), 0);
}

DEFINE_TEST(only_a_plain_recent_file_is_believed)
{
	char other[sizeof(path) + 8];

	snprintf(other, sizeof(other), "%s.other", path);
	remove(other);
	put("w", "1000 10 a\n");
	assert_int_equal(link(path, other), 0);
	expect_refusal("has a second link");
	assert_int_equal(symlink(other, path), 0);
	expect_refusal("is a symbolic link");
	assert_int_equal(mkfifo(path, 0600), 0);
	expect_refusal("is not a regular file");
	assert_int_equal(mkdir(path, 0700), 0);
	expect_refusal("is not a regular file");
	assert_int_equal(rename(other, path), 0);
	assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){ { 9, 0 }, { 9, 0 } }, 0), 0);
	expect_refusal("is older than the program");
}

DEFINE_TEST(a_later_process_does_not_name_an_earlier_event)
{
	put("w", "1000 10 a\n");
	event.time = 1;
	assert_string_equal(name_then(0x1000), "none");
}

DEFINE_TEST(a_map_outlasts_its_process)
{
	uint64_t began = clock_nanoseconds(CLOCK_MONOTONIC);
	int ends[2];
	pid_t child;

	assert_int_equal(pipe(ends), 0);
	child = fork();
	if (!child)
		_exit(close(ends[1]) || read(ends[0], ends, 1));
	set_process(child);
	put("w", "1000 10 a\n");
	assert_string_equal(name(0x1000), "a");
	put("a", "2000 10 b\n");
	close(ends[0]);
	close(ends[1]);
	assert_int_equal(waitpid(child, NULL, 0), child);
	assert_string_equal(name(0x2000), "b");

	/* If it was never seen alive, its map counts only if its start was. */
	jits_forget(&jits, child);
	assert_string_equal(name(0x2000), "none");
	jits_forget(&jits, child);
	event.began = began;
	assert_string_equal(name(0x2000), "b");
}

static const struct tctl_frame *symbol_now(struct unwinder *unwinder, const void *address)
{
	return unwinder_symbol(unwinder, &(struct tctl_event){ .pid = getpid(), .tid = getpid() },
			       clock_nanoseconds(CLOCK_MONOTONIC) - clock_namespace_offset(),
			       (uintptr_t)address);
}

DEFINE_TEST(a_frame_keeps_its_name_when_its_address_gets_another)
{
	struct unwinder *unwinder = unwinder_new(0, -1);
	const struct tctl_frame *first, *second;

	put("w", "1000 10 first\n");
	first = symbol_now(unwinder, (void *)0x1004);
	put("a", "1002 10 second\n");
	second = symbol_now(unwinder, (void *)0x1004);
	assert_ptr_equal(symbol_now(unwinder, (void *)0x1004), second);
	assert_string_equal(first->function, "first");
	assert_int_equal(first->offset, 4);
	assert_string_equal(second->function, "second");
	assert_int_equal(second->offset, 2);
	assert_string_equal(second->file, path);
	assert_null(symbol_now(unwinder, (void *)0x2000));
	assert_string_equal(symbol_now(unwinder, symbol_now)->function, "symbol_now");
	unwinder_free(unwinder);
}

#define MAP_TEST(name) cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		MAP_TEST(lines_as_compilers_write_them),
		MAP_TEST(junk_is_skipped),
		MAP_TEST(a_later_line_replaces_all_that_it_overlaps),
		MAP_TEST(a_file_may_be_rewritten_replaced_or_removed),
		MAP_TEST(only_the_end_of_a_huge_file_is_read),
		MAP_TEST(only_a_plain_recent_file_is_believed),
		MAP_TEST(a_later_process_does_not_name_an_earlier_event),
		MAP_TEST(a_map_outlasts_its_process),
		MAP_TEST(a_frame_keeps_its_name_when_its_address_gets_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
