/* SPDX-License-Identifier: GPL-2.0-only */
/* Turning a hot site into a jump; see promote.c. */
#ifndef TRACECTL_HOOKS_JUMP_PROMOTE_H
#define TRACECTL_HOOKS_JUMP_PROMOTE_H

#include "model/site.h"

/* These need the batch mutex. */
int tl_promotion_open(void);
void tl_promotion_close(void);

void __tl_promote_if_hot(struct tl_site *site, unsigned long address);

/* A uprobe's handler calls this once it has served a hit at @address. It may sleep. */
static __always_inline void tl_promote_if_hot(struct tl_site *site, unsigned long address)
{
	if (!READ_ONCE(site->jump.nr_traps) && READ_ONCE(site->jump.plan))
		__tl_promote_if_hot(site, address);
}

#endif /* TRACECTL_HOOKS_JUMP_PROMOTE_H */
