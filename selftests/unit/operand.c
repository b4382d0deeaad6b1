// SPDX-License-Identifier: GPL-2.0-only
/* Tests of turning the operands of SDT markers into fields. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>

#include "symbols/arch/arch.h"

#define SITE	0x1000
#define GLOBAL	0x5000
#define NONE	TRACECTL_REG_NONE
#define R(name)	TRACECTL_REG_##name
#define T(name)	TRACECTL_TYPE_##name

static struct sym_file *self;
static __thread __attribute__((used, aligned(64))) long per_thread[3] = { 1 };
static __thread __attribute__((used)) char zeroed_per_thread;

static bool lookup(void *data, const char *name, size_t length, uint64_t *address)
{
	*address = *(uint64_t *)data;
	return length == strlen("global") && !memcmp(name, "global", length);
}

static size_t parse(const char *text, struct tracectl_field *fields, size_t room)
{
	uint64_t global = GLOBAL;

	return sym_parse_operands(text, &(struct sym_operand_site){ SITE, lookup, &global, self },
				  fields, room);
}

static void every_form(void **state)
{
	static const struct {
		const char *text;
		int base, index, scale, loads, type, size;
		int64_t value;
	} forms[] = {
		{ "8@%rdi", R(DI), NONE, 0, 0, T(UNSIGNED), 8, 0 },
		{ "-4@%r13d", R(R13), NONE, 0, 0, T(SIGNED), 4, 0 },
		{ "2@%si", R(SI), NONE, 0, 0, T(UNSIGNED), 2, 0 },
		{ "-1@%bpl", R(BP), NONE, 0, 0, T(SIGNED), 1, 0 },
		{ "8@%eax", R(AX), NONE, 0, 0, T(UNSIGNED), 4, 0 },
		{ "%rbx", R(BX), NONE, 0, 0, T(SIGNED), 8, 0 },
		{ "-4@$-7", NONE, NONE, 0, 0, T(SIGNED), 4, -7 },
		{ "8@$0x10", NONE, NONE, 0, 0, T(UNSIGNED), 8, 16 },
		{ "8@$global", R(IP), NONE, 0, 0, T(UNSIGNED), 8, GLOBAL - SITE },
		{ "8@(%rax)", R(AX), NONE, 0, 1, T(UNSIGNED), 8, 0 },
		{ "-4@-20(%rbp)", R(BP), NONE, 0, 1, T(SIGNED), 4, -20 },
		{ "1@(%rax,%r9)", R(AX), R(R9), 0, 1, T(UNSIGNED), 1, 0 },
		{ "8@16(%rdx, %rcx, 8)", R(DX), R(CX), 3, 1, T(UNSIGNED), 8, 16 },
		{ "4@global(,%rcx,4)", R(IP), R(CX), 2, 1, T(UNSIGNED), 4, GLOBAL - SITE },
		{ "4@global(%rcx)", R(CX), NONE, 0, 1, T(UNSIGNED), 4, GLOBAL },
		{ "8@global(%rip)", R(IP), NONE, 0, 1, T(UNSIGNED), 8, GLOBAL - SITE },
		{ "8@24+global(%rip)", R(IP), NONE, 0, 1, T(UNSIGNED), 8, GLOBAL - SITE + 24 },
		{ "8@global-8(%rip)", R(IP), NONE, 0, 1, T(UNSIGNED), 8, GLOBAL - SITE - 8 },
		{ "8f@%xmm15", R(XMM0) + 15, NONE, 0, 0, T(FLOAT), 8, 0 },
		{ "4f@8(%rsp)", R(SP), NONE, 0, 1, T(FLOAT), 4, 8 },
	};
	struct tracectl_field field[2];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		if (parse(forms[i].text, field, 2) != 1 || field->base != forms[i].base ||
		    field->index != forms[i].index || field->scale != forms[i].scale ||
		    field->loads != forms[i].loads || field->type != forms[i].type ||
		    field->size != forms[i].size || field->value != forms[i].value)
			fail_msg("%s", forms[i].text);
	}
	parse("1@%ch", field, 1);
	assert_int_equal(field->base, R(CX));
	assert_int_equal(field->flags, TRACECTL_FIELD_HIGH_BYTE);
}

static void thread_local_forms(void **state)
{
	char *pointer = __builtin_thread_pointer();
	int64_t array = (char *)per_thread - pointer, byte = &zeroed_per_thread - pointer;
	const struct {
		const char *text;
		int base, index, scale;
		int64_t value;
	} forms[] = {
		{ "-8@%fs:per_thread@tpoff", R(FS_BASE), NONE, 0, array },
		{ "%fs:zeroed_per_thread@tpoff", R(FS_BASE), NONE, 0, byte },
		{ "8@%fs:16+per_thread@tpoff", R(FS_BASE), NONE, 0, array + 16 },
		{ "8@%fs:per_thread@tpoff+8", R(FS_BASE), NONE, 0, array + 8 },
		{ "8@%fs:per_thread@tpoff(,%rdi,8)", R(FS_BASE), R(DI), 3, array },
		{ "8@%fs:8(%rax)", R(FS_BASE), R(AX), 0, 8 },
		{ "8@%fs:16", R(FS_BASE), NONE, 0, 16 },
		{ "8@per_thread@tpoff(%rax,%rdi,8)", R(AX), R(DI), 3, array },
	};
	struct tracectl_field field;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (parse(forms[i].text, &field, 1) != 1 || field.base != forms[i].base ||
		    field.index != forms[i].index || field.scale != forms[i].scale ||
		    field.loads != 1 || field.value != forms[i].value)
			fail_msg("%s", forms[i].text);
}

static void an_unknown_one_keeps_its_place(void **state)
{
	static const char *const unknown[] = {
		"8@missing(%rip)", "8@8(%rip)", "8@%gs:16", "16@(%rax)", "3@%rax", "8@%xmm16",
		"8@(%eax)", "8@(%rax,%rbx,3)", "8@", "8@$", "8@%rax)", "8@1x(%rax)",
		"8@%fs:missing@tpoff", "8@%fs:(%rax,%rbx)", "8@%fs:global", "8@per_thread@dtpoff(%rax)",
		"8@per_thread@gottpoff(%rip)",
	};
	struct sym_context *ctx = sym_context_new();
	struct tracectl_field fields[3];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		assert_int_equal(parse(sym_format(ctx, "%s 8@%%rsi", unknown[i]), fields, 3), 2);
		assert_int_equal(fields[0].base, R(UNKNOWN));
		assert_int_equal(fields[1].base, R(SI));
		assert_string_equal(fields[1].name, "arg2");
	}
	sym_context_free(ctx);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_form),
		cmocka_unit_test(thread_local_forms),
		cmocka_unit_test(an_unknown_one_keeps_its_place),
	};
	struct sym_context *ctx = sym_context_new();
	int failed;

	if (sym_file_open(ctx, sym_open_in(-1, "/proc/self/exe"), "self", -1, &self))
		return 1;
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	sym_context_free(ctx);
	return failed;
}
