// SPDX-License-Identifier: GPL-2.0-only
/* Packs the values that a call keeps from its entry to its exit. This works in any context. */
#include <linux/bitops.h>
#include <linux/string.h>

#include "model/rule.h"
#include "model/values.h"

/* Returns the most that tl_values_packed_size() can be for @rule. */
size_t tl_values_max_packed(const struct tl_rule *rule)
{
	size_t size = sizeof(struct tl_packed_values) + hweight32(rule->kept) * sizeof(u64);
	u32 fields;

	for (fields = rule->kept & rule->has_data; fields; fields &= fields - 1)
		size += rule->fields[__ffs(fields)].size;
	return size;
}

size_t tl_values_packed_size(const struct tl_rule *rule, const struct tl_values *values)
{
	u32 fields = rule->kept & ~values->unreadable;
	size_t size = sizeof(struct tl_packed_values) + hweight32(fields) * sizeof(u64);

	for (fields &= rule->has_data; fields; fields &= fields - 1)
		size += values->slot[__ffs(fields)];
	return size;
}

void tl_values_pack(struct tl_packed_values *to, const struct tl_rule *rule,
		    const struct tl_values *values)
{
	u32 fields = rule->kept & ~values->unreadable;
	void *data = to->slot + hweight32(fields);
	u64 *slot = to->slot;

	to->digest = rule->digest;
	to->unreadable = ~fields;
	to->truncated = values->truncated & fields;
	for (; fields; fields &= fields - 1) {
		unsigned int i = __ffs(fields);

		*slot++ = values->slot[i];
		if (rule->has_data & BIT(i)) {
			memcpy(data, values->data + values->start[i], values->slot[i]);
			data += values->slot[i];
		}
	}
}

/* Fills in @values, which have been reset. Returns false if another rule has packed @from. */
bool tl_values_unpack(struct tl_values *values, const struct tl_rule *rule,
		      const struct tl_packed_values *from)
{
	u32 fields = ~from->unreadable;
	const void *data = from->slot + hweight32(fields);
	const u64 *slot = from->slot;

	if (from->digest != rule->digest)
		return false;

	values->unreadable = from->unreadable;
	values->truncated = from->truncated;
	for (; fields; fields &= fields - 1, slot++) {
		unsigned int i = __ffs(fields);

		values->slot[i] = *slot;
		if (rule->has_data & BIT(i)) {
			memcpy(values->data + values->used, data, *slot);
			tl_values_add_data(values, i, *slot);
			data += *slot;
		}
	}
	return true;
}
