/* SPDX-License-Identifier: GPL-2.0-only */
/* The probes that a reader has met: all that it takes to decode their records. */
#ifndef LIB_BASE_PROBE_H
#define LIB_BASE_PROBE_H

#include <tracectl.h>

#include "uapi/rule.h"
#include "util/table.h"

struct probe {
	struct tctl_probe pub;
	const struct tracectl_field *fields;	/* hidden ones included */
	uint32_t nr_fields;
	uint32_t ret_type;			/* as TRACECTL_A_RET_TYPE */
};

/* All zeroes is an empty table. */
struct probe_table {
	struct table by_id;
	uint32_t count;
};

static inline const struct probe *probe_of(const struct tctl_probe *probe)
{
	return (const struct probe *)probe;
}

/*
 * Checks @from, which may be untrusted, and returns a copy in one allocation,
 * for free(). It makes pub.spec, and takes a NULL string for "".
 */
struct probe *probe_copy(const struct probe *from);

/* Adds a probe_copy() and sets its pub.index. A known id keeps its first meaning. */
const struct probe *probe_table_add(struct probe_table *table, const struct probe *from);
void probe_table_free(struct probe_table *table);

static inline const struct probe *probe_table_find(const struct probe_table *table, uint32_t id)
{
	return table_find(&table->by_id, id);
}

#endif /* LIB_BASE_PROBE_H */
