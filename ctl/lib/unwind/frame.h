/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A frame of a stack. A reader holds each distinct frame once, until it is closed, so
 * that the formats and the writer can know a frame by its address or its index.
 */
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
