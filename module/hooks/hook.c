// SPDX-License-Identifier: GPL-2.0-only
/* The hooks that wait to be freed, and the reason for a refusal; see hook.h. */
#include <linux/slab.h>

#include "base/generation.h"
#include "hooks/hook.h"

static TL_DEFINE_RECLAIM(reclaim);
static const char *refusal;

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

/* Returns the error with which a source fails the batch, for a @reason that no errno tells. */
int tl_hooks_refuse(const char *reason)
{
	tl_assert_batch();
	refusal = reason;
	return -EOPNOTSUPP;
}

/* Returns the reason that was given in this batch, or NULL. */
const char *tl_hooks_take_refusal(void)
{
	tl_assert_batch();
	return xchg(&refusal, NULL);
}
