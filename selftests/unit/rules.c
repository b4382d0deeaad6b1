// SPDX-License-Identifier: GPL-2.0-only
/* The rule language: lib/rule. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "rule_sites.h"
#include "program_text.h"

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

static struct program program;
static const struct tracectl_field *const fields = program.fields;
static const struct tracectl_test *const tests = program.tests;

static int try(const char *text, unsigned int flags)
{
	struct rule *rule = rule_parse(text);
	int err = rule ? compile_here(rule, flags, &program) : -1;

	free(rule);
	return err;
}

static void compile(const char *text)
{
	if (try(text, 0))
		fail_msg("%s: %s", text, tctl_last_error()->message);
}

static void probes_split_into_parts(void **state)
{
	static const struct {
		const char *text, *file, *provider, *name, *rest;
		bool literal;
	} cases[] = {
		{ "k:vfs_*", "-", "-", "vfs_*", "", false },
		{ " k:ext4:*\tif arg1", "ext4", "-", "*", "if arg1", false },
		{ "u:ns::Widget::draw(*)", "-", "-", "ns::Widget::draw", "(*)", false },
		{ "u:libstdc++:std::*", "libstdc++", "-", "std::*", "", false },
		{ "u:\"Vec::operator*(int)\"", "-", "-", "Vec::operator*(int)", "", true },
		{ "u:\"/opt/my app/a:\\\"b\":main ()", "/opt/my app/a:\"b", "-", "main", "()", false },
		{ "u:f[[:digit:]]", "-", "-", "f[[:digit:]]", "", false },
		{ "u:f[abi:cxx11]", "-", "-", "f[abi:cxx11]", "", false },
		{ "u:net/http.(*conn).serve(arg1)", "-", "-", "net/http.(*conn).serve", "(arg1)", false },
		{ "u:./a.out:0x1139", "./a.out", "-", "-", "", false },
		{ "usdt:python:gc__*", "-", "python", "gc__*", "", false },
		{ "usdt:libc:*:*", "libc", "*", "*", "", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rule *rule = rule_parse(cases[i].text);

		assert_non_null(rule);
		assert_string_equal(rule->probe.file ?: "-", cases[i].file);
		assert_string_equal(rule->probe.provider ?: "-", cases[i].provider);
		assert_string_equal(rule->probe.name ?: "-", cases[i].name);
		assert_string_equal(rule->text, cases[i].rest);
		assert_int_equal(rule->probe.name_literal, cases[i].literal);
		assert_int_equal(rule->probe.address, rule->probe.name ? 0 : 0x1139);
		free(rule);
	}
}

/* A ^ stands before the column that the error must name. */
static void errors_mark_their_column(void **state)
{
	static const char *const cases[][2] = {
		{ "^", "starts with" }, { "^read", "starts with" }, { "u:^", "missing" },
		{ "u:libc:^(arg1)", "missing" }, { "u:a:b^:c", "too many" }, { "usdt:a^", "too few" },
		{ "u:^\"f", "never closed" }, { "u:\"f\"^g", "whole part" }, { "k:^0xffff", "by name" },
		{ "u:a:^0x12g", "not an address" }, { "u:f ^when", "'(' or 'if'" },
		{ "u:f(arg1^", "rule ends" }, { "u:f(arg1,^)", "expected argN" },
		{ "u:f(^arg0)", "count from" }, { "u:f(^arg99999999999)", "count from" },
		{ "u:f(^paht)", "path" }, { "u:f(arg1:^int)", "no type" },
		{ "u:f(arg1:^s24)", "no type" }, { "u:f(arg1:^bytes0)", "length" },
		{ "u:f(arg1:^bytes1025)", "length" }, { "u:f(arg1, ^arg1:str)", "two fields" },
		{ "u:f(^ret=arg1)", "only a result" }, { "u:f(*^+)", "expected argN" },
		{ "u:f(^a2345678901234567890123456789012=arg1)", "at most 31" },
		{ "u:f(*(arg1+^0x80000000))", "offset" },
		{ "u:f if^", "rule ends" }, { "u:f if arg1 ^= 1", "one of" },
		{ "u:f if arg1 > ^4k", "not a number" }, { "u:f if arg1 == ^0644", "octal" },
		{ "u:f if arg1 > ^18446744073709551616", "64 bits" },
		{ "u:f if arg1 > ^-9223372036854775809", "64 bits" },
		{ "u:f if arg1 == ^-EFOO", "errno name" }, { "u:f if ^1 == 1", "constant" },
		{ "u:f if (arg1 > 1^", "')'" }, { "u:f if arg1 > 1 ^and arg2", "'&&'" },
		{ "u:f if arg1 == ^\"a\\x00\"", "NUL" }, { "u:f(fd=arg1) if ^df == 1", "use fd, argN" },
		{ "u:f(p=arg1:str) if p == ^5", "quotes" }, { "u:f if ^arg1 < \"a\"", "==, != and ~" },
		{ "u:f if arg1 ~ ^5", "glob" }, { "u:f if ^arg1:s32 == \"a\"", "not a str" },
		{ "u:f if ^arg1 > 1.5", ":f64" }, { "u:f if ^arg1:f64 & 1", "integers" },
		{ "u:f if ^arg1:bytes4 == 1", "bytes" }, { "u:f if arg1 == ^arg2:f32", "two fields" },
		{ "u:f if arg1:str2 == ^\"abc\"", "strN" },
		{ "u:f(arg1:str1024, arg2:str1024, arg3:str1024, arg4:str1024, ^arg5:str)", "add up" },
		{ "usdt:a:b(^ret)", "no ret" }, { "usdt:a:b(^arg3)", "no argument 3" },
		{ "u:visit(node->^nmae)", "struct node" }, { "u:visit(node->^colour)", "color" },
		{ "u:visit(^nod->id)", "node" }, { "u:visit(count->^id)", "no members" },
		{ "u:visit(node->uses->^counter)", "write .counter" }, { "u:visit(^*node)", "whole" },
		{ "u:visit(node->unseen->^x)", "declared" }, { "u:visit(node->opaque->^x)", "struct NAME" },
		{ "u:visit(node->sizes^[4])", "no element 4" }, { "u:visit(count^[1])", "neither" },
		{ "u:visit(^&node->level)", "bit field" }, { "u:visit(^&count)", "no address" },
		{ "u:visit(((^struct nod *)arg1)->id)", "nod" }, { "u:visit(node->^)", "a member" },
		{ "u:visit(*(arg1)->opaque.^x)", "no members" }, { "u:visit(^node->half:ipv4)", "fewer" },
		{ "u:visit(b=node->flag, ^c=b:f32)", "no float" }, { "u:visit(^node->level:be16)", "fewer" },
		{ "u:visit(^node->id:f32)", "no float" }, { "u:visit(^node->opaque:bytes)", "size" },
		{ "u:visit(node->name:str[^node])", "integer" }, { "u:visit(count:u8[^1])", "only str" },
		{ "u:visit(count ^@entry)", "only @exit" }, { "u:visit(count @exit^:u8)", "before" },
		{ "u:visit(a=b, b=^a)", "each other" }, { "u:visit(^$ppid)", "no variable" },
		{ "u:visit if wanted == ^GREN", "GREEN" }, { "u:visit if count > ^5ms", "$duration" },
		{ "u:visit if $duration > ^1.5", "unit" }, { "u:visit if ^count == \"a\"", "not a str" },
		{ "u:visit if $comm == ^\"seventeen-letters\"", "16 bytes" },
		{ "u:visit if node->word:ipv4 == ^\"10.1\"", "10.0.0.1" },
		{ "u:visit if ^node:sockaddr == \"a\"", "cannot be compared" },
		{ "usdt:a:b(^arg1 @exit)", "no @exit" }, { "usdt:a:b if ^$duration", "no $duration" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct tctl_error *error = tctl_last_error();
		const char *marked = cases[i][0];
		unsigned int at = strcspn(marked, "^");
		char text[128];

		snprintf(text, sizeof(text), "%.*s%s", at, marked, marked + at + 1);
		if (!try(text, 0) || error->column != at + 1 ||
		    !strstr(error->message, cases[i][1]))
			fail_msg("%s: column %u: %s", marked, error->column, error->message);
	}
}

static void repeat(const char *start, const char *format, int count, const char *end, bool fits)
{
	char text[4096];
	int length = sprintf(text, "%s", start);

	for (int i = 0; i < count; i++)
		length += sprintf(text + length, format, i + 1);
	sprintf(text + length, "%s", end);
	assert_int_equal(!try(text, 0), fits);
}

static void bounds_are_exact(void **state)
{
	for (int over = 0; over < 2; over++) {
		repeat("u:f(", "f%d=arg1,", TRACECTL_MAX_FIELDS - 1 + over, "arg2)", !over);
		repeat("u:f if ", "arg%d||", TRACECTL_MAX_FIELDS - 1 + over, "ret", !over);
		repeat("u:f if ", "arg1==%d||", TRACECTL_MAX_TESTS - 1 + over, "ret", !over);
		repeat("u:f if ", "!", RULE_MAX_DEPTH + over, "ret", !over);
		repeat("u:f if arg1~'", "a", TRACECTL_MAX_STRINGS - 1 + over, "'", !over);
		repeat("u:visit(n=node", "->next", RULE_MAX_STEPS + over, ")", !over);
	}
}

static const char *text_of_program(void)
{
	static char text[4096];
	FILE *out = fmemopen(text, sizeof(text), "w");

	text[0] = '\0';
	print_program(out, &program);
	fclose(out);
	return text;
}

static void first_release_rules_compile_as_they_did(void **state)
{
	FILE *file = fopen("first_rules.txt", "r");
	unsigned int count = 0;
	char line[1024];

	assert_non_null(file);
	while (fgets(line, sizeof(line), file)) {
		char *rest = line, *rule = strsep(&rest, "\t\n"), *expected = strsep(&rest, "\n");

		if (*line == '#')
			continue;
		if (try(rule + 2, atoi(rule)))
			fail_msg("%s: %s", rule, tctl_last_error()->message);
		if (strcmp(text_of_program(), expected))
			fail_msg("%s gives %s, not %s", rule, text_of_program(), expected);
		count++;
	}
	assert_int_equal(count, 400);
	fclose(file);
}

/* program_text.h explains the notation. */
static void names_become_offsets_and_loads(void **state)
{
	static const char *const cases[][2] = {
		{ "(count, node->id, node->name, node->tag)",
		  "count=dx:s4,extend node->id=di>0:s4,extend node->name=di+8>0:str256 node->tag=di+25:str6 -> s4" },
		{ "(node->flag, node->level, node->half, node->uses)",
		  "node->flag=di+24{0+1}>0:u1,bits node->level=di+24{1+5}>0:s1,extend,bits node->half=di+32>0:s2,extend node->uses=di+36>0:s4,extend -> s4" },
		{ "(node->sizes[2], &node->sizes, node->sizes[count])",
		  "node->sizes[2]=di+56>0:s8,extend &node->sizes=di+40:ptr8 dx:s4,extend node->sizes[count]=di+40[#2*8]>0:s8,extend -> s4" },
		{ "(((struct node *)node->opaque)->id, (char)count)",
		  "id=di+72>0>0:s4,extend (char)count=dx:s1,extend -> s4" },
		{ "(n=node->next->next->next->next->next->next->next->next->id)",
		  "di+16>16>16>16>16:ptr8 #0>16>16>16>0:ptr8 n=#1>0:s4,extend -> s4" },
		{ "(node->a_member_with_a_long_name->next->id)",
		  "next->id=di+96>16>0>0:s4,extend -> s4" },
		{ "(node->word:be32, a=node->word:ipv4, node->opaque:sockaddr)",
		  "node->word=di+32>0:u4,swap a=di+32>0:ipv4_4 node->opaque=di+72>0:sockaddr110 -> s4" },
		{ "(node->uses:bytes, node->name:str[count], arg1:bytes16[arg3])",
		  "node->uses=di+36:bytes4 dx:s4,extend node->name=di+8[#1*1]>0:str256,length arg1=di[#1*1]:bytes16,length -> s4" },
		{ "(code=*(status) @exit, count @exit, node->name:str[ret])",
		  "cx:ptr8 code=#0>0:s4,extend,exit dx:s4,extend count=#2:s4,extend,exit di:ptr8 ax:s4,extend,exit node->name=#4+8[#5*1]>0:str256,exit,length -> s4" },
		{ "(n=node:x64, n->id, count=count:u8)",
		  "n=di:x8 n->id=di>0:s4,extend count=dx:u1 -> s4" },
		{ "(n=*(status):be32, again=n @exit, data=arg1:bytes[n] @exit)",
		  "n=cx>0:u4,swap cx:ptr8 again=#1>0:u4,exit,swap di:s8 data=#3[#0*1]:bytes256,exit,length -> s4" },
		{ "(arg1->id, *(arg4), *arg4)",
		  "arg1->id=di>0:s4,extend *(arg4)=cx>0:s8,extend *arg4=cx>0:s4,extend -> s4" },
		{ "($pid, $comm) if $duration >= 1.5ms",
		  "$pid=pid:u4 $comm=comm:str16 duration:u8,exit #2>=1500000?yes:no -> s4" },
		{ " if wanted == BLUE || GREEN < node->color",
		  "si:s4,extend di+4>0:s4,extend #0==-1?yes:1 #1>4?yes:no -> s4" },
		{ " if arg2 == BLUE && ret != RED",
		  "si:s4,extend ax:s4,extend,exit #0==-1?1:no #1!=0?yes:no -> s4" },
		{ "(node->word:be32) if node->word == 80 && node->half",
		  "node->word=di+32>0:u4,swap di+32>0:s2,extend #0==80?1:no #1!=0?yes:no -> s4" },
		{ " if node->name && node->name ~ 'a*' && node->level == -1",
		  "di+8>0:ptr8 di+8>0:str256 di+24{1+5}>0:s1,extend,bits #0!=0?1:no #1~'a*'?2:no #2==-1?yes:no -> s4" },
		{ " if node->word:ipv4 == '1.2.3.4' && ((struct node *)arg1)->weight > 0",
		  "di+32>0:ipv4_4 di+88>0:f4 #0==67305985?1:no #1>0?yes:no -> s4" },
		{ "(*) if node->id == count && *status == -ENOENT",
		  "node=di:ptr8 wanted=si:s4,extend count=dx:s4,extend status=cx:ptr8 di>0:s4,extend cx>0:s4,extend #4==#2?1:no #5==-2?yes:no -> s4" },
	};
	char text[256];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		snprintf(text, sizeof(text), "u:visit%s", cases[i][0]);
		compile(text);
		if (strcmp(text_of_program(), cases[i][1]))
			fail_msg("%s gives %s", text, text_of_program());
	}
}

static void enums_get_labels(void **state)
{
	static const struct {
		uint64_t value;
		const char *name;
	} wanted[] = { { 0, "RED" }, { 4, "GREEN" }, { -1, "BLUE" } };
	const char *at = program.labels;

	compile("u:visit(count, wanted, node->color, shown=wanted:x32)");
	for (size_t i = 0; i < 2 * ARRAY_SIZE(wanted); i++) {
		const struct tracectl_label *label = (const void *)at;

		assert_int_equal(label->fields, i < ARRAY_SIZE(wanted) ? 0 : 0x6);
		assert_int_equal(label->value, wanted[i % ARRAY_SIZE(wanted)].value);
		assert_string_equal(label->name, wanted[i % ARRAY_SIZE(wanted)].name);
		at += label->size;
	}
	assert_ptr_equal(at, program.labels + program.labels_size);
	compile("u:visit(*)");
	assert_ptr_equal(at, program.labels + program.labels_size);
	compile("u:visit(count, ret:s32)");
	assert_int_equal(program.labels_size, 0);
}

static void only_names_and_types_need_values(void **state)
{
	static const char *const cases[] = {
		"-u:f", "-u:f(*)", "-u:f(n=*(arg1+8):u8, ret) if n == ENOENT && $pid > 1",
		"-u:f(arg2:str[ret], *(arg3) @exit) if $duration > 1s", "+u:f(n)", "+u:f(n=n)",
		"+u:f(arg1->n)", "+u:f(*arg1)", "+u:f((int)arg1)", "+u:f if arg1 == PUT", "+sys:read",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct rule *rule = rule_parse(cases[i] + 1);

		assert_int_equal(rule->needs_values, *cases[i] == '+');
		free(rule);
	}
}

static void fields_say_where_and_what(void **state)
{
	compile("u:f(arg1, path=arg2:str, *( *(arg3+8) - 0x10 ):u16, arg7:s32, arg2:f32)");
	assert_int_equal(program.nr_fields, 5);
	assert_true(fields[0].base == TRACECTL_REG_DI && fields[0].size == 8);
	assert_true(fields[1].type == TRACECTL_TYPE_STR && !strcmp(fields[1].name, "path"));
	assert_string_equal(fields[2].name, "*(*(arg3+8)-0x10)");
	assert_true(fields[2].base == TRACECTL_REG_DX && fields[2].value == 8 &&
		    fields[2].loads == 2 && fields[2].offset[0] == -16 && !fields[2].offset[1] &&
		    fields[2].size == 2 && !fields[2].flags);
	assert_true(fields[3].base == TRACECTL_REG_SP && fields[3].value == 8 &&
		    fields[3].loads == 1 && fields[3].size == 4 &&
		    fields[3].flags == TRACECTL_FIELD_EXTEND);
	assert_true(fields[4].base == TRACECTL_REG_XMM0 + 1 && fields[4].size == 4);
	compile("u:f(*(arg2):f64)");
	assert_true(fields[0].base == TRACECTL_REG_SI && fields[0].type == TRACECTL_TYPE_FLOAT);
}

static void a_plain_result_costs_no_field(void **state)
{
	compile("u:f(ret:s32)");
	assert_true(!program.nr_fields && program.ret_type == (TRACECTL_TYPE_SIGNED | 4 << 8));
	compile("u:f(ret:str)");
	assert_true(program.nr_fields == 1 && fields[0].flags == TRACECTL_FIELD_AT_EXIT);
	compile("u:f(ret:s32) if ret < 0");
	assert_true(fields[0].size == 4 && (fields[0].flags & TRACECTL_FIELD_HIDDEN));
	assert_true(try("u:f(ret)", TRACECTL_RULE_ENTRY_ONLY));
}

static void prototypes_name_and_type_fields(void **state)
{
	compile("u:f(*) if arg1 == -1 && size > 4 && path != 0");
	assert_true(program.nr_fields == 5 && !strcmp(fields[2].name, "ratio"));
	assert_true(tests[0].left == 0 && tests[1].left == 3 &&
		    fields[4].type == TRACECTL_TYPE_PTR);
	assert_int_equal(program.ret_type, TRACECTL_TYPE_SIGNED | 4 << 8);
	compile("u:f(*, ret:errno, path=arg2:ptr)");
	assert_true(program.nr_fields == 4 && program.ret_type == (TRACECTL_TYPE_ERRNO | 4 << 8));
	assert_false(try("u:f(*) if fd > 2", TRACECTL_RULE_STAT));
	assert_true(program.nr_fields == 1 && (fields[0].flags & TRACECTL_FIELD_HIDDEN));
}

static void markers_keep_the_width_of_their_note(void **state)
{
	compile("usdt:a:b");
	assert_true(program.nr_fields == 2 && fields[0].size == 4);
	compile("usdt:a:b(arg1:s64, arg2:str)");
	assert_true(fields[0].size == 4 && (fields[0].flags & TRACECTL_FIELD_EXTEND));
	compile("usdt:a:b()");
	assert_int_equal(program.nr_fields, 0);
}

static void constants_suit_their_field(void **state)
{
	static const struct {
		const char *text;
		uint64_t value;
		unsigned int size;
	} cases[] = {
		{ "u:f if ret == -ECONNREFUSED", -111, 4 }, { "u:f if ret == -ERESTARTSYS", -512, 4 },
		{ "u:f if arg1:u32 == -1", 0xffffffff, 4 }, { "u:f if arg1:s8 == 0xff", -1, 1 },
		{ "u:f if arg1:s8 < 200", 200, 1 }, { "u:f if arg1 & 0o100", 64, 8 },
		{ "u:f if arg1 & 0b101", 5, 8 }, { "u:f if arg1 > -9223372036854775808", 1ULL << 63, 8 },
		{ "u:f if arg1:f32 > 1.5", 0x3fc00000, 4 }, { "u:f(arg1:f64) if arg1 > -2", 3ULL << 62, 8 },
		{ "u:f(p=arg1:str) if arg1 > 4096", 4096, 8 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		compile(cases[i].text);
		assert_int_equal(tests[0].value, cases[i].value);
		assert_int_equal(fields[tests[0].left].size, cases[i].size);
	}
	compile("u:f(p=arg1:str) if arg1 ~ \"/etc/\\*\" || 'a\\n' != p || 5 < arg2");
	assert_memory_equal(program.strings, "/etc/\\*\0a\n", 11);
	assert_true(program.nr_fields == 2 && tests[1].value == 8 &&
		    tests[2].op == TRACECTL_TEST_GT);
}

/*
 * Writes a random predicate on arg1 to arg4, with only the brackets that
 * precedence needs, and returns its truth table.
 */
static uint16_t invent(FILE *text, int depth, int precedence)
{
	static const uint16_t variables[] = { 0xaaaa, 0xcccc, 0xf0f0, 0xff00 };
	int kind = depth ? random() % 3 : 3;
	uint16_t left, right;

	if (kind == 3) {
		kind = random() % 4;
		fprintf(text, random() % 2 ? "arg%d" : "arg%d != 0", kind + 1);
		return variables[kind];
	}
	if (kind == 2) {
		fputs("!", text);
		return ~invent(text, depth - 1, 2);
	}
	fputs(kind < precedence ? "(" : "", text);
	left = invent(text, random() % depth, kind);
	fputs(kind ? "&&" : "||", text);
	right = invent(text, depth - 1, kind);
	fputs(kind < precedence ? ")" : "", text);
	return kind ? left & right : left | right;
}

static bool accepts(unsigned int arguments)
{
	static const uint8_t bits[16] = {
		[TRACECTL_REG_DI] = 1,
		[TRACECTL_REG_SI] = 2,
		[TRACECTL_REG_DX] = 4,
		[TRACECTL_REG_CX] = 8,
	};
	unsigned int at = 0;

	while (at < TRACECTL_TEST_ACCEPT) {
		const struct tracectl_test *test = &tests[at];

		assert_true(at < program.nr_tests && test->if_true > at && test->if_false > at);
		at = arguments & bits[fields[test->left].base] ? test->if_true : test->if_false;
	}
	return at == TRACECTL_TEST_ACCEPT;
}

static void jumps_follow_the_logic(void **state)
{
	srandom(1);
	for (int round = 0; round < 3000; round++) {
		char text[2048];
		FILE *stream = fmemopen(text, sizeof(text), "w");
		uint16_t truth;

		fputs("u:f if ", stream);
		truth = invent(stream, 5, 0);
		fclose(stream);
		compile(text);
		for (unsigned int arguments = 0; arguments < 16; arguments++)
			if (accepts(arguments) != (truth >> arguments & 1))
				fail_msg("%s is wrong for %#x", text, arguments);
	}
}

int main(void)
{
	const struct CMUnitTest all[] = {
		cmocka_unit_test(probes_split_into_parts),
		cmocka_unit_test(errors_mark_their_column),
		cmocka_unit_test(bounds_are_exact),
		cmocka_unit_test(first_release_rules_compile_as_they_did),
		cmocka_unit_test(names_become_offsets_and_loads),
		cmocka_unit_test(enums_get_labels),
		cmocka_unit_test(only_names_and_types_need_values),
		cmocka_unit_test(fields_say_where_and_what),
		cmocka_unit_test(a_plain_result_costs_no_field),
		cmocka_unit_test(prototypes_name_and_type_fields),
		cmocka_unit_test(markers_keep_the_width_of_their_note),
		cmocka_unit_test(constants_suit_their_field),
		cmocka_unit_test(jumps_follow_the_logic),
	};

	return cmocka_run_group_tests(all, NULL, NULL);
}
