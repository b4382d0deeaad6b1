/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Freeing what a source has registered with the kernel. A handler may still be
 * running on it after it has been unregistered, so it is freed in the background,
 * once all such handlers have returned. A source can also say here why it could not
 * register a hook. All the functions need the batch mutex.
 */
#ifndef TRACECTL_HOOKS_HOOK_H
#define TRACECTL_HOOKS_HOOK_H

#include <linux/list.h>

/* An allocation that is to be retired starts with this. It is freed with kvfree(). */
struct tl_hook {
	struct list_head node;
};

void tl_hook_retire(struct tl_hook *hook);
bool tl_hooks_reap(void);
int tl_hooks_refuse(const char *reason);
const char *tl_hooks_take_refusal(void);

#endif /* TRACECTL_HOOKS_HOOK_H */
