/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The unwinder turns the raw stack in a record into named frames. It is all that the
 * reader uses of this folder, and it knows nothing of readers.
 */
#ifndef LIB_UNWIND_UNWIND_H
#define LIB_UNWIND_UNWIND_H

#include <stdbool.h>
#include <tracectl.h>

#include "lib/unwind/frame.h"
#include "uapi/group.h"
#include "uapi/record.h"

struct unwinder;

/* Returns whether the raw stacks of architecture @arch can be unwound. */
bool unwinder_supports(const char *arch);

/*
 * Starts to follow the mappings of all processes. Unless @reader_fd is -1, it
 * also makes the descriptor that unwinder_fd() returns. On failure it sets the
 * last error and returns NULL.
 */
struct unwinder *unwinder_new(unsigned int nr_cpus, int reader_fd);
void unwinder_free(struct unwinder *unwinder);

/*
 * Returns a descriptor that is readable when @reader_fd is, or when changes of
 * mappings would be lost without a call of unwinder_poll(); -1 if there is none.
 */
int unwinder_fd(const struct unwinder *unwinder);
/* The reader calls this at the start of each round. */
void unwinder_poll(struct unwinder *unwinder);

/*
 * Finds the frames of @event, whose raw stack is @stack, or NULL if that is damaged.
 * @time is that of its record. Returns whether they reach the outermost caller.
 */
bool unwinder_unwind(struct unwinder *unwinder, const struct tctl_event *event, uint64_t time,
		     const struct tracectl_record_stack *stack);
/* Returns a frame of the stack that was unwound last, or NULL after its last one. */
const struct tctl_frame *unwinder_frame(const struct unwinder *unwinder, unsigned int index);

/*
 * Returns the function that the process of @event, or the kernel, had at @address at that
 * @time, or NULL if it has no name. The stack that was unwound last stays as it is.
 */
const struct tctl_frame *unwinder_symbol(struct unwinder *unwinder, const struct tctl_event *event,
					 uint64_t time, uint64_t address);

/*
 * A detour is a time in which the reader looks at the keys of groups. Those do not come in
 * the order of its events, and so must not move the unwinder on.
 */
struct detour {
	/* These are for the user frames of the stack that was unwound last. They lack a space. */
	unsigned int nr_rules;
	struct tracectl_frame_rule rules[MAX_FRAMES + 1];
	/* This is the stack from before the detour, which its end brings back. */
	unsigned int depth;
	const struct tctl_frame *stack[MAX_FRAMES];
};

void unwinder_begin_detour(struct unwinder *unwinder, struct detour *detour);
void unwinder_end_detour(struct unwinder *unwinder);

/* Returns, once, why the last stack or symbol lacks a name that it should have; or NULL. */
const char *unwinder_take_warning(struct unwinder *unwinder);

#endif /* LIB_UNWIND_UNWIND_H */
