// SPDX-License-Identifier: GPL-2.0-only
/* The hook of a user site. */
#include <linux/slab.h>

#include "base/compat.h"
#include "hooks/kernel/ftrace.h"
#include "hooks/user/trap.h"
#include "model/scope.h"

struct tl_uprobe {
	union {
		struct tl_hook hook;
		void *handle;		/* while it is registered */
	};
	struct uprobe_consumer consumer;
	const struct tl_site *site;
};

static const struct tl_site *site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct tl_uprobe, consumer)->site;
}

static bool on_filter(TL_UPROBE_FILTER_ARGS)
{
	return tl_scope_wants(site_of(consumer), mm);
}

static int on_hit(TL_UPROBE_HANDLER_ARGS)
{
	const struct tl_site *site = site_of(consumer);

	if (likely(tl_uevent_hit(site, regs)))
		return 0;
	/* A child sheds what it inherited. Ask the filter: not every kernel does. */
	return tl_scope_wants(site, current->mm) ? TL_UPROBE_NO_RETURN : UPROBE_HANDLER_REMOVE;
}

static int on_return(TL_UPROBE_RETURN_ARGS)
{
	tl_uevent_return(site_of(consumer), regs);
	return 0;
}

static int ignore_hit(TL_UPROBE_HANDLER_ARGS)
{
	return 0;
}

struct tl_hook *tl_uprobe_alloc(gfp_t gfp)
{
	struct tl_uprobe *uprobe = kzalloc(sizeof(*uprobe), gfp);

	return uprobe ? &uprobe->hook : NULL;
}

static int add(struct tl_uprobe *uprobe, const struct tl_site *site)
{
	uprobe->site = site;
	uprobe->consumer.filter = on_filter;
	uprobe->handle = tl_uprobe_register(site->key.inode, site->key.address, site->semaphore,
					    &uprobe->consumer);
	return PTR_ERR_OR_ZERO(uprobe->handle);
}

static void remove(struct tl_uprobe *uprobe)
{
	tl_uprobe_unregister(uprobe->handle, uprobe->site->key.address, &uprobe->consumer);
}

int tl_uprobe_hook(struct tl_site *site, struct tl_hook *hook)
{
	struct tl_uprobe *uprobe = container_of(hook, struct tl_uprobe, hook);
	int err;

	uprobe->consumer.handler = on_hit;
	if (site->key.returns)
		uprobe->consumer.ret_handler = on_return;
	err = add(uprobe, site);
	if (!err)
		WRITE_ONCE(site->hook, hook);
	return err;
}

void tl_uprobe_unhook(struct tl_site *site)
{
	remove(container_of(site->hook, struct tl_uprobe, hook));
	WRITE_ONCE(site->hook, NULL);
}

/*
 * Makes every process have the breakpoint or not, as the filter now says.
 * uprobe_apply() is not exported; but registering a second consumer puts it
 * wherever that one's filter says yes, and unregistering it takes it from
 * wherever the others' say no. @hook is used up.
 */
int tl_uprobe_refresh(struct tl_site *site, struct tl_hook *hook)
{
	struct tl_uprobe *uprobe = container_of(hook, struct tl_uprobe, hook);
	int err;

	uprobe->consumer.handler = ignore_hit;
	err = add(uprobe, site);
	if (!err)
		remove(uprobe);
	return err;
}
