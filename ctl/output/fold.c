// SPDX-License-Identifier: GPL-2.0-only
/*
 * Folds runs of like calls. Whenever a call is complete, its lines are compared with those
 * of the call before it, and are added to them if they are alike. The calls within both are
 * folded already, so a run takes no more room than one call.
 *
 * Two lines are alike if their texts are equal but for the values between marks. Whoever
 * words a line leaves the marks off a value that must not be hidden, such as an error.
 */
#include <stdlib.h>

#include "output/describe.h"
#include "output/fold.h"

/* This replaces the VALUE_BEGINS of a value that has differed. */
#define VALUE_DIFFERS '\3'

static bool begins_value(char c)
{
	return c == VALUE_BEGINS || c == VALUE_DIFFERS;
}

/* Returns whether the texts are alike. With @marks, it notes in @first which values differ. */
static bool match_texts(struct folded_line *first, const struct folded_line *next, bool marks)
{
	const char *b = next->text, *b_end = b + next->length;
	char *a = first->text, *a_end = a + first->length;

	while (a < a_end && b < b_end) {
		size_t a_size = 1, b_size = 1;

		if (begins_value(*a) && begins_value(*b)) {
			a_size = (char *)memchr(a, VALUE_ENDS, a_end - a) - a;
			b_size = (char *)memchr(b, VALUE_ENDS, b_end - b) - b;
			if (marks && (a_size != b_size || memcmp(a, b, a_size)))
				*a = VALUE_DIFFERS;
		} else if (*a != *b) {
			return false;
		}
		a += a_size;
		b += b_size;
	}
	return a == a_end && b == b_end;
}

static bool are_alike(struct folded_line **first, struct folded_line **next, int count)
{
	for (int i = 0; i < count; i++)
		if (first[i]->shape != next[i]->shape || first[i]->tid != next[i]->tid ||
		    (i && first[i]->run != next[i]->run) || !match_texts(first[i], next[i], false))
			return false;
	return true;
}

static void add_times(struct times *sum, const struct times *times)
{
	sum->has_duration &= times->has_duration;
	sum->has_split &= times->has_split;
	sum->duration += times->duration;
	sum->split.on_cpu += times->split.on_cpu;
	sum->split.asleep += times->split.asleep;
	sum->split.runnable += times->split.runnable;
}

static void free_line(struct fold *fold, struct folded_line *line)
{
	fold->size -= sizeof(*line) + line->length;
	free(line);
}

void fold_settle(struct fold *fold)
{
	struct folded_line **first, **next;
	int count = fold->count - fold->last;

	if (!fold->last_is_new)
		return;
	fold->last_is_new = false;
	if (fold->last < count || fold->lines[fold->last]->previous != fold->last - count)
		return;
	next = fold->lines + fold->last;
	first = next - count;
	if (!are_alike(first, next, count))
		return;

	for (int i = 0; i < count; i++) {
		match_texts(first[i], next[i], true);
		add_times(&first[i]->times, &next[i]->times);
		first[i]->count += next[i]->count;
		free_line(fold, next[i]);
	}
	first[0]->run++;
	fold->count -= count;
	fold->last -= count;
}

static void place_line(struct fold *fold, struct folded_line *line, int index)
{
	line->previous = fold->last;
	line->caller = fold->open;
	if (line->shape == FLAT) {
		fold->last = index;
	} else if (line->shape == OPENING) {
		fold->open = index;
		fold->last = -1;
	} else if (line->shape == CLOSING) {
		fold->last = fold->open;
		if (fold->open >= 0)
			fold->open = fold->lines[fold->open]->caller;
	}
	fold->last_is_new |= line->shape == FLAT || line->shape == CLOSING;
}

bool fold_add(struct fold *fold, const struct folded_line *from, const char *text)
{
	struct folded_line *line;

	if (from->shape != FRAME)
		fold_settle(fold);
	if (!fold->count) {
		fold->open = -1;
		fold->last = -1;
	}
	if (fold->count == fold->capacity) {
		int capacity = 2 * fold->capacity ?: 8;
		struct folded_line **lines = reallocarray(fold->lines, capacity, sizeof(*lines));

		if (!lines)
			return false;
		fold->lines = lines;
		fold->capacity = capacity;
	}
	line = malloc(sizeof(*line) + from->length);
	if (!line)
		return false;
	*line = *from;
	line->count = 1;
	line->run = 1;
	memcpy(line->text, text, line->length);
	place_line(fold, line, fold->count);
	fold->lines[fold->count++] = line;
	fold->size += sizeof(*line) + line->length;
	return true;
}

static void shift_index(int *index, int count)
{
	*index = *index >= count ? *index - count : -1;
}

void fold_remove(struct fold *fold, int count)
{
	for (int i = 0; i < count; i++)
		free_line(fold, fold->lines[i]);
	fold->count -= count;
	if (!fold->count) {
		free(fold->lines);
		*fold = (struct fold){};
		return;
	}
	for (int i = 0; i < fold->count; i++) {
		fold->lines[i] = fold->lines[i + count];
		shift_index(&fold->lines[i]->previous, count);
		shift_index(&fold->lines[i]->caller, count);
	}
	shift_index(&fold->open, count);
	shift_index(&fold->last, count);
}

char *put_folded(char *p, const struct folded_line *line)
{
	const char *end = line->text + line->length;

	for (const char *c = line->text; c < end; c++) {
		if (*c == VALUE_DIFFERS) {
			*p++ = '*';
			c = memchr(c, VALUE_ENDS, end - c);
		} else if (*c != VALUE_BEGINS && *c != VALUE_ENDS) {
			*p++ = *c;
		}
	}
	return p;
}
