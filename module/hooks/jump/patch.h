/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing a jump into the code of a running process, and taking it out; see patch.c. */
#ifndef TRACECTL_HOOKS_JUMP_PATCH_H
#define TRACECTL_HOOKS_JUMP_PATCH_H

#include "model/space.h"

/* These need the mm's mmap_lock for writing, and the space's lock. They may sleep. */
int tl_patch_apply(struct tl_window *window, const u8 *expected);
int tl_patch_restore(struct tl_space *space, struct list_head *windows);
int tl_patch_restore_copy(struct mm_struct *mm, struct tl_window *window);

/* This one needs the mmap_lock in either mode, and does not sleep. */
bool tl_patch_is_present(struct mm_struct *mm, const struct tl_window *window);

/* This one is for the current task's own windows, and works in any context. */
bool tl_patch_is_gone(const struct tl_window *window);

#endif /* TRACECTL_HOOKS_JUMP_PATCH_H */
