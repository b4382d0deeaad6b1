// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is sent for roots, triggers, spans and groups, and what is refused. The batch is
 * staged into a message, which the tests read back and never send.
 */
#include <errno.h>
#include <linux/genetlink.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <cmocka.h>

#include "lib/control/notes.h"
#include "program_text.h"
#include "rule_sites.h"
#include "uapi/result.h"

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define SUBJECT		"u:/proc/self/exe:subject"
#define VISIT		"u:/proc/self/exe:visit"
#define MARK		"usdt:/proc/self/exe:test:mark"
#define BY(...)		.by = (const char *const[]){ __VA_ARGS__, NULL }
#define STAT		.flags = TCTL_RULE_STAT

#define enable(rule, ...)	add_rule(rule, (struct tctl_rule_opts){ __VA_ARGS__ })
#define stage(rule, ...)	(begin(), enable(rule, __VA_ARGS__), stage_batch())
#define refused(rule, column, words, ...) \
	(begin(), expect_refusal(rule, column, words, (struct tctl_rule_opts){ __VA_ARGS__ }))

static struct tctl tctl;
static struct tctl_batch *batch;
static struct sym_context *symbols;
static char notes[4096];

/* These are the operations that were staged. */
static const struct nlattr *ops[32];
static int nr_ops;

static void collect_note(void *unused, enum tctl_level level, int op, const char *message)
{
	strcat(notes, message);
}

static int end(void **state)
{
	if (batch) {
		stage_discard(batch);
		batch->symbols = NULL;
	}
	tctl_batch_free(batch);
	batch = NULL;
	return 0;
}

static void begin(void)
{
	end(NULL);
	tctl = (struct tctl){
		.module.flags = TCTL_MODULE_JUMPS, .family = 100, .features = ~0U,
		.opts.message = collect_note,
	};
	notes[0] = '\0';
	batch = tctl_batch_new(&tctl);
	batch->symbols = symbols;
	/* A message that is this large is never sent for lack of room. */
	batch->message = client_request(&tctl, TRACECTL_CMD_BATCH, 4 * STAGE_OP_SIZE);
	assert_int_equal(tctl_batch_create(batch, "s", NULL), 0);
}

static int add_rule(const char *rule, struct tctl_rule_opts opts)
{
	opts.size = sizeof(opts);
	return tctl_batch_enable(batch, "s", rule, &opts);
}

static int try_staging(void)
{
	struct nlattr *attr;
	int err = batch->nr_ops > 1 ? 0 : -EINVAL, left;

	for (int i = 1; !err && i < batch->nr_ops; i++) {
		struct rule *rule = op_parse_rule(&batch->ops[i]);

		err = stage_enable(batch, i, rule);
		free(rule);
	}
	if (err)
		return err;
	nr_ops = 0;
	nlmsg_for_each_attr(attr, nlmsg_hdr(batch->message), GENL_HDRLEN, left)
		ops[nr_ops++] = attr;
	note_ignored_options(batch);
	return 0;
}

static void stage_batch(void)
{
	if (try_staging())
		fail_msg("%s", tctl_last_error()->message);
}

static void expect_error(unsigned int column, const char *words)
{
	const struct tctl_error *error = tctl_last_error();

	if (!strstr(error->message, words) || error->column != column)
		fail_msg("wanted '%s' at %u, got '%s' at %u", words, column, error->message,
			 error->column);
}

static void expect_refusal(const char *rule, unsigned int column, const char *words,
			   struct tctl_rule_opts opts)
{
	if (add_rule(rule, opts) >= 0 && !try_staging())
		fail_msg("%s was not refused", rule);
	expect_error(column, words);
}

static struct nlattr *find_in(const struct nlattr *nest, int type)
{
	return nla_find(nla_data(nest), nla_len(nest), type);
}

static uint32_t u32_of(int op, int type)
{
	return find_in(ops[op], type) ? nla_get_u32(find_in(ops[op], type)) : 0;
}

static bool site_has(int op, int type)
{
	return find_in(find_in(ops[op], TRACECTL_A_SITE), type);
}

static struct tracectl_span span_of(int op)
{
	struct tracectl_span span;

	assert_int_equal(u32_of(op, TRACECTL_A_ROLE), TRACECTL_ROLE_SPAN);
	assert_int_equal(nla_memcpy(&span, find_in(ops[op], TRACECTL_A_SPAN), sizeof(span)),
			 sizeof(span));
	return span;
}

static const char *fields_of(int op)
{
	static struct program program;
	static char text[2048];
	FILE *out = fmemopen(text, sizeof(text), "w");

	text[0] = '\0';
	program.nr_fields = nla_memcpy(program.fields, find_in(ops[op], TRACECTL_A_FIELDS),
				       sizeof(program.fields)) / sizeof(*program.fields);
	print_program(out, &program);
	fclose(out);
	return text;
}

static void a_root_keeps_its_exits(void **state)
{
	stage(SUBJECT, .flags = TCTL_RULE_ROOT | TCTL_RULE_ENTRY_ONLY, .slower_than = 7,
	      .exclude = (const char *const[]){ "sub*", NULL });
	assert_int_equal(u32_of(0, TRACECTL_A_ROLE), TRACECTL_ROLE_ROOT);
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), 0);
	assert_int_equal(nla_get_u64(find_in(ops[0], TRACECTL_A_SLOWER_THAN)), 7);
	assert_true(site_has(0, TRACECTL_A_EXITS) && site_has(0, TRACECTL_A_WINDOWS));

	stage(SUBJECT " if arg1 == 3", .flags = TCTL_RULE_ROOT | TCTL_RULE_STAT, .value = "arg1");
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_STAT | TRACECTL_RULE_GROUP);
	stage(SUBJECT, .flags = TCTL_RULE_UNDER);
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_UNDER);
	assert_int_equal(nr_ops, 1);
}

static void a_user_root_brings_unwinders(void **state)
{
	char names[1024] = "";
	struct nlattr *site;
	int left;

	stage(SUBJECT, .flags = TCTL_RULE_ROOT | TCTL_RULE_STACK);
	for (int op = 1; op < nr_ops; op++) {
		assert_int_equal(u32_of(op, TRACECTL_A_ROLE), TRACECTL_ROLE_UNWINDER);
		assert_int_equal(u32_of(op, TRACECTL_A_KIND), TRACECTL_KIND_LINE);
		assert_int_equal(u32_of(op, TRACECTL_A_TAG), 1);
		assert_int_equal(u32_of(op, TRACECTL_A_STACK), 0);
		nla_for_each_nested(site, ops[op], left) {
			if (nla_type(site) != TRACECTL_A_SITE)
				continue;
			assert_int_equal(nla_get_u32(find_in(site, TRACECTL_A_FLAGS)),
					 TRACECTL_SITE_OPTIONAL);
			assert_true(!find_in(site, TRACECTL_A_WINDOWS) && !find_in(site, TRACECTL_A_EXITS));
			strcat(strcat(names, " "), nla_get_string(find_in(site, TRACECTL_A_NAME)));
		}
	}
	assert_non_null(strstr(names, " longjmp"));
	assert_non_null(strstr(names, " __longjmp_chk"));
	assert_non_null(strstr(names, " _Unwind_RaiseException"));
	assert_string_equal(notes, "");
}

static void a_trigger_stays_a_trap(void **state)
{
	stage(SUBJECT, .flags = TCTL_RULE_TRIGGER);
	assert_int_equal(nr_ops, 1);
	assert_int_equal(u32_of(0, TRACECTL_A_ROLE), TRACECTL_ROLE_TRIGGER);
	assert_false(site_has(0, TRACECTL_A_WINDOWS));
}

static void roles_that_cannot_work_are_refused(void **state)
{
	const uint32_t counted = TCTL_RULE_ROOT | TCTL_RULE_STAT;

	refused(MARK, 0, "a marker has no exit", .flags = TCTL_RULE_ROOT);
	refused(SUBJECT, 0, "only one of", .flags = TCTL_RULE_ROOT | TCTL_RULE_UNDER);
	refused(SUBJECT, 0, "needs events", .flags = TCTL_RULE_TRIGGER | TCTL_RULE_STAT);
	refused(SUBJECT, 0, "unknown", .flags = TCTL_RULE_BEGINS_SPAN);
	refused(SUBJECT, 0, "--slower-than", .flags = counted, .slower_than = 1);
	refused(SUBJECT " if arg1 && $duration > 1s", sizeof(SUBJECT " if arg1 && "),
		"wait for the exit", .flags = counted);
}

static void only_rules_of_the_batch_are_taken_over(void **state)
{
	begin();
	enable("u:/proc/self/exe:subjec*", .flags = TCTL_RULE_UNDER);
	enable(SUBJECT, .flags = TCTL_RULE_ROOT);
	enable(VISIT, .flags = TCTL_RULE_TRIGGER);
	stage_batch();
	batch_count_takeovers(batch);
	assert_int_equal(batch->ops[2].taken_over, 1);
	assert_int_equal(batch->ops[3].taken_over, 0);
}

static void an_older_module_is_named_as_the_obstacle(void **state)
{
	const struct {
		const char *rule, *words;
		struct tctl_rule_opts opts;
	} cases[] = {
		{ SUBJECT, "too old for --under", { .flags = TCTL_RULE_ROOT } },
		{ SUBJECT, "too old for --under", { .flags = TCTL_RULE_UNDER } },
		{ SUBJECT, "too old for --snapshot-on", { .flags = TCTL_RULE_TRIGGER } },
		{ SUBJECT, "too old for --by", { STAT, .value = "arg1" } },
		{ SUBJECT " until " VISIT, "too old for 'until'", {} },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		begin();
		tctl.features &= ~TRACECTL_FEATURE_QUESTIONS;
		expect_refusal(cases[i].rule, 0, cases[i].words, cases[i].opts);
	}
}

static void until_and_on_are_keywords_only_between_rules(void **state)
{
	static const struct {
		const char *text, *second, *on;
	} cases[] = {
		{ "u:until", NULL, "" },
		{ "u:f(until, on=arg1) if until && on", NULL, "" },
		{ "u:f if arg1 == \" until u:g on p\"", NULL, "" },
		{ "u:f if (int)until == 1 && (int)on", NULL, "" },
		{ "u:until\nuntil u:on\non\non", "", "on" },
		{ "u:f if until\nuntil u:g if on\non until", "if on", "until" },
		{ "u:f if (a) until u:g if (b) on p", "if(b)", "p" },
		{ "u:f if (int)on until u:g if (int)on\non $tid", "if(int) on", "$tid" },
		{ "u:f(a)until\tu:g( p = arg1,q )if q=='\\' on  x'on req -> id ",
		  "(p=arg1, q) if q=='\\' on  x'", "req->id" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rule *rule = rule_parse(cases[i].text);

		if (!rule)
			fail_msg("%s: %s", cases[i].text, tctl_last_error()->message);
		assert_string_equal(rule->until ? rule->until->text : "-", cases[i].second ?: "-");
		assert_string_equal(rule->on, cases[i].on);
		free(rule);
	}
}

static void errors_in_a_span_have_their_columns(void **state)
{
	/* The column is that of the caret, which is taken out. */
	static const char *const cases[][2] = {
		{ "u:f until^", "a rule starts with" },
		{ "u:f until ^g", "a rule starts with" },
		{ "u:f ^untilu:g", "expected" },
		{ "u:f(p) ^on p", "RULE until RULE on FIELD" },
		{ "u:f until u:g(p:^s7)", "no type" },
		{ "u:f until u:g ^until u:h", "only two sides" },
		{ "u:f until u:g on^", "the name of a field" },
		{ "u:f until u:g on p^, q", "one field" },
		{ "u:f until u:g on ^a2345678901234567890123456789012", "at most 31" },
		{ "u:f if arg1 until u:f ^if arg2", "only one rule" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int before = strcspn(cases[i][0], "^");
		char text[128];

		snprintf(text, sizeof(text), "%.*s%s", before, cases[i][0], cases[i][0] + before + 1);
		assert_int_equal(tctl_rule_check(text), -EINVAL);
		expect_error(before + 1, cases[i][1]);
	}
}

static void a_span_is_two_rules(void **state)
{
	stage(SUBJECT "(n=arg1, p=ret:ptr) until " VISIT "(arg2, p=arg1:ptr) on p", .slower_than = 9,
	      .sample = 3, .flags = TCTL_RULE_STACK | TCTL_RULE_UNDER);
	assert_int_equal(nr_ops, 2);
	assert_int_equal(span_of(0).pair, span_of(1).pair);

	assert_string_equal(fields_of(0), "n=di:s8 p=ax:ptr8,exit");
	assert_int_equal(span_of(0).flags, TRACECTL_SPAN_BEGINS | TRACECTL_SPAN_KEYED);
	assert_int_equal(span_of(0).key, 1);
	assert_int_equal(span_of(0).slower_than, 9);
	assert_null(find_in(ops[0], TRACECTL_A_SLOWER_THAN));
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_UNDER);
	assert_int_equal(u32_of(0, TRACECTL_A_SAMPLE), 3);
	assert_true(u32_of(0, TRACECTL_A_STACK) && site_has(0, TRACECTL_A_EXITS));
	assert_non_null(strstr(nla_get_string(find_in(ops[0], TRACECTL_A_TEXT)), ") until u:"));

	assert_string_equal(fields_of(1), "p=di:ptr8");
	assert_int_equal(span_of(1).flags, TRACECTL_SPAN_ENDS | TRACECTL_SPAN_KEYED);
	assert_int_equal(u32_of(1, TRACECTL_A_FLAGS), TRACECTL_RULE_ENTRY_ONLY);
	assert_true(site_has(1, TRACECTL_A_WINDOWS) && !site_has(1, TRACECTL_A_EXITS));
	assert_non_null(strstr(notes, "only the fields of its first rule"));
}

static void a_side_is_hit_at_the_exit_only_if_it_uses_it(void **state)
{
	static const char *const at_exit[] = { "(ret)", "(arg1 @exit)", " if $duration > 1us" };
	char text[128];

	for (size_t i = 0; i < ARRAY_SIZE(at_exit); i++) {
		snprintf(text, sizeof(text), SUBJECT "(*) until " VISIT "%s", at_exit[i]);
		stage(text);
		assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_ENTRY_ONLY);
		assert_int_equal(u32_of(1, TRACECTL_A_FLAGS), 0);
		assert_null(strstr(notes, "ignored"));
	}
	stage(SUBJECT "(ret) until " MARK);
	assert_string_equal(fields_of(0), "ret=ax:s4,extend,exit");
	stage(SUBJECT "(arg1 @exit) until " MARK);
	assert_int_equal(u32_of(0, TRACECTL_A_RET_TYPE), TRACECTL_RET_TYPE(TRACECTL_TYPE_SIGNED, 4));
	stage(MARK " until " SUBJECT, .slower_than = 1, .flags = TCTL_RULE_ENTRY_ONLY);
	assert_int_equal(span_of(0).slower_than, 1);
	assert_string_equal(notes, "");
}

static void spans_that_end_alike_share_a_rule(void **state)
{
	/* An operation begins with its type and its tag. */
	const size_t start = 2 * nla_total_size(sizeof(uint32_t));

	begin();
	enable(SUBJECT "(p=ret) until " VISIT "(p=arg1) if p != 0 on p", .slower_than = 5, .sample = 2,
	       .flags = TCTL_RULE_STACK | TCTL_RULE_UNDER);
	enable(MARK "(p=arg2) until  " VISIT " ( p = arg1 )if p!=0  on p", BY("p"),
	       .flags = TCTL_RULE_STAT | TCTL_RULE_NO_JUMPS);
	enable(MARK "(p=arg2) until " VISIT "(p=arg1) if p != 0");
	enable(MARK "(p=arg2) until " VISIT "(p=arg1) if p != 1 on p");
	stage_batch();
	assert_int_equal(nla_len(ops[1]), nla_len(ops[3]));
	assert_memory_equal(nla_data(ops[1]) + start, nla_data(ops[3]) + start, nla_len(ops[1]) - start);
	assert_true(u32_of(1, TRACECTL_A_FLAGS) & TRACECTL_RULE_NO_JUMPS);
	assert_int_not_equal(span_of(0).pair, span_of(4).pair);
	assert_int_not_equal(span_of(0).pair, span_of(6).pair);
}

static void a_span_to_the_next_hit_is_one_rule(void **state)
{
	stage(SUBJECT "(fd) until " SUBJECT " on fd");
	assert_int_equal(nr_ops, 1);
	assert_int_equal(span_of(0).flags,
			 TRACECTL_SPAN_BEGINS | TRACECTL_SPAN_ENDS | TRACECTL_SPAN_KEYED);
	refused(SUBJECT " until " SUBJECT, 0, "--sample", .sample = 2);
	refused(SUBJECT " until " SUBJECT, 0, "--under", .flags = TCTL_RULE_UNDER);
}

static void spans_that_cannot_work_are_refused(void **state)
{
#define SPAN(first, second) SUBJECT first " until " VISIT second " on p", \
			    sizeof(SUBJECT first " until " VISIT second " on ")
#define refused_span(...) refused(__VA_ARGS__)
	refused_span(SPAN("", "(p=arg1)"), "subject records no field 'p'");
	refused_span(SPAN("(p=arg1)", "(q=arg1)"), "visit records no field 'p'");
	refused_span(SPAN("(p=arg2:str)", "(p=arg1)"), "an integer in visit, but a str");
	refused_span(SPAN("(p=arg1:f32)", "(p=arg1:f64)"), "an f64 in visit, but an f32");
	refused(SUBJECT " until " VISIT, 0, "--max-rate", .max_rate = 1);
	refused(SUBJECT " until " VISIT, 0, "--sched", .flags = TCTL_RULE_SCHED);
	refused(SUBJECT " until " VISIT, 0, "--under cannot take a span", .flags = TCTL_RULE_ROOT);
	refused(SUBJECT " until " VISIT, 0, "--snapshot-on cannot", .flags = TCTL_RULE_TRIGGER);
	refused(SUBJECT " until " VISIT, 0, "begins at the entry", STAT, BY("ret"));
	refused(SUBJECT " until " VISIT "(ret)", sizeof(SUBJECT " until " VISIT "("), "--entry-only",
		.flags = TCTL_RULE_ENTRY_ONLY);
}

static void keys_are_the_visible_fields_in_their_order(void **state)
{
	stage(SUBJECT "(name=arg2:str16, arg3:x32, spare=arg4) if arg5 > 1", STAT,
	      BY("arg3", "ret", "$comm", "name", "fd", "arg2:str8"));
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_STAT | TRACECTL_RULE_GROUP);
	assert_string_equal(fields_of(0),
			    "arg3=dx:x4 ret=ax:s4,extend,exit $comm=comm:str16 name=si:str16 fd=di:s4,extend arg2:str8=si:str8 r8:s8");
	assert_null(find_in(ops[0], TRACECTL_A_VALUE));
	assert_non_null(strstr(notes, "are ignored"));

	stage(SUBJECT "(*)", STAT, BY("size"));
	assert_string_equal(fields_of(0), "size=dx:u8");
	assert_string_equal(notes, "");
}

static void keys_keep_the_labels_of_enums(void **state)
{
	static const char *const keys[] = { "node->color", "wanted", "ret" };
	struct tracectl_label label;

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		stage(i % 2 ? VISIT "(*)" : VISIT, STAT, BY("count", keys[i]));
		assert_int_equal(nla_memcpy(&label, find_in(ops[0], TRACECTL_A_LABELS), sizeof(label)),
				 sizeof(label));
		assert_int_equal(label.fields, 1 << 1);
	}
}

static void a_stack_is_a_key_without_a_field(void **state)
{
	stage(SUBJECT, STAT, BY("$stack"), .stack_size = 100);
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_STAT | TRACECTL_RULE_GROUP);
	assert_int_equal(u32_of(0, TRACECTL_A_STACK), 104);
	assert_string_equal(fields_of(0), "");
	assert_false(site_has(0, TRACECTL_A_WINDOWS));
	assert_string_equal(notes, "");
}

static void a_value_needs_no_exit_of_itself(void **state)
{
	stage(SUBJECT "(n=arg3:u32)", STAT, BY("arg1"), .value = "n");
	assert_string_equal(fields_of(0), "arg1=di:s8 dx:u4");
	assert_int_equal(u32_of(0, TRACECTL_A_VALUE), 1);
	assert_true(u32_of(0, TRACECTL_A_FLAGS) & TRACECTL_RULE_ENTRY_ONLY);
	assert_false(site_has(0, TRACECTL_A_EXITS));
	assert_string_equal(notes, "");

	stage(SUBJECT, STAT, BY("arg1", "ret"), .value = "arg1");
	assert_string_equal(fields_of(0), "arg1=di:s8 ret=ax:s4,extend,exit");
	assert_int_equal(nla_get_u32(find_in(ops[0], TRACECTL_A_VALUE)), 0);
	assert_true(site_has(0, TRACECTL_A_EXITS));
	stage(SUBJECT " if ret < 0", STAT, .value = "arg1");
	assert_true(site_has(0, TRACECTL_A_EXITS));
	stage(SUBJECT, STAT, .value = "arg1", .slower_than = 1);
	assert_true(site_has(0, TRACECTL_A_EXITS));
}

static void a_counted_span_records_its_keys(void **state)
{
	stage(SUBJECT "(p=arg2, n=arg3, k=arg1) until " VISIT "(p=arg1) on p", STAT,
	      BY("k", "$stack", "$tid"), .value = "n");
	assert_string_equal(fields_of(0), "k=di:s8 $tid=tid:u4 n=dx:s8 p=si:s8");
	assert_int_equal(u32_of(0, TRACECTL_A_FLAGS), TRACECTL_RULE_ENTRY_ONLY);
	assert_int_equal(span_of(0).flags, TRACECTL_SPAN_BEGINS | TRACECTL_SPAN_KEYED |
			 TRACECTL_SPAN_STAT | TRACECTL_SPAN_BY_STACK | TRACECTL_SPAN_VALUE);
	assert_int_equal(span_of(0).by, 3);
	assert_int_equal(span_of(0).value, 2);
	assert_int_equal(span_of(0).key, 3);
	assert_null(find_in(ops[0], TRACECTL_A_VALUE));
	assert_string_equal(notes, "");
}

static void bad_keys_are_refused_without_a_column(void **state)
{
	refused(SUBJECT, 0, "are for stat", BY("arg1"));
	refused(SUBJECT, 0, "'arg1' twice", STAT, BY("arg1", "ret", "arg1"));
	refused(SUBJECT, 0, "'$stack' twice", STAT, BY("$stack", "$stack"));
	refused(SUBJECT, 0, "it is empty", STAT, BY(""));
	refused(SUBJECT, 0, "--by '$nope': no variable", STAT, BY("$nope"));
	refused(SUBJECT, 0, "but 'arg2' follows", STAT, BY("arg1 arg2"));
	refused(VISIT, 0, "name it in the rule", STAT, BY("node->a_member_with_a_long_name->id"));
	refused(SUBJECT " if fd", 0, "--by 'node' does not fit " SUBJECT ": ", STAT, BY("node"));
	refused(VISIT, 0, "--by 'node->nope' does not fit", STAT, BY("node->nope"));
	refused(MARK, 0, "a marker has none", STAT, BY("ret"));
	refused(SUBJECT, 0, "--entry-only", .flags = TCTL_RULE_STAT | TCTL_RULE_ENTRY_ONLY, BY("ret"));
	refused(SUBJECT, 0, "this is a floating-point", STAT, .value = "ratio");
	refused(SUBJECT, 0, "this is a string", STAT, .value = "path");
	refused(SUBJECT, 0, "a stack is no number", STAT, .value = "$stack");
	refused(SUBJECT, 0, "--sched", .flags = TCTL_RULE_STAT | TCTL_RULE_SCHED, .value = "arg1");
}

static void a_grouped_rule_has_at_most_31_fields(void **state)
{
	const char *keys[TRACECTL_MAX_FIELDS + 1] = {};
	char names[TRACECTL_MAX_FIELDS][16];

	for (int i = 0; i < TRACECTL_MAX_FIELDS; i++) {
		snprintf(names[i], sizeof(names[i]), "arg%d", i + 1);
		keys[i] = names[i];
	}
	refused(SUBJECT, 0, "at most 31 keys", STAT, .by = keys);
	stage(SUBJECT " if arg2", STAT, .by = keys + 1, .value = "arg3");
	assert_int_equal(nla_len(find_in(ops[0], TRACECTL_A_FIELDS)), 31 * sizeof(struct tracectl_field));
	refused(SUBJECT " if arg1", 0, "at most 31 fields", STAT, .by = keys + 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_root_keeps_its_exits),
		cmocka_unit_test(a_user_root_brings_unwinders),
		cmocka_unit_test(a_trigger_stays_a_trap),
		cmocka_unit_test(roles_that_cannot_work_are_refused),
		cmocka_unit_test(only_rules_of_the_batch_are_taken_over),
		cmocka_unit_test(an_older_module_is_named_as_the_obstacle),
		cmocka_unit_test(until_and_on_are_keywords_only_between_rules),
		cmocka_unit_test(errors_in_a_span_have_their_columns),
		cmocka_unit_test(a_span_is_two_rules),
		cmocka_unit_test(a_side_is_hit_at_the_exit_only_if_it_uses_it),
		cmocka_unit_test(spans_that_end_alike_share_a_rule),
		cmocka_unit_test(a_span_to_the_next_hit_is_one_rule),
		cmocka_unit_test(spans_that_cannot_work_are_refused),
		cmocka_unit_test(keys_are_the_visible_fields_in_their_order),
		cmocka_unit_test(keys_keep_the_labels_of_enums),
		cmocka_unit_test(a_stack_is_a_key_without_a_field),
		cmocka_unit_test(a_value_needs_no_exit_of_itself),
		cmocka_unit_test(a_counted_span_records_its_keys),
		cmocka_unit_test(bad_keys_are_refused_without_a_column),
		cmocka_unit_test(a_grouped_rule_has_at_most_31_fields),
	};
	int failed;

	symbols = sym_context_new();
	failed = cmocka_run_group_tests(tests, NULL, end);
	sym_context_free(symbols);
	return failed;
}
