// SPDX-License-Identifier: GPL-2.0-only
/*
 * Runs a client's operations as one batch, and words the reason when one fails.
 * Each operation stamps its changes in the model, and sees those of the
 * operations before it. They run in the sender's context, under the batch
 * mutex.
 */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "base/compat.h"
#include "control/batch.h"
#include "control/operation.h"
#include "hooks/hook.h"

#define DEFAULT_BUFFER		SZ_1M
#define DEFAULT_TIMEOUT_MS	10000

#define NO_SESSION		"there is no such session"
#define TOO_MANY_SITES		"too many sites or probes: the limits are " \
				__stringify(TRACECTL_MAX_SITES) " and " \
				__stringify(TRACECTL_MAX_PROBES)

struct run {
	const void *owner;
	struct tl_outcome *outcome;
	bool disabled_some;	/* in this series of DISABLEs with one tag */
};

static int fail_with(struct run *run, int err, const char *reason)
{
	run->outcome->reason = reason;
	return err;
}

/* Returns why a session with the policy @on_full cannot have @rule, or NULL. */
static const char *why_rule_cannot(const struct tl_rule *rule, u32 on_full)
{
	if (rule->role == TRACECTL_ROLE_TRIGGER && on_full != TRACECTL_ON_FULL_OVERWRITE)
		return "a trigger needs a flight recorder: create the session with --on-full overwrite";
	return on_full == TRACECTL_ON_FULL_BLOCK ? rule->source->cannot_block : NULL;
}

/* Does the same for all the rules of @session. */
static const char *why_rules_cannot(const struct tl_session *session, u32 on_full)
{
	const struct tl_binding *binding;

	list_for_each_entry(binding, &session->bindings.list, session_node) {
		if (tl_stays(&binding->life) && why_rule_cannot(binding->rule, on_full))
			return why_rule_cannot(binding->rule, on_full);
	}
	return NULL;
}

/* Completes the settings of a new session, from the session to copy or from the defaults. */
static struct tl_session_config session_config(const struct tl_op *op,
					       const struct tl_session *tmpl)
{
	struct tl_session_config config = op->config;
	u32 least;

	if (config.buffer_size == TL_UNSET)
		config.buffer_size = tmpl ? tmpl->buffer.size : DEFAULT_BUFFER;
	if (config.on_full == TL_UNSET)
		config.on_full = tmpl ? tmpl->buffer.on_full : TRACECTL_ON_FULL_DROP;
	if (config.timeout_ms == TL_UNSET)
		config.timeout_ms = tmpl ? tmpl->timeout_ms : DEFAULT_TIMEOUT_MS;

	/* Every thread may write once more after a blocking ring is half full. */
	least = config.on_full == TRACECTL_ON_FULL_BLOCK ? TRACECTL_MIN_BLOCK_BUFFER :
							   TRACECTL_MIN_BUFFER;
	config.buffer_size = roundup_pow_of_two(max(config.buffer_size, least));
	return config;
}

static int binding_failed(struct run *run, int err)
{
	switch (err) {
	case -ENOSPC:
		return fail_with(run, err, TOO_MANY_SITES);
	case -ENOENT:
		return fail_with(run, err, "ftrace cannot hook this function");
	case -EEXIST:
		return fail_with(run, err, "the site is already hooked with another semaphore");
	case -EALREADY:
		return fail_with(run, -EEXIST,
				 "a function has one rule in a session, and this one is already a root, a trigger or a side of a span");
	case -ESTALE:
		return fail_with(run, err,
				 "the file has been written to since it was hooked: disable its rules first");
	case -EMSGSIZE:
		return fail_with(run, err,
				 "one event of the rule could fill over a quarter of a ring: use a larger buffer");
	case -EBUSY:
		return fail_with(run, err,
				 "another session probes this function, and on this kernel a uretprobe would reach the processes of both");
	}
	return err;
}

static int run_create(struct run *run, struct tl_op *op)
{
	struct tl_session *session, *tmpl = op->other ? tl_session_find(op->other) : NULL;
	struct tl_session_config config = session_config(op, tmpl);
	int err;

	if (tl_session_find(op->session))
		return fail_with(run, -EEXIST, "a session of that name exists");
	if (op->other && !tmpl)
		return fail_with(run, -ENOENT, "there is no such session to copy");
	if (tmpl && config.on_full != tmpl->buffer.on_full) {
		const char *reason = why_rules_cannot(tmpl, config.on_full);

		if (reason)
			return fail_with(run, -EINVAL, reason);
	}

	err = tl_batch_open_event_path();
	if (err)
		return err;
	session = tl_session_create(op->session, &config, op->owned ? run->owner : NULL);
	if (session == ERR_PTR(-ENOSPC))
		return fail_with(run, -ENOSPC,
				 "too many sessions: the limit is " __stringify(TRACECTL_MAX_SESSIONS));
	if (IS_ERR(session))
		return PTR_ERR(session);

	run->outcome->session_id = session->id;
	return tmpl ? binding_failed(run, tl_bind_like(session, tmpl, &op->origin)) : 0;
}

/* Ends a session, with all its bindings and members, in the batch being prepared. */
void tl_op_destroy_session(struct tl_session *session, struct tracectl_changes *changes)
{
	tl_assert_batch();
	changes->disabled += tl_unbind_all(session);
	changes->detached += tl_scope_detach_all(session);
	tl_session_touch(session, TL_SESSION_SHRANK);
	tl_session_destroy(session);
}

static int run_enable(struct run *run, struct tl_op *op, struct tl_session *session)
{
	const char *reason = why_rule_cannot(op->rule, session->buffer.on_full);
	unsigned int i;
	int err;

	if (reason)
		return fail_with(run, -EINVAL, reason);

	for (i = 0; i < op->count; i++) {
		err = tl_bind(session, op->rule, op->file, &op->targets[i], &op->origin);
		if (err) {
			run->outcome->site = kstrdup(op->targets[i].name, GFP_KERNEL);
			return binding_failed(run, err);
		}
	}
	return 0;
}

static int run_disable(struct run *run, struct tl_op *op, struct tl_session *session,
		       const struct tl_op *next)
{
	struct tl_binding *binding;
	unsigned int i;
	u64 address;

	for (i = 0; i < op->count; i++) {
		if (op->probe_ids) {
			binding = tl_binding_by_id(session, op->probe_ids[i]);
		} else {
			memcpy(&address, &op->addresses[i], sizeof(address));
			binding = tl_binding_at(session, op->source, op->file, address);
		}
		if (!binding)
			continue;
		tl_unbind(binding);
		op->origin.changes.disabled++;
		run->disabled_some = true;
	}

	if (next && next->type == op->type && next->origin.tag == op->origin.tag)
		return 0;
	if (!run->disabled_some)
		return fail_with(run, -ENOENT, "no such probe is enabled in the session");
	run->disabled_some = false;
	return 0;
}

/* Adds the result of a tl_scope_*() function to *@count, or words its error. */
static int count_members(struct run *run, int ret, u32 *count)
{
	switch (ret) {
	case -ESRCH:
		return fail_with(run, ret, "there is no such process");
	case -ENOENT:
		return fail_with(run, ret, "the session does not hold it");
	case -EBUSY:
		return fail_with(run, ret,
				 "the session holds it as part of everything or of a cgroup, or by its name");
	}
	if (ret < 0)
		return ret;
	*count += ret;
	return 0;
}

static int run_hand_over(struct run *run, struct tl_op *op, struct tl_session *from)
{
	struct tl_session *to = tl_session_find(op->other);
	int err;

	if (!to)
		return fail_with(run, -ENOENT, "there is no such session to hand over to");
	if (to == from)
		return fail_with(run, -EINVAL, "a session cannot hand over to itself");

	err = count_members(run, tl_scope_hand_over(from, to, op->selector.pid),
			    &op->origin.changes.moved);
	if (err)
		return err;
	to->received_hand_over = true;
	tl_uses_hand_over(&from->uses, &to->uses);
	return 0;
}

static int run_op(struct run *run, struct tl_op *op, const struct tl_op *next)
{
	struct tracectl_changes *changes = &op->origin.changes;
	struct tl_session *session;
	int err;

	tl_assert_batch();
	*changes = (struct tracectl_changes) {};
	if (op->type == TRACECTL_OP_CREATE)
		return run_create(run, op);

	session = tl_session_find(op->session);
	if (!session)
		return fail_with(run, -ENOENT, NO_SESSION);

	switch (op->type) {
	case TRACECTL_OP_DESTROY:
		tl_op_destroy_session(session, changes);
		return 0;
	case TRACECTL_OP_ENABLE:
		return run_enable(run, op, session);
	case TRACECTL_OP_DISABLE:
		return run_disable(run, op, session, next);
	case TRACECTL_OP_ATTACH:
		err = count_members(run, tl_scope_attach(session, &op->selector),
				    &changes->attached);
		if (changes->attached)
			tl_session_touch(session, TL_SESSION_CHANGED | TL_SESSION_GREW);
		return err;
	case TRACECTL_OP_DETACH:
		err = count_members(run, tl_scope_detach(session, &op->selector),
				    &changes->detached);
		if (changes->detached)
			tl_session_touch(session, TL_SESSION_CHANGED | TL_SESSION_SHRANK);
		return err;
	default:
		return run_hand_over(run, op, session);
	}
}

static int prepare_ops(struct run *run, struct list_head *ops, bool dry_run)
{
	struct tl_outcome *outcome = run->outcome;
	struct tl_binding *refused;
	struct tl_op *op;
	int err;

	list_for_each_entry(op, ops, node) {
		bool last = list_is_last(&op->node, ops);

		err = fatal_signal_pending(current) ? -EINTR :
		      run_op(run, op, last ? NULL : list_next_entry(op, node));
		if (err) {
			outcome->culprit = &op->origin;
			return err;
		}
		cond_resched();
	}
	if (dry_run)
		return 0;

	err = tl_batch_prepare(&refused);
	if (!refused)
		return fail_with(run, err, tl_hooks_take_refusal());
	outcome->culprit = refused->origin;
	outcome->site = kstrdup(refused->probe->name, GFP_KERNEL);
	/* The kernel's own ENOTSUPP means nothing to user space. */
	return fail_with(run, -EOPNOTSUPP, refused->rule->source->refusal);
}

static int run_ops_once(struct list_head *ops, const void *owner, bool dry_run,
			struct tl_outcome *outcome)
{
	struct run run = { .owner = owner, .outcome = outcome };
	int err;

	kfree(outcome->site);
	*outcome = (struct tl_outcome) {};

	err = tl_batch_begin_killable();
	if (err)
		return err;
	err = prepare_ops(&run, ops, dry_run);
	outcome->gen = tl_batch_end(!err && !dry_run);
	return err;
}

/* Runs @ops as one batch. The caller has zeroed @outcome. */
int tl_ops_run(struct list_head *ops, const void *owner, bool dry_run, struct tl_outcome *outcome)
{
	int err = run_ops_once(ops, owner, dry_run, outcome);

	/* The rings of sessions destroyed a moment ago may still be counted. */
	if (err == -EDQUOT && tl_batch_wait_for_freeing())
		err = run_ops_once(ops, owner, dry_run, outcome);

	if (err == -EDQUOT)
		outcome->reason = "rings, histograms, groups and the table of threads would exceed the memory limit (module parameter max_memory_mb)";
	else if (err == -ENOMEM)
		outcome->reason = "the kernel is out of memory";
	return err;
}
