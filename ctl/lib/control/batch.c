// SPDX-License-Identifier: GPL-2.0-only
/*
 * Builds the list of operations of a batch. Each function checks the form of its
 * arguments and copies them. No name but a cgroup's is looked up, and nothing is sent,
 * until the commit; batch.h has the whole picture.
 */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/error.h"
#include "lib/control/cgroup.h"
#include "lib/control/options.h"

#define SCOPE_FLAGS (TCTL_SCOPE_FOLLOW | TCTL_SCOPE_ON_EXEC | TCTL_SCOPE_CHILDREN)

struct tctl_batch *tctl_batch_new(struct tctl *tctl)
{
	struct tctl_batch *batch = calloc(1, sizeof(*batch));

	if (batch)
		batch->tctl = tctl;
	else
		lib_no_memory();
	return batch;
}

static void free_op(struct op *op)
{
	while (op->nr_excludes)
		free(op->excludes[--op->nr_excludes]);
	free(op->excludes);
	free(op->excludes_used);
	for (char **key = op->by; key && *key; key++)
		free(*key);
	free(op->by);
	free(op->value);
	free(op->text);
}

void tctl_batch_free(struct tctl_batch *batch)
{
	if (!batch)
		return;
	for (int i = 0; i < batch->nr_ops; i++)
		free_op(&batch->ops[i]);
	batch_forget_scopes(batch);
	if (batch->symbols)
		sym_context_free(batch->symbols);
	free(batch->ops);
	free(batch);
}

static int copy_session(char *to, const char *name)
{
	int err = client_check_session(name);

	if (!err)
		memcpy(to, name, strlen(name) + 1);
	return err;
}

/* Appends @op and returns its index, or frees it. @err is the result of preparing it. */
static int append_op(struct tctl_batch *batch, const char *session, struct op *op, int err)
{
	err = err ?: copy_session(op->session, session) ?:
	      lib_reserve(&batch->ops, &batch->capacity, batch->nr_ops, sizeof(*op));
	if (err) {
		free_op(op);
		return lib_blame(batch->nr_ops);
	}
	batch->ops[batch->nr_ops] = *op;
	return batch->nr_ops++;
}

static int prepare_create(struct op *op, const struct tctl_create_opts *given)
{
	struct tctl_create_opts *opts = &op->create;
	int err = lib_copy_opts(opts, sizeof(*opts), given);

	if (err)
		return err;
	if ((opts->flags & ~(uint64_t)TCTL_SESSION_OWNED) || opts->on_full > TCTL_FULL_BLOCK)
		return lib_unknown_option();
	if (opts->buffer > TRACECTL_MAX_BUFFER)
		return lib_error(EINVAL, "a buffer holds at most %u MiB for each CPU",
				 TRACECTL_MAX_BUFFER >> 20);
	return opts->like ? copy_session(op->other, opts->like) : 0;
}

int tctl_batch_create(struct tctl_batch *batch, const char *session,
		      const struct tctl_create_opts *opts)
{
	struct op op = { .type = TRACECTL_OP_CREATE };

	return append_op(batch, session, &op, prepare_create(&op, opts));
}

int tctl_batch_destroy(struct tctl_batch *batch, const char *session)
{
	struct op op = { .type = TRACECTL_OP_DESTROY };

	return append_op(batch, session, &op, 0);
}

static int copy_excludes(struct op *op, const char *const *globs)
{
	size_t capacity = 0;

	for (; globs && *globs; globs++) {
		if (lib_reserve(&op->excludes, &capacity, op->nr_excludes, sizeof(*globs)))
			return -ENOMEM;
		op->excludes[op->nr_excludes] = strdup(*globs);
		if (!op->excludes[op->nr_excludes++])
			return lib_no_memory();
	}
	if (!op->nr_excludes)
		return 0;
	op->excludes_used = calloc(op->nr_excludes, sizeof(*op->excludes_used));
	return op->excludes_used ? 0 : lib_no_memory();
}

static int copy_grouping(struct op *op, const char *const *by, const char *value)
{
	size_t count = 0;

	if (value) {
		op->value = strdup(value);
		if (!op->value)
			return lib_no_memory();
	}
	while (by && by[count])
		count++;
	if (!count)
		return 0;
	op->by = calloc(count + 1, sizeof(*op->by));
	if (!op->by)
		return lib_no_memory();
	for (size_t i = 0; i < count; i++) {
		op->by[i] = strdup(by[i]);
		if (!op->by[i])
			return lib_no_memory();
	}
	return 0;
}

struct rule *op_parse_rule(const struct op *op)
{
	return rule_parse_grouped(op->text,
				  (struct rule_grouping){ (const char *const *)op->by, op->value });
}

static int check_rule(struct op *op, const struct rule *rule)
{
	op->is_span = rule->begins_span;
	op->pair = rule->pair;
	op->closing_kind = (rule->until ?: rule)->probe.kind;
	if (op->type == TRACECTL_OP_ENABLE)
		return options_check(&op->rule, rule);
	if (*rule->text && !op->is_span)
		return lib_error_at(rule->text_column, EINVAL,
				    "disable takes a probe, without fields or a predicate");
	return options_check_known(&op->rule);
}

/* A parsed rule is large, so only the text is kept until the commit. */
static int prepare_rule(struct op *op, const char *text, const struct tctl_rule_opts *given)
{
	struct rule *rule;
	int err = lib_copy_opts(&op->rule, sizeof(op->rule), given);

	if (!err && op->type == TRACECTL_OP_ENABLE)
		err = copy_grouping(op, op->rule.by, op->rule.value);
	if (err)
		return err;
	op->text = text ? strdup(text) : NULL;
	if (text && !op->text)
		return lib_no_memory();
	rule = op_parse_rule(op);
	if (!rule)
		return lib_last_error();
	err = check_rule(op, rule) ?: copy_excludes(op, op->rule.exclude);
	free(rule);
	return err;
}

int tctl_batch_enable(struct tctl_batch *batch, const char *session, const char *rule,
		      const struct tctl_rule_opts *opts)
{
	struct op op = { .type = TRACECTL_OP_ENABLE };

	return append_op(batch, session, &op, prepare_rule(&op, rule, opts));
}

int tctl_batch_disable(struct tctl_batch *batch, const char *session, const char *probe,
		       const struct tctl_rule_opts *opts)
{
	struct op op = { .type = TRACECTL_OP_DISABLE };

	return append_op(batch, session, &op, prepare_rule(&op, probe, opts));
}

static int check_pid(pid_t pid)
{
	return pid > 0 ? 0 : lib_error(EINVAL, "%d is not a PID", pid);
}

static int prepare_glob(struct op *op, const char *glob)
{
	int err = proc_check_glob(glob);

	if (err)
		return err;
	if (strlen(glob) > TRACECTL_MAX_TEXT)
		return lib_error(EINVAL, "a glob has at most %d bytes", TRACECTL_MAX_TEXT);
	op->text = strdup(glob);
	return op->text ? 0 : lib_no_memory();
}

static int prepare_scope(struct op *op, const struct tctl_scope_opts *given)
{
	struct tctl_scope_opts *scope = &op->scope;
	int err = lib_copy_opts(scope, sizeof(*scope), given);

	if (err)
		return err;
	if (scope->kind > TCTL_SCOPE_UNIT || (scope->flags & ~(uint64_t)SCOPE_FLAGS))
		return lib_unknown_option();
	if (scope->flags & TCTL_SCOPE_CHILDREN && scope->kind != TCTL_SCOPE_PROCESS)
		return lib_error(EINVAL, "--children needs a process");

	if (scope->kind == TCTL_SCOPE_UNIT) {
		scope->kind = TCTL_SCOPE_CGROUP;
		return cgroup_find_unit(scope->path ?: "", &op->text);
	}
	if (scope->kind == TCTL_SCOPE_CGROUP)
		return scope->path ? cgroup_find(scope->path, &op->text) :
				     lib_error(EINVAL, "a cgroup needs a path");
	if (scope->kind == TCTL_SCOPE_COMM)
		return prepare_glob(op, scope->path);
	if (scope->kind == TCTL_SCOPE_ALL)
		return 0;
	if (scope->path && (scope->flags & TCTL_SCOPE_ON_EXEC)) {
		op->text = strdup(scope->path);
		if (!op->text)
			return lib_no_memory();
	}
	return check_pid(scope->pid);
}

int tctl_batch_attach(struct tctl_batch *batch, const char *session,
		      const struct tctl_scope_opts *scope)
{
	struct op op = { .type = TRACECTL_OP_ATTACH };

	return append_op(batch, session, &op, prepare_scope(&op, scope));
}

int tctl_batch_detach(struct tctl_batch *batch, const char *session,
		      const struct tctl_scope_opts *scope)
{
	struct op op = { .type = TRACECTL_OP_DETACH };

	return append_op(batch, session, &op, prepare_scope(&op, scope));
}

int tctl_batch_handover(struct tctl_batch *batch, const char *from, const char *to, pid_t pid)
{
	struct op op = {
		.type = TRACECTL_OP_HANDOVER, .scope = { .kind = TCTL_SCOPE_PROCESS, .pid = pid },
	};

	return append_op(batch, from, &op, copy_session(op.other, to) ?: check_pid(pid));
}
