// SPDX-License-Identifier: GPL-2.0-only
/*
 * Matching the name in a rule against the name of a symbol.
 *
 * One function has many spellings. A rule may give a C++ or Rust name with or without
 * its parameters and template arguments, or mangled, and a Go name without its type
 * arguments. It may leave out a suffix that the compiler added, or add a symbol version.
 * sym_match() tries those spellings that the form of the pattern allows.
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
#include <sys/param.h>

#include "symbols/base/names.h"

static const struct suffix {
	const char *word;
	enum sym_role role;
} suffixes[] = {
	{ "cold", SYM_COLD },
	{ "eh", SYM_COLD },
	{ "__part", SYM_COLD },
	{ "part", SYM_PART },
	{ "constprop", SYM_CLONE },
	{ "isra", SYM_CLONE },
	{ "specialized", SYM_CLONE },
	{ "lto_priv", SYM_WHOLE },
	{ "llvm", SYM_WHOLE },
	{ "__uniq", SYM_WHOLE },
};

/* The compiler makes these functions of a coroutine's body. To enter one is not to call it. */
static const char *const coroutine_parts[] = { ".resume", ".destroy", ".cleanup", ".actor" };

/* A demangler may write these words although the mangled name does not spell them out. */
static const char *const abbreviations[] = {
	"std operator new delete allocator basic_string basic_istream basic_ostream",
	"basic_iostream char_traits anonymous namespace lambda unnamed type non-virtual",
	"thunk covariant return transaction clone TLS init wrapper function for closure",
	"shim vtable unsigned short int long float double bool void wchar_t char8_t",
	"char16_t char32_t __int128 __float128 const volatile decltype nullptr auto true",
	"false abi usize isize u128 i128 u16 u32 u64 i16 i32 i64 f32 f64 str mut dyn",
};

static bool may_be_abbreviated(const char *word)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(abbreviations); i++) {
		if (strstr(abbreviations[i], word))
			return true;
	}
	return false;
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
		/* Only .cold and .eh come without a number. */
		if (i < 2 && !*after)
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

size_t sym_stem_length(const char *symbol)
{
	const char *dot;
	size_t length;

	sym_role(symbol, &length);
	dot = memrchr(symbol, '.', length);
	for (size_t i = 0; dot && i < ARRAY_SIZE(coroutine_parts); i++)
		if (dot + strlen(coroutine_parts[i]) == symbol + length &&
		    sym_starts_with(dot, coroutine_parts[i]))
			return dot - symbol;
	return length;
}

/* A clone or a part of a coroutine keeps its suffix, so that it has a name of its own. */
char *sym_demangle(const char *symbol, bool parameters)
{
	char *base, *name, *whole;
	size_t length;

	if (!sym_is_mangled(symbol))
		return NULL;
	length = sym_stem_length(symbol);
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

void sym_required_word(const char *text, bool first, char best[SYM_WORD_SIZE])
{
	char word[SYM_WORD_SIZE];

	best[0] = '\0';
	while (*text && !strchr("([\\", *text) && !(first && best[0])) {
		size_t length = 0;

		while (isalnum((unsigned char)text[length]) || text[length] == '_')
			length++;
		if (length >= 3 && length > strlen(best) && !isdigit((unsigned char)*text)) {
			size_t kept = MIN(length, sizeof(word) - 1);

			*(char *)mempcpy(word, text, kept) = '\0';
			if (!may_be_abbreviated(word))
				memcpy(best, word, kept + 1);
		}
		text += length ?: 1;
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
		.dotted = strchr(text, '.'),
	};
	sym_required_word(text, false, pattern->word);
}

static bool fixed_part_matches(const struct sym_pattern *pattern, const char *text)
{
	return !pattern->fixed ||
	       (*text == *pattern->text && !strncmp(text, pattern->text, pattern->fixed));
}

bool sym_may_match(const struct sym_pattern *pattern, const char *symbol)
{
	return fixed_part_matches(pattern, symbol) ||
	       (sym_is_mangled(symbol) && strstr(symbol, pattern->word));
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

const char *sym_skip_brackets(const char *open)
{
	int depth = 0;

	do {
		if (sym_is_operator(open))
			open += strlen("operator") + strspn(open + strlen("operator"), "<=>-") - 1;
		else if (*open == '<' || *open == '[')
			depth++;
		else if (*open == ']' || (*open == '>' && open[-1] != '-'))
			depth--;
	} while (*++open && depth);
	return open;
}

/*
 * Rust's newer mangling writes a method as <Type>::method, and the older one as Type::method.
 * Both keep the brackets in <Type as Trait>::method.
 */
static bool unwrap_rust_type(char *name)
{
	char *close = name;

	if (name[0] != '<' || !(isalpha((unsigned char)name[1]) || name[1] == '_'))
		return false;
	for (close++; *close && *close != '>' && *close != ' ';)
		close = *close == '<' ? (char *)sym_skip_brackets(close) : close + 1;
	if (*close != '>')
		return false;
	memmove(close, close + 1, strlen(close));
	memmove(name, name + 1, strlen(name));
	return true;
}

/* Removes template arguments and ABI tags, and returns false if there are none. */
static bool strip_brackets(char *name)
{
	bool unwrapped = unwrap_rust_type(name);
	const char *from = name;
	char *to = name;

	while (*from && !sym_is_operator(from)) {
		/* Rust writes the arguments of a function as f::<T>. */
		if (sym_starts_with(from, "::<") && !sym_starts_with(from, "::<impl "))
			from += 2;
		if ((*from == '<' && from != name) || (*from == '[' && from[1] == 'a'))
			from = sym_skip_brackets(from);
		else
			*to++ = *from++;
	}
	memmove(to, from, strlen(from) + 1);
	return unwrapped || to != from;
}

/* An instance of a generic Go function is main.F[T], or main.(*Type[T]).Method. */
static bool matches_go_generic(const struct sym_pattern *pattern, const char *symbol)
{
	char bare[1024];
	size_t length = 0;

	if ((pattern->fixed && *symbol != *pattern->text) || !strchr(symbol, '['))
		return false;
	while (*symbol && length < sizeof(bare) - 1) {
		if (*symbol == '[')
			symbol = sym_skip_brackets(symbol);
		else
			bare[length++] = *symbol++;
	}
	bare[length] = '\0';
	return !*symbol && sym_pattern_test(pattern, bare);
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

	if (sym_is_mangled(symbol) && !pattern->mangled) {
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

	if (fixed_part_matches(pattern, symbol)) {
		if (sym_pattern_test(pattern, symbol))
			return symbol;
		sym_role(symbol, &length);
		if (symbol[length] && sym_pattern_test(pattern, sym_strndup(ctx, symbol, length)))
			return symbol;
	}
	return pattern->dotted && matches_go_generic(pattern, symbol) ? symbol : NULL;
}
