/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Queries for use within the library. They name a session by its id, which still works
 * while a reader drains a session that has been destroyed.
 */
#ifndef LIB_CONTROL_QUERY_H
#define LIB_CONTROL_QUERY_H

#include <tracectl.h>

#define QUERY_ALL UINT32_MAX

int query_session_id(struct tctl *tctl, const char *name, uint32_t *id);

/* Gives @fn at most @count probes, from id @first upwards. Each is a struct probe. */
int query_probes(struct tctl *tctl, uint32_t session, uint32_t first, uint32_t count,
		 unsigned int flags, tctl_probe_fn *fn, void *context);

#endif /* LIB_CONTROL_QUERY_H */
