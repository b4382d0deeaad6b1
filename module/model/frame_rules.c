// SPDX-License-Identifier: GPL-2.0-only
/* An open-addressed hash table of the rules for frames; see frame_rules.h. */
#include <linux/hash.h>
#include <linux/mutex.h>
#include <linux/vmalloc.h>

#include "base/compat.h"
#include "base/context.h"
#include "base/quota.h"
#include "model/frame_rules.h"

#define SLOT_BITS	16
#define TABLE_SIZE	(sizeof(struct tracectl_frame_rule) << SLOT_BITS)
#define SEARCH_LENGTH	16

static DEFINE_MUTEX(writers_lock);

int tl_frame_rules_open(struct tl_frame_rules *rules)
{
	struct tracectl_frame_rule *slots;
	int err;

	tl_assert_batch();
	if (rules->slots)
		return 0;

	err = tl_quota_charge(TABLE_SIZE);
	if (err)
		return err;

	slots = vzalloc(TABLE_SIZE);
	if (!slots) {
		tl_quota_uncharge(TABLE_SIZE);
		return -ENOMEM;
	}
	guard(mutex)(&writers_lock);
	rules->slots = slots;
	return 0;
}

void tl_frame_rules_destroy(struct tl_frame_rules *rules)
{
	if (rules->slots)
		tl_quota_uncharge(TABLE_SIZE);
	vfree(rules->slots);
}

/* Returns the slot that has the rule, or else a free one for it, or NULL. */
static struct tracectl_frame_rule *find_slot(const struct tl_frame_rules *rules, u64 space, u64 ip,
					     bool *found)
{
	unsigned int first = hash_64(space ^ ip, SLOT_BITS), i;

	for (i = 0; i < SEARCH_LENGTH; i++) {
		struct tracectl_frame_rule *slot = &rules->slots[(first + i) % BIT(SLOT_BITS)];
		/* Pairs with tl_frame_rules_add(). */
		u64 has = smp_load_acquire(&slot->ip);

		*found = has && has == ip && slot->space == space;
		if (*found || !has)
			return slot;
	}
	return NULL;
}

void tl_frame_rules_add(struct tl_frame_rules *rules, const struct tracectl_frame_rule *rule)
{
	struct tracectl_frame_rule *slot;
	bool found;

	guard(mutex)(&writers_lock);
	slot = rules->slots ? find_slot(rules, rule->space, rule->ip, &found) : NULL;
	if (!slot || found)
		return;

	slot->space = rule->space;
	slot->caller_sp = rule->caller_sp;
	slot->saved_bp = rule->saved_bp;
	slot->base = rule->base;
	/* Pairs with find_slot(). */
	smp_store_release(&slot->ip, rule->ip);
}

const struct tracectl_frame_rule *tl_frame_rule_find(const struct tl_frame_rules *rules, u64 space,
						     u64 ip)
{
	bool found;
	const struct tracectl_frame_rule *slot = find_slot(rules, space, ip, &found);

	return found ? slot : NULL;
}
