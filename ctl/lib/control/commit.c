// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commits a batch: stages each operation in turn, and then tells the module to carry
 * them all out. It also answers questions about the last commit. batch.h has the whole
 * picture.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/control/notes.h"

SAME(TCTL_FULL_BLOCK - TCTL_FULL_DROP, TRACECTL_ON_FULL_BLOCK);
SAME(TCTL_SCOPE_ALL, TRACECTL_SCOPE_ALL);
SAME(TCTL_SCOPE_FOLLOW, TRACECTL_SCOPE_FOLLOW);
SAME(TCTL_SCOPE_ON_EXEC, TRACECTL_SCOPE_ON_EXEC);
SAME(TCTL_SCOPE_CHILDREN, TRACECTL_SCOPE_CHILDREN);

static void put_create(struct nl_msg *message, const struct tctl_create_opts *opts)
{
	nla_put_u32(message, TRACECTL_A_FLAGS, opts->flags);
	if (opts->buffer)
		nla_put_u32(message, TRACECTL_A_BUFFER, opts->buffer);
	if (opts->on_full)
		nla_put_u32(message, TRACECTL_A_ON_FULL, opts->on_full - TCTL_FULL_DROP);
	if (opts->timeout_ms)
		nla_put_u32(message, TRACECTL_A_TIMEOUT, opts->timeout_ms);
}

/* A cgroup, or everything, holds children anyway, and takes no flags. */
static void put_scope(struct nl_msg *message, const struct op *op)
{
	uint32_t flags = op->scope.flags;

	nla_put_u32(message, TRACECTL_A_SCOPE, op->scope.kind);
	if (op->scope.kind == TCTL_SCOPE_CGROUP || op->scope.kind == TCTL_SCOPE_ALL)
		return;
	if (op->scope.kind == TCTL_SCOPE_COMM)
		nla_put_string(message, TRACECTL_A_NAME, op->text);
	else
		nla_put_u32(message, TRACECTL_A_PID, op->scope.pid);
	nla_put_u32(message, TRACECTL_A_FLAGS,
		    op->type == TRACECTL_OP_ATTACH ? flags : flags & TCTL_SCOPE_CHILDREN);
}

static int check_module_has_scope(const struct tctl *tctl, const struct op *op)
{
	bool by_name = op->scope.kind == TCTL_SCOPE_COMM;

	if ((op->type != TRACECTL_OP_ATTACH && op->type != TRACECTL_OP_DETACH) ||
	    (!by_name && !(op->scope.flags & TCTL_SCOPE_CHILDREN)) ||
	    tctl->features & TRACECTL_FEATURE_COMM)
		return 0;
	return lib_error(EOPNOTSUPP, "the module is too old for %s: upgrade it",
			 by_name ? "--comm" : "--children");
}

/*
 * The module looks the descriptor up when the message arrives, so the message is sent
 * before the descriptor is closed.
 */
static int end_with_cgroup(struct tctl_batch *batch, const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), err;

	if (fd < 0)
		return lib_error(errno, "cannot open cgroup %s: %m", path);
	nla_put_u32(batch->message, TRACECTL_A_FD, fd);
	nla_put_string(batch->message, TRACECTL_A_NAME, path);
	stage_end(batch);
	err = stage_send(batch, 0);
	close(fd);
	return err;
}

static int stage_rule(struct tctl_batch *batch, int index)
{
	struct op *op = &batch->ops[index];
	struct rule *rule = op_parse_rule(op);
	int err;

	if (!rule)
		return lib_last_error();
	err = (op->type == TRACECTL_OP_ENABLE ? stage_enable : stage_disable)(batch, index, rule);
	free(rule);
	return err;
}

static int stage_op(struct tctl_batch *batch, int index)
{
	const struct op *op = &batch->ops[index];
	int err;

	if (op->type == TRACECTL_OP_ENABLE || op->type == TRACECTL_OP_DISABLE)
		return stage_rule(batch, index);
	err = check_module_has_scope(batch->tctl, op) ?: stage_begin(batch, index);
	if (err)
		return err;
	if (*op->other)
		nla_put_string(batch->message, TRACECTL_A_OTHER, op->other);

	if (op->type == TRACECTL_OP_CREATE) {
		put_create(batch->message, &op->create);
	} else if (op->type == TRACECTL_OP_HANDOVER) {
		nla_put_u32(batch->message, TRACECTL_A_PID, op->scope.pid);
	} else if (op->type != TRACECTL_OP_DESTROY) {
		put_scope(batch->message, op);
		if (op->scope.kind == TCTL_SCOPE_CGROUP)
			return end_with_cgroup(batch, op->text);
	}
	stage_end(batch);
	return 0;
}

/*
 * Finds the operation to blame when operation @index fails. A rule cannot be resolved
 * in a process that does not exist, and then the fault lies with the attach that names
 * the process.
 */
static int blame_failure(struct tctl_batch *batch, int index)
{
	if (tctl_last_error()->op >= 0)
		return lib_last_error();
	for (int i = 0; i < batch->nr_ops; i++) {
		const struct op *op = &batch->ops[i];
		bool thread = op->scope.kind == TCTL_SCOPE_THREAD;

		if (op->type != TRACECTL_OP_ATTACH ||
		    strcmp(op->session, batch->ops[index].session) ||
		    (!thread && op->scope.kind != TCTL_SCOPE_PROCESS))
			continue;
		if (getpgid(op->scope.pid) < 0 && errno == ESRCH) {
			lib_error(ESRCH, "no such %s: %d", thread ? "thread" : "process",
				  op->scope.pid);
			return lib_blame(i);
		}
	}
	return lib_blame(index);
}

static int send_batch(struct tctl_batch *batch, bool dry_run)
{
	int err;

	batch->total = (struct tctl_changes){};
	for (int i = 0; i < batch->nr_ops; i++) {
		batch->ops[i].skipped = 0;
		if (stage_op(batch, i)) {
			err = blame_failure(batch, i);
			stage_discard(batch);
			return err;
		}
		batch->total.skipped += batch->ops[i].skipped;
	}
	return stage_send(batch, TRACECTL_BATCH_COMMIT | (dry_run ? TRACECTL_BATCH_DRY_RUN : 0));
}

/* Returns true if a disable matched no address, and marks it to be tried by name. */
static bool retry_by_name(struct tctl_batch *batch)
{
	const struct tctl_error *error = tctl_last_error();
	struct op *op = error->op >= 0 ? &batch->ops[error->op] : NULL;

	if (!op || error->code != ENOENT || op->type != TRACECTL_OP_DISABLE || op->by_name)
		return false;
	op->by_name = true;
	return true;
}

/* The module counts a takeover as a replacement, but no rule from before the batch is lost. */
static void discount_takeovers(struct tctl_batch *batch)
{
	batch->total.replaced = 0;
	for (struct op *op = batch->ops; op < batch->ops + batch->nr_committed; op++) {
		op->changes.replaced -= MIN(op->changes.replaced, op->taken_over);
		batch->total.replaced += op->changes.replaced;
	}
}

static int fetch_changes(struct tctl_batch *batch)
{
	struct reply reply = {};
	struct nl_msg *request;
	int err;

	if (batch->commit != batch->tctl->commits)
		return lib_error(ESTALE, "the connection has sent another batch since");
	request = client_request(batch->tctl, TRACECTL_CMD_CHANGES, 16);
	if (request)
		nla_put_u32(request, TRACECTL_A_DEVICE, batch->tctl->device);
	err = client_call(batch->tctl, request, &reply);

	for (int i = 0; i < batch->nr_committed; i++)
		batch->ops[i].changes = (struct tctl_changes){
			.generation = batch->total.generation, .skipped = batch->ops[i].skipped,
		};
	while (!err && reply_next(&reply)) {
		uint32_t tag = reply_u32(&reply, TRACECTL_A_TAG);

		if (tag < (uint32_t)batch->nr_committed)
			changes_add(&batch->ops[tag].changes, &reply);
	}
	reply_free(&reply);
	batch->have_changes = !err;
	if (!err)
		discount_takeovers(batch);
	return err;
}

int tctl_batch_commit(struct tctl_batch *batch, unsigned int flags)
{
	int err;

	if (flags & ~TCTL_COMMIT_DRY_RUN)
		return lib_unknown_option();
	batch->commit = 0;
	batch->have_changes = false;
	batch->quiet = false;
	batch->nr_site_notes = 0;
	for (int i = 0; i < batch->nr_ops; i++)
		batch->ops[i].by_name = false;
	batch_forget_scopes(batch);
	if (!batch->after_dry_run) {
		if (batch->symbols)
			sym_context_free(batch->symbols);
		batch->symbols = sym_context_new();
	}
	if (!batch->symbols)
		return lib_no_memory();
	sym_forget_surveys(batch->symbols);

	while ((err = send_batch(batch, flags & TCTL_COMMIT_DRY_RUN)) && retry_by_name(batch))
		batch->quiet = true;
	batch->after_dry_run = !err && (flags & TCTL_COMMIT_DRY_RUN);
	if (err)
		return err;
	batch_count_takeovers(batch);
	if (!batch->after_dry_run) {
		sym_forget_types(batch->symbols);
		sym_context_release_pages(batch->symbols);
	}
	batch->commit = batch->tctl->commits;
	batch->nr_committed = batch->nr_ops;

	batch_note_absent_names(batch);
	note_withheld(batch);
	note_ignored_options(batch);
	/* The module meets the earlier rule as it binds the new one, and has counted it. */
	if (batch->total.replaced && !fetch_changes(batch))
		note_replacements(batch, flags & TCTL_COMMIT_DRY_RUN);
	return 0;
}

const struct tctl_changes *tctl_batch_changes(struct tctl_batch *batch, int op)
{
	if (!batch->commit || op < TCTL_ALL_OPS || op >= batch->nr_committed) {
		lib_error(EINVAL, "no such operation has been committed");
		return NULL;
	}
	if (op == TCTL_ALL_OPS)
		return &batch->total;
	return batch->have_changes || !fetch_changes(batch) ? &batch->ops[op].changes : NULL;
}

/* Returns 1 if it has found a cause, 0 if not, or an error. */
static int explain_side(struct tctl_batch *batch, int index, const struct rule *side)
{
	struct sym_query query;
	const char *cause;
	int err = batch_query(batch, index, side, &query);

	if (err)
		return err;
	cause = sym_explain_silence(batch->symbols, &query);
	if (cause)
		client_message(batch->tctl, TCTL_NOTE, index, "%s", cause);
	return !!cause;
}

int tctl_batch_explain(struct tctl_batch *batch)
{
	int found = 0;

	for (int i = 0; batch->commit && i < batch->nr_committed; i++) {
		struct rule *rule;
		int result;

		if (batch->ops[i].type != TRACECTL_OP_ENABLE)
			continue;
		rule = op_parse_rule(&batch->ops[i]);
		result = rule ? explain_side(batch, i, rule) : -ENOMEM;
		if (!result && rule->until)
			result = explain_side(batch, i, rule->until);
		free(rule);
		if (result < 0)
			return lib_blame(i);
		found += result;
	}
	return found;
}
