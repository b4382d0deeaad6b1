// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where rules find the arguments and results of the programs in programs/types, as
 * real compilers build them. The guest's tests check that the values are there.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>
#include <cmocka.h>

#include "described.h"
#include "symbols/elf/file.h"

#define PROGRAMS(...) ((const char *const[]){ __VA_ARGS__, NULL })

static struct sym_context *owner;
static const char *folder;

static int build(void **state)
{
	char *self = realpath("/proc/self/exe", NULL);

	owner = sym_context_new();
	folder = sym_format(owner, "%s.programs", self);
	free(self);
	return system(sym_format(owner, "MAKEFLAGS= make -s -j2 -C ../programs/types O='%s' variants",
				 folder));
}

static int clean_up(void **state)
{
	sym_context_free(owner);
	return 0;
}

/* Describes the rule at its one site, or gives the error. */
static const char *describe(const char *path, const char *text, unsigned int flags)
{
	struct rule *rule = rule_parse(sym_format(owner, "u:%s:%s", path, text));
	struct sym_context *ctx = sym_context_new();
	struct sym_result result;
	struct program program;
	char words[2048] = "";
	FILE *out = fmemopen(words, sizeof(words), "w");

	assert_non_null(rule);
	rule->probe.flags = (rule->prototype ? SYM_PROTOTYPE : 0) |
			    (rule->needs_values ? SYM_VALUES : 0) |
			    (rule_needs_result(rule, flags) ? SYM_RESULT : 0);
	if (sym_resolve(ctx, &rule->probe, &result))
		fputs(sym_error(ctx), out);
	else if (result.targets[0].nr_sites != 1)
		fprintf(out, "%zu sites", result.targets[0].nr_sites);
	else if (rule_compile(ctx, rule, result.targets[0].sites, flags, &program))
		fputs(tctl_last_error()->message, out);
	else
		describe_program(out, &program);
	fclose(out);
	sym_context_free(ctx);
	free(rule);
	return sym_format(owner, "%s", words);
}

/* In @expected, "..." stands for any text. */
static bool fits(const char *text, const char *expected)
{
	const char *gap = strstr(expected, "...");

	if (!gap)
		return !strcmp(text, expected);
	if (strncmp(text, expected, gap - expected))
		return false;
	for (text += gap - expected; !fits(text, gap + strlen("...")); text++)
		if (!*text)
			return false;
	return true;
}

static void check_with(const char *const *programs, const char *rule, unsigned int flags,
		       const char *expected)
{
	for (; *programs; programs++) {
		const char *found = describe(sym_format(owner, "%s/%s", folder, *programs), rule, flags);

		if (!fits(found, expected))
			fail_msg("%s in %s\ngave   %s\nbut is %s", rule, *programs, found, expected);
	}
}

static void check(const char *const *programs, const char *rule, const char *expected)
{
	check_with(programs, rule, 0, expected);
}

#define EVERY_C		PROGRAMS("results", "results-O0", "results-clang", "results-lto")
#define RESULTS		PROGRAMS("results")

static void a_result_has_the_type_of_the_prototype(void **state)
{
	static const char *const cases[][2] = {
		{ "r_int", "-> s32" }, { "r_unsigned", "-> u32" }, { "r_char", "-> s8" },
		{ "r_bool", "-> u8" }, { "r_long", "-> s64" }, { "r_enum", "-> s32" },
		{ "r_void", "-> void" }, { "r_void(*)", "x=di:s64 -> void" },
		{ "r_pointer", "-> s64" }, { "r_pointer(ret)", "-> s64" },
		{ "r_pointer(*)", "x=di:s64 -> ptr" },
		{ "r_int(ret)", "-> s32" }, { "r_int(code=ret)", "code=ax:s32 -> s32" },
		{ "r_int(ret:x64)", "-> x64" },
		{ "r_double", "-> null # ret: a floating-point result is read only if ..." },
		{ "r_double(ret)", "ret=xmm0:f64 -> ..." },
		{ "r_double(r=ret:f64)", "r=xmm0:f64 ret=xmm0:f64 -> untyped" },
		{ "r_extended", "-> null # ret: a long double cannot be read" },
		{ "r_wide", "-> null # ret: the result has 128 bits..." },
		{ "r_void(ret)", "-> void # ret: the function returns nothing" },
		{ "r_void(ret:s32)", "-> s32 # the function returns nothing, so ..." },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check(EVERY_C, cases[i][0], cases[i][1]);
}

static void so_has_a_result_in_a_predicate(void **state)
{
	check(EVERY_C, "r_int if ret < 0", "if=ax:s32 -> s32");
	check(RESULTS, "r_int if ret == -ENOENT", "if=ax:errno32 -> s32");
	check(RESULTS, "r_long if ret == -ENOENT", "if=ax:errno64 -> s64");
	check(RESULTS, "r_double if ret < 0.5", "if=xmm0:f64 ret=xmm0:f64 -> untyped");
	check(RESULTS, "r_pointer if *(ret) == 1", "if=[ax]:s64 -> s64");
	check(RESULTS, "r_void if ret == 0", "if=null -> void # ret: the function returns nothing");
	check(RESULTS, "r_unsigned if ret < 0", "if=ax:u32 -> u32 # ... unsigned value is negative...");
	check_with(RESULTS, "r_int if ret < 0", TRACECTL_RULE_STAT, "if=ax:s32 -> untyped");
}

/* DWARF that is only for backtraces makes every function look like void f(void). */
static void without_types_there_is_no_prototype(void **state)
{
	check(PROGRAMS("results-g1"), "r_int", "-> untyped");
	check(PROGRAMS("results-g1"), "r_int(ret)", "-> untyped");
	check(PROGRAMS("results-g1"), "r_int if ret < 0", "if=ax:s64 -> untyped # ... ret:s32");
	check(PROGRAMS("results-g1"), "r_int if ret:s32 < 0", "if=ax:s32 -> untyped");
	check(PROGRAMS("results-g1"), "r_int(*)", "r_int has no prototype ... no types there...");
}

static void what_the_compiler_removed_is_null(void **state)
{
	const char *const *optimized = PROGRAMS("results", "results-clang", "dwp4", "dwp5");

	check(PROGRAMS("dead_argument"), "scale(*)",
	      "unused=null value=di:s64 factor=si:s64 -> s64 # unused: DWARF has no location...");
	check(PROGRAMS("dead_argument"), "note(*)", "value=di:s64 -> null # ret: no caller ...");
	check(PROGRAMS("dead_argument"), "note", "-> null # ret: no caller ...");
	check(PROGRAMS("dead_argument"), "scale(arg1)", "arg1=di:s64 -> s64 # ... argN counts those...");
	check(PROGRAMS("dead_argument-O0"), "scale(*)", "unused=di:s64 value=si:s64 factor=dx:s64 -> s64");
	check(PROGRAMS("dead_argument-O0"), "note", "-> s64");

	check(optimized, "p_cloned(*)", "unused=null value=di:s64 factor=3:s64 -> s64 # unused: ...");
	check(optimized, "d_dropped", "-> null # ret: no caller ...");
	check(optimized, "d_passed_on", "-> s32");
	check(RESULTS, "p_cloned(arg1, arg2)", "arg1=null arg2=null -> s64 # arg1, arg2: it is a clone...");
}

static void locations_can_overrule_the_convention(void **state)
{
	check(PROGRAMS("results", "results-clang"), "p_windows(*)", "first=cx:s64 last=dx:s64 -> s64");
	check(PROGRAMS("results-O0"), "p_windows(*)", "first=null last=null -> s64 # first, last: ...");
	check(EVERY_C, "p_swapped(*)", "first=di:s64 last=si:s64 -> s64");
}

static void unusual_types_of_c(void **state)
{
	check(EVERY_C, "p_extended(*)", "x=null last=di:s64 -> s64 # x: a long double cannot be read");
	check(EVERY_C, "p_boxed(*)", "last=di:s64 -> null # ret: a long double cannot be read");
	check(EVERY_C, "p_bits(*)", "x=di:x8 last=si:s64 -> s64");
	check(EVERY_C, "p_crowded(*)", "x=di:x8 last=si:s64 -> s64");
	check(EVERY_C, "p_variadic(*)", "first=di:s64 -> s64 # (*) leaves out the variable arguments...");
}

static void small_structures(void **state)
{
	const char *const *all = PROGRAMS("struct_classes", "struct_classes-O2", "struct_classes-clang");
	const char *padded = "s=di:s64 s_2=null last=si:s64 -> s64 # s_2: that word is only padding...";

	check(all, "t_packed(*)", "s=[sp+8]:x64 s_2=[sp+16]:x8 last=di:s64 -> s64");
	check(all, "t_padded(*)", padded);
	check(all, "t_empty_tail(*)", padded);
	check(all, "t_returns_packed(*)", "last=si:s64 -> ptr");
	check(all, "t_returns_pinned(*)", "last=si:s64 -> ptr");
	check(all, "t_returns_derived(*)", "last=si:s64 -> ptr");
}

static void classes_also_in_type_units(void **state)
{
	const char *const *all = PROGRAMS("copying", "copying-clang", "copying-units4", "copying-units5");

	check(all, "c_alias", "-> void");
	check(all, "c_plain(*)", "s=di:s64 last=si:s64 -> s64");
	check(all, "c_move_only(*)", "s=di:s64 last=si:s64 -> s64");
	check(all, "c_assigned(*)", "s=di:ptr last=si:s64 -> s64");
	check(all, "c_holder(*)", "s=di:ptr last=si:s64 -> s64");
	check(all, "c_grid(*)", "s=di:x64 s_2=si:x64 last=dx:s64 -> s64");
}

static void an_enum_has_the_sign_of_its_underlying_type(void **state)
{
	check(PROGRAMS("enum_sign", "enum_sign-strict"), "step(*)",
	      "delta=di:s8 level=si:s16 mask=dx:u32 -> s8");
}

static void the_parts_of_a_coroutine(void **state)
{
	check(PROGRAMS("coroutine", "coroutine-O0", "coroutine-gcc"), "_Z5servei(*)", "n=di:s32 -> ptr");
	check(PROGRAMS("coroutine", "coroutine-O0"), "_Z5servei.resume(*)",
	      "n=null -> void # n: this part of a coroutine ...");
	check(PROGRAMS("coroutine-gcc"), "_Z5serve*.actor(*)", "frame_ptr=di:ptr -> void");
}

/* The dictionary has come behind the receiver since Go 1.20. */
static void generic_functions_of_go(void **state)
{
	bool old = !system("${GO:-go} version | grep -q 'go1\\.1[89]'");

	check(PROGRAMS("generic"), "main.Pick*(*)", "v=bx:s64 n=cx:s64 -> s64");
	check(PROGRAMS("generic"), "main.*Box*Get(*)",
	      old ? "b=bx:ptr n=cx:s64 -> s64" : "b=ax:ptr n=cx:s64 -> s64");
	check(PROGRAMS("generic"), "main.main", "-> void");
	check(PROGRAMS("generic"), "runtime.memmove", "-> untyped");
}

static void functions_of_rust(void **state)
{
	check(PROGRAMS("layouts"), "layouts::mixed(*)",
	      "text=di:ptr text_2=si:u64 n=dx:s32 pair=cx:u64 pair_2=r8:u32 last=r9:u8 -> s32");
	check(PROGRAMS("layouts-O0"), "layouts::mixed(*)",
	      "text=di:ptr text_2=si:u64 n=dx:s32 pair=null pair_2=null last=null -> s32 # pair, pair_2, last: Rust does not specify ...");
	check(PROGRAMS("layouts"), "layouts::scaled(*)", "_unused=null value=di:u64 -> u64 # _unused: ...");
	check(PROGRAMS("layouts-O0"), "layouts::scaled(*)", "_unused=di:u64 value=si:u64 -> u64");
}

static void forms_of_debug_information(void **state)
{
	const char *const *all = PROGRAMS("zlib", "zdebug", "zstd", "dwp4", "dwp5", "shared");

	check(all, "r_int", "-> s32");
	check(all, "p_array(*)", "x=di:x64 x_2=si:x32 last=dx:s64 -> s64");
	check(all, "p_cloned(*)", "unused=null value=di:s64 factor=3:s64 -> s64 # ...");
	check(PROGRAMS("dwo", "dwp4", "dwp5"), "work(*)", "x=di:s64 -> s64");
}

static void an_error_names_what_is_missing(void **state)
{
	check(PROGRAMS("lost-dwo"), "work(*)", "...lost-dwo.dwo, which is missing...no lost-dwo.dwp...");
	check(PROGRAMS("lost-dwo"), "work", "-> untyped");
	check(PROGRAMS("lost-shared"), "r_int(*)", "...dwz moved part of it to gone.debug, which is missing...");
	check(PROGRAMS("lost-shared"), "r_int", "-> untyped");
	check(PROGRAMS("wrong-dwp"), "work(*)", "...wrong-dwp.dwp cannot stand in ... another build...");
	check(PROGRAMS("bad-zstd"), "r_int(*)", "...section .debug_info is damaged...");
}

/* The address of connect() is a transparent union, and mkdir() is written in assembly. */
static void the_c_library(void **state)
{
	assert_string_equal(describe("libc", "connect(*)", 0), "fd=di:s32 addr=si:x64 len=dx:u32 -> s32");
	assert_string_equal(describe("libc", "close", 0), "-> s32");
	assert_string_equal(describe("libc", "free", 0), "-> void");
	assert_string_equal(describe("libc", "mkdir", 0), "-> untyped");
}

static void types_can_be_forgotten_and_read_again(void **state)
{
	struct sym_query query = {
		.kind = TRACECTL_KIND_USER, .flags = SYM_RESULT, .name = "r_int",
		.file = sym_format(owner, "%s/zstd", folder),
	};
	struct sym_context *ctx = sym_context_new();
	struct sym_result result;

	for (int i = 0; i < 2; i++) {
		assert_int_equal(sym_resolve(ctx, &query, &result), 0);
		sym_forget_types(ctx);
		assert_int_equal(sym_returned(result.targets[0].sites[0].args)->field.size, 4);
	}
	sym_context_free(ctx);
}

static void stat_ignores_fields(void **state)
{
	const char *ignored = "...# stat records no fields...";

	check_with(RESULTS, "r_int(arg1)", TRACECTL_RULE_STAT, ignored);
	check_with(RESULTS, "r_int(*)", TRACECTL_RULE_STAT, ignored);
	check_with(RESULTS, "r_int(a=arg1, b=arg2) if a", TRACECTL_RULE_STAT, ignored);
	check_with(RESULTS, "r_int(a=arg1:s8) if a", TRACECTL_RULE_STAT, "if=di:s8 -> untyped");
	check_with(RESULTS, "p_swapped(*) if last", TRACECTL_RULE_STAT, "if=si:s64 -> untyped");
}

static void spoil_debug_sections(uint8_t *image, size_t size)
{
	Elf *elf = elf_memory((char *)image, size);
	size_t places[4], names;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	int count = 0;

	assert_int_equal(elf_getshdrstrndx(elf, &names), 0);
	while (count < (int)ARRAY_SIZE(places)) {
		section = elf_nextscn(elf, section);
		if (section && gelf_getshdr(section, &header) && header.sh_size && !(random() % 3) &&
		    strstr(elf_strptr(elf, names, header.sh_name), "debug_"))
			places[count++] = header.sh_offset + random() % header.sh_size;
	}
	elf_end(elf);
	while (count--)
		image[places[count]] = random() % 2 ? random() : image[places[count]] ^ 1 << random() % 8;
}

/* The sanitizers judge this, too. ROUNDS=N tries more. */
static void damaged_dwarf_gives_an_answer_or_an_error(void **state)
{
	static const char *const cases[][3] = {
		{ "results", "", "p_cloned(*)" }, { "results-clang", "", "d_dropped(*)" },
		{ "copying-units5", "", "c_holder(*)" }, { "zstd", "", "p_array(*)" },
		{ "dwp4", ".dwp", "p_cloned(*)" }, { "dwp5", ".dwp", "p_windows(*)" },
	};
	const char *copy = sym_format(owner, "%s/damaged", folder);
	int rounds = atoi(getenv("ROUNDS") ?: "40");

	srandom(1);
	elf_version(EV_CURRENT);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *program = sym_format(owner, "%s/%s", folder, cases[i][0]);
		const char *source = sym_format(owner, "%s%s", program, cases[i][1]);
		size_t size;
		const char *original = sym_read_all(owner, sym_open_in(-1, source), &size);
		uint8_t *image = sym_alloc(owner, size);

		assert_int_equal(system(sym_format(owner, "cp '%s' '%s'", program, copy)), 0);
		for (int round = 0; round < rounds; round++) {
			FILE *out = fopen(sym_format(owner, "%s%s", copy, cases[i][1]), "w");
			const char *found;

			spoil_debug_sections(memcpy(image, original, size), size);
			assert_int_equal(fwrite(image, 1, size, out), size);
			fclose(out);
			found = describe(copy, cases[i][2], 0);
			if (!fits(found, "...-> ...") && !fits(found, "... has no prototype ..."))
				fail_msg("%s, round %d: %s", cases[i][0], round, found);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_result_has_the_type_of_the_prototype),
		cmocka_unit_test(so_has_a_result_in_a_predicate),
		cmocka_unit_test(without_types_there_is_no_prototype),
		cmocka_unit_test(what_the_compiler_removed_is_null),
		cmocka_unit_test(locations_can_overrule_the_convention),
		cmocka_unit_test(unusual_types_of_c),
		cmocka_unit_test(small_structures),
		cmocka_unit_test(classes_also_in_type_units),
		cmocka_unit_test(an_enum_has_the_sign_of_its_underlying_type),
		cmocka_unit_test(the_parts_of_a_coroutine),
		cmocka_unit_test(generic_functions_of_go),
		cmocka_unit_test(functions_of_rust),
		cmocka_unit_test(forms_of_debug_information),
		cmocka_unit_test(an_error_names_what_is_missing),
		cmocka_unit_test(the_c_library),
		cmocka_unit_test(types_can_be_forgotten_and_read_again),
		cmocka_unit_test(stat_ignores_fields),
		cmocka_unit_test(damaged_dwarf_gives_an_answer_or_an_error),
	};

	return cmocka_run_group_tests(tests, build, clean_up);
}
