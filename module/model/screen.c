// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds comparisons that a predicate cannot hold without, and that are cheap to make ahead
 * of it: one of a register, which becomes the rule's screen, and those of the duration,
 * which raise its threshold.
 */
#include "model/rule.h"

static bool has_sign(const struct tracectl_field *field)
{
	return field->type == TRACECTL_TYPE_SIGNED || field->type == TRACECTL_TYPE_ERRNO;
}

/* Tells whether @test compares an integer, just as it is in its base, with a constant. */
static bool compares_base(const struct tracectl_field *field, const struct tracectl_test *test)
{
	return test->right == TRACECTL_TEST_CONSTANT && test->op <= TRACECTL_TEST_GE &&
	       !TRACECTL_TYPE_IS_DATA(field->type) && field->type != TRACECTL_TYPE_FLOAT &&
	       field->index == TRACECTL_REG_NONE && !field->value && !field->loads &&
	       !(field->flags & ~(TRACECTL_FIELD_EXTEND | TRACECTL_FIELD_HIDDEN |
				  TRACECTL_FIELD_AT_EXIT));
}

static u8 opposite_of(u8 op)
{
	static const u8 opposites[] = {
		[TRACECTL_TEST_EQ] = TRACECTL_TEST_NE, [TRACECTL_TEST_NE] = TRACECTL_TEST_EQ,
		[TRACECTL_TEST_LT] = TRACECTL_TEST_GE, [TRACECTL_TEST_GE] = TRACECTL_TEST_LT,
		[TRACECTL_TEST_LE] = TRACECTL_TEST_GT, [TRACECTL_TEST_GT] = TRACECTL_TEST_LE,
	};

	return opposites[op];
}

/* Makes the screen pass what satisfies @op, if @constant is a value that @field can have. */
static void set_screen(struct tl_screen *screen, const struct tracectl_field *field, u8 op,
		       u64 constant)
{
	unsigned int top = BITS_PER_BYTE * field->size - 1;
	bool extend = field->flags & TRACECTL_FIELD_EXTEND;
	u64 mask = GENMASK_ULL(top, 0), low, high;

	if ((extend ? sign_extend64(constant, top) : constant & mask) != constant)
		return;

	/* A narrow number that was extended with zeroes is never negative. */
	low = has_sign(field) && (extend || field->size == sizeof(u64)) ? BIT_ULL(top) : 0;
	high = low - 1;

	/* An empty range, such as that below the lowest value, wraps around to pass everything. */
	if (op == TRACECTL_TEST_EQ || op == TRACECTL_TEST_GE)
		low = constant;
	else if (op == TRACECTL_TEST_NE || op == TRACECTL_TEST_GT)
		low = constant + 1;
	if (op == TRACECTL_TEST_EQ || op == TRACECTL_TEST_LE)
		high = constant;
	else if (op == TRACECTL_TEST_NE || op == TRACECTL_TEST_LT)
		high = constant - 1;

	screen->mask = mask;
	screen->low = low & mask;
	screen->span = (high & mask) - screen->low;
	screen->offset = tl_arch_reg_offset[field->base];
}

static void raise_threshold(struct tl_rule *rule, u8 op, u64 constant)
{
	if ((s64)constant > 0 && (op == TRACECTL_TEST_GT || op == TRACECTL_TEST_GE))
		rule->threshold = max(rule->threshold, constant - (op == TRACECTL_TEST_GE));
}

/* The rule's fields and tests have been checked. */
void tl_screen_compile(struct tl_rule *rule)
{
	unsigned int next = 0;

	rule->screen.span = U64_MAX;
	rule->threshold = rule->slower_than;

	/* This follows the predicate for as long as one of the two ways out of a test rejects. */
	while (next < rule->nr_tests) {
		const struct tracectl_test *test = &rule->tests[next];
		const struct tracectl_field *field = &rule->fields[test->left];
		bool must_hold = test->if_false == TRACECTL_TEST_REJECT;

		if (!must_hold && test->if_true != TRACECTL_TEST_REJECT)
			return;
		next = must_hold ? test->if_true : test->if_false;
		if (!compares_base(field, test))
			continue;

		if (field->base == TRACECTL_REG_DURATION && field->size == sizeof(u64) && must_hold)
			raise_threshold(rule, test->op, test->value);

		/*
		 * A rate counts every hit. So does a predicate that begins with the exit, and a
		 * rule with a role may record what it turns down.
		 */
		if (rule->simple & rule->at_entry & BIT(test->left) && rule->entry_tests & BIT(0) &&
		    rule->screen.span == U64_MAX && !rule->max_rate && !rule->acts)
			set_screen(&rule->screen, field,
				   must_hold ? test->op : opposite_of(test->op), test->value);
	}
}
