/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells apart the stacks that a process has made for itself, such as those of fibers.
 *
 * Nobody knows where such a stack begins or ends. So a position is taken to be on the
 * stack that has a call near it. Each stack is filed under its anchor, which is the
 * position of its innermost open call, or that of its last event if it has none.
 */
#ifndef OUTPUT_FIBERS_H
#define OUTPUT_FIBERS_H

#include "output/calls.h"

/* This is more than a frame that holds a path, and less than the smallest usual stack. */
#define FIBER_REACH 6144

struct fibers {
	void *by_anchor;	/* tsearch() */
	uint64_t reach;		/* how far a call may be from the next one on its stack */
};

/* Returns the stack that @position is most likely on, or NULL if none is near. */
struct thread *fibers_find(const struct fibers *fibers, uint64_t position);
/* Files @stack under @anchor, or takes it out if that is 0. Returns false if memory is short. */
bool fibers_file(struct fibers *fibers, struct thread *stack, uint64_t anchor);

/* These return the position of an open call of @stack, or 0 if none has one. */
uint64_t innermost_position(const struct thread *stack);
uint64_t outermost_position(const struct thread *stack);

#endif /* OUTPUT_FIBERS_H */
