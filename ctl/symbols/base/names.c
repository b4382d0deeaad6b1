// SPDX-License-Identifier: GPL-2.0-only
/*
 * Matching the name in a rule against the name of a symbol.
 *
 * One function has many spellings. A rule may give a C++ or Rust name with or without
 * its parameters and template arguments, or mangled. It may leave out a suffix that
 * the compiler added, or add a symbol version. sym_match() tries those spellings that
 * the form of the pattern allows.
 *
 * Demangling every symbol of a large program is too slow, so a pattern keeps one word
 * that a mangled name must contain to have any chance. Only strings are handled here,
 * and no file is read.
 */
#include <ctype.h>
#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <stdio.h>
#include <stdlib.h>

#include "symbols/base/names.h"

static const struct suffix {
	const char *word;
	enum sym_role role;
} suffixes[] = {
	{ "cold", SYM_COLD },
	{ "__part", SYM_COLD },
	{ "part", SYM_PART },
	{ "constprop", SYM_CLONE },
	{ "isra", SYM_CLONE },
	{ "specialized", SYM_CLONE },
	{ "lto_priv", SYM_WHOLE },
	{ "llvm", SYM_WHOLE },
	{ "__uniq", SYM_WHOLE },
};

/* A demangler may write these words although the mangled name does not spell them out. */
static const char *const abbreviations[] = {
	"std operator new delete allocator basic_string basic_istream basic_ostream",
	"basic_iostream char_traits anonymous namespace lambda unnamed type non-virtual",
	"thunk covariant return transaction clone TLS init wrapper function for closure",
	"shim vtable unsigned short int long float double bool void wchar_t char8_t",
	"char16_t char32_t __int128 __float128 const volatile decltype nullptr auto true",
	"false abi usize isize u128 i128 u16 u32 u64 i16 i32 i64 f32 f64 str mut dyn",
};

static bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' &&
	       (symbol[1] == 'Z' || (symbol[1] == 'R' && isupper((unsigned char)symbol[2])));
}

static const struct suffix *suffix_at(const char *dot)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *after;

		if (dot[1] != suffixes[i].word[0] || !sym_starts_with(dot + 1, suffixes[i].word))
			continue;
		after = dot + 1 + strlen(suffixes[i].word);
		if (after[0] == '.' && isdigit((unsigned char)after[1]))
			return &suffixes[i];
		/* Only .cold comes without a number. */
		if (!i && !*after)
			return &suffixes[i];
	}
	return NULL;
}

enum sym_role sym_role(const char *symbol, size_t *length)
{
	const char *dot, *end = NULL;
	enum sym_role role = SYM_WHOLE;

	for (dot = strchrnul(symbol, '.'); *dot; dot = strchrnul(dot + 1, '.')) {
		const struct suffix *suffix = suffix_at(dot);

		if (suffix && !end)
			end = dot;
		if (suffix && suffix->role > role)
			role = suffix->role;
	}
	if (length)
		*length = (end ?: dot) - symbol;
	return role;
}

bool sym_plainer(const char *a, const char *b)
{
	size_t in_a = strspn(a, "_"), in_b = strspn(b, "_");

	return in_a != in_b ? in_a < in_b : strlen(a) < strlen(b);
}

static char *demangle(const char *symbol, bool parameters)
{
	int options = DMGL_ANSI | (parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
	size_t length = strlen(symbol);
	char *name = NULL;

	/* Rust's older names are valid C++ as well, and end in 17h, a hash and E. */
	if (symbol[1] == 'R' || (length > 20 && sym_starts_with(symbol + length - 20, "17h")))
		name = rust_demangle(symbol, options);
	return name ?: cplus_demangle_v3(symbol, options);
}

/* A clone keeps its suffix, so that it has a name of its own. */
char *sym_demangle(const char *symbol, bool parameters)
{
	char *base, *name, *whole;
	size_t length;

	if (!is_mangled(symbol))
		return NULL;
	sym_role(symbol, &length);
	if (!symbol[length])
		return demangle(symbol, parameters);

	base = strndup(symbol, length);
	name = base ? demangle(base, parameters) : NULL;
	if (!name || asprintf(&whole, "%s%s", name, symbol + length) < 0)
		whole = NULL;
	free(name);
	free(base);
	return whole;
}

const char *sym_display_name(struct sym_context *ctx, const char *symbol)
{
	char *name = sym_demangle(symbol, false);

	if (name)
		symbol = sym_strndup(ctx, name, strlen(name));
	free(name);
	return symbol;
}

static bool is_abbreviated(const char *word)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(abbreviations); i++)
		if (strstr(abbreviations[i], word))
			return true;
	return false;
}

/* Chooses the longest word of the pattern that a matching mangled name must contain. */
static void choose_required_word(struct sym_pattern *pattern)
{
	const char *at = pattern->text;
	char word[sizeof(pattern->word)];

	while (*at && !strchr("([\\", *at)) {
		size_t length = 0;

		while (isalnum((unsigned char)at[length]) || at[length] == '_')
			length++;
		if (length >= 3 && length > strlen(pattern->word) && !isdigit((unsigned char)*at)) {
			snprintf(word, sizeof(word), "%.*s", (int)length, at);
			if (!is_abbreviated(word))
				memcpy(pattern->word, word, sizeof(word));
		}
		at += length ?: 1;
	}
}

void sym_pattern_init(struct sym_pattern *pattern, const char *text, bool literal)
{
	size_t fixed = literal ? strlen(text) : strcspn(text, "*?[\\");

	*pattern = (struct sym_pattern){
		.text = text,
		.fixed = fixed,
		.glob = text[fixed],
		.prefix = !strcmp(text + fixed, "*"),
		.mangled = sym_starts_with(text, "_Z") || sym_starts_with(text, "_R"),
		.parameters = strchr(text, '('),
		.versioned = strchr(text, '@'),
	};
	choose_required_word(pattern);
}

static bool fixed_part_matches(const struct sym_pattern *pattern, const char *text)
{
	return !pattern->fixed ||
	       (*text == *pattern->text && !strncmp(text, pattern->text, pattern->fixed));
}

bool sym_may_match(const struct sym_pattern *pattern, const char *symbol)
{
	return fixed_part_matches(pattern, symbol) ||
	       (is_mangled(symbol) && strstr(symbol, pattern->word));
}

bool sym_pattern_test(const struct sym_pattern *pattern, const char *text)
{
	if (!fixed_part_matches(pattern, text))
		return false;
	return pattern->prefix || !strcmp(text, pattern->text) ||
	       (pattern->glob && !fnmatch(pattern->text, text, 0));
}

/* Whether @name matches with its last @suffix bytes, or without them. */
static bool test_with_suffix(const struct sym_pattern *pattern, char *name, size_t suffix)
{
	char *dot = name + strlen(name) - suffix;
	bool match = sym_pattern_test(pattern, name);

	if (!match && suffix) {
		*dot = '\0';
		match = sym_pattern_test(pattern, name);
		*dot = '.';
	}
	return match;
}

/* Removes template arguments and ABI tags, and returns false if there are none. */
static bool strip_brackets(char *name)
{
	const char *from;
	char *to = name;
	int depth = 0;

	for (from = name; *from; from++) {
		if (!depth && sym_starts_with(from, "operator")) {
			memmove(to, from, strlen(from) + 1);
			return to != from;
		}
		if ((*from == '<' && from != name) || (*from == '[' && from[1] == 'a'))
			depth++;
		else if (!depth)
			*to++ = *from;
		else if (*from == '>' || *from == ']')
			depth--;
	}
	*to = '\0';
	return to != from;
}

/* @name is @symbol demangled, or NULL. This function frees it. */
static const char *match_demangled(struct sym_context *ctx, const struct sym_pattern *pattern,
				   const char *symbol, char *name, bool parameters)
{
	const char *match = NULL;
	size_t length, suffix;
	char *bare;

	if (!name)
		return NULL;
	sym_role(symbol, &length);
	suffix = strlen(symbol + length);
	bare = !parameters && strpbrk(name, "<[") ? strdup(name) : NULL;
	if (test_with_suffix(pattern, name, suffix) ||
	    (bare && strip_brackets(bare) && strlen(bare) > suffix &&
	     test_with_suffix(pattern, bare, suffix)))
		match = sym_strndup(ctx, name, strlen(name));
	free(bare);
	free(name);
	return match;
}

static const char *match_versioned(struct sym_context *ctx, const struct sym_pattern *pattern,
				   const char *symbol, const char *version)
{
	char name[1024];
	int length = snprintf(name, sizeof(name), "%s%s%s", symbol,
			      strstr(pattern->text, "@@") ? "@@" : "@", version);

	if (length >= (int)sizeof(name) || !sym_pattern_test(pattern, name))
		return NULL;
	return sym_strndup(ctx, name, length);
}

const char *sym_match(struct sym_context *ctx, const struct sym_pattern *pattern,
		      const char *symbol, const char *version)
{
	const char *match;
	char *name = NULL;
	size_t length;

	if (pattern->versioned && version)
		return match_versioned(ctx, pattern, symbol, version);

	if (is_mangled(symbol) && !pattern->mangled) {
		if (!strstr(symbol, pattern->word))
			return NULL;
		name = sym_demangle(symbol, false);
	}
	/*
	 * The mangled name is not tried too, or "*Widget*" would match every function
	 * that has a Widget as a parameter.
	 */
	if (name) {
		match = match_demangled(ctx, pattern, symbol, name, false);
		if (!match && pattern->parameters)
			match = match_demangled(ctx, pattern, symbol, sym_demangle(symbol, true), true);
		return match;
	}

	if (!fixed_part_matches(pattern, symbol))
		return NULL;
	if (sym_pattern_test(pattern, symbol))
		return symbol;
	sym_role(symbol, &length);
	if (symbol[length] && sym_pattern_test(pattern, sym_strndup(ctx, symbol, length)))
		return symbol;
	return NULL;
}
