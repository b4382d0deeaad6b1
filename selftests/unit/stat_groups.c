// SPDX-License-Identifier: GPL-2.0-only
/* The rows of groups in a stat table: their keys, their order, and the figures of odd values. */
#include <fcntl.h>

#include "lib/read/group_set.h"
#include "output/stat.h"
#include "synthetic.h"

#define MAX_ROWS 8

#define NUMBER(label, kind, n)	{ .name = label, .type = TCTL_VALUE_##kind, .size = 8, .s = n }
#define STRING(label, text) \
	{ .name = label, .type = TCTL_VALUE_STR, .size = sizeof(text) - 1, .data = text }
#define KEYS(...) \
	.keys = (struct tctl_value[]){ __VA_ARGS__ }, \
	.nr_keys = sizeof((struct tctl_value[]){ __VA_ARGS__ }) / sizeof(struct tctl_value)

static struct stat_group groups[MAX_ROWS];
static struct stat_row rows[MAX_ROWS];
static size_t nr_rows;

static void add_row(struct tctl_group key)
{
	groups[nr_rows] = (struct stat_group){ .key = key };
	rows[nr_rows] = (struct stat_row){ .probe = "u:app:f", .name = "f", .group = &groups[nr_rows] };
	nr_rows++;
}

/* Adds a number to the last row so many @times. */
static void add(__int128 n, int times)
{
	struct stat_group *group = &groups[nr_rows - 1];

	for (rows[nr_rows - 1].count += times; times--;)
		assert_true(n < 0 ? tally_add_number(&group->negative.tally, -n) :
				    tally_add_number(&group->positive.tally, n));
}

static const char *print(struct stat_options options)
{
	int fd = creat("out", 0600);

	assert_int_equal(stat_print(fd, rows, nr_rows, &options), 0);
	close(fd);
	return shell("cat out");
}

static const char *print_json(void)
{
	return print((struct stat_options){ .json = true });
}

static void clear_rows(void)
{
	while (nr_rows) {
		tally_free(&groups[--nr_rows].positive.tally);
		tally_free(&groups[nr_rows].negative.tally);
	}
}

static void start_values(void)
{
	clear_rows();
	add_row((struct tctl_group){ .value = "n" });
}

DEFINE_TEST(keys_have_columns_and_ties_have_an_order)
{
	clear_rows();
	add_row((struct tctl_group){ .flags = TCTL_GROUP_OTHER });
	add(1000, 9);
	add_row((struct tctl_group){ KEYS(STRING("path", "b"), NUMBER("ret", ERRNO, 3)) });
	add(1000, 2);
	add_row((struct tctl_group){ KEYS(STRING("path", "a\n\033"), NUMBER("ret", ERRNO, -2)) });
	add(1000, 2);
	add_row((struct tctl_group){ KEYS(STRING("path", "c"), NUMBER("ret", ERRNO, 4)) });
	add(9000, 1);

	assert_string_equal(print((struct stat_options){ .top = 2 }),
		"       CALLS       TOTAL         MIN         P50         P99         MAX  FUNCTION  path       ret\n"
		"           2    2.000 us    1.000 us    1.000 us    1.000 us    1.000 us  f         \"a\\n\\x1b\"  -ENOENT\n"
		"           2    2.000 us    1.000 us    1.000 us    1.000 us    1.000 us  f         \"b\"        3\n"
		"           9    9.000 us    1.000 us    1.000 us    1.000 us    1.000 us  f         (other)\n"
		"                                                                          and 1 more\n");
	assert_has(print_json(), "\"by\":{\"path\":\"a\\n\\u001b\",\"ret\":-2},\"errno\":{\"ret\":\"ENOENT\"},\"count\":2,");
	assert_has(print_json(), "\"by\":null,\"other\":true,\"count\":9,\"total\":9000,");
	assert_has(print((struct stat_options){ .order = STAT_BY_MAX, .top = 1 }), "\"c\"   4\n");
}

DEFINE_TEST(a_stack_goes_below_its_row)
{
	const struct tctl_frame frame = { "main", "/bin/app", 0x1010, 0x10, 0 }, *frames[] = { &frame };

	clear_rows();
	add_row((struct tctl_group){
		.frames = frames, .nr_frames = 1, .flags = TCTL_GROUP_HAS_STACK | TCTL_GROUP_STACK_CUT,
	});
	add(5, 1);
	assert_has(print((struct stat_options){}),
		   "  f\n              main+0x10 (app)\n              [stack cut short]\n");
	assert_has(print_json(), "\"by\":{\"$stack\":[{\"function\":\"main\",\"offset\":16,");
	assert_has(print_json(), "}]},\"stack_cut\":true,");
}

DEFINE_TEST(negative_values_have_true_figures_and_bars)
{
	start_values();
	add(-5, 6);
	add(-3, 3);
	add(0, 1);
	add(1, 1);
	assert_has(print_json(), "\"value\":\"n\",\"count\":11,\"total\":-38,\"min\":-5,\"max\":1,\"p50\":-5,\"p90\":0,\"p99\":1}");
	assert_string_equal(print((struct stat_options){ .histograms = 1 }),
		"       CALLS       TOTAL         MIN         P50         P99         MAX  OF  FUNCTION\n"
		"          11         -38          -5          -5           1           1  n   f\n"
		"\nn of f\n"
		"          -5 ..          -5           6 |########################################|\n"
		"          -4 ..          -4           0 |                                        |\n"
		"          -3 ..          -3           3 |####################                    |\n"
		"           0 ..           0           1 |#######                                 |\n"
		"           1 ..           1           1 |#######                                 |\n");

	add_row((struct tctl_group){ .value = "n" });
	add(7, 1);
	assert_has(print((struct stat_options){ .order = STAT_BY_TOTAL, .top = 1, .json = true }),
		   "\"total\":7,");
}

DEFINE_TEST(large_values_show_nothing_false)
{
	start_values();
	add(1ULL << 40, 5);
	add(1ULL << 50, 5);
	assert_has(print_json(), "\"total\":5634997092352000,\"min\":1099511627776,\"max\":1125899906842624,\"p50\":null,\"p90\":null,");

	/* The total wraps, but the extremes tell how often. */
	start_values();
	add(UINT64_MAX, 3);
	assert_has(print_json(), "\"total\":55340232221128654845,");
	assert_has(print_json(), "\"p50\":18446744073709551615,");
	add(1ULL << 40, 3);
	assert_has(print_json(), "\"total\":null,");

	start_values();
	add(INT64_MIN, 2);
	assert_has(print_json(), "\"total\":-18446744073709551616,\"min\":-9223372036854775808,");
	assert_has(print((struct stat_options){}), " -18446744073709551616  -9223372036854775808");

	start_values();
	add(1ULL << 40, 1);
	add(1ULL << 50, 1);
	groups[0].positive.max_is_bound = true;
	assert_has(print_json(), "\"min\":1099511627776,\"max\":null,");
}

DEFINE_TEST(a_bound_is_marked_and_empty_bars_are_joined)
{
	const char *text;

	start_values();
	add(-100, 1);
	add(8, 1);
	add(9215, 1);
	groups[0].positive.min_is_bound = true;
	groups[0].positive.max_is_bound = true;
	assert_has(print_json(), "\"approximate\":[\"max\"]");
	groups[0].negative.max_is_bound = true;
	add(-101, 1);
	assert_has(print_json(), "\"approximate\":[\"min\",\"max\"]");

	text = print((struct stat_options){ .histograms = 1 });
	assert_has(text, "       ~-101 ");
	assert_has(text, "       ~9215  n ");
	assert_has(text, "\n          16 ..        8191           0 |");
}

DEFINE_TEST(a_number_lands_in_its_bucket)
{
	for (unsigned int i = 1; i < STAT_BUCKETS; i++) {
		struct tally tally = {};

		assert_true(tally_add_number(&tally, tctl_stat_bucket_start(i)));
		assert_true(tally_add_number(&tally, tctl_stat_bucket_start(i) - 1));
		assert_int_equal(tally.first, i - 1);
		assert_int_equal(tally.nr_buckets, 2);
		assert_int_equal(tally_bucket(&tally, i), 1);
		tally_free(&tally);
	}
}

static uint32_t index_of(struct group_set *set, const char *spec, struct tctl_value value)
{
	static struct tctl_probe probes[16];
	static unsigned int used;

	probes[used].spec = spec;
	return group_set_get(set, &(struct tctl_group){
		.probe = &probes[used++], .keys = &value, .nr_keys = 1,
	})->pub.index;
}

DEFINE_TEST(keys_that_look_alike_are_one_group)
{
	struct tctl_value symbol = { .name = "k", .type = TCTL_VALUE_SYM, .u = 1, .text = "main" };
	struct tctl_value text = STRING("k", ""), number = NUMBER("k", SIGNED, 1);
	struct group_set set = {};

	assert_int_equal(index_of(&set, "u:f", symbol), 0);
	symbol.u = 2;
	assert_int_equal(index_of(&set, "u:f", symbol), 0);
	assert_int_equal(index_of(&set, "u:g", symbol), 1);

	assert_int_equal(index_of(&set, "u:f", text), 2);
	text.flags = TCTL_VALUE_NULL;
	assert_int_equal(index_of(&set, "u:f", text), 3);
	text.flags = TCTL_VALUE_TRUNCATED;
	assert_int_equal(index_of(&set, "u:f", text), 4);

	assert_int_equal(index_of(&set, "u:f", number), 5);
	number.type = TCTL_VALUE_UNSIGNED;
	assert_int_equal(index_of(&set, "u:f", number), 5);
	group_set_free(&set);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(keys_have_columns_and_ties_have_an_order),
		TEST(a_stack_goes_below_its_row),
		TEST(negative_values_have_true_figures_and_bars),
		TEST(large_values_show_nothing_false),
		TEST(a_bound_is_marked_and_empty_bars_are_joined),
		TEST(a_number_lands_in_its_bucket),
		TEST(keys_that_look_alike_are_one_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
