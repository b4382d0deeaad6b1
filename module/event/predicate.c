// SPDX-License-Identifier: GPL-2.0-only
/*
 * Evaluates a rule's predicate on the values of a hit. The rule was checked to
 * jump only forwards and to compare only what fits, so this checks nothing. It
 * works in any context, and compares floating-point numbers without the FPU.
 */
#include <linux/glob.h>
#include <linux/string.h>

#include "event/fetch.h"

/* Turns an IEEE number into an integer of the same order. Returns false for a NaN. */
static bool order_float(u64 *value, unsigned int size)
{
	u64 sign = BIT_ULL(8 * size - 1), magnitude = *value & (sign - 1);
	u64 infinity = size == 4 ? GENMASK_ULL(30, 23) : GENMASK_ULL(62, 52);

	*value = *value & sign ? -magnitude : magnitude;
	return magnitude <= infinity;
}

static bool compare_numbers(const struct tracectl_field *field, u8 op, u64 left, u64 right)
{
	if (op == TRACECTL_TEST_AND)
		return left & right;

	switch (field->type) {
	case TRACECTL_TYPE_FLOAT:
		if (!order_float(&left, field->size) || !order_float(&right, field->size))
			return false;
		fallthrough;
	case TRACECTL_TYPE_SIGNED:
	case TRACECTL_TYPE_ERRNO:
		left ^= BIT_ULL(63);
		right ^= BIT_ULL(63);
	}

	switch (op) {
	case TRACECTL_TEST_EQ:
		return left == right;
	case TRACECTL_TEST_NE:
		return left != right;
	case TRACECTL_TEST_LT:
		return left < right;
	case TRACECTL_TEST_LE:
		return left <= right;
	case TRACECTL_TEST_GT:
		return left > right;
	default:
		return left >= right;
	}
}

static bool test_holds(const struct tl_rule *rule, const struct tracectl_test *test,
		       const struct tl_values *values)
{
	bool constant = test->right == TRACECTL_TEST_CONSTANT;
	const char *left, *right;
	size_t length;

	if (values->unreadable & (BIT(test->left) | (constant ? 0 : BIT(test->right))))
		return false;

	if (!(rule->has_data & BIT(test->left)))
		return compare_numbers(&rule->fields[test->left], test->op,
				       values->slot[test->left],
				       constant ? test->value : values->slot[test->right]);

	left = values->data + values->start[test->left];
	right = constant ? rule->strings + test->value : values->data + values->start[test->right];
	if (test->op == TRACECTL_TEST_GLOB)
		return glob_match(right, left);

	/* A string that is read with a length may have NULs in it. */
	length = constant ? strlen(right) : values->slot[test->right];
	return (length == values->slot[test->left] && !memcmp(left, right, length)) ==
	       (test->op == TRACECTL_TEST_EQ);
}

/*
 * Reads the fields that the predicate looks at, and returns TRACECTL_TEST_ACCEPT or _REJECT.
 * It gives up at a test that is not in the set @tests, and returns the index of that.
 */
unsigned int tl_predicate_run(struct tl_fetch *fetch, u32 tests)
{
	const struct tl_rule *rule = fetch->rule;
	unsigned int next = 0;

	while (next < rule->nr_tests && tests & BIT(next)) {
		const struct tracectl_test *test = &rule->tests[next];

		tl_fetch(fetch, rule->test_needs[next]);
		next = test_holds(rule, test, &fetch->values) ? test->if_true : test->if_false;
	}
	return next;
}
