// SPDX-License-Identifier: GPL-2.0-only
/* Tests of matching patterns against symbols and short names against paths, and of suggestions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <cmocka.h>

#include "symbols/base/names.h"
#include "symbols/process/process.h"

#define DRAW "_ZN2ns6Widget4drawEi"
#define TOTAL "_RNvMCs1234_3appNtB2_4Till5total"

static void spellings(void **state)
{
	static const struct {
		const char *pattern;
		bool literal;
		const char *symbol, *shown;
	} spelled[] = {
		{ "read", false, "read", "read" },
		{ "read", false, "readv", NULL },
		{ "re?d[uv]", false, "readv", "readv" },
		{ "read*", true, "readv", NULL },
		{ "f", false, "f.constprop.0.isra.1", "f.constprop.0.isra.1" },
		{ "main", false, "main.main", NULL },
		{ "main.(*T).Get", true, "main.(*T).Get", "main.(*T).Get" },
		{ "ns::Widget::draw", false, DRAW, "ns::Widget::draw" },
		{ "ns::Widget::draw(int)", true, DRAW, "ns::Widget::draw(int)" },
		{ "ns::Widget::draw(long)", true, DRAW, NULL },
		{ "*::draw", false, DRAW ".isra.0", "ns::Widget::draw.isra.0" },
		{ DRAW, false, DRAW, DRAW },
		{ "*sin", false, "_ZGVbN2v_sin", "_ZGVbN2v_sin" },
		{ "*Widget*", false, "_Z4showP6Widget", NULL },
		{ "std::string::size", false, "_ZNKSs4sizeEv", "std::string::size" },
		{ "operator new", true, "_Znwm", "operator new" },
		{ "Box::get", false, "_ZN3BoxIiE3getEv", "Box<int>::get" },
		{ "name", false, "_Z4nameB5cxx11v", "name[abi:cxx11]" },
		{ "app::run", false, "_ZN3app3run17h0123456789abcdefE", "app::run" },
		{ "app::run", false, "_RNvCs1234_3app3run", "app::run" },
		{ "app::pick", false, "_RINvCs1234_3app4pickhEB2_", "app::pick::<u8>" },
		{ "app::Till::total", false, TOTAL, "<app::Till>::total" },
		{ "app::*", false, TOTAL, "<app::Till>::total" },
		{ "<app::Till>::total", false, TOTAL, "<app::Till>::total" },
		{ "main.Pick", false, "main.Pick[...]", "main.Pick[...]" },
		{ "main.Pick", false, "main.Pick[[]int].func1", NULL },
		{ "main.(*B).Get", true, "main.(*B[[]int]).Get", "main.(*B[[]int]).Get" },
		{ "serve", false, "_Z5servei.resume", NULL },
		{ "serve(int)", true, "_Z5servei.cleanup", NULL },
		{ "serve*", false, "_Z5servei.destroy.llvm.12", "serve.destroy.llvm.12" },
		{ "main.destroy", false, "main.destroy", "main.destroy" },
	};
	struct sym_context *ctx = sym_context_new();
	struct sym_pattern pattern;
	const char *shown;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(spelled); i++) {
		sym_pattern_init(&pattern, spelled[i].pattern, spelled[i].literal);
		shown = sym_match(ctx, &pattern, spelled[i].symbol, NULL);
		assert_string_equal(shown ?: "no match", spelled[i].shown ?: "no match");
	}
	sym_context_free(ctx);
}

static void roles(void **state)
{
	(void)state;
	assert_int_equal(sym_role("f.lto_priv.0", NULL), SYM_WHOLE);
	assert_int_equal(sym_role("bytes.partition", NULL), SYM_WHOLE);
	assert_int_equal(sym_role("f.isra.0", NULL), SYM_CLONE);
	assert_int_equal(sym_role("f.part.0.constprop.0", NULL), SYM_PART);
	assert_int_equal(sym_role("f.isra.0.cold", NULL), SYM_COLD);
}

static void nearest_names(void **state)
{
	static const char *const symbols[] = { "getCommand", "main", "setCommand", "setCommand", DRAW };
	struct sym_context *ctx = sym_context_new();
	struct sym_suggestions typo, part, far;

	(void)state;
	sym_suggest_init(&typo, ctx, "setcomand");
	sym_suggest_init(&part, ctx, "draw");
	sym_suggest_init(&far, ctx, "zebra*");
	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		sym_suggest(&typo, symbols[i]);
		sym_suggest(&part, symbols[i]);
		sym_suggest(&far, symbols[i]);
	}
	assert_string_equal(sym_suggestion(&typo, ""), "; did you mean setCommand or getCommand?");
	assert_string_equal(sym_suggestion(&part, ""), "; did you mean ns::Widget::draw?");
	assert_string_equal(sym_suggestion(&far, "none"), "none");
	sym_context_free(ctx);
}

static void short_names(void **state)
{
	(void)state;
	assert_true(sym_short_name_matches("libc", "/lib/libc.so.6"));
	assert_true(sym_short_name_matches("libc", "/lib/libc-2.31.so"));
	assert_true(sym_short_name_matches("python3", "/usr/bin/python3.11"));
	assert_false(sym_short_name_matches("libc", "/lib/libcap.so.2"));
	assert_false(sym_short_name_matches("libc", "/lib/libc-client.so"));
	assert_false(sym_short_name_matches("lib", "/lib/ld.so"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(spellings),
		cmocka_unit_test(roles),
		cmocka_unit_test(nearest_names),
		cmocka_unit_test(short_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
