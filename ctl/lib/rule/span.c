// SPDX-License-Identifier: GPL-2.0-only
/*
 * Joins the two sides of a span.
 *
 * A session has one rule for each probe, and yet several spans may end at one, as those of
 * malloc() and calloc() do at free(). So the number that ties the sides together depends only
 * on the second side, and all such spans send the very same rule for it.
 */
#include <string.h>

#include "lib/rule/span.h"
#include "util/table.h"

static bool needs_space(char before, char after, bool had_space)
{
	return before == ',' || (before == ')' && starts_word(after)) ||
	       (had_space && is_word_byte(before) && is_word_byte(after)) ||
	       (had_space && before == '&' && after == '&');
}

/* Copies the string whose quote is at *@from, and moves *@from past it. */
static char *copy_quoted(char *to, const char **from)
{
	const char *start = *from, *at = start + 1;

	while (*at != *start)
		at += *at == '\\' ? 2 : 1;
	*from = at + 1;
	return mempcpy(to, start, *from - start);
}

const char *span_normalize(struct scanner *s, const char *from)
{
	char *copy = s->strings, *to = copy;

	while (from < s->at) {
		if ((unsigned char)*from <= ' ') {
			from++;
			continue;
		}
		if (to > copy && needs_space(to[-1], *from, (unsigned char)from[-1] <= ' '))
			*to++ = ' ';
		if (*from == '"' || *from == '\'')
			to = copy_quoted(to, &from);
		else
			*to++ = *from++;
	}
	*to++ = '\0';
	s->strings = to;
	return copy;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	return hash * 0x9e3779b97f4a7c15ULL + table_string_key(text ?: "", text ? strlen(text) : 0);
}

static uint64_t hash_probe(const struct sym_query *probe)
{
	uint64_t hash = probe->address << 8 | probe->kind;

	return mix_text(mix_text(mix_text(hash, probe->file), probe->provider), probe->name);
}

int span_join(struct rule *first, struct rule *second)
{
	uint64_t probe = hash_probe(&second->probe);

	first->begins_span = true;
	second->ends_span = true;
	second->pair = mix_text(mix_text(probe, second->text), second->on);
	first->pair = second->pair;
	memcpy(first->on, second->on, sizeof(first->on));
	first->on_column = second->on_column;

	if (hash_probe(&first->probe) != probe) {
		first->until = second;
		return 0;
	}
	if (*second->text)
		return lib_error_at(second->text_column, EINVAL,
				    "a probe has only one rule: for a span from each hit to the next, give only the first side fields and a predicate");
	first->ends_span = true;
	return 0;
}
