// SPDX-License-Identifier: GPL-2.0-only
/*
 * Suggesting names when a pattern has matched nothing. The nearest are those that few
 * edits turn into the pattern, and after them those that contain it.
 */
#include <ctype.h>
#include <stdlib.h>

#include "symbols/base/names.h"

void sym_suggest_init(struct sym_suggestions *s, struct sym_context *ctx, const char *pattern)
{
	*s = (struct sym_suggestions){ .ctx = ctx };
	for (; *pattern && *pattern != '(' && s->length < sizeof(s->wanted) - 1; pattern++)
		if (*pattern != '*')
			s->wanted[s->length++] = tolower((unsigned char)*pattern);
}

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool has_letters_swapped(const struct sym_suggestions *s, const char *name)
{
	size_t i = 0;

	while (name[i] && tolower((unsigned char)name[i]) == s->wanted[i])
		i++;
	return i + 1 < s->length && tolower((unsigned char)name[i]) == s->wanted[i + 1] &&
	       tolower((unsigned char)name[i + 1]) == s->wanted[i] &&
	       !strcasecmp(name + i + 2, s->wanted + i + 2);
}

/*
 * Returns Levenshtein's distance, ignoring case, or SIZE_MAX if it is above @limit. To swap
 * two letters counts as one edit, if there is no other.
 */
static size_t edit_distance(const struct sym_suggestions *s, const char *name, size_t limit)
{
	size_t row[sizeof(s->wanted)], length = strlen(name), i, j;

	if (length > s->length + limit || s->length > length + limit)
		return SIZE_MAX;
	if (length == s->length && has_letters_swapped(s, name))
		return 1;
	for (j = 0; j <= s->length; j++)
		row[j] = j;
	for (i = 0; i < length; i++) {
		char letter = tolower((unsigned char)name[i]);
		size_t diagonal = row[0]++, lowest = row[0];

		for (j = 1; j <= s->length; j++) {
			size_t cost = least(diagonal + (letter != s->wanted[j - 1]),
					    least(row[j], row[j - 1]) + 1);

			diagonal = row[j];
			row[j] = cost;
			lowest = least(lowest, cost);
		}
		if (lowest > limit)
			return SIZE_MAX;
	}
	return row[s->length] <= limit ? row[s->length] : SIZE_MAX;
}

static void keep_if_nearer(struct sym_suggestions *s, const char *name, size_t distance)
{
	size_t i, place = SYM_SUGGESTIONS;

	for (i = SYM_SUGGESTIONS; i--;) {
		if (s->best[i].name && !strcmp(s->best[i].name, name))
			return;
		if (!s->best[i].name || distance < s->best[i].distance)
			place = i;
	}
	if (place == SYM_SUGGESTIONS)
		return;
	memmove(&s->best[place + 1], &s->best[place],
		(SYM_SUGGESTIONS - 1 - place) * sizeof(*s->best));
	s->best[place].name = sym_strndup(s->ctx, name, strlen(name));
	s->best[place].distance = distance;
}

void sym_suggest(struct sym_suggestions *s, const char *symbol)
{
	char *demangled = sym_demangle(symbol, false);
	const char *name = demangled ?: symbol;
	size_t limit = s->length < 5 ? 1 : 2 + s->length / 12;
	size_t distance = edit_distance(s, name, limit);

	/* A name that lacks only a namespace or a prefix ranks behind any typing mistake. */
	if (distance == SIZE_MAX && s->length >= 3 && strcasestr(name, s->wanted))
		distance = limit + strlen(name) - s->length;
	if (distance != SIZE_MAX && !sym_is_piece(symbol))
		keep_if_nearer(s, name, distance);
	free(demangled);
}

const char *sym_suggestion(const struct sym_suggestions *s, const char *otherwise)
{
	const char *text = s->best[0].name;
	size_t i;

	if (!text)
		return otherwise;
	for (i = 1; i < SYM_SUGGESTIONS && s->best[i].name; i++) {
		bool last = i + 1 == SYM_SUGGESTIONS || !s->best[i + 1].name;

		text = sym_format(s->ctx, "%s%s%s", text, last ? " or " : ", ", s->best[i].name);
	}
	return sym_format(s->ctx, "; did you mean %s?", text);
}
