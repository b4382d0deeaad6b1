// SPDX-License-Identifier: GPL-2.0-only
/* The hooks that wait to be freed; see hook.h. */
#include <linux/slab.h>

#include "base/generation.h"
#include "hooks/hook.h"

static TL_DEFINE_RECLAIM(reclaim);

/* The caller must have unregistered @hook by the time that the batch ends. */
void tl_hook_retire(struct tl_hook *hook)
{
	tl_assert_batch();
	list_add_tail(&hook->node, &reclaim.dead);
}

static void free_hook(struct list_head *entry)
{
	kvfree(list_entry(entry, struct tl_hook, node));
}

bool tl_hooks_reap(void)
{
	return tl_reclaim_advance(&reclaim, NULL, free_hook);
}
