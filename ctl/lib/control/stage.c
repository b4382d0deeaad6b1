// SPDX-License-Identifier: GPL-2.0-only
/*
 * Packs the operations of a batch into netlink messages, and sends them.
 *
 * A netlink attribute holds less than 64 KiB, and that bounds one operation. A message
 * is sent as soon as a further operation might not fit. The module stages what it gets
 * on the connection's device, and acts only on the message that carries BATCH_COMMIT.
 * The first message carries BATCH_RESET, so nothing of an earlier batch can get in.
 *
 * Each operation is tagged with its index. If the module refuses one, it returns the
 * tag, and the error is reworded here to say what was asked.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/control/batch.h"

/* libnl zeroes a whole message, so the first, which is usually the only one, is smaller. */
#define FIRST_SIZE	(STAGE_OP_SIZE + 4096)
#define LATER_SIZE	(2 * STAGE_OP_SIZE + 1024)
#define TRAILER_SIZE	64

static size_t message_room(struct nl_msg *message)
{
	return nlmsg_get_max_size(message) - nlmsg_hdr(message)->nlmsg_len - TRAILER_SIZE;
}

int stage_begin(struct tctl_batch *batch, int index)
{
	const struct op *op = &batch->ops[index];

	if (batch->message && message_room(batch->message) < STAGE_OP_SIZE) {
		int err = stage_send(batch, 0);

		if (err)
			return err;
	}
	if (!batch->message)
		batch->message = client_request(batch->tctl, TRACECTL_CMD_BATCH,
						batch->staged ? LATER_SIZE : FIRST_SIZE);
	if (!batch->message)
		return -ENOMEM;

	batch->nest = nla_nest_start(batch->message, TRACECTL_A_OP | NLA_F_NESTED);
	nla_put_u32(batch->message, TRACECTL_A_OP_TYPE, op->type);
	nla_put_u32(batch->message, TRACECTL_A_TAG, index);
	nla_put_string(batch->message, TRACECTL_A_SESSION, op->session);
	return 0;
}

bool stage_has_room(const struct tctl_batch *batch, size_t size)
{
	char *tail = nlmsg_tail(nlmsg_hdr(batch->message));

	return tail - (char *)batch->nest + size <= STAGE_OP_SIZE;
}

void stage_end(struct tctl_batch *batch)
{
	nla_nest_end(batch->message, batch->nest);
	batch->nest = NULL;
}

static void describe_scope(char *text, size_t size, const struct op *op)
{
	if (op->scope.kind == TCTL_SCOPE_ALL)
		snprintf(text, size, "everything");
	else if (op->scope.kind == TCTL_SCOPE_CGROUP)
		snprintf(text, size, "cgroup %s", op->text);
	else if (op->scope.kind == TCTL_SCOPE_COMM)
		snprintf(text, size, "the name '%s'", op->text);
	else
		snprintf(text, size, "%s %d",
			 op->scope.kind == TCTL_SCOPE_THREAD ? "thread" : "process", op->scope.pid);
}

/* The module's reason names no session, rule or process, so this adds them. */
static void explain_refusal(const struct op *op, int code)
{
	const char *reason = tctl_last_error()->message;
	bool create = op->type == TRACECTL_OP_CREATE;
	char scope[256];

	if (op->reads_tls && strstr(reason, "a field uses a register"))
		reason = "the module is too old to read a thread-local variable: upgrade it, or name the other fields";
	switch (op->type) {
	case TRACECTL_OP_CREATE:
	case TRACECTL_OP_DESTROY:
		lib_error(code, "cannot %s session '%s'%s%s: %s", create ? "create" : "destroy",
			  op->session, *op->other ? " like " : "", op->other, reason);
		break;
	case TRACECTL_OP_ENABLE:
	case TRACECTL_OP_DISABLE:
		lib_error(code, "cannot %s %.500s in session '%s': %s",
			  op->type == TRACECTL_OP_ENABLE ? "enable" : "disable", op->text,
			  op->session, reason);
		break;
	case TRACECTL_OP_HANDOVER:
		lib_error(code, "cannot hand process %d over from '%s' to '%s': %s", op->scope.pid,
			  op->session, op->other, reason);
		break;
	default:
		describe_scope(scope, sizeof(scope), op);
		if (op->type == TRACECTL_OP_DETACH)
			lib_error(code, "cannot detach %s from '%s': %s", scope, op->session, reason);
		else if (code == ENOENT)
			lib_error(code, "cannot attach %s to '%s': %s", scope, op->session, reason);
		else
			lib_error(code, "cannot attach %s: %s", scope, reason);
	}
}

static int blame_refused_op(struct tctl_batch *batch, struct reply *reply, int err)
{
	const char *site;
	uint32_t tag;

	if (!reply_next(reply))
		return err;
	site = reply_string(reply, TRACECTL_A_NAME);
	if (site)
		lib_error(-err, "cannot probe %.500s: %s", site, tctl_last_error()->message);
	tag = reply_u32(reply, TRACECTL_A_TAG);
	if (!reply->attrs[TRACECTL_A_TAG] || tag >= (uint32_t)batch->nr_ops)
		return err;
	if (err == -EEXIST && batch->ops[tag].type == TRACECTL_OP_ENABLE)
		lib_error(EEXIST,
			  "cannot enable %.500s: %.500s is already a root, a trigger or a side of a span, and a session has only one rule for each probe",
			  batch->ops[tag].text, site ?: "one of its probes");
	else if (!site)
		explain_refusal(&batch->ops[tag], -err);
	return lib_blame(tag);
}

int stage_send(struct tctl_batch *batch, unsigned int flags)
{
	struct nl_msg *message = batch->message ?:
				 client_request(batch->tctl, TRACECTL_CMD_BATCH, TRAILER_SIZE);
	struct reply reply = {};
	int err;

	if (!message)
		return -ENOMEM;
	nla_put_u32(message, TRACECTL_A_DEVICE, batch->tctl->device);
	nla_put_u32(message, TRACECTL_A_FLAGS, flags | (batch->staged ? 0 : TRACECTL_BATCH_RESET));
	batch->message = NULL;
	batch->tctl->commits++;

	err = client_call(batch->tctl, message, &reply);
	batch->staged = !err && !flags;
	if (err) {
		err = blame_refused_op(batch, &reply, err);
	} else if (reply_next(&reply)) {
		batch->total.generation = reply_u64(&reply, TRACECTL_A_GENERATION);
		changes_add(&batch->total, &reply);
	}
	reply_free(&reply);
	return err;
}

/* What is staged holds files open, so it must not wait for the next batch. */
void stage_discard(struct tctl_batch *batch)
{
	nlmsg_free(batch->message);
	batch->message = NULL;
	batch->nest = NULL;
	if (batch->staged)
		stage_send(batch, TRACECTL_BATCH_RESET);
}

void changes_add(struct tctl_changes *sum, const struct reply *reply)
{
	struct tracectl_changes changes;

	reply_copy(reply, TRACECTL_A_CHANGES, &changes, sizeof(changes));
	sum->enabled += changes.enabled;
	sum->replaced += changes.replaced;
	sum->unchanged += changes.unchanged;
	sum->skipped += changes.skipped;
	sum->disabled += changes.disabled;
	sum->attached += changes.attached;
	sum->detached += changes.detached;
	sum->moved += changes.moved;
}
