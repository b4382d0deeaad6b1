// SPDX-License-Identifier: GPL-2.0-only
/* Finds the stack that is nearest to a position, as fibers.h describes. */
#include <search.h>
#include <sys/param.h>

#include "output/fibers.h"

struct neighbours {
	uint64_t position;
	struct thread *below;	/* the highest anchor that is not above the position */
	struct thread *above;
};

uint64_t innermost_position(const struct thread *stack)
{
	for (unsigned int i = stack->depth; i--;)
		if (stack->open[i].position)
			return stack->open[i].position;
	return 0;
}

uint64_t outermost_position(const struct thread *stack)
{
	for (unsigned int i = 0; i < stack->depth; i++)
		if (stack->open[i].position)
			return stack->open[i].position;
	return 0;
}

static int compare_anchors(const void *left, const void *right)
{
	const struct thread *a = left, *b = right;

	if (a->anchor != b->anchor)
		return a->anchor < b->anchor ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

/* A search that never matches passes both neighbours of its key, each last on its side. */
static int note_neighbour(const void *key, const void *node)
{
	struct neighbours *found = (struct neighbours *)key;
	struct thread *stack = (struct thread *)node;

	if (stack->anchor > found->position) {
		found->above = stack;
		return -1;
	}
	found->below = stack;
	return 1;
}

static struct neighbours neighbours_of(const struct fibers *fibers, uint64_t position)
{
	struct neighbours found = { .position = position };

	tfind(&found, &fibers->by_anchor, note_neighbour);
	return found;
}

struct thread *fibers_find(const struct fibers *fibers, uint64_t position)
{
	struct neighbours near = neighbours_of(fibers, position);
	uint64_t up = UINT64_MAX, down = UINT64_MAX;

	if (near.below && position <= outermost_position(near.below))
		return near.below;
	/* A stack with an open call within reach goes before a nearer one with none. */
	for (struct thread *stack = near.above; stack && stack->anchor - position <= fibers->reach;
	     stack = neighbours_of(fibers, stack->anchor).above)
		if (stack->depth)
			return stack;

	if (near.above)
		up = near.above->anchor - position;
	if (near.below)
		down = position - MAX(near.below->anchor, outermost_position(near.below));
	if (MIN(up, down) > fibers->reach)
		return NULL;
	return up < down ? near.above : near.below;
}

bool fibers_file(struct fibers *fibers, struct thread *stack, uint64_t anchor)
{
	if (anchor == stack->anchor)
		return true;
	if (stack->anchor)
		tdelete(stack, &fibers->by_anchor, compare_anchors);
	stack->anchor = anchor;
	return !anchor || tsearch(stack, &fibers->by_anchor, compare_anchors);
}
