/* SPDX-License-Identifier: GPL-2.0-only */
/* Collects the calls and spans that are unfinished at a reader's end, and gives them in order. */
#ifndef LIB_READ_OPEN_H
#define LIB_READ_OPEN_H

#include "lib/read/held.h"

/* All but the first two members start as zeroes. */
struct open_list {
	struct tctl_reader *reader;
	union record_room *room;
	uint64_t time;		/* of the OPEN events */
	struct open_item *items;
	size_t count, capacity, given;
	struct table by_stack;	/* the index of an item, plus 1 */
};

/*
 * Adds the call or span whose first hit is @first, which must last as the list. That may be
 * an OPEN from a file, with its own count and flags. @flags are of OPEN_FLAGS.
 */
int open_list_add(struct open_list *list, const struct held *first, uint64_t age, uint32_t flags);
/* This comes after the last open_list_add(). */
void open_list_sort(struct open_list *list);
/* Makes the next OPEN the reader's event and returns 1, or returns 0 or a negative error. */
int open_list_next(struct open_list *list);
void open_list_free(struct open_list *list);

#endif /* LIB_READ_OPEN_H */
