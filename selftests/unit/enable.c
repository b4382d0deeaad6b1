// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which rules are sent with windows, and which options get a note. The message is for a
 * pretended module, and is not sent.
 */
#include <linux/genetlink.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <cmocka.h>

#include "lib/control/notes.h"

#define FUNCTION(name, code)							\
	asm(".pushsection .text; .type " #name ", @function; " #name ": " code	\
	    "; .size " #name ", . - " #name "; .popsection")

FUNCTION(simple, "push %rbp; mov %rdi, %rax; pop %rbp; ret");
/* The window of each of these exits holds three branches, which makes it large. */
FUNCTION(many_exits, "mov $1, %eax; .rept 1024; jz 1f; clc; jz 1f; jz 1f; ret; 1: clc; .endr; ud2");

struct sent {
	uint32_t flags;		/* TRACECTL_RULE_* */
	int windows, refusals;
	size_t size;		/* of the operation */
};

static void count_windows(const struct nlattr *attr, struct sent *sent)
{
	const struct tracectl_window *window;
	int at = 0;

	for (; attr && at < nla_len(attr); at += window->size) {
		window = nla_data(attr) + at;
		sent->windows += !window->reason;
		sent->refusals += !!window->reason;
	}
	assert_int_equal(at, attr ? nla_len(attr) : 0);
}

static struct nlattr *find_in(const struct nlattr *nest, int type)
{
	return nla_find(nla_data(nest), nla_len(nest), type);
}

static struct sent stage(uint32_t module_flags, const char *probe, uint32_t rule_flags)
{
	struct tctl_rule_opts opts = { .size = sizeof(opts), .flags = rule_flags };
	struct tctl tctl = {
		.module.flags = module_flags, .family = 100, .features = TRACECTL_FEATURE_VALUES,
	};
	struct tctl_batch *batch = tctl_batch_new(&tctl);
	struct sent sent = { 0 };
	struct nlattr *op;
	struct rule *rule;
	char text[128];

	snprintf(text, sizeof(text), "u:/proc/self/exe:%s", probe);
	rule = rule_parse(text);
	assert_int_equal(tctl_batch_create(batch, "s", NULL), 0);
	assert_int_equal(tctl_batch_enable(batch, "s", text, &opts), 1);
	batch->symbols = sym_context_new();
	if (stage_enable(batch, 1, rule))
		fail_msg("%s", tctl_last_error()->message);

	op = nlmsg_find_attr(nlmsg_hdr(batch->message), GENL_HDRLEN, TRACECTL_A_OP);
	sent.size = op->nla_len;
	sent.flags = nla_get_u32(find_in(op, TRACECTL_A_FLAGS));
	count_windows(find_in(find_in(op, TRACECTL_A_SITE), TRACECTL_A_WINDOWS), &sent);

	stage_discard(batch);
	tctl_batch_free(batch);
	free(rule);
	return sent;
}

static void only_rules_on_registers_get_windows(void **state)
{
	static const struct {
		const char *probe;
		uint32_t flags;
		int windows;
	} cases[] = {
		{ "simple", 0, 2 },
		{ "simple", TCTL_RULE_ENTRY_ONLY, 1 },
		{ "simple", TCTL_RULE_STAT, 2 },
		{ "simple(arg1, arg6:x32) if arg2 > 3 && ret != 0", 0, 2 },
		{ "simple(arg1:be16, arg2 @exit, $pid, $comm) if $duration > 1ms", 0, 2 },
		{ "simple($uid)", 0, 0 },
		{ "simple(arg7)", 0, 0 },
		{ "simple(*(arg1))", 0, 0 },
		{ "simple(arg1:str)", 0, 0 },
		{ "simple(arg1:f64)", 0, 0 },
		{ "simple(ret:f64)", 0, 0 },
		{ "simple if *(arg1) == 1", 0, 0 },
		{ "simple", TCTL_RULE_STACK, 0 },
		{ "simple", TCTL_RULE_URETPROBE, 0 },
		{ "simple", TCTL_RULE_NO_JUMPS, 0 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct sent sent = stage(TCTL_MODULE_JUMPS, cases[i].probe, cases[i].flags);

		assert_int_equal(sent.windows, cases[i].windows);
		assert_int_equal(sent.refusals, 0);
		assert_int_equal(!(sent.flags & TRACECTL_RULE_NO_JUMPS),
				 !(cases[i].flags & TCTL_RULE_NO_JUMPS));
	}
}

static void an_older_module_hears_nothing_of_jumps(void **state)
{
	assert_int_equal(stage(0, "simple", 0).windows, 0);
	assert_int_equal(stage(0, "simple", TCTL_RULE_NO_JUMPS).flags, 0);
}

/* Returns the error that a module of the first release causes, or "" if there is none. */
static const char *refusal_by_first_release(const char *text, uint32_t flags)
{
	struct tctl_rule_opts opts = { .size = sizeof(opts), .flags = flags };
	struct tctl tctl = { .family = 100 };
	struct tctl_batch *batch = tctl_batch_new(&tctl);
	struct rule *rule = rule_parse(text);
	int err;

	assert_int_equal(tctl_batch_create(batch, "s", NULL), 0);
	assert_int_equal(tctl_batch_enable(batch, "s", text, &opts), 1);
	batch->symbols = sym_context_new();
	err = stage_enable(batch, 1, rule);
	stage_discard(batch);
	tctl_batch_free(batch);
	free(rule);
	return err ? tctl_last_error()->message : "";
}

static void an_older_module_is_named_as_the_obstacle(void **state)
{
	static const char *const rules[] = {
		"sys:read", "t:sched:*", "line:a.c:1", "u:/proc/self/exe:simple($pid)",
		"u:/proc/self/exe:simple(arg1:be16)", "u:/proc/self/exe:simple(arg1:str[ret])",
	};

	for (size_t i = 0; i < sizeof(rules) / sizeof(*rules); i++)
		assert_non_null(strstr(refusal_by_first_release(rules[i], 0), "upgrade the module"));
	assert_non_null(strstr(refusal_by_first_release("k:f", TCTL_RULE_SCHED), "--sched"));
	/* Members are only offsets and loads, which any module can follow. */
	assert_string_equal(refusal_by_first_release("u:/proc/self/exe:collect_note(message[1])", 0), "");
}

static void the_most_exits_fit_one_operation(void **state)
{
	struct sent sent = stage(TCTL_MODULE_JUMPS, "many_exits", 0);

	assert_int_equal(sent.windows + sent.refusals, 1 + TRACECTL_MAX_EXITS);
	assert_in_range(sent.windows, 500, TRACECTL_MAX_EXITS - 100);
	assert_in_range(sent.size, 45000, STAGE_OP_SIZE);
}

static void collect_note(void *notes, enum tctl_level level, int op, const char *message)
{
	strcat(notes, message);
}

/* Returns the notes on the options of one or two rules, in a static buffer. */
static const char *notes_on(struct tctl_rule_opts opts, const char *first, const char *second)
{
	static char notes[1024];
	struct tctl tctl = { .opts = { .message = collect_note, .context = notes } };
	struct tctl_batch *batch = tctl_batch_new(&tctl);
	const char *rules[2] = { first, second };

	notes[0] = '\0';
	opts.size = sizeof(opts);
	for (int i = 0; i < 2 && rules[i]; i++) {
		struct rule *rule = rule_parse(rules[i]);

		assert_int_equal(tctl_batch_enable(batch, "s", rules[i], &opts), i);
		batch->ops[i].kind = rule->probe.kind;
		free(rule);
	}
	note_ignored_options(batch);
	tctl_batch_free(batch);
	return notes;
}

static void an_option_that_suits_no_rule_gets_a_note(void **state)
{
	static const struct {
		struct tctl_rule_opts opts;
		const char *first, *second, *note;
	} cases[] = {
		{ { .flags = TCTL_RULE_ENTRY_ONLY }, "usdt:a:b", NULL, "--entry-only is ignored" },
		{ { .flags = TCTL_RULE_ENTRY_ONLY }, "usdt:a:b", "u:f", NULL },
		{ { .flags = TCTL_RULE_URETPROBE }, "k:f", "usdt:a:b", "--uretprobe is ignored" },
		{ { .flags = TCTL_RULE_URETPROBE }, "u:f", "k:f", NULL },
		{ { .flags = TCTL_RULE_URETPROBE | TCTL_RULE_ENTRY_ONLY }, "u:f", NULL, "--uretprobe" },
		{ { .flags = TCTL_RULE_NO_JUMPS }, "k:f", NULL, "--no-jumps is ignored" },
		{ { .flags = TCTL_RULE_NO_JUMPS }, "usdt:a:b", NULL, NULL },
		{ { .slower_than = 5 }, "u:f", "usdt:a:b", "--slower-than is ignored" },
		{ { .slower_than = 5 }, "u:f", "k:f", NULL },
		{ { .stack_size = 64 }, "u:f", NULL, "stack size is ignored" },
		{ { .stack_size = 64, .flags = TCTL_RULE_STACK }, "k:f", NULL, NULL },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *notes = notes_on(cases[i].opts, cases[i].first, cases[i].second);

		if (!strstr(notes, cases[i].note ?: "") || (!cases[i].note && *notes))
			fail_msg("case %zu gave '%s'", i, notes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_rules_on_registers_get_windows),
		cmocka_unit_test(an_older_module_hears_nothing_of_jumps),
		cmocka_unit_test(an_older_module_is_named_as_the_obstacle),
		cmocka_unit_test(the_most_exits_fit_one_operation),
		cmocka_unit_test(an_option_that_suits_no_rule_gets_a_note),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
