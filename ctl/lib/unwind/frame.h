/* SPDX-License-Identifier: GPL-2.0-only */
/* A reader holds each frame of its stacks once, until it is closed. */
#ifndef LIB_UNWIND_FRAME_H
#define LIB_UNWIND_FRAME_H

#include <tracectl.h>

#define MAX_FRAMES	512	/* of one stack */

struct frame {
	struct tctl_frame pub;
	uint32_t index;		/* 0, 1, ... as the reader meets frames */
};

static inline const struct frame *frame_of(const struct tctl_frame *frame)
{
	return (const struct frame *)frame;
}

#endif /* LIB_UNWIND_FRAME_H */
