// SPDX-License-Identifier: GPL-2.0-only
/* The index of names gives every symbol that a search of the whole list would, and few others. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <cmocka.h>

#include "symbols/process/process.h"

static struct sym_context *ctx;

/* Returns how many candidates there are for @spelling, which must include @position. */
static size_t assert_found(struct sym_index **index, struct sym_name_array array,
			   const char *spelling, size_t position)
{
	struct sym_candidates candidates;
	struct sym_pattern pattern;
	bool found = false;

	sym_pattern_init(&pattern, spelling, true);
	do
		candidates = sym_find_candidates(ctx, index, array, &pattern);
	while (!candidates.positions);
	for (size_t i = 0; i < candidates.count; i++) {
		assert_true(!i || candidates.positions[i - 1] <= candidates.positions[i]);
		found |= candidates.positions[i] == position;
	}
	if (!found)
		fail_msg("'%s' is not found", spelling);
	return candidates.count;
}

static void every_spelling_is_found(void **state)
{
	struct { const char *name, *spellings[4]; } symbols[] = {
		{ "f.constprop.0", { "f", "f.constprop.0" } },
		{ "memcpy", { "memcpy@GLIBC_2.14", "memcpy@@GLIBC_2.14" } },
		{ "my_operator_new", { "my_operator_new" } },
		{ "_Z15my_operator_oldi", { "my_operator_old", "my_operator_old(int)" } },
		{ "_Z4nameB5cxx11v", { "name", "name[abi:cxx11]", "_Z4nameB5cxx11v" } },
		{ "_ZN3BoxIiE3getEv.isra.0", { "Box::get", "Box<int>::get().isra.0", "_ZN3BoxIiE3getEv" } },
		{ "_ZN3BoxIiEltEi", { "Box::operator<", "Box<int>::operator<(int)" } },
		{ "_ZN3BoxIA3_iE3putEv", { "Box::put", "Box<int [3]>::put" } },
		{ "_ZN12_GLOBAL__N_14hideEv", { "(anonymous namespace)::hide" } },
		{ "_Z5servei.resume", { "serve.resume", "serve(int).resume" } },
		{ "_RINvCs1234_3app4pickhEB2_", { "app::pick", "app::pick::<u8>" } },
		{ "_RNvMCs1234_3appNtB2_4Till5total", { "app::Till::total", "<app::Till>::total" } },
		{ "_ZN3app3run17h0123456789abcdefE", { "app::run" } },
		{ "main.(*Box[go.shape.[]int]).Get", { "main.(*Box).Get", "main.(*Box[go.shape.[]int]).Get" } },
		{ "main.(*Box[go.shape.int]).Put", { "main.(*Box).Put" } },
	};
	struct { __typeof__(&symbols[0]) v; size_t n; } list = { symbols, ARRAY_SIZE(symbols) };
	struct sym_index *index = NULL;
	struct sym_pattern pattern;

	for (size_t i = 0; i < list.n; i++) {
		for (const char **spelling = symbols[i].spellings; *spelling; spelling++) {
			sym_pattern_init(&pattern, *spelling, true);
			if (!sym_match(ctx, &pattern, symbols[i].name, "GLIBC_2.14"))
				fail_msg("'%s' does not match", *spelling);
			assert_int_equal(assert_found(&index, sym_names_of(&list), *spelling, i), 1);
		}
	}
}

/* INDEXED_FILE names another file to try. */
static void every_function_of_a_library_is_found(void **state)
{
	size_t lookups = 0, candidates = 0;
	struct sym_files files;
	struct sym_file *file;

	assert_int_equal(sym_locate(ctx, getenv("INDEXED_FILE") ?: "libstdc++",
				    &(struct sym_scope){ 0 }, &files), 0);
	file = files.v[0];
	sym_load_functions(file);
	assert_true(file->functions.n > 1000);
	for (size_t i = 0; i < file->functions.n; i++) {
		const char *symbol = file->functions.v[i].name;
		char *const spellings[] = {
			sym_demangle(symbol, false), sym_demangle(symbol, true), strdup(symbol),
		};

		for (size_t j = 0; j < ARRAY_SIZE(spellings); free(spellings[j++])) {
			if (!spellings[j])
				continue;
			candidates += assert_found(&file->index, sym_names_of(&file->functions),
						   spellings[j], i);
			lookups++;
		}
	}
	assert_true(candidates / lookups < file->functions.n / 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_spelling_is_found),
		cmocka_unit_test(every_function_of_a_library_is_found),
	};
	int failed;

	ctx = sym_context_new();
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	sym_context_free(ctx);
	return failed;
}
