// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts the sites that a root or a trigger takes over from earlier rules of its batch.
 *
 * That is how "--under u:handle 'u:*'" is meant to work, so it is not reported as a
 * replacement. The module does not tell it from the replacement of an older rule.
 */
#include <string.h>

#include "lib/control/batch.h"
#include "util/table.h"

/* Removes from @left the addresses that @op has in the file @fd. */
static void remove_sites(struct table *left, const struct op *op, int fd)
{
	for (size_t i = 0; i < op->sites.nr_targets; i++) {
		const struct sym_target *target = &op->sites.targets[i];

		for (size_t j = 0; target->fd == fd && j < target->nr_sites; j++)
			table_remove(left, target->sites[j].address);
	}
}

static size_t count_in_target(const struct tctl_batch *batch, struct op *op,
			      const struct sym_target *target)
{
	struct table left = {};
	size_t count;

	/* If memory is short, the sites that are missing here merely count as replaced. */
	for (size_t i = 0; i < target->nr_sites; i++)
		table_put(&left, target->sites[i].address, op);
	count = left.count;
	for (const struct op *earlier = batch->ops; earlier < op; earlier++)
		if (earlier->type == TRACECTL_OP_ENABLE && earlier->kind == op->kind &&
		    !earlier->is_span && !strcmp(earlier->session, op->session))
			remove_sites(&left, earlier, target->fd);
	count -= left.count;
	table_free(&left, NULL);
	return count;
}

void batch_count_takeovers(struct tctl_batch *batch)
{
	for (struct op *op = batch->ops; op < batch->ops + batch->nr_ops; op++) {
		op->taken_over = 0;
		if (op->type != TRACECTL_OP_ENABLE ||
		    !(op->rule.flags & (TCTL_RULE_ROOT | TCTL_RULE_TRIGGER)))
			continue;
		for (size_t i = 0; i < op->sites.nr_targets; i++)
			op->taken_over += count_in_target(batch, op, &op->sites.targets[i]);
	}
}
