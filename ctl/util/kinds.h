/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kinds of probe, and how each is written and shown. The rule parser, the
 * readers, the formats and the commands all take that from this one table, so a
 * new kind needs a value in enum tctl_probe_kind and an entry in kinds.c.
 */
#ifndef UTIL_KINDS_H
#define UTIL_KINDS_H

#include <stdbool.h>
#include <stddef.h>

#define KIND_IN_KERNEL		(1U << 0)	/* its sites belong to no process or file */
#define KIND_NO_EXIT		(1U << 1)	/* a hit is one event, and has no result */
#define KIND_HAS_PROVIDER	(1U << 2)	/* its name has two parts, PROVIDER:NAME */
#define KIND_SHOWS_PREFIX	(1U << 3)	/* formats put the prefix before its name */
#define KIND_ALL_FIELDS		(1U << 4)	/* a rule with no list of fields has (*) */

struct probe_kind {
	char prefix[8];		/* begins a rule; with its colon and a NUL */
	const char *name;	/* one word, for messages and for categories */
	const char *syntax;	/* what follows the prefix in a rule */
	unsigned int flags;	/* KIND_* */
};

/*
 * The index is an enum tctl_probe_kind. The probe of an event always has a known
 * kind. A query may give one from a later module: use kind_prefix() for that.
 */
extern const struct probe_kind probe_kinds[];
extern const unsigned int nr_probe_kinds;

static inline bool kind_is_known(unsigned int kind)
{
	return kind < nr_probe_kinds;
}

/* @kind must be known. */
static inline bool kind_has(unsigned int kind, unsigned int flag)
{
	return probe_kinds[kind].flags & flag;
}

static inline const char *kind_prefix(unsigned int kind)
{
	return kind_is_known(kind) ? probe_kinds[kind].prefix : "?:";
}

/* Returns what formats put before the name of a probe, which may be "". */
static inline const char *kind_shown_prefix(unsigned int kind)
{
	return kind_has(kind, KIND_SHOWS_PREFIX) ? probe_kinds[kind].prefix : "";
}

/* Returns the kind whose prefix begins @text, or -1. */
int kind_by_prefix(const char *text);

/* Lists all kinds for a message: "k: (kernel), u: (user) or usdt: (marker)". */
void kinds_describe(char *text, size_t size);

#endif /* UTIL_KINDS_H */
