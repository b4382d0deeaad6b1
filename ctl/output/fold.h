/* SPDX-License-Identifier: GPL-2.0-only */
/* Folds runs of like calls among the lines of one stack of the tree format. */
#ifndef OUTPUT_FOLD_H
#define OUTPUT_FOLD_H

#include "output/format.h"

enum shape {
	FLAT,
	OPENING,
	CLOSING,
	FRAME,		/* of the stack of the call before it */
};

/* What the columns of a line show. */
struct times {
	bool has_duration, has_split;
	uint64_t duration;
	struct split split;
};

struct folded_line {
	enum shape shape;
	pid_t tid;
	unsigned int indent;
	struct times times;	/* summed */
	size_t length;

	/* The rest is set by fold_add(). */
	uint64_t count;		/* of all the calls that it stands for */
	uint64_t run;		/* of those under one call of its caller */
	/* These are the indexes of the first lines of other calls, or negative. */
	int previous, caller;
	char text[];		/* with the marks of describe.h around its values */
};

/* A zeroed structure is empty. */
struct fold {
	struct folded_line **lines;
	int count, capacity;
	int open;		/* the innermost opening line that has no closing one */
	int last;		/* the first line of the last whole call under that */
	bool last_is_new;	/* it has not been compared with the call before it */
	size_t size;		/* bytes */
};

/* Adds a copy of @line with @text. Returns false if memory is short. */
bool fold_add(struct fold *fold, const struct folded_line *line, const char *text);
/* Folds the last call if it can. Until then, frames of its stack may follow. */
void fold_settle(struct fold *fold);
/* Frees the first @count lines, which have been printed. */
void fold_remove(struct fold *fold, int count);
/* Writes the text of @line, with "*" for each value that differs among its calls. */
char *put_folded(char *p, const struct folded_line *line);

#endif /* OUTPUT_FOLD_H */
