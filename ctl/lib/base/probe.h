/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The description of a probe, and the table of those that a reader has met. A record
 * holds only the id of its probe. The description has the names and the types that it
 * takes to decode the record.
 */
#ifndef LIB_BASE_PROBE_H
#define LIB_BASE_PROBE_H

#include <stdbool.h>
#include <tracectl.h>

#include "lib/base/labels.h"
#include "uapi/rule.h"
#include "util/table.h"

struct probe {
	struct tctl_probe pub;
	const struct tracectl_field *fields;	/* hidden ones included */
	uint32_t nr_fields;
	uint32_t ret_type;			/* as TRACECTL_A_RET_TYPE */
	struct labels labels;
	struct tracectl_span span;		/* zeroes unless it is a side of a span */
	/* With @has_value, the histograms of its groups are of this field. A span's is in @span. */
	uint32_t value_field;
	bool has_value;
	/* probe_copy() sets these. */
	bool has_text;				/* some value may have a text */
	bool has_symbols;			/* some value is a SYM */
};

/*
 * A zeroed structure is an empty table. Probes of unknown kinds are kept apart, so
 * that the lookup for an ordinary event need not test the kind.
 */
struct probe_table {
	struct table by_id;
	struct table unknown_by_id;
	uint32_t count;		/* of known kinds */
};

static inline bool type_is_known(unsigned int type)
{
	return type < __TRACECTL_TYPE_MAX;
}

static inline bool type_is_data(unsigned int type)
{
	return type_is_known(type) && TRACECTL_TYPE_IS_DATA(type);
}

static inline bool is_number_size(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static inline const struct probe *probe_of(const struct tctl_probe *probe)
{
	return (const struct probe *)probe;
}

/*
 * Checks @from, which may be untrusted, and returns a copy in one allocation, for
 * free(). It makes pub.spec, and takes a NULL string for "". An unknown kind or
 * type is no error, but the copy of a probe of an unknown kind has no fields or labels.
 */
struct probe *probe_copy(const struct probe *from);

/*
 * Adds a probe_copy() and, if its kind is known, sets its pub.index. An id that is
 * already there keeps its first meaning.
 */
const struct probe *probe_table_add(struct probe_table *table, const struct probe *from);
void probe_table_free(struct probe_table *table);

/* Finds a probe of any kind. */
const struct probe *probe_table_find_any(const struct probe_table *table, uint32_t id);

/* Finds a probe of a known kind. */
static inline const struct probe *probe_table_find(const struct probe_table *table, uint32_t id)
{
	return table_find(&table->by_id, id);
}

#endif /* LIB_BASE_PROBE_H */
