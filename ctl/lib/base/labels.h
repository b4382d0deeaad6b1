/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names that a rule gives to the values of enums and flags. uapi/rule.h describes
 * their layout and their meaning.
 */
#ifndef LIB_BASE_LABELS_H
#define LIB_BASE_LABELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In place of the bit of a field, this stands for the result. */
#define LABELS_OF_RESULT 0

struct labels {
	const void *data;	/* struct tracectl_label, one after another */
	uint32_t size;
	/* labels_check() sets these. */
	uint32_t fields;	/* bit i: field i has a label */
	bool result;
};

/* Returns whether untrusted labels are well formed. They need not be aligned. */
bool labels_check(struct labels *labels);

/*
 * Writes the name of @number to @text, and returns whether it has one. @field is the bit of
 * a field, whose numbers have @bytes bytes. The labels must be checked, and aligned.
 */
bool labels_name(const struct labels *labels, uint32_t field, uint64_t number, unsigned int bytes,
		 char *text, size_t size);

#endif /* LIB_BASE_LABELS_H */
