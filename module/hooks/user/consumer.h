/* SPDX-License-Identifier: GPL-2.0-only */
/* The uprobe consumer that hooks a user site. uprobe.c makes it; the rest only look at it. */
#ifndef TRACECTL_HOOKS_USER_CONSUMER_H
#define TRACECTL_HOOKS_USER_CONSUMER_H

#include "base/compat.h"
#include "base/context.h"
#include "hooks/hook.h"
#include "model/site.h"

struct tl_uprobe {
	union {
		struct tl_hook hook;
		void *handle;		/* while it is registered */
	};
	struct uprobe_consumer consumer;
	struct tl_site *site;
};

/* Tells whether the uprobe of a hooked site has other consumers, as far as the kernel shows. */
static inline bool tl_consumer_is_shared(const struct tl_site *site)
{
	tl_assert_batch();
	return tl_uprobe_has_others(&container_of(site->hook, struct tl_uprobe, hook)->consumer);
}

/*
 * Tells a handler of the site's uprobe that no other consumer's will run after it. Where the
 * kernel hides the newer consumers, they have run already.
 */
static inline bool tl_consumer_is_last(const struct tl_site *site)
{
	const struct tl_uprobe *uprobe = READ_ONCE(site->hook);

	return uprobe && !tl_uprobe_has_others(&uprobe->consumer);
}

#endif /* TRACECTL_HOOKS_USER_CONSUMER_H */
