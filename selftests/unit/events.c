// SPDX-License-Identifier: GPL-2.0-only
/* The decoder of records, the table of probes, histograms and option structures. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "lib/base/error.h"
#include "lib/read/reader.h"

#define DECODE(type, flags, probe, ...) \
	decode(TRACECTL_RECORD_##type, flags, probe, (uint64_t[]){ __VA_ARGS__ }, \
	       sizeof((uint64_t[]){ __VA_ARGS__ }))
#define EXTEND TRACECTL_FIELD_EXTEND
#define AT_EXIT TRACECTL_FIELD_AT_EXIT

static const struct tracectl_field fields[] = {
	{ .name = "fd", .type = TRACECTL_TYPE_SIGNED, .size = 4, .flags = EXTEND },
	{ .name = "secret", .size = 8, .flags = TRACECTL_FIELD_HIDDEN },
	{ .name = "path", .type = TRACECTL_TYPE_STR, .size = 256 },
	{ .name = "out", .type = TRACECTL_TYPE_UNSIGNED, .size = 1, .flags = AT_EXIT },
	{ .name = "ratio", .type = TRACECTL_TYPE_FLOAT, .size = 4 },
	{ .name = "key", .type = TRACECTL_TYPE_BYTES, .size = 2 },
}, ret_field = { .name = "ret", .type = TRACECTL_TYPE_STR, .size = 8, .flags = AT_EXIT };

static struct tctl_reader reader;
static const struct tctl_event *event = &reader.event.pub;
static struct tracectl_record *record;

static int setup(void **state)
{
	struct probe open = {
		.pub = { .id = 7, .kind = TCTL_PROBE_USER, .name = "open", .file = "/lib/c.so" },
		.fields = fields, .nr_fields = 6, .ret_type = TRACECTL_TYPE_ERRNO | 4 << 8,
	}, getenv = { .pub = { .id = 8, .name = "getenv" }, .fields = &ret_field, .nr_fields = 1 };

	return !probe_table_add(&reader.probes, &open) || !probe_table_add(&reader.probes, &getenv);
}

static int teardown(void **state)
{
	probe_table_free(&reader.probes);
	free(record);
	return 0;
}

/* In an allocation of its exact size, so that ASan sees a read past it. */
static int decode(int type, int flags, int probe, const void *payload, size_t size)
{
	free(record);
	record = malloc(sizeof(*record) + size);
	*record = (struct tracectl_record){
		.size = sizeof(*record) + size, .type = type, .flags = flags, .probe = probe,
		.time = 99, .pid = 1, .tid = 2, .comm = "0123456789abcdef",
	};
	memcpy(record + 1, payload, size);
	return event_decode(&reader, record, 3);
}

static const struct tctl_value *arg(unsigned int index)
{
	return tctl_event_arg(event, index);
}

static void an_entry_has_its_shown_fields(void **state)
{
	assert_int_equal(DECODE(ENTRY, 0, 7,
				0x1234ffffff9c, 3, 0x993fc00000, 2, 0x0201636261), 1);
	assert_true(event->time == 99 && event->pid == 1 && event->tid == 2 && event->cpu == 3);
	assert_string_equal(event->comm, "0123456789abcde");
	assert_string_equal(event->probe->spec, "u:/lib/c.so:open");
	assert_int_equal(arg(0)->s, -100);
	assert_true(arg(1)->size == 3 && !memcmp(arg(1)->data, "abc", 3));
	assert_true(arg(2)->f == 1.5);
	assert_true(arg(3)->size == 2 && !memcmp(arg(3)->data, "\1\2", 2));
	assert_null(arg(4));
	assert_null(tctl_event_ret(event));
}

static void masks_mark_null_and_cut_values(void **state)
{
	DECODE(ENTRY, TRACECTL_RECORD_F_MASKS, 7, 5, 1, 0, 0, 2ULL << 32 | 9, 'x');
	assert_int_equal(arg(0)->flags, TCTL_VALUE_NULL);
	assert_true(arg(1)->flags == TCTL_VALUE_TRUNCATED && *arg(1)->data == 'x');
	assert_int_equal(arg(2)->flags, 0);
	assert_int_equal(arg(3)->flags, TCTL_VALUE_NULL);
}

static void exits_have_a_typed_result(void **state)
{
	DECODE(EXIT, 0, 7, 750, 0xfffffffe, 0x1ff);
	assert_true(event->exit.duration == 750 && tctl_event_ret(event)->s == -2);
	assert_true(!strcmp(arg(0)->name, "out") && arg(0)->u == 255 && !arg(1));

	DECODE(EXIT, TRACECTL_RECORD_F_ARGS, 7, 1, 0, 4, 0, 9, 0, 0);
	assert_true((event->flags & TCTL_EVENT_NO_ENTRY) && arg(0)->s == 4 && arg(2)->u == 9 &&
		    arg(4));

	DECODE(EXIT, TRACECTL_RECORD_F_NO_VALUE, 7, 1, 0, 0);
	assert_int_equal(tctl_event_ret(event)->flags, TCTL_VALUE_NULL);
	DECODE(EXIT, TRACECTL_RECORD_F_TAIL, 7, 0, 0, 0);
	assert_null(tctl_event_ret(event));

	DECODE(EXIT, 0, 8, 1, 0x7000, 2, 'h' | 'i' << 8);
	assert_true(!arg(0) && !memcmp(tctl_event_ret(event)->data, "hi", 2));
}

static void a_stack_follows_the_data(void **state)
{
	DECODE(ENTRY, TRACECTL_RECORD_F_STACK, 7,
	       0, 1, 0, 0, 'x', 8ULL << 32 | 1, 0x1000, 0, 0, 0, 0, 0, 0, 0, 0xffff, 0);
	assert_true(event_stack(event)->nr_kernel == 1 && event_stack(event)->ip == 0x1000);
	DECODE(ENTRY, TRACECTL_RECORD_F_STACK, 8, 1, 0, 0, 0, 0, 0, 0, 0, 0);
	assert_null(event_stack(event));
}

static void damage_stays_within_the_record(void **state)
{
	DECODE(ENTRY, 0, 7, 1, -1ULL, 0, 2, 0);
	assert_true(arg(1)->flags == TCTL_VALUE_NULL && arg(3)->flags == TCTL_VALUE_NULL);
	DECODE(ENTRY, TRACECTL_RECORD_F_MASKS, 7, 1);
	assert_int_equal(arg(0)->flags, TCTL_VALUE_NULL);
	assert_int_equal(DECODE(EXIT, 0, 7, 1), -EBADMSG);
	assert_int_equal(DECODE(LOST, 0, 0, 1), -EBADMSG);
	assert_int_equal(decode(TRACECTL_RECORD_EXEC, 0, 0, "/bin/cat", 8), -EBADMSG);
	assert_int_equal(DECODE(HANDOVER, 0, 0, 1, 0), -EBADMSG);
	assert_int_equal(DECODE(ENTRY, 0, 9, 1), -ENOKEY);
	assert_int_equal(decode(200, 0, 0, "unknown", 8), 0);
}

static void notices_have_no_probe(void **state)
{
	struct tracectl_record_handover handover = { .generation = 5, .from = "a", .to = "b" };

	DECODE(LOST, 0, 0, 12, TRACECTL_LOST_DEPTH);
	assert_true(!event->probe && event->lost.count == 12 && !arg(0));
	assert_string_equal(tctl_lost_cause_name(event->lost.cause), "depth");
	decode(TRACECTL_RECORD_HANDOVER, 0, 0, &handover, sizeof(handover));
	assert_true(event->handover.generation == 5 && !strcmp(event->handover.to, "b"));
	DECODE(THROTTLE, 0, 8, 1000);
	assert_true(event->throttle.rate == 1000 && !strcmp(event->probe->spec, "k:getenv"));
}

static void count_warning(void *count, enum tctl_level level, int op, const char *message)
{
	assert_non_null(strstr(message, "unknown"));
	++*(int *)count;
}

static void events_of_an_unknown_kind_are_counted(void **state)
{
	struct probe later = { .pub = { .id = 20, .kind = 9 }, .nr_fields = 1000 };
	uint64_t before = reader.info.unknown_events;
	int warnings = 0;

	reader.message = count_warning;
	reader.context = &warnings;
	assert_int_equal(reader_add_probe(&reader, &later), 0);
	assert_int_equal(DECODE(ENTRY, 0, 20, 1), 0);
	assert_int_equal(DECODE(EXIT, 0, 20, 1, 2), 0);
	assert_int_equal(DECODE(THROTTLE, 0, 20, 1), 0);
	assert_int_equal(DECODE(ENTRY, 0, 8, 1), 1);
	assert_int_equal(reader.info.unknown_events - before, 3);
	assert_int_equal(warnings, 1);
	assert_int_equal(decode(20, 0, 0, "unknown", 8), 0);
	assert_int_equal(reader.info.unknown_events - before, 4);
	assert_int_equal(warnings, 2);
	reader.message = NULL;
}

static void fields_of_an_unknown_type_leave_the_others_whole(void **state)
{
	static const struct tracectl_field mixed[] = {
		{ .name = "port", .type = 20, .size = 2 },
		{ .name = "peer", .type = 21, .size = 16 },
		{ .name = "path", .type = TRACECTL_TYPE_STR, .size = 256 },
		{ .name = "fd", .type = TRACECTL_TYPE_UNSIGNED, .size = 4 },
		{ .name = "tested", .type = 20, .size = 2, .flags = TRACECTL_FIELD_HIDDEN },
	};
	struct probe probe = { .pub.id = 21, .fields = mixed, .nr_fields = 5, .ret_type = 22 };

	assert_int_equal(reader_add_probe(&reader, &probe), 0);
	assert_int_equal(reader_add_probe(&reader, &probe), 0);
	assert_int_equal(reader.info.unknown_fields, 3);

	DECODE(ENTRY, TRACECTL_RECORD_F_STACK, 21, 80, 16, 2, 5, -1ULL, -1ULL, 'h' | 'i' << 8,
	       0, 0x1000, 0, 0, 0, 0, 0, 0, 0);
	assert_string_equal(arg(0)->name, "path");
	assert_true(arg(0)->size == 2 && !memcmp(arg(0)->data, "hi", 2));
	assert_true(arg(1)->u == 5 && !arg(2));
	assert_int_equal(event_stack(event)->ip, 0x1000);

	DECODE(ENTRY, 0, 21, 80, -1ULL, 2, 5, 0);
	assert_int_equal(arg(0)->flags, TCTL_VALUE_NULL);
	DECODE(EXIT, 0, 21, 750, 3);
	assert_true(event->exit.duration == 750 && tctl_event_ret(event)->flags == TCTL_VALUE_NULL);
}

static void the_table_keeps_every_probe(void **state)
{
	struct tracectl_field odd = { .size = 3 };
	struct probe_table table = {};

	for (uint32_t i = 0; i < 20000; i++)
		assert_non_null(probe_table_add(&table, &(struct probe){ .pub.id = i << 12 }));
	for (uint32_t i = 0; i < 20000; i++) {
		assert_int_equal(probe_table_find(&table, i << 12)->pub.index, i);
		assert_null(probe_table_find(&table, (i << 12) + 1));
	}
	assert_null(probe_copy(&(struct probe){ .fields = &odd, .nr_fields = 1 }));
	probe_table_free(&table);
}

static void percentiles_are_within_7_percent(void **state)
{
	uint64_t buckets[TRACECTL_STAT_BUCKETS] = {};
	struct tctl_stat stat = {
		.count = 1000, .min = 37, .max = 37000000,
		.buckets = buckets, .nr_buckets = TRACECTL_STAT_BUCKETS,
	};

	for (uint64_t n = 1, bucket = 0; n <= 1000; n++) {
		while (tctl_stat_bucket_start(bucket + 1) <= 37 * n * n)
			bucket++;
		buckets[bucket]++;
	}
	for (int percent = 1; percent < 100; percent++)
		assert_in_range(tctl_stat_percentile(&stat, percent), 37 * 93 * percent * percent,
				37 * 107 * percent * percent);
	assert_int_equal(tctl_stat_percentile(&stat, 100), stat.max);
	assert_int_equal(tctl_stat_percentile(&(struct tctl_stat){}, 50), 0);
}

static void options_may_be_older_or_newer(void **state)
{
	size_t given[3] = { 8, 1, 0 }, copy[2];

	assert_true(!lib_copy_opts(copy, sizeof(copy), given) && !copy[1]);
	given[0] = sizeof(given);
	assert_true(!lib_copy_opts(copy, sizeof(copy), given) && copy[1] == 1);
	given[2] = 1;
	assert_int_equal(lib_copy_opts(copy, sizeof(copy), given), -E2BIG);
	given[0] = 0;
	assert_int_equal(lib_copy_opts(copy, sizeof(copy), given), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_entry_has_its_shown_fields),
		cmocka_unit_test(masks_mark_null_and_cut_values),
		cmocka_unit_test(exits_have_a_typed_result),
		cmocka_unit_test(a_stack_follows_the_data),
		cmocka_unit_test(damage_stays_within_the_record),
		cmocka_unit_test(notices_have_no_probe),
		cmocka_unit_test(events_of_an_unknown_kind_are_counted),
		cmocka_unit_test(fields_of_an_unknown_type_leave_the_others_whole),
		cmocka_unit_test(the_table_keeps_every_probe),
		cmocka_unit_test(percentiles_are_within_7_percent),
		cmocka_unit_test(options_may_be_older_or_newer),
	};

	return cmocka_run_group_tests(tests, setup, teardown);
}
