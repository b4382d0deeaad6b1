/* SPDX-License-Identifier: GPL-2.0-only */
/* Arming and disarming user sites with uprobes, as operations of a struct tl_source. */
#ifndef TRACECTL_HOOKS_USER_UPROBE_H
#define TRACECTL_HOOKS_USER_UPROBE_H

struct tl_source;

int tl_uprobes_arm(const struct tl_source *source);
void tl_uprobes_disarm(const struct tl_source *source);

#endif /* TRACECTL_HOOKS_USER_UPROBE_H */
