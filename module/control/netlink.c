// SPDX-License-Identifier: GPL-2.0-only
/*
 * The generic netlink family, and its commands that are not dumps: INFO, BATCH
 * and FRAMES. uapi/netlink.h describes the protocol.
 *
 * A batch may be larger than one message, so its operations are parsed as they
 * arrive and staged on the client, under the client's lock alone. The batch
 * mutex is taken only when a message asks for the commit. Commands run in the
 * sender's context, and in parallel.
 */
#include <linux/file.h>
#include <linux/sizes.h>
#include <linux/utsname.h>

#include "base/compat.h"
#include "control/chardev.h"
#include "control/netlink.h"
#include "hooks/sources.h"
#include "uapi/version.h"

#define MAX_STAGED_BYTES	SZ_512M
#define OWN_FEATURES	(TRACECTL_FEATURE_SCHED | TRACECTL_FEATURE_COMM | TRACECTL_FEATURE_QUESTIONS)
#define BATCH_FLAGS	(TRACECTL_BATCH_COMMIT | TRACECTL_BATCH_DRY_RUN | TRACECTL_BATCH_RESET)

static int send_reply(struct sk_buff *reply, void *header, struct genl_info *info, bool overflow)
{
	if (overflow) {
		nlmsg_free(reply);
		return -EMSGSIZE;
	}
	genlmsg_end(reply, header);
	return genlmsg_reply(reply, info);
}

static int handle_info(struct sk_buff *skb, struct genl_info *info)
{
	struct sk_buff *reply;
	void *header;
	int err;

	err = tl_netlink_permit(skb, info->extack);
	if (err)
		return err;
	reply = genlmsg_new(SZ_256, GFP_KERNEL);
	if (!reply)
		return -ENOMEM;

	header = genlmsg_put_reply(reply, info, &tl_family, 0, TRACECTL_CMD_INFO);
	return send_reply(reply, header, info,
			  !header || nla_put_u32(reply, TRACECTL_A_ABI, TRACECTL_ABI) ||
			  nla_put_string(reply, TRACECTL_A_VERSION, TRACECTL_VERSION) ||
			  nla_put_u32(reply, TRACECTL_A_FEATURES,
				      OWN_FEATURES | tl_sources_features()) ||
			  nla_put_string(reply, TRACECTL_A_ARCH, init_utsname()->machine));
}

/*
 * Parses the message's operations, and appends them to the staged batch. On
 * failure, *@culprit has the tag of the operation at fault.
 */
static int stage_ops(struct tl_client *client, struct genl_info *info, struct tl_origin *culprit)
{
	const struct nlattr *attr, *tag;
	struct tl_op *op;
	int left;

	lockdep_assert_held(&client->lock);
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		if (nla_type(attr) != TRACECTL_A_OP)
			continue;

		tag = nla_find_nested(attr, TRACECTL_A_TAG);
		culprit->tag = tag && nla_len(tag) == sizeof(u32) ? nla_get_u32(tag) : 0;

		client->staged_bytes += sizeof(*op) + attr->nla_len;
		if (client->staged_bytes > MAX_STAGED_BYTES) {
			GENL_SET_ERR_MSG(info, "the batch is larger than 512 MiB");
			return -E2BIG;
		}
		op = tl_op_parse(attr, info->extack);
		if (IS_ERR(op))
			return PTR_ERR(op);
		list_add_tail(&op->node, &client->ops);
		client->nr_ops++;
		cond_resched();
	}
	return 0;
}

static void add_changes(struct tracectl_changes *sum, const struct tracectl_changes *part)
{
	sum->enabled += part->enabled;
	sum->replaced += part->replaced;
	sum->unchanged += part->unchanged;
	sum->skipped += part->skipped;
	sum->disabled += part->disabled;
	sum->attached += part->attached;
	sum->detached += part->detached;
	sum->moved += part->moved;
}

static int commit_staged_ops(struct tl_client *client, bool dry_run, struct tl_outcome *outcome,
			     struct tracectl_changes *sum)
{
	struct tl_op *op;
	int err;

	lockdep_assert_held(&client->lock);
	kvfree(client->last_batch);
	client->nr_last = 0;
	client->last_batch = kvmalloc_array(client->nr_ops, sizeof(*client->last_batch),
					    GFP_KERNEL);
	if (!client->last_batch)
		return -ENOMEM;

	err = tl_ops_run(&client->ops, client, dry_run, outcome);
	if (err)
		return err;

	list_for_each_entry(op, &client->ops, node) {
		if (op->rule && op->rule->role == TRACECTL_ROLE_UNWINDER)
			op->origin.changes = (struct tracectl_changes) {};
		client->last_batch[client->nr_last++] = op->origin;
		client->owns_sessions |= op->owned;
		add_changes(sum, &op->origin.changes);
	}
	return 0;
}

static bool put_success(struct sk_buff *reply, const struct tl_outcome *outcome,
			const struct tracectl_changes *sum)
{
	return nla_put_u64_64bit(reply, TRACECTL_A_GENERATION, outcome->gen, TRACECTL_A_PAD) ||
	       nla_put(reply, TRACECTL_A_CHANGES, sizeof(*sum), sum) ||
	       (outcome->session_id &&
		nla_put_u32(reply, TRACECTL_A_SESSION_ID, outcome->session_id));
}

static bool put_failure(struct sk_buff *reply, const struct tl_outcome *outcome)
{
	return (outcome->culprit && nla_put_u32(reply, TRACECTL_A_TAG, outcome->culprit->tag)) ||
	       (outcome->site && nla_put_string(reply, TRACECTL_A_NAME, outcome->site));
}

static int serve_batch(struct tl_client *client, struct genl_info *info, u32 flags)
{
	lockdep_assert_held(&client->lock);

	/*
	 * The reply is allocated first: a batch that has committed must not
	 * seem to have failed.
	 */
	struct sk_buff *reply = genlmsg_new(TRACECTL_MAX_TEXT + SZ_256, GFP_KERNEL);
	struct tracectl_changes sum = {};
	struct tl_outcome outcome = {};
	struct tl_origin malformed;
	void *header;
	int err;

	if (!reply)
		return -ENOMEM;
	if (flags & TRACECTL_BATCH_RESET)
		tl_client_unstage(client);

	err = stage_ops(client, info, &malformed);
	if (err) {
		outcome.culprit = &malformed;
	} else if (flags & TRACECTL_BATCH_COMMIT) {
		err = commit_staged_ops(client, flags & TRACECTL_BATCH_DRY_RUN, &outcome, &sum);
		info->extack->_msg = outcome.reason;
	} else {
		nlmsg_free(reply);
		return 0;
	}

	header = genlmsg_put_reply(reply, info, &tl_family, 0, TRACECTL_CMD_BATCH);
	send_reply(reply, header, info,
		   !header || (err ? put_failure(reply, &outcome) :
				     put_success(reply, &outcome, &sum)));
	kfree(outcome.site);
	return err;
}

static int handle_batch(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *device = info->attrs[TRACECTL_A_DEVICE];
	u32 flags = info->attrs[TRACECTL_A_FLAGS] ? nla_get_u32(info->attrs[TRACECTL_A_FLAGS]) : 0;
	struct tl_client *client;
	struct file *file;
	int err;

	err = tl_netlink_permit(skb, info->extack);
	if (err)
		return err;
	file = device ? tl_client_file(nla_get_u32(device)) : NULL;
	if (!file) {
		GENL_SET_ERR_MSG(info, "a batch needs an open " TRACECTL_DEVICE);
		return -EBADF;
	}

	client = file->private_data;
	mutex_lock(&client->lock);
	if (flags & ~BATCH_FLAGS) {
		GENL_SET_ERR_MSG(info, "unknown batch flag");
		err = -EOPNOTSUPP;
	} else {
		err = serve_batch(client, info, flags);
	}
	if (err || flags & TRACECTL_BATCH_COMMIT)
		tl_client_unstage(client);
	mutex_unlock(&client->lock);
	fput(file);
	return err;
}

static const struct genl_ops commands[] = {
	{ .cmd = TRACECTL_CMD_INFO, .doit = handle_info },
	{ .cmd = TRACECTL_CMD_BATCH, .doit = handle_batch },
	{ .cmd = TRACECTL_CMD_CHANGES, .start = tl_query_start, .dumpit = tl_dump_changes },
	{ .cmd = TRACECTL_CMD_SESSIONS, .start = tl_query_start, .dumpit = tl_dump_sessions },
	{ .cmd = TRACECTL_CMD_SCOPE, .start = tl_query_start, .dumpit = tl_dump_scope },
	{ .cmd = TRACECTL_CMD_PROBES, .start = tl_query_start, .dumpit = tl_dump_probes },
	{ .cmd = TRACECTL_CMD_GROUPS, .start = tl_query_start, .dumpit = tl_dump_groups },
	{ .cmd = TRACECTL_CMD_FRAMES, .doit = tl_handle_frames },
};

struct genl_family tl_family __ro_after_init = {
	.name = TRACECTL_GENL_NAME,
	.version = TRACECTL_GENL_VERSION,
	.module = THIS_MODULE,
	.ops = commands,
	.n_ops = ARRAY_SIZE(commands),
	.policy = tl_policy,
	.maxattr = TRACECTL_A_MAX,
	.netnsok = true,
	.parallel_ops = true,
};
