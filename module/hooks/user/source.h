/* SPDX-License-Identifier: GPL-2.0-only */
/* The operations of the source of user functions that the source of markers shares. */
#ifndef TRACECTL_HOOKS_USER_SOURCE_H
#define TRACECTL_HOOKS_USER_SOURCE_H

#include "model/site.h"

#define TL_UPROBE_REFUSAL	"the kernel cannot put a uprobe there"

const char *tl_user_check_target(const struct tl_rule *rule, struct file *file,
				 const struct tl_target *target);
int tl_user_add_windows(struct tl_binding *binding, const struct tl_rule *rule,
			const struct tl_target *target);
bool tl_user_make_key(struct tl_site_key *key, struct file *file, u64 address);
bool tl_user_conflicts(const struct tl_site_key *key, struct tl_session *session);

#endif /* TRACECTL_HOOKS_USER_SOURCE_H */
