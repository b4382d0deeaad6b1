// SPDX-License-Identifier: GPL-2.0-only
/* Tests the hash table of ctl/util against a plain array. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "util/table.h"

#define NR_KEYS 500

static void an_empty_table_holds_nothing(void **state)
{
	struct table table = {};
	size_t position = 0;

	assert_null(table_find(&table, 0));
	assert_null(table_remove(&table, 0));
	assert_null(table_next(&table, &position));
	table_free(&table, free);
}

static void get_allocates_once(void **state)
{
	struct table table = {};
	uint64_t *value = table_get(&table, 0, sizeof(*value));

	assert_int_equal(*value, 0);
	assert_ptr_equal(table_get(&table, 0, sizeof(*value)), value);
	assert_int_equal(table.count, 1);
	table_free(&table, free);
	assert_null(table_find(&table, 0));
}

static void random_changes_agree_with_an_array(void **state)
{
	static char values[2 * NR_KEYS];
	void *expected[NR_KEYS] = {};
	uint64_t keys[NR_KEYS] = {};
	size_t position = 0, count = 0;
	struct table table = {};

	srandom(1);
	for (int i = 1; i < NR_KEYS; i++)
		keys[i] = (uint64_t)random() << 32 | i;
	for (int step = 0; step < 20000; step++) {
		int i = random() % NR_KEYS;

		if (random() % 2) {
			expected[i] = &values[2 * i + step % 2];
			assert_true(table_put(&table, keys[i], expected[i]));
		} else {
			assert_ptr_equal(table_remove(&table, keys[i]), expected[i]);
			expected[i] = NULL;
		}
		for (i = 0; step % 16 == 0 && i < NR_KEYS; i++)
			assert_ptr_equal(table_find(&table, keys[i]), expected[i]);
	}

	for (char *value; (value = table_next(&table, &position)); count++) {
		assert_ptr_equal(expected[(value - values) / 2], value);
		expected[(value - values) / 2] = NULL;
	}
	assert_int_equal(count, table.count);
	for (int i = 0; i < NR_KEYS; i++)
		assert_null(expected[i]);
	table_free(&table, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_empty_table_holds_nothing),
		cmocka_unit_test(get_allocates_once),
		cmocka_unit_test(random_changes_agree_with_an_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
