// SPDX-License-Identifier: GPL-2.0-only
/*
 * The netlink dumps, which tell of sessions, scopes, probes and a client's last
 * batch.
 *
 * No dump takes the batch mutex, because a reader that must look a probe up
 * cannot wait for somebody else's batch while its rings fill. They use RCU,
 * tl_scope_lock or the client's lock instead. Nothing is held between two calls
 * of a dump, which goes on from the position in cb->args.
 */
#include <linux/file.h>
#include <linux/rcupdate_wait.h>

#include "control/chardev.h"
#include "control/dump.h"
#include "event/drain.h"
#include "hooks/arm.h"

#define QUERY_FLAGS	(TRACECTL_QUERY_HITS | TRACECTL_QUERY_STAT | TRACECTL_QUERY_KEYS)

/*
 * A message of this size holds the largest probe but for its labels: three texts, the rule
 * and a histogram. It also holds the largest key of a group but for its user stack. Room for
 * those is added only where needed, as it must be contiguous.
 */
#define DUMP_SIZE	(20 * SZ_1K)

enum { ARG_NEXT, ARG_SENT };

static const char *query_session_name(struct netlink_callback *cb)
{
	const struct nlattr *attr = query_attr(cb, TRACECTL_A_SESSION);

	return attr ? nla_data(attr) : NULL;
}

/* Errors found here reach the client as errors, not as the end of a dump. */
int tl_query_start(struct netlink_callback *cb)
{
	struct tl_session *session;
	int err;

	err = tl_netlink_permit(cb->skb, cb->extack);
	if (err)
		return err;
	if (query_u32(cb, TRACECTL_A_FLAGS, 0) & ~QUERY_FLAGS) {
		NL_SET_ERR_MSG(cb->extack, "unknown query flag");
		return -EOPNOTSUPP;
	}

	/* The counts are to include the hits that stubs have logged, and those that hooks missed. */
	tl_drain_buffers();
	tl_hooks_count_missed();

	switch (command_of(cb)) {
	case TRACECTL_CMD_CHANGES:
		return 0;
	case TRACECTL_CMD_SESSIONS:
		if (!query_session_name(cb))
			return 0;
		session = tl_session_get_named(query_session_name(cb));
		break;
	default:
		session = tl_session_get(query_u32(cb, TRACECTL_A_SESSION_ID, 0));
		if (session && command_of(cb) == TRACECTL_CMD_GROUPS)
			cb->min_dump_alloc = DUMP_SIZE + READ_ONCE(session->groups.most_stack);
		else if (session)
			cb->min_dump_alloc = DUMP_SIZE + READ_ONCE(session->probes.most_labels);
	}
	if (!session) {
		NL_SET_ERR_MSG(cb->extack, "there is no such session");
		return -ENOENT;
	}
	tl_session_put(session);
	return 0;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, TRACECTL_A_PAD);
}

int tl_dump_changes(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct file *file = tl_client_file(query_u32(cb, TRACECTL_A_DEVICE, U32_MAX));
	struct tl_client *client;
	bool full = false;

	if (!file)
		return -EBADF;

	client = file->private_data;
	mutex_lock(&client->lock);
	while (!full && cb->args[ARG_NEXT] < client->nr_last) {
		const struct tl_origin *op = &client->last_batch[cb->args[ARG_NEXT]];
		void *header = begin_message(skb, cb);

		full = !end_message(skb, header,
				    !header || nla_put_u32(skb, TRACECTL_A_TAG, op->tag) ||
				    nla_put(skb, TRACECTL_A_CHANGES, sizeof(op->changes),
					    &op->changes));
		cb->args[ARG_NEXT] += !full;
	}
	mutex_unlock(&client->lock);
	fput(file);
	return dump_result(skb, full);
}

static u64 session_hits(struct tl_session *session)
{
	u64 hits = READ_ONCE(session->probes.past_hits);
	struct tl_probe *probe;
	unsigned long id;

	rcu_read_lock();
	xa_for_each(&session->probes.by_id, id, probe) {
		hits += tl_counter_sum(&probe->hits);
		cond_resched_rcu();
	}
	rcu_read_unlock();
	return hits;
}

static bool put_session(struct sk_buff *skb, struct netlink_callback *cb,
			struct tl_session *session)
{
	u32 flags = (session->owner ? TRACECTL_SESSION_OWNED : 0) |
		    (atomic_read(&session->buffer.has_consumer) ? TRACECTL_SESSION_HAS_READER : 0) |
		    (tl_buffer_trigger(&session->buffer).time ? TRACECTL_SESSION_FROZEN : 0);
	void *header = begin_message(skb, cb);
	u64 lost[__TRACECTL_LOST_MAX];

	tl_buffer_losses(&session->buffer, lost);
	return end_message(skb, header,
			   !header || nla_put_string(skb, TRACECTL_A_SESSION, session->name) ||
			   nla_put_u32(skb, TRACECTL_A_SESSION_ID, session->id) ||
			   nla_put_u32(skb, TRACECTL_A_FLAGS, flags) ||
			   nla_put_u32(skb, TRACECTL_A_BUFFER, session->buffer.size) ||
			   nla_put_u32(skb, TRACECTL_A_ON_FULL, session->buffer.on_full) ||
			   nla_put_u32(skb, TRACECTL_A_TIMEOUT, session->timeout_ms) ||
			   nla_put_u32(skb, TRACECTL_A_COUNT, READ_ONCE(session->bindings.count)) ||
			   nla_put(skb, TRACECTL_A_LOST, sizeof(lost), lost) ||
			   nla_put_u32(skb, TRACECTL_A_GAPS, READ_ONCE(session->gaps)) ||
			   (query_u32(cb, TRACECTL_A_FLAGS, 0) & TRACECTL_QUERY_HITS &&
			    put_u64(skb, TRACECTL_A_HITS, session_hits(session))));
}

int tl_dump_sessions(struct sk_buff *skb, struct netlink_callback *cb)
{
	unsigned long id = cb->args[ARG_NEXT];
	const char *name = query_session_name(cb);
	struct tl_session *session;
	bool full = false;

	do {
		session = name ? tl_session_get_named(name) : tl_session_get_next(&id);
		if (!session)
			break;
		full = !put_session(skb, cb, session);
		tl_session_put(session);
		id += !full;
	} while (!full && !name);

	cb->args[ARG_NEXT] = id;
	return dump_result(skb, full);
}

static bool put_member(struct sk_buff *skb, struct netlink_callback *cb,
		       const struct tl_member *member)
{
	void *header = begin_message(skb, cb);
	u32 pid = 0;

	lockdep_assert_held(&tl_scope_lock);
	if (member->process)
		pid = member->thread ? task_pid_vnr(member->thread) : pid_vnr(member->process->pid);
	return end_message(skb, header,
			   !header || nla_put_u32(skb, TRACECTL_A_SCOPE, member->kind) ||
			   nla_put_u32(skb, TRACECTL_A_FLAGS, member->flags) ||
			   (member->process && nla_put_u32(skb, TRACECTL_A_PID, pid)) ||
			   (member->label && nla_put_string(skb, TRACECTL_A_NAME, member->label)));
}

int tl_dump_scope(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tl_session *session = tl_session_get(query_u32(cb, TRACECTL_A_SESSION_ID, 0));
	const struct tl_member *member;
	bool full = false;

	if (!session)
		return 0;

	/* The list is in the order of the serials. */
	spin_lock(&tl_scope_lock);
	list_for_each_entry(member, &session->scope.members, session_node) {
		if (member->serial < cb->args[ARG_NEXT] || !tl_alive(&member->life, tl_gen()))
			continue;
		full = !put_member(skb, cb, member);
		if (full) {
			cb->args[ARG_NEXT] = member->serial;
			break;
		}
	}
	spin_unlock(&tl_scope_lock);
	tl_session_put(session);
	return dump_result(skb, full);
}

/* @binding is the probe's, or NULL if it is not enabled. */
static bool put_jumps(struct sk_buff *skb, const struct tl_probe *probe,
		      const struct tl_binding *binding)
{
	return put_u64(skb, TRACECTL_A_JUMPS, tl_counter_part(&probe->hits, TL_BY_JUMP)) ||
	       (binding && nla_put_u32(skb, TRACECTL_A_TRAP_REASON, tl_binding_trap_reason(binding)));
}

static int put_stat(struct sk_buff *skb, const struct tl_probe *probe)
{
	struct tracectl_record_sched sched;
	struct nlattr *attr;

	if (probe->rule->sched && tl_stat_sum_sched(probe->stat, &sched) &&
	    nla_put(skb, TRACECTL_A_SCHED, sizeof(sched), &sched))
		return -EMSGSIZE;
	attr = nla_reserve(skb, TRACECTL_A_STAT, sizeof(struct tracectl_stat));
	if (!attr)
		return -EMSGSIZE;
	tl_stat_sum(probe->stat, nla_data(attr));
	return 0;
}

/* Returns whether the message had room for the probe. */
static bool put_probe(struct sk_buff *skb, struct netlink_callback *cb, struct tl_probe *probe)
{
	const struct tl_binding *binding = rcu_dereference(probe->binding);
	bool with_stat = probe->stat && query_u32(cb, TRACECTL_A_FLAGS, 0) & TRACECTL_QUERY_STAT;
	u32 state = TRACECTL_PROBE_DISABLED;
	void *header = begin_message(skb, cb);

	tl_assert_rcu();
	if (binding && !tl_alive(&binding->life, tl_gen()))
		binding = NULL;
	if (binding)
		state = READ_ONCE(binding->throttled) ? TRACECTL_PROBE_THROTTLED :
							TRACECTL_PROBE_ENABLED;
	return end_message(skb, header,
			   !header || nla_put_u32(skb, TRACECTL_A_PROBE_ID, probe->id) ||
			   nla_put_u32(skb, TRACECTL_A_STATE, state) ||
			   nla_put_string(skb, TRACECTL_A_NAME, probe->name) ||
			   put_u64(skb, TRACECTL_A_ADDRESS, probe->address) ||
			   /* The counts are running, and the part must not exceed the whole. */
			   (probe->rule->source->needs_file && put_jumps(skb, probe, binding)) ||
			   put_u64(skb, TRACECTL_A_HITS, tl_counter_sum(&probe->hits)) ||
			   put_u64(skb, TRACECTL_A_MISSED, atomic64_read(&probe->missed)) ||
			   tl_rule_describe(probe->rule, skb) ||
			   (with_stat && put_stat(skb, probe)));
}

int tl_dump_probes(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct tl_session *session = tl_session_get(query_u32(cb, TRACECTL_A_SESSION_ID, 0));
	unsigned long id = cb->args[ARG_NEXT] ?: query_u32(cb, TRACECTL_A_PROBE_ID, 0);
	u32 most = query_u32(cb, TRACECTL_A_COUNT, U32_MAX);
	struct tl_probe *probe;
	bool full = false;

	if (!session)
		return 0;

	rcu_read_lock();
	xa_for_each_start(&session->probes.by_id, id, probe, id) {
		if (cb->args[ARG_SENT] >= most)
			break;
		if (READ_ONCE(probe->born) > tl_gen() || probe->rule->role == TRACECTL_ROLE_UNWINDER)
			continue;
		/* A probe with more labels than there is room for is younger than the query. */
		if (DUMP_SIZE + probe->rule->labels_size > cb->min_dump_alloc)
			continue;
		full = !put_probe(skb, cb, probe);
		if (full)
			break;
		cb->args[ARG_SENT]++;
	}
	rcu_read_unlock();

	cb->args[ARG_NEXT] = id;
	tl_session_put(session);
	return dump_result(skb, full);
}
