/* SPDX-License-Identifier: GPL-2.0-only */
/* Taking the breakpoints out of a copy of traced code; see copy.c. */
#ifndef TRACECTL_HOOKS_USER_COPY_H
#define TRACECTL_HOOKS_USER_COPY_H

#include "model/image.h"

bool tl_copies_repair(struct tl_image *image);

#endif /* TRACECTL_HOOKS_USER_COPY_H */
