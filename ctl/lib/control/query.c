// SPDX-License-Identifier: GPL-2.0-only
/*
 * Asks the module about sessions, scopes and probes, and changes nothing. A whole
 * reply is received before the first callback runs, so a callback may make queries of
 * its own.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/base/error.h"
#include "lib/base/probe.h"
#include "lib/base/trap.h"
#include "lib/control/client.h"
#include "lib/control/query.h"
#include "uapi/record.h"

/* Probes are fetched so many at a time, which bounds the memory of a query. */
#define PAGE 512

SAME(TCTL_SESSION_OWNED, TRACECTL_SESSION_OWNED);
SAME(TCTL_SESSION_HAS_READER, TRACECTL_SESSION_HAS_READER);
SAME(TCTL_SESSION_FROZEN, TRACECTL_SESSION_FROZEN);
SAME(TCTL_SCOPE_COMM, TRACECTL_SCOPE_COMM);
SAME(TCTL_PROBE_MARKER, TRACECTL_KIND_MARKER);
SAME(TCTL_PROBE_LINE, TRACECTL_KIND_LINE);
SAME(TCTL_PROBE_SYSCALL, TRACECTL_KIND_SYSCALL);
SAME(TCTL_PROBE_TRACEPOINT, TRACECTL_KIND_TRACEPOINT);
SAME(TCTL_STATE_THROTTLED, TRACECTL_PROBE_THROTTLED);
SAME(TCTL_QUERY_HITS, TRACECTL_QUERY_HITS);
SAME(TCTL_QUERY_STAT, TRACECTL_QUERY_STAT);

static int give_session(const struct reply *reply, tctl_session_fn *fn, void *context)
{
	uint64_t lost[32];
	size_t size = reply_copy(reply, TRACECTL_A_LOST, lost, sizeof(lost));
	struct tctl_session session = {
		.name = reply_string(reply, TRACECTL_A_SESSION) ?: "",
		.id = reply_u32(reply, TRACECTL_A_SESSION_ID),
		.flags = reply_u32(reply, TRACECTL_A_FLAGS),
		.buffer = reply_u32(reply, TRACECTL_A_BUFFER),
		.on_full = TCTL_FULL_DROP + reply_u32(reply, TRACECTL_A_ON_FULL),
		.timeout_ms = reply_u32(reply, TRACECTL_A_TIMEOUT),
		.hits = reply_u64(reply, TRACECTL_A_HITS),
		.lost = lost,
		.nr_lost = size / sizeof(*lost),
		.nr_probes = reply_u32(reply, TRACECTL_A_COUNT),
		.gaps = reply_u32(reply, TRACECTL_A_GAPS),
	};

	return fn(context, &session);
}

int tctl_query_sessions(struct tctl *tctl, const char *name, unsigned int flags,
			tctl_session_fn *fn, void *context)
{
	struct reply reply = {};
	struct nl_msg *request;
	int err;

	if (name && client_check_session(name))
		return lib_last_error();
	request = client_request(tctl, TRACECTL_CMD_SESSIONS, 128);
	if (!request)
		return -ENOMEM;
	if (name)
		nla_put_string(request, TRACECTL_A_SESSION, name);
	nla_put_u32(request, TRACECTL_A_FLAGS, flags & TCTL_QUERY_HITS);

	err = client_call(tctl, request, &reply);
	if (name && (err == -ENOENT || (!err && !reply.size)))
		err = lib_error(ENOENT, "no session named '%s': 'tracectl status' lists them",
				name);
	while (!err && reply_next(&reply))
		err = give_session(&reply, fn, context);
	reply_free(&reply);
	return err;
}

static int keep_session_id(void *id, const struct tctl_session *session)
{
	*(uint32_t *)id = session->id;
	return 0;
}

int query_session_id(struct tctl *tctl, const char *name, uint32_t *id)
{
	*id = 0;
	return client_check_session(name) ?:
	       tctl_query_sessions(tctl, name, 0, keep_session_id, id);
}

int tctl_query_scope(struct tctl *tctl, const char *name, tctl_scope_fn *fn, void *context)
{
	struct reply reply = {};
	struct nl_msg *request;
	uint32_t session;
	int err;

	err = query_session_id(tctl, name, &session);
	if (err)
		return err;
	request = client_request(tctl, TRACECTL_CMD_SCOPE, 16);
	if (!request)
		return -ENOMEM;
	nla_put_u32(request, TRACECTL_A_SESSION_ID, session);

	err = client_call(tctl, request, &reply);
	while (!err && reply_next(&reply)) {
		struct tctl_scope scope = {
			.path = reply_string(&reply, TRACECTL_A_NAME),
			.kind = reply_u32(&reply, TRACECTL_A_SCOPE),
			.pid = reply_u32(&reply, TRACECTL_A_PID),
			.flags = reply_u32(&reply, TRACECTL_A_FLAGS),
		};

		if (scope.kind == TCTL_SCOPE_CGROUP && !scope.path)
			scope.path = "";
		err = fn(context, &scope);
	}
	reply_free(&reply);
	return err;
}

/* The module records the hits of a span, even of one that readers only count. */
static uint32_t read_rule_flags(const struct reply *reply, const struct tracectl_span *span)
{
	uint32_t flags = reply_u32(reply, TRACECTL_A_FLAGS), role = reply_u32(reply, TRACECTL_A_ROLE);

	return (flags & TRACECTL_RULE_ENTRY_ONLY ? TCTL_RULE_ENTRY_ONLY : 0) |
	       (flags & TRACECTL_RULE_URETPROBE ? TCTL_RULE_URETPROBE : 0) |
	       (flags & TRACECTL_RULE_STAT ? TCTL_RULE_STAT : 0) |
	       (flags & TRACECTL_RULE_NO_JUMPS ? TCTL_RULE_NO_JUMPS : 0) |
	       (flags & TRACECTL_RULE_SCHED ? TCTL_RULE_SCHED : 0) |
	       (flags & TRACECTL_RULE_UNDER ? TCTL_RULE_UNDER : 0) |
	       (flags & TRACECTL_RULE_GROUP ? TCTL_RULE_GROUPED : 0) |
	       (reply->attrs[TRACECTL_A_STACK] ? TCTL_RULE_STACK : 0) |
	       (role == TRACECTL_ROLE_ROOT ? TCTL_RULE_ROOT : 0) |
	       (role == TRACECTL_ROLE_TRIGGER ? TCTL_RULE_TRIGGER : 0) |
	       (span->flags & TRACECTL_SPAN_BEGINS ? TCTL_RULE_BEGINS_SPAN : 0) |
	       (span->flags & TRACECTL_SPAN_ENDS ? TCTL_RULE_ENDS_SPAN : 0) |
	       (span->flags & TRACECTL_SPAN_STAT ? TCTL_RULE_STAT | TCTL_RULE_GROUPED : 0);
}

static struct probe *read_probe(const struct reply *reply)
{
	const struct nlattr *fields = reply->attrs[TRACECTL_A_FIELDS];
	const struct nlattr *labels = reply->attrs[TRACECTL_A_LABELS];
	struct probe probe = {
		.pub = {
			.name = reply_string(reply, TRACECTL_A_NAME),
			.file = reply_string(reply, TRACECTL_A_FILE),
			.text = reply_string(reply, TRACECTL_A_TEXT),
			.address = reply_u64(reply, TRACECTL_A_ADDRESS),
			.slower_than = reply_u64(reply, TRACECTL_A_SLOWER_THAN),
			.id = reply_u32(reply, TRACECTL_A_PROBE_ID),
			.kind = reply_u32(reply, TRACECTL_A_KIND),
			.sample = reply_u32(reply, TRACECTL_A_SAMPLE),
			.max_rate = reply_u32(reply, TRACECTL_A_MAX_RATE),
		},
		.fields = fields ? nla_data(fields) : NULL,
		.nr_fields = fields ? nla_len(fields) / sizeof(struct tracectl_field) : 0,
		.ret_type = reply_u32(reply, TRACECTL_A_RET_TYPE),
		.labels.data = labels ? nla_data(labels) : NULL,
		.labels.size = labels ? nla_len(labels) : 0,
		.value_field = reply_u32(reply, TRACECTL_A_VALUE),
		.has_value = reply->attrs[TRACECTL_A_VALUE],
	};

	reply_copy(reply, TRACECTL_A_SPAN, &probe.span, sizeof(probe.span));
	probe.pub.flags = read_rule_flags(reply, &probe.span);
	return probe_copy(&probe);
}

static void read_stat(const struct reply *reply, struct tracectl_stat *raw, struct tctl_stat *stat)
{
	struct tracectl_record_sched sched;

	reply_copy(reply, TRACECTL_A_SCHED, &sched, sizeof(sched));
	reply_copy(reply, TRACECTL_A_STAT, raw, sizeof(*raw));
	*stat = (struct tctl_stat){
		.buckets = (const uint64_t *)raw->buckets, .nr_buckets = TRACECTL_STAT_BUCKETS,
	};
	for (int i = 0; i < TRACECTL_STAT_BUCKETS; i++)
		stat->count += raw->buckets[i];
	if (!stat->count)
		return;
	stat->total = raw->total;
	stat->min = raw->min < raw->max ? raw->min : raw->max;
	stat->max = raw->max;
	stat->flags = reply->attrs[TRACECTL_A_SCHED] ? TCTL_STAT_HAS_SCHED : 0;
	/* The module goes on counting while it reads the sums, so they may be a call apart. */
	stat->asleep = MIN(sched.asleep, stat->total);
	stat->runnable = MIN(sched.runnable, stat->total - stat->asleep);
}

static int give_probe(const struct reply *reply, unsigned int flags, tctl_probe_fn *fn,
		      void *context)
{
	struct probe *probe = read_probe(reply);
	struct tctl_probe_status status = {
		.hits = reply_u64(reply, TRACECTL_A_HITS),
		.missed = reply_u64(reply, TRACECTL_A_MISSED),
		.state = reply_u32(reply, TRACECTL_A_STATE),
		.jumps = reply_u64(reply, TRACECTL_A_JUMPS),
		.trap = trap_reason_text(reply_u32(reply, TRACECTL_A_TRAP_REASON)),
	};
	struct tracectl_stat raw;
	struct tctl_stat stat;
	int err;

	if (!probe)
		return lib_last_error();
	status.probe = &probe->pub;
	if (flags & TCTL_QUERY_STAT) {
		read_stat(reply, &raw, &stat);
		status.stat = &stat;
	}
	err = fn(context, &status);
	free(probe);
	return err;
}

int query_probes(struct tctl *tctl, uint32_t session, uint32_t first, uint32_t count,
		 unsigned int flags, tctl_probe_fn *fn, void *context)
{
	struct reply reply = {};
	uint32_t wanted;
	int err;

	do {
		struct nl_msg *request = client_request(tctl, TRACECTL_CMD_PROBES, 64);

		wanted = count < PAGE ? count : PAGE;
		count -= wanted;
		if (request) {
			nla_put_u32(request, TRACECTL_A_SESSION_ID, session);
			nla_put_u32(request, TRACECTL_A_PROBE_ID, first);
			nla_put_u32(request, TRACECTL_A_COUNT, wanted);
			nla_put_u32(request, TRACECTL_A_FLAGS, flags);
		}
		err = client_call(tctl, request, &reply);
		for (; !err && reply_next(&reply); wanted--) {
			first = reply_u32(&reply, TRACECTL_A_PROBE_ID) + 1;
			err = give_probe(&reply, flags, fn, context);
		}
	} while (!err && !wanted && count && first);
	reply_free(&reply);
	return err;
}

int tctl_query_probes(struct tctl *tctl, const char *name, unsigned int flags,
		      tctl_probe_fn *fn, void *context)
{
	uint32_t session;

	return query_session_id(tctl, name, &session) ?:
	       query_probes(tctl, session, 1, QUERY_ALL, flags, fn, context);
}
