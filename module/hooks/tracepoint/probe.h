/* SPDX-License-Identifier: GPL-2.0-only */
/* The probe that serves every tracepoint, and its registration; see probe.c. */
#ifndef TRACECTL_HOOKS_TRACEPOINT_PROBE_H
#define TRACECTL_HOOKS_TRACEPOINT_PROBE_H

#include "model/site.h"

/* The address in the key of a site is that of its struct tracepoint. */
static inline struct tracepoint *tl_site_tracepoint(const struct tl_site *site)
{
	return (struct tracepoint *)(unsigned long)site->key.address;
}

/* These need the batch mutex. */
int tl_tracepoint_hook(struct tl_site *site);
void tl_tracepoint_unhook(struct tl_site *site);

/* These do not, and may sleep. */
void tl_tracepoint_sync(void);
void tl_tracepoint_count_missed(void);

#endif /* TRACECTL_HOOKS_TRACEPOINT_PROBE_H */
