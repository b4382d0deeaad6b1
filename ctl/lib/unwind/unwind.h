/* SPDX-License-Identifier: GPL-2.0-only */
/* Names the stacks of a session's events. */
#ifndef LIB_UNWIND_UNWIND_H
#define LIB_UNWIND_UNWIND_H

#include <tracectl.h>

struct unwinder;

/*
 * Gives @reader its unwinder before it has met a stack, so that no process can
 * come and go unseen.
 */
int unwinder_attach(struct tctl_reader *reader);
/* Readable when the reader's own descriptor is, or the unwinder needs a round; or -1. */
int unwinder_fd(const struct unwinder *unwinder);
/* At the start of each round. */
void unwinder_poll(struct unwinder *unwinder);
void unwinder_free(struct unwinder *unwinder);

#endif /* LIB_UNWIND_UNWIND_H */
