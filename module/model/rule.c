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
#include "model/fields.h"

#define RULE_FLAGS	(TRACECTL_RULE_ENTRY_ONLY | TRACECTL_RULE_URETPROBE | \
			 TRACECTL_RULE_STAT | TRACECTL_RULE_NO_JUMPS | TRACECTL_RULE_SCHED | \
			 TRACECTL_RULE_UNDER | TRACECTL_RULE_GROUP)

static const u8 rule_attrs[] = {
	TRACECTL_A_KIND, TRACECTL_A_FLAGS, TRACECTL_A_FIELDS, TRACECTL_A_TESTS,
	TRACECTL_A_STRINGS, TRACECTL_A_SLOWER_THAN, TRACECTL_A_SAMPLE, TRACECTL_A_MAX_RATE,
	TRACECTL_A_STACK, TRACECTL_A_FILE, TRACECTL_A_TEXT, TRACECTL_A_RET_TYPE,
	TRACECTL_A_LABELS, TRACECTL_A_ROLE, TRACECTL_A_SPAN, TRACECTL_A_VALUE,
};

static siphash_key_t digest_key __ro_after_init;

void __init tl_rule_init(void)
{
	get_random_bytes(&digest_key, sizeof(digest_key));
}

/*
 * A stub logs general registers. By the time of the drain memory and the other registers
 * have changed, and so may the user id, but not the CPU or the task's name and ids.
 */
static u8 find_trap_reason(const struct tl_rule *rule)
{
	if (rule->flags & TRACECTL_RULE_NO_JUMPS)
		return TRACECTL_TRAP_ASKED;
	/* A trigger or an unwinder must act at once, and not when its hit is drained. */
	if (rule->in_memory || rule->reads_uid || rule->stack ||
	    (rule->acts && rule->role != TRACECTL_ROLE_ROOT) ||
	    rule->flags & TRACECTL_RULE_URETPROBE ||
	    (rule->entry_regs | rule->exit_regs) & ~TL_ARCH_GENERAL_REGS ||
	    !rule->entry_fits_call || rule->max_record > TL_MAX_JUMP_RECORD)
		return TRACECTL_TRAP_RULE;
	return TRACECTL_TRAP_NONE;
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
	if (TRACECTL_TYPE_IS_DATA(left->type) || (right && TRACECTL_TYPE_IS_DATA(right->type)))
		return false;
	if (left->type == TRACECTL_TYPE_FLOAT)
		return test->op <= TRACECTL_TEST_GE &&
		       (!right || (right->type == left->type && right->size == left->size));
	return test->op <= TRACECTL_TEST_AND;
}

static u32 operands_of(const struct tracectl_test *test)
{
	return BIT(test->left) | (test->right == TRACECTL_TEST_CONSTANT ? 0 : BIT(test->right));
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
		rule->test_needs[i] = tl_fields_with_inputs(rule, operands_of(test));
		if (rule->at_exit & operands_of(test))
			rule->judged_at_exit = true;
		else
			rule->entry_tests |= BIT(i);
	}
	return NULL;
}

static u32 max_record(const struct tl_rule *rule)
{
	u32 size = sizeof(struct tracectl_record) + sizeof(struct tracectl_record_exit) +
		   sizeof(struct tracectl_record_masks) + hweight32(rule->visible) * sizeof(u64);
	unsigned int i;

	for (i = 0; i < rule->nr_fields; i++) {
		const struct tracectl_field *field = &rule->fields[i];

		if (rule->visible & rule->has_data & BIT(i))
			size += field->base == TRACECTL_REG_COMM ? TASK_COMM_LEN : field->size;
	}
	if (rule->sched)
		size += sizeof(struct tracectl_record_sched);
	/* The record of a user probe ends in its frame. */
	size += sizeof(u64);
	if (rule->stack)
		size += sizeof(struct tracectl_record_stack) + TL_KERNEL_FRAMES * sizeof(u64) +
			rule->stack_size;
	return round_up(size, 8);
}

/* Returns the fields of the entry that the exit records, tests or starts from. */
static u32 find_kept_fields(const struct tl_rule *rule)
{
	u32 used = tl_fields_inputs(rule, rule->at_exit);
	unsigned int i;

	if (!rule->judged_at_exit && rule->grouped)
		return rule->has_exits && !rule->value ? BIT(tl_rule_group_slot(rule)) : 0;
	if (!rule->judged_at_exit)
		return rule->stat ? 0 : used & rule->at_entry;
	if (rule->grouped)
		used |= rule->visible | rule->value;
	else if (!rule->stat && rule->role != TRACECTL_ROLE_ROOT)
		used |= rule->visible;
	for (i = 0; i < rule->nr_tests; i++)
		used |= operands_of(&rule->tests[i]);
	return used & rule->at_entry;
}

static void plan_what_is_kept(struct tl_rule *rule)
{
	bool has_regs = rule->source->keeps_entry_regs;

	rule->kept = find_kept_fields(rule);
	rule->lists_calls = rule->judged_at_exit && !rule->stat && !rule->role;
	rule->keeps = rule->kept || rule->sched || (has_regs && rule->lists_calls);
	rule->keeps_in_call = rule->keeps && !has_regs;
	rule->keeps_in_stash = has_regs && rule->kept & ~rule->from_regs;
	rule->entry_fits_call = !(rule->kept & rule->has_data) &&
				hweight32(rule->kept) <= tl_call_room(rule->sched);
}

/* Returns the number of @fields if they are the rule's first, and can be direct; otherwise 0. */
static unsigned int count_direct_fields(const struct tl_rule *rule, u32 fields)
{
	unsigned int count = hweight32(fields), i;

	if (count > TL_DIRECT_FIELDS)
		return 0;
	for (i = 0; i < count; i++) {
		if (!(rule->at_entry & rule->simple & rule->visible & BIT(i)) ||
		    (rule->has_data & BIT(i) && rule->fields[i].type != TRACECTL_TYPE_STR))
			return 0;
	}
	return count;
}

static bool groups_can_be_direct(const struct tl_rule *rule)
{
	return rule->grouped && !rule->nr_tests && !rule->judged_at_exit && rule->sample <= 1 &&
	       !rule->max_rate && !rule->stack && !rule->sched && !rule->under &&
	       !(rule->value & ~rule->simple);
}

/* Works out which shortcuts the event path can take. */
static void plan_shortcuts(struct tl_rule *rule)
{
	bool times_all = !rule->judged_at_exit && !rule->sched && !rule->acts;
	bool takes_all = !rule->nr_tests && !rule->judged_at_exit && rule->sample <= 1 &&
			 !rule->max_rate && !rule->keeps && !rule->acts && !rule->grouped;

	rule->plain_stat = rule->stat && takes_all && !rule->under;
	rule->plain_entry = !rule->stat && takes_all && !rule->stack &&
			    rule->nr_plain == hweight32(rule->at_entry);
	/* A stub's hits are never direct, as a rule that reads memory has no jumps. */
	if (!rule->stat && takes_all && !rule->stack && !rule->under &&
	    rule->at_entry & rule->in_memory)
		rule->nr_direct = count_direct_fields(rule, rule->at_entry);
	if (groups_can_be_direct(rule))
		rule->nr_direct = count_direct_fields(rule, rule->visible);
	if (rule->under)
		rule->shortcut = TL_SHORTCUT_UNDER;
	else if (rule->grouped && rule->nr_direct)
		rule->shortcut = TL_SHORTCUT_GROUP;
	rule->plain_duration = rule->stat && times_all && !rule->grouped;
	rule->plain_exit = !rule->stat && times_all && !rule->at_exit;
	rule->selective = rule->entry_tests & BIT(0) || rule->keeps_in_stash ||
			  ((rule->sample > 1 || rule->grouped) && !rule->judged_at_exit) || rule->acts;
	rule->entry_only_timed = rule->judged_at_exit && !rule->selective && !rule->keeps_in_call;
	rule->selective |= rule->under;
	tl_screen_compile(rule);
}

static const char *compile_groups(struct tl_rule *rule, const struct nlattr *value)
{
	const struct tracectl_field *field;

	if (!rule->grouped)
		return value ? "only a rule with groups has a value" : NULL;
	if (!rule->stat)
		return "only a rule that counts has groups";
	if (tl_rule_group_slot(rule) == TRACECTL_MAX_FIELDS)
		return "a rule with groups has too many fields";
	if (value) {
		if (nla_get_u32(value) >= rule->nr_fields)
			return "the value is a field that is not there";
		field = &rule->fields[nla_get_u32(value)];
		if (field->type > TRACECTL_TYPE_ERRNO)
			return "the value of a histogram must be an integer";
		if (rule->sched)
			return "only a duration can be split into the times on and off the CPU";
		rule->value = BIT(nla_get_u32(value));
	}
	rule->group_inputs = tl_fields_with_inputs(rule, rule->visible | rule->value);
	if (rule->group_inputs & rule->at_exit)
		rule->judged_at_exit = true;
	return NULL;
}

static const char *compile_role(struct tl_rule *rule, const struct nlattr *span)
{
	rule->acts = rule->role && rule->role != TRACECTL_ROLE_SPAN;
	if (!span == (rule->role == TRACECTL_ROLE_SPAN))
		return "the rule of a span, and no other, says how it is paired";
	if (rule->acts && (rule->under || rule->grouped))
		return "a root or a trigger can neither be under a root nor have groups";
	if (rule->role && rule->stat && rule->role != TRACECTL_ROLE_ROOT)
		return "a span or a trigger needs records";

	switch (rule->role) {
	case TRACECTL_ROLE_ROOT:
		if (!rule->has_exits)
			return "a root must be a call with an exit";
		if (rule->stat && rule->judged_at_exit)
			return "counts cannot be taken back, so the root must be judged at its entry";
		break;
	case TRACECTL_ROLE_SPAN:
		rule->judged_at_exit = rule->has_exits;
		break;
	case TRACECTL_ROLE_UNWINDER:
		if (rule->source->kind != TRACECTL_KIND_LINE || rule->nr_fields || rule->max_rate)
			return "an unwinder is a bare instruction in a file";
	}
	return NULL;
}

/*
 * Fills in the rule, and returns what is wrong with it, or NULL. @attrs point
 * into the rule's own copy of them.
 */
static const char *compile_rule(struct tl_rule *rule, struct nlattr **attrs)
{
	const struct nlattr *fields = attrs[TRACECTL_A_FIELDS], *tests = attrs[TRACECTL_A_TESTS];
	const struct nlattr *strings = attrs[TRACECTL_A_STRINGS];
	const struct nlattr *labels = attrs[TRACECTL_A_LABELS];
	const struct tl_source *source = rule->source;
	const char *fault;

	if (attrs[TRACECTL_A_FLAGS])
		rule->flags = nla_get_u32(attrs[TRACECTL_A_FLAGS]);
	if (attrs[TRACECTL_A_SAMPLE])
		rule->sample = nla_get_u32(attrs[TRACECTL_A_SAMPLE]);
	if (attrs[TRACECTL_A_MAX_RATE])
		rule->max_rate = nla_get_u32(attrs[TRACECTL_A_MAX_RATE]);
	if (attrs[TRACECTL_A_ROLE])
		rule->role = nla_get_u32(attrs[TRACECTL_A_ROLE]);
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
	if (labels)
		rule->labels_size = nla_len(labels);

	rule->stack = attrs[TRACECTL_A_STACK];
	rule->stat = rule->flags & TRACECTL_RULE_STAT;
	rule->under = rule->flags & TRACECTL_RULE_UNDER;
	rule->grouped = rule->flags & TRACECTL_RULE_GROUP;
	rule->judged_at_exit = rule->slower_than;
	rule->has_exits = source->has_exits && !(rule->flags & TRACECTL_RULE_ENTRY_ONLY);
	rule->sched = rule->has_exits && rule->flags & TRACECTL_RULE_SCHED;
	rule->reads_kernel = source->reads_kernel;
	rule->reads_page_cache = source->reads_page_cache;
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

	fault = tl_fields_compile(rule) ?: compile_tests(rule, strings ? nla_len(strings) : 0);
	if (!fault && labels)
		fault = tl_labels_check(rule, nla_data(labels), rule->labels_size);
	fault = fault ?: compile_groups(rule, attrs[TRACECTL_A_VALUE]) ?:
		compile_role(rule, attrs[TRACECTL_A_SPAN]);
	if (fault)
		return fault;

	rule->max_record = rule->stat ? 0 : max_record(rule);
	plan_what_is_kept(rule);
	plan_shortcuts(rule);
	rule->trap_reason = find_trap_reason(rule);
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
