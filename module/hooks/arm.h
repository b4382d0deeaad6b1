/* SPDX-License-Identifier: GPL-2.0-only */
/* What a batch asks of the hooks, whatever their source; see arm.c. */
#ifndef TRACECTL_HOOKS_ARM_H
#define TRACECTL_HOOKS_ARM_H

#include <linux/types.h>

struct module;
struct tl_binding;
struct tl_site;

int tl_hooks_arm(struct tl_binding **refused);
void tl_hooks_disarm(bool committed);
void tl_hooks_sync(void);
void tl_hooks_count_missed(void);
void tl_hooks_report_gaps(void);
bool tl_site_in_module(const struct tl_site *site, const struct module *module, bool init_only);
void tl_hooks_forget_module(const struct module *module);

#endif /* TRACECTL_HOOKS_ARM_H */
