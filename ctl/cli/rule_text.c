// SPDX-License-Identifier: GPL-2.0-only
/*
 * Looks at the text of rules for what decides the size of the rings, the flags of the
 * reader and which options make sense. The library alone parses a rule.
 */
#include <ctype.h>
#include <string.h>

#include "cli/rule_text.h"
#include "util/kinds.h"

#define BLANKS " \t\r\n"

const char *rule_text_next(const char *at)
{
	char quote = *at++;

	if (quote != '"' && quote != '\'')
		return at;
	while (*at && *at != quote)
		at += *at == '\\' && at[1] ? 2 : 1;
	return at + !!*at;
}

/* A function or a field may be called "until" too, but no probe follows those. */
bool rule_is_span(const char *rule)
{
	static const char word[] = "until";

	if (!strstr(rule, word))
		return false;
	for (const char *at = rule; *at;) {
		bool ends_word = strchr(BLANKS ")]\"'", *at);
		const char *rest;

		at = rule_text_next(at);
		if (!ends_word || strncmp(at, word, strlen(word)))
			continue;
		rest = at + strlen(word);
		if (isspace((unsigned char)*rest) && kind_by_prefix(rest + strspn(rest, BLANKS)) >= 0)
			return true;
	}
	return false;
}

bool rule_names_code(const char *text)
{
	return strstr(text, ":sym") || strstr(text, ": sym") || strstr(text, "$stack");
}

static bool any_of(const char **rules, size_t count, bool (*test)(const char *rule))
{
	for (size_t i = 0; i < count; i++)
		if (test(rules[i]))
			return true;
	return false;
}

bool rules_have_span(const struct request *request)
{
	return any_of(request->rules, request->nr_rules, rule_is_span);
}

static bool is_stack(const char *key)
{
	return !strcmp(key, "$stack");
}

bool rules_group_by_stack(const struct request *request)
{
	return any_of(request->keys, request->nr_keys, is_stack);
}

bool rules_any(const struct request *request, bool (*test)(const char *rule))
{
	return any_of(request->rules, request->nr_rules, test) ||
	       any_of(request->roots, request->nr_roots, test) ||
	       any_of(request->triggers, request->nr_triggers, test);
}
