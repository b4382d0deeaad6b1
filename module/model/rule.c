// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parses a rule from its netlink attributes, and checks it. The client is not
 * trusted, and the event path checks nothing, so every index, size and register
 * must be found good here. This runs while a batch is staged, and takes no
 * lock.
 */
#include <linux/random.h>
#include <linux/siphash.h>
#include <linux/slab.h>
#include <net/netlink.h>

#include "arch/arch.h"
#include "model/call.h"
#include "model/rule.h"

#define FIELD_FLAGS	(TRACECTL_FIELD_EXTEND | TRACECTL_FIELD_HIDDEN | \
			 TRACECTL_FIELD_AT_EXIT | TRACECTL_FIELD_HIGH_BYTE)
#define RULE_FLAGS	(TRACECTL_RULE_ENTRY_ONLY | TRACECTL_RULE_URETPROBE | \
			 TRACECTL_RULE_STAT | TRACECTL_RULE_NO_JUMPS)

static const u8 rule_attrs[] = {
	TRACECTL_A_KIND, TRACECTL_A_FLAGS, TRACECTL_A_FIELDS, TRACECTL_A_TESTS,
	TRACECTL_A_STRINGS, TRACECTL_A_SLOWER_THAN, TRACECTL_A_SAMPLE, TRACECTL_A_MAX_RATE,
	TRACECTL_A_STACK, TRACECTL_A_FILE, TRACECTL_A_TEXT, TRACECTL_A_RET_TYPE,
};

static siphash_key_t digest_key __ro_after_init;

void __init tl_rule_init(void)
{
	get_random_bytes(&digest_key, sizeof(digest_key));
}

static bool reg_in(u8 reg, unsigned long set)
{
	return reg == TRACECTL_REG_NONE || (reg < BITS_PER_LONG && set & BIT(reg));
}

static bool is_data_field(const struct tracectl_field *field)
{
	return field->type == TRACECTL_TYPE_STR || field->type == TRACECTL_TYPE_BYTES;
}

static const char *check_field(const struct tl_rule *rule, const struct tracectl_field *field)
{
	bool at_exit = field->flags & TRACECTL_FIELD_AT_EXIT;
	unsigned long regs = at_exit ? rule->source->exit_regs : rule->source->entry_regs;

	if (field->flags & ~FIELD_FLAGS || field->type > TRACECTL_TYPE_BYTES)
		return "a field has an unknown type or flag";
	if ((!reg_in(field->base, regs) && field->base != TRACECTL_REG_UNKNOWN) ||
	    !reg_in(field->index, regs & TL_ARCH_GENERAL_REGS) || field->scale > 3)
		return "a field uses a register that cannot be read there";
	if (field->loads > TRACECTL_MAX_LOADS)
		return "a field has too many dereferences";
	if (is_data_field(field) ? !field->size || field->size > TRACECTL_MAX_LENGTH :
			     !is_power_of_2(field->size) || field->size > 8)
		return "a field has a bad size";
	if (field->type == TRACECTL_TYPE_FLOAT && field->size < 4)
		return "a floating-point field must have 4 or 8 bytes";
	if (!memchr(field->name, 0, sizeof(field->name)))
		return "a field's name is not terminated";
	if (at_exit && !rule->has_exits)
		return "a rule without exits cannot read the return value";
	return NULL;
}

static unsigned long regs_of_field(const struct tracectl_field *field)
{
	return (field->base < BITS_PER_LONG ? BIT(field->base) : 0) |
	       (field->index < BITS_PER_LONG ? BIT(field->index) : 0);
}

/* A stub logs general registers, and by the time of the drain all else has changed. */
static u8 find_trap_reason(const struct tl_rule *rule)
{
	if (rule->flags & TRACECTL_RULE_NO_JUMPS)
		return TRACECTL_TRAP_ASKED;
	if (rule->reads_memory || rule->stack || rule->flags & TRACECTL_RULE_URETPROBE ||
	    (rule->entry_regs | rule->exit_regs) & ~TL_ARCH_GENERAL_REGS ||
	    (rule->judged_at_exit && !rule->entry_fits_call))
		return TRACECTL_TRAP_RULE;
	return TRACECTL_TRAP_NONE;
}

static bool is_plain_field(const struct tracectl_field *field)
{
	return tl_arch_is_general_reg(field->base) && field->index == TRACECTL_REG_NONE &&
	       !field->value && !field->loads && !is_data_field(field) &&
	       !(field->flags & ~TRACECTL_FIELD_EXTEND);
}

static const char *compile_fields(struct tl_rule *rule)
{
	unsigned int i, data = 0;

	for (i = 0; i < rule->nr_fields; i++) {
		const struct tracectl_field *field = &rule->fields[i];
		const char *fault = check_field(rule, field);

		if (fault)
			return fault;
		if (field->flags & TRACECTL_FIELD_AT_EXIT) {
			rule->at_exit |= BIT(i);
			rule->exit_regs |= regs_of_field(field);
		} else {
			rule->at_entry |= BIT(i);
			rule->entry_regs |= regs_of_field(field);
		}
		if (!(field->flags & TRACECTL_FIELD_HIDDEN))
			rule->visible |= BIT(i);
		if (is_data_field(field)) {
			rule->has_data |= BIT(i);
			data += field->size;
		}
		if (is_data_field(field) || field->loads)
			rule->reads_memory = true;
		if (is_plain_field(field))
			rule->plain_regs[rule->nr_plain++] = tl_arch_reg_offset[field->base];
	}
	return data > TRACECTL_MAX_DATA ? "the strings and bytes of a rule are too long" : NULL;
}

static bool jumps_forward(const struct tl_rule *rule, unsigned int from, u8 to)
{
	return to >= TRACECTL_TEST_ACCEPT || (to > from && to < rule->nr_tests);
}

static bool operands_fit(const struct tl_rule *rule, const struct tracectl_test *test,
			 unsigned int strings_size)
{
	const struct tracectl_field *left = &rule->fields[test->left], *right = NULL;

	if (test->right != TRACECTL_TEST_CONSTANT)
		right = &rule->fields[test->right];

	if (left->type == TRACECTL_TYPE_STR)
		return (test->op <= TRACECTL_TEST_NE || test->op == TRACECTL_TEST_GLOB) &&
		       (right ? right->type == TRACECTL_TYPE_STR : test->value < strings_size);
	if (is_data_field(left) || (right && is_data_field(right)))
		return false;
	if (left->type == TRACECTL_TYPE_FLOAT)
		return test->op <= TRACECTL_TEST_GE &&
		       (!right || (right->type == left->type && right->size == left->size));
	return test->op <= TRACECTL_TEST_AND;
}

static const char *compile_tests(struct tl_rule *rule, unsigned int strings_size)
{
	unsigned int i;

	if (strings_size && rule->strings[strings_size - 1])
		return "the predicate's strings are not terminated";

	for (i = 0; i < rule->nr_tests; i++) {
		const struct tracectl_test *test = &rule->tests[i];
		bool constant = test->right == TRACECTL_TEST_CONSTANT;

		if (memchr_inv(test->reserved, 0, sizeof(test->reserved)))
			return "a comparison has reserved bits set";
		if (test->left >= rule->nr_fields || (!constant && test->right >= rule->nr_fields))
			return "a comparison names a field that is not there";
		if (!jumps_forward(rule, i, test->if_true) ||
		    !jumps_forward(rule, i, test->if_false))
			return "a predicate may only jump forwards";
		if (!operands_fit(rule, test, strings_size))
			return "a comparison does not fit the types of its operands";
		if (rule->at_exit & (BIT(test->left) | (constant ? 0 : BIT(test->right))))
			rule->judged_at_exit = true;
	}
	return NULL;
}

static u32 max_record(const struct tl_rule *rule)
{
	u32 size = sizeof(struct tracectl_record) + sizeof(struct tracectl_record_exit) +
		   sizeof(struct tracectl_record_masks) + hweight32(rule->visible) * sizeof(u64);
	unsigned int i;

	for (i = 0; i < rule->nr_fields; i++) {
		if (rule->visible & rule->has_data & BIT(i))
			size += rule->fields[i].size;
	}
	/* The record of a user probe ends in its frame. */
	size += sizeof(u64);
	if (rule->stack)
		size += sizeof(struct tracectl_record_stack) + TL_KERNEL_FRAMES * sizeof(u64) +
			rule->stack_size;
	return round_up(size, 8);
}

/*
 * Fills in the rule, and returns what is wrong with it, or NULL. @attrs point
 * into the rule's own copy of them.
 */
static const char *compile_rule(struct tl_rule *rule, struct nlattr **attrs)
{
	const struct nlattr *fields = attrs[TRACECTL_A_FIELDS], *tests = attrs[TRACECTL_A_TESTS];
	const struct nlattr *strings = attrs[TRACECTL_A_STRINGS];
	const struct tl_source *source = rule->source;
	const char *fault;

	if (attrs[TRACECTL_A_FLAGS])
		rule->flags = nla_get_u32(attrs[TRACECTL_A_FLAGS]);
	if (attrs[TRACECTL_A_SAMPLE])
		rule->sample = nla_get_u32(attrs[TRACECTL_A_SAMPLE]);
	if (attrs[TRACECTL_A_MAX_RATE])
		rule->max_rate = nla_get_u32(attrs[TRACECTL_A_MAX_RATE]);
	if (attrs[TRACECTL_A_SLOWER_THAN])
		rule->slower_than = nla_get_u64(attrs[TRACECTL_A_SLOWER_THAN]);
	if (attrs[TRACECTL_A_STACK])
		rule->stack_size = round_down(nla_get_u32(attrs[TRACECTL_A_STACK]), 8);
	if (fields) {
		rule->fields = nla_data(fields);
		rule->nr_fields = nla_len(fields) / sizeof(*rule->fields);
	}
	if (tests) {
		rule->tests = nla_data(tests);
		rule->nr_tests = nla_len(tests) / sizeof(*rule->tests);
	}
	if (strings)
		rule->strings = nla_data(strings);

	rule->stack = attrs[TRACECTL_A_STACK];
	rule->stat = rule->flags & TRACECTL_RULE_STAT;
	rule->judged_at_exit = rule->slower_than;
	rule->has_exits = source->has_exits && !(rule->flags & TRACECTL_RULE_ENTRY_ONLY);
	rule->sched = rule->has_exits && rule->flags & TRACECTL_RULE_SCHED;
	rule->reads_kernel = source->reads_kernel;
	rule->entry_type = source->record_type;

	if (rule->flags & ~RULE_FLAGS)
		return "a rule has an unknown flag";
	if ((fields && nla_len(fields) % sizeof(*rule->fields)) ||
	    (tests && nla_len(tests) % sizeof(*rule->tests)))
		return "a field or a comparison is cut short";
	if (rule->stack_size > TRACECTL_MAX_STACK)
		return "too much of the stack is asked for";
	if (rule->slower_than && !rule->has_exits)
		return "a rule without exits has no duration to compare";
	if (rule->flags & TRACECTL_RULE_URETPROBE && (!source->takes_uretprobe || !rule->has_exits))
		return "a uretprobe is for the exit of a user function";

	fault = compile_fields(rule) ?: compile_tests(rule, strings ? nla_len(strings) : 0);
	if (fault)
		return fault;

	rule->max_record = rule->stat ? 0 : max_record(rule);
	rule->plain_stat = rule->stat && !rule->nr_tests && !rule->judged_at_exit &&
			   rule->sample <= 1 && !rule->max_rate;
	rule->plain_exit = !rule->judged_at_exit && !rule->stat && !rule->at_exit;
	rule->plain_entry = !rule->judged_at_exit && !rule->stat && !rule->stack &&
			    !rule->nr_tests && rule->sample <= 1 && !rule->max_rate &&
			    rule->nr_plain == hweight32(rule->at_entry);
	rule->entry_fits_call = !(rule->at_entry & rule->has_data) &&
				hweight32(rule->at_entry) <= TL_CALL_NUMBERS;
	rule->trap_reason = find_trap_reason(rule);
	rule->entry_only_timed = rule->judged_at_exit &&
				 (source->keeps_entry_regs || !rule->at_entry);
	return NULL;
}

/*
 * Returns a new rule, or an ERR_PTR. @attrs have passed the family's policy,
 * which bounds their sizes.
 */
struct tl_rule *tl_rule_parse(const struct tl_source *source, struct nlattr **attrs,
			      struct netlink_ext_ack *extack)
{
	struct nlattr *own[TRACECTL_A_MAX + 1] = {};
	unsigned int i, size = 0;
	struct tl_rule *rule;

	for (i = 0; i < ARRAY_SIZE(rule_attrs); i++) {
		if (attrs[rule_attrs[i]])
			size += NLA_ALIGN(attrs[rule_attrs[i]]->nla_len);
	}
	rule = kzalloc(struct_size(rule, attrs, size), GFP_KERNEL);
	if (!rule)
		return ERR_PTR(-ENOMEM);

	for (i = 0; i < ARRAY_SIZE(rule_attrs); i++) {
		const struct nlattr *attr = attrs[rule_attrs[i]];

		if (!attr)
			continue;
		own[rule_attrs[i]] = memcpy(rule->attrs + rule->size, attr, attr->nla_len);
		rule->size += NLA_ALIGN(attr->nla_len);
	}

	rule->source = source;
	extack->_msg = compile_rule(rule, own);
	if (extack->_msg) {
		kfree(rule);
		return ERR_PTR(-EINVAL);
	}
	rule->digest = siphash(rule->attrs, rule->size, &digest_key);
	refcount_set(&rule->refs, 1);
	return rule;
}

/* Appends the attributes with which the rule was enabled to a netlink message. */
int tl_rule_describe(const struct tl_rule *rule, struct sk_buff *skb)
{
	return nla_append(skb, rule->size, rule->attrs);
}

/* Returns a number that identifies the probe that @rule makes at a named address. */
u64 tl_rule_digest_at(const struct tl_rule *rule, u64 address, const char *name)
{
	return siphash_3u64(rule->digest, address, siphash(name, strlen(name), &digest_key),
			    &digest_key);
}

/* Drops a reference, in any context but an NMI. @rule may be NULL. */
void tl_rule_put(struct tl_rule *rule)
{
	if (rule && refcount_dec_and_test(&rule->refs))
		kfree(rule);
}
