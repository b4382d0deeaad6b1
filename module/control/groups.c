// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two commands about groups: the dump of their keys or counts, and the sending of rules for
 * frames. Like the other queries, they never take the batch mutex. A reference to the session
 * keeps its groups, and RCU keeps a probe.
 */
#include <linux/rcupdate_wait.h>
#include <linux/slab.h>

#include "control/dump.h"
#include "model/session.h"

enum { ARG_NEXT, ARG_SENT, ARG_IN_OTHERS };

struct dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct tl_session *session;
	struct tl_cell_sum sum;
};

static void begin_sum(struct dump *dump, const struct tl_probe *probe, u32 flags)
{
	memset(&dump->sum, 0, sizeof(dump->sum));
	dump->sum.group.probe = probe->id;
	dump->sum.group.flags = flags | (probe->rule->sched ? TRACECTL_GROUP_SCHED : 0);
	dump->sum.group.min = U64_MAX;
}

/* These return whether the message had room. @key is NULL if the buckets are wanted instead. */
static bool put_sum(struct dump *dump, const struct tracectl_record *key)
{
	unsigned int first = 0, end = key ? 0 : TRACECTL_STAT_BUCKETS;
	void *header = begin_message(dump->skb, dump->cb);
	struct tl_cell_sum *sum = &dump->sum;

	while (end && !sum->buckets[end - 1])
		end--;
	while (first < end && !sum->buckets[first])
		first++;
	sum->group.first_bucket = first;

	return end_message(dump->skb, header,
			   !header ||
			   nla_put(dump->skb, TRACECTL_A_GROUP, sizeof(sum->group), &sum->group) ||
			   (key && nla_put(dump->skb, TRACECTL_A_KEY, key->size, key)) ||
			   (end && nla_put(dump->skb, TRACECTL_A_BUCKETS, (end - first) * sizeof(u64),
					   sum->buckets + first)));
}

static bool put_group(struct dump *dump, const struct tl_group *group, const struct tl_probe *probe,
		      bool with_key)
{
	const struct tl_cell *first = group->cells[group->cpu];
	int cpu;

	begin_sum(dump, probe, group->key.flags);
	dump->sum.group.id = group->id;
	dump->sum.group.cpu = group->cpu;
	dump->sum.group.space = group->space;
	for_each_possible_cpu(cpu) {
		/* Pairs with tl_group_join(). */
		const struct tl_cell *cell = smp_load_acquire(&group->cells[cpu]);

		if (cell && (cell != first || cpu == group->cpu))
			tl_cell_sum(&dump->sum, cell, tl_rule_measures(probe->rule) && !with_key);
	}
	return put_sum(dump, with_key ? group->record : NULL);
}

static bool put_groups(struct dump *dump, bool with_keys, u32 most)
{
	struct tl_groups *groups = &dump->session->groups;
	long *args = dump->cb->args;

	args[ARG_NEXT] = args[ARG_NEXT] ?: query_u32(dump->cb, TRACECTL_A_GROUP_ID, 0) ?: 1;
	for (; args[ARG_SENT] < most && args[ARG_NEXT] <= atomic_read(&groups->count);
	     args[ARG_NEXT]++) {
		const struct tl_group *group;
		const struct tl_probe *probe;

		/* Another CPU has taken the id, and is filling the group in with preemption off. */
		while (!(group = tl_group_by_id(groups, args[ARG_NEXT])))
			cpu_relax();

		probe = xa_load(&dump->session->probes.by_id, group->key.probe);
		if (probe && !put_group(dump, group, probe, with_keys))
			return false;
		args[ARG_SENT] += !!probe;
		cond_resched_rcu();
	}
	return true;
}

/* The position counts two for each probe, one for each sign. */
static bool put_others(struct dump *dump)
{
	long *next = &dump->cb->args[ARG_NEXT];
	const struct tl_probe *probe;
	unsigned long id;

	xa_for_each_start(&dump->session->probes.by_id, id, probe, *next / 2) {
		for (*next = max_t(long, *next, 2 * id); *next < 2 * id + 2; ++*next) {
			const struct tl_cell *cell = probe->others[*next % 2];

			if (!cell)
				continue;
			begin_sum(dump, probe, TRACECTL_GROUP_OTHER |
					       (*next % 2 ? TRACECTL_GROUP_NEGATIVE : 0));
			tl_cell_sum(&dump->sum, cell, tl_rule_measures(probe->rule));
			/* A call that was handed over adds a duration, and no count. */
			if ((dump->sum.group.count || dump->sum.group.max) && !put_sum(dump, NULL))
				return false;
		}
		cond_resched_rcu();
	}
	return true;
}

static bool put_all(struct dump *dump)
{
	bool with_keys = query_u32(dump->cb, TRACECTL_A_FLAGS, 0) & TRACECTL_QUERY_KEYS;
	long *args = dump->cb->args;

	if (!args[ARG_IN_OTHERS]) {
		if (!put_groups(dump, with_keys, query_u32(dump->cb, TRACECTL_A_COUNT, U32_MAX)))
			return false;
		if (with_keys || query_attr(dump->cb, TRACECTL_A_COUNT))
			return true;
		args[ARG_IN_OTHERS] = true;
		args[ARG_NEXT] = 0;
	}
	return put_others(dump);
}

int tl_dump_groups(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump *dump = kmalloc(sizeof(*dump), GFP_KERNEL);
	bool full = false;

	if (!dump)
		return -ENOMEM;

	dump->skb = skb;
	dump->cb = cb;
	dump->session = tl_session_get(query_u32(cb, TRACECTL_A_SESSION_ID, 0));
	if (dump->session) {
		rcu_read_lock();
		full = !put_all(dump);
		rcu_read_unlock();
		tl_session_put(dump->session);
	}
	kfree(dump);
	return dump_result(skb, full);
}

/* An attribute is aligned to only 4 bytes. */
static struct tracectl_frame_rule nth_frame_rule(const struct nlattr *frames, unsigned int n)
{
	struct tracectl_frame_rule rule;

	memcpy(&rule, nla_data(frames) + n * sizeof(rule), sizeof(rule));
	return rule;
}

static bool frame_rules_are_valid(const struct nlattr *frames, unsigned int count)
{
	while (count--) {
		struct tracectl_frame_rule rule = nth_frame_rule(frames, count);

		if (rule.base > TRACECTL_FRAME_FROM_BP || rule.reserved)
			return false;
	}
	return !(nla_len(frames) % sizeof(struct tracectl_frame_rule));
}

int tl_handle_frames(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *id = info->attrs[TRACECTL_A_SESSION_ID];
	const struct nlattr *frames = info->attrs[TRACECTL_A_FRAMES];
	unsigned int count = frames ? nla_len(frames) / sizeof(struct tracectl_frame_rule) : 0, i;
	struct tl_session *session;
	int err;

	err = tl_netlink_permit(skb, info->extack);
	if (err)
		return err;
	if (!frames || !frame_rules_are_valid(frames, count)) {
		GENL_SET_ERR_MSG(info, "the rules for frames are missing or malformed");
		return -EINVAL;
	}
	session = id ? tl_session_get(nla_get_u32(id)) : NULL;
	if (!session) {
		GENL_SET_ERR_MSG(info, "there is no such session");
		return -ENOENT;
	}

	for (i = 0; i < count; i++) {
		struct tracectl_frame_rule rule = nth_frame_rule(frames, i);

		tl_frame_rules_add(&session->groups.frame_rules, &rule);
	}
	tl_session_put(session);
	return 0;
}
