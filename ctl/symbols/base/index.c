// SPDX-License-Identifier: GPL-2.0-only
/*
 * An index of names, so that a batch of thousands of rules does not pass over every symbol
 * for each of them.
 *
 * One function has many spellings (see names.c). The key of a name is a hash of only what
 * they all share, so the index gives a few candidates and sym_match() still has the last word.
 *
 * To build an index costs more than to search the list once, and to demangle a large program
 * costs far more. So the first few names get no index, and then symbols are added in groups,
 * each when the first name is asked for that could match one of its members.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "symbols/base/index.h"

#define UNINDEXED_LOOKUPS	3
#define MAX_WORDS		8	/* after which all qualified names are added at once */
#define MAX_KEY_TEXT		1024
#define KEY_BITS		22	/* two passes of the radix sort */

#define ANONYMOUS "(anonymous namespace)"

enum group {
	GROUP_PLAIN,		/* the symbols that are not mangled */
	GROUP_MANGLED,		/* the others, as they are */
	GROUP_UNQUALIFIED,	/* demangled, those that may have no "::" */
	GROUP_QUALIFIED,	/* demangled, the rest; these are added by a word of their names */
};

struct entry {
	uint64_t key;
	uint64_t position;
};

struct sym_index {
	unsigned int lookups;
	bool has_group[GROUP_QUALIFIED + 1];
	char words[MAX_WORDS][SYM_WORD_SIZE];
	size_t nr_words;
	bool *demangled;			/* for each item, whether it has been */
	DECLARE_VECTOR(struct entry, entries);	/* sorted */
	DECLARE_VECTOR(uint64_t, found);
};

static uint64_t shorten(uint64_t hash)
{
	return table_hash(hash) >> (32 - KEY_BITS);
}

/* Go has parentheses in main.(*T).Get, and C++ in its name for a namespace that has none. */
static bool starts_parameters(const char *name, const char *at)
{
	return *at == '(' && (at == name || at[-1] != '.') && !sym_starts_with(at, ANONYMOUS);
}

/*
 * A key leaves out suffixes, versions, parameters, punctuation and what is in brackets. A template
 * may have hundreds of instances, so a name with arguments has a second key that includes them.
 */
struct keys {
	uint64_t bare, instance;
};

static struct keys keys_of(const char *name)
{
	size_t length = strcspn(name, ".@(<[: ");
	const char *at, *end, *next;
	char text[MAX_KEY_TEXT];
	uint64_t arguments = 0, bare;

	if (!name[length]) {
		bare = table_string_key(name, MIN(length, sizeof(text)));
		return (struct keys){ shorten(bare), shorten(bare) };
	}
	end = name + sym_stem_length(name);
	length = 0;
	for (at = name; at < end && length < sizeof(text); at = next) {
		next = at + 1;
		switch (*at) {
		case '<':
		case '[':
			if (*at == '[' || at != name)
				next = sym_skip_brackets(at);
			if (*at == '<' && at != name)
				arguments += table_string_key(at, next - at);
			break;
		case '.': case '>': case ':': case ' ':
			break;
		default:
			if (*at == '@' || starts_parameters(name, at))
				end = at;
			else
				text[length++] = *at;
			if (sym_is_operator(at))
				end = at + strlen("operator");
		}
	}
	bare = table_string_key(text, length);
	return (struct keys){ shorten(bare), shorten(bare + arguments) };
}

static void add_name(struct sym_context *ctx, struct sym_index *index, const char *name,
		     size_t position)
{
	struct keys keys = keys_of(name);

	sym_append(ctx, &index->entries, (struct entry){ keys.bare, position });
	if (keys.instance != keys.bare)
		sym_append(ctx, &index->entries, (struct entry){ keys.instance, position });
}

static enum group group_when_demangled(const char *symbol)
{
	return symbol[1] == 'R' || symbol[2] == 'N' || symbol[2] == 'Z' || symbol[2] == 'S' ?
	       GROUP_QUALIFIED : GROUP_UNQUALIFIED;
}

static void add_demangled(struct sym_context *ctx, struct sym_index *index, const char *symbol,
			  size_t position)
{
	char *name = sym_demangle(symbol, false);

	index->demangled[position] = true;
	if (name)
		add_name(ctx, index, name, position);
	free(name);
}

/* Of a group that is demangled, this adds only the symbols that contain @word. */
static void add_group(struct sym_context *ctx, struct sym_index *index,
		      struct sym_name_array array, enum group group, const char *word)
{
	if (index->has_group[group])
		return;
	index->has_group[group] = !*word;
	for (size_t i = 0; i < array.count; i++) {
		const char *symbol = *(const char *const *)(array.items + i * array.size +
							    array.name_offset);

		if (sym_is_mangled(symbol) == (group == GROUP_PLAIN))
			continue;
		if (group <= GROUP_MANGLED)
			add_name(ctx, index, symbol, i);
		else if (group_when_demangled(symbol) == group && !index->demangled[i] &&
			 strstr(symbol, word))
			add_demangled(ctx, index, symbol, i);
	}
	sym_sort(ctx, &index->entries);
}

/* The names of a batch tend to share their first word, which is a namespace or a crate. */
static void add_qualified(struct sym_context *ctx, struct sym_index *index,
			  struct sym_name_array array, const char *name)
{
	char word[SYM_WORD_SIZE];

	sym_required_word(name, true, word);
	for (size_t i = 0; i < index->nr_words; i++)
		if (!strcmp(index->words[i], word))
			return;
	if (index->nr_words < MAX_WORDS)
		memcpy(index->words[index->nr_words++], word, sizeof(word));
	else
		word[0] = '\0';
	add_group(ctx, index, array, GROUP_QUALIFIED, word);
}

static bool prepare_index(struct sym_context *ctx, struct sym_index *index,
			  struct sym_name_array array, const struct sym_pattern *pattern)
{
	if (!index->demangled) {
		index->demangled = sym_alloc(ctx, array.count);
		/* Memory that is never touched costs nothing, and growing would copy. */
		if (!index->demangled || !sym_reserve(ctx, &index->entries, 3 * array.count) ||
		    !sym_reserve(ctx, &index->found, 1))
			return false;
	}
	add_group(ctx, index, array, GROUP_PLAIN, "");
	add_group(ctx, index, array, pattern->mangled ? GROUP_MANGLED : GROUP_UNQUALIFIED, "");
	if (!pattern->mangled && !index->has_group[GROUP_QUALIFIED] && strstr(pattern->text, "::"))
		add_qualified(ctx, index, array, pattern->text);
	return true;
}

struct sym_candidates sym_find_candidates(struct sym_context *ctx, struct sym_index **kept,
					  struct sym_name_array array,
					  const struct sym_pattern *pattern)
{
	struct sym_candidates all = { NULL, array.count };
	const struct entry *first, *last;
	struct sym_index *index;
	uint64_t key;

	if (pattern->glob)
		return all;
	*kept = *kept ?: sym_alloc(ctx, sizeof(**kept));
	index = *kept;
	if (!index || index->lookups++ < UNINDEXED_LOOKUPS ||
	    !prepare_index(ctx, index, array, pattern))
		return all;

	key = keys_of(pattern->text).instance;
	last = sym_last_up_to(&index->entries, key);
	last = last ? last + 1 : index->entries.v;
	for (first = last; first > index->entries.v && first[-1].key == key;)
		first--;
	for (index->found.n = 0; first < last; first++)
		sym_append(ctx, &index->found, first->position);
	sym_sort(ctx, &index->found);
	return (struct sym_candidates){ index->found.v, index->found.n };
}
