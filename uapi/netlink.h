/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The generic netlink family "tracectl". Every command needs CAP_SYS_ADMIN in
 * the initial user namespace. Strings end in NUL. The module refuses
 * attributes and flags that it does not know (EINVAL, EOPNOTSUPP); a client
 * ignores those that it does not know.
 *
 * CMD_INFO
 *	Reply: A_ABI, A_VERSION, A_FEATURES, and from ABI 2 on A_ARCH.
 *
 * CMD_BATCH: A_DEVICE, A_FLAGS (TRACECTL_BATCH_*), any number of A_OP
 *	Appends the operations to the batch staged on A_DEVICE, an open
 *	/dev/tracectl. Descriptors and PIDs are resolved at once. With COMMIT
 *	the operations are then carried out in order, and take effect at one
 *	instant or not at all. Any failure, and closing the device, discards
 *	what is staged.
 *	Reply, before the ACK, to a commit and to a failed operation: on
 *	success A_GENERATION, A_CHANGES (the sum) and the A_SESSION_ID of the
 *	last session created; on failure the A_TAG of the operation and the
 *	A_NAME of the site at fault, each if there is one. The reason is the
 *	extack message.
 *
 * CMD_CHANGES (dump): A_DEVICE
 *	A_TAG and A_CHANGES for each operation of the device's last batch.
 *
 * CMD_SESSIONS (dump): [A_SESSION], [A_FLAGS (TRACECTL_QUERY_*)]
 *	For each session, or the one named: A_SESSION, A_SESSION_ID, A_FLAGS
 *	(TRACECTL_SESSION_*), A_BUFFER, A_ON_FULL, A_TIMEOUT, A_COUNT (probes
 *	enabled), A_LOST, A_GAPS, and with QUERY_HITS, A_HITS.
 *
 * CMD_SCOPE (dump): A_SESSION_ID
 *	For each part of the scope: A_SCOPE, A_FLAGS (TRACECTL_SCOPE_*), and
 *	A_PID (in the caller's namespace, 0 if outside it) or A_NAME.
 *
 * CMD_PROBES (dump): A_SESSION_ID, [A_PROBE_ID], [A_COUNT], [A_FLAGS]
 *	For at most A_COUNT probes from that id upwards: A_PROBE_ID, A_STATE,
 *	A_NAME, A_ADDRESS, A_HITS, A_MISSED, the rule as it was enabled, and
 *	with QUERY_STAT, A_STAT. A user probe also has A_JUMPS and, while it
 *	is enabled, A_TRAP_REASON. A probe is one function or marker site under
 *	one rule in one session, and an id never changes its meaning. A
 *	disabled probe stays while the rings hold records of it, so look an id
 *	up before moving the cursor past it. This works on a destroyed session
 *	while a reader has it open.
 *
 * CMD_GROUPS (dump): A_SESSION_ID, [A_GROUP_ID], [A_COUNT], [A_FLAGS (QUERY_KEYS)]
 *	For at most A_COUNT groups from that id upwards: A_GROUP and [A_BUCKETS].
 *	The groups with GROUP_OTHER follow, unless there is an A_COUNT. With
 *	QUERY_KEYS, each has A_KEY instead of A_BUCKETS, and none is OTHER. The key
 *	is the record that the group's first hit would have written: an ENTRY, a
 *	MARKER or an EXIT with F_ARGS. Groups of forgotten probes are left out.
 *
 * CMD_FRAMES: A_SESSION_ID, A_FRAMES
 *	Tells the session how to unwind these frames; see group.h.
 *
 * An A_OP holds A_OP_TYPE, A_TAG (any number, echoed in replies), A_SESSION
 * and what follows. An attribute holds under 64 KiB: send a long list of sites
 * as several operations.
 *
 * OP_CREATE: [A_FLAGS (SESSION_OWNED)], [A_BUFFER], [A_ON_FULL], [A_TIMEOUT],
 *	      [A_OTHER]
 *	A_OTHER is a session whose rules are copied, and whose settings are the
 *	defaults.
 * OP_DESTROY
 * OP_ENABLE: the rule, [A_FD], any number of A_SITE
 *	The rule is A_KIND, [A_FLAGS (TRACECTL_RULE_*)], [A_FIELDS], [A_TESTS],
 *	[A_STRINGS], [A_SLOWER_THAN], [A_SAMPLE], [A_MAX_RATE], [A_STACK],
 *	[A_ROLE] and [A_VALUE], and for readers [A_FILE], [A_TEXT], [A_RET_TYPE],
 *	[A_LABELS] and [A_SPAN]. A site is
 *	A_ADDRESS, A_NAME, [A_FLAGS (TRACECTL_SITE_*)], [A_SEMAPHORE], [A_EXITS]
 *	and, with FEATURE_JUMPS, [A_WINDOWS]: the window of the site and then that
 *	of each exit, one after another (see jump.h). The rule replaces any that the
 *	session has for the site.
 * OP_DISABLE: A_KIND, [A_FD], A_ADDRESSES; or A_PROBE_IDS
 *	Consecutive OP_DISABLE with one tag fail if, together, they match
 *	nothing.
 * OP_ATTACH, OP_DETACH: A_SCOPE, [A_FLAGS (TRACECTL_SCOPE_*)], and A_PID, or
 *	A_FD (a cgroup2 directory) with [A_NAME], or for SCOPE_COMM A_NAME
 * OP_HANDOVER: A_OTHER (the receiving session), A_PID
 */
#ifndef _UAPI_TRACECTL_NETLINK_H
#define _UAPI_TRACECTL_NETLINK_H

#include <linux/types.h>

#define TRACECTL_GENL_NAME	"tracectl"
#define TRACECTL_GENL_VERSION	1

/* Grows when the module gains something; nothing is ever taken away. */
#define TRACECTL_ABI		2

#define TRACECTL_MAX_SESSIONS	4096
#define TRACECTL_MAX_SITES	524288	/* hooked addresses, exits included */
#define TRACECTL_MAX_PROBES	1048576	/* enabled, in all sessions together */
#define TRACECTL_MAX_SESSION	63	/* length of a session's name */
#define TRACECTL_MAX_TEXT	4095	/* of A_NAME, A_FILE and A_TEXT */
#define TRACECTL_MIN_BUFFER	4096
#define TRACECTL_MIN_BLOCK_BUFFER 262144
#define TRACECTL_MAX_BUFFER	(1U << 30)

enum tracectl_cmd {
	TRACECTL_CMD_UNSPEC,
	TRACECTL_CMD_INFO,
	TRACECTL_CMD_BATCH,
	TRACECTL_CMD_CHANGES,
	TRACECTL_CMD_SESSIONS,
	TRACECTL_CMD_SCOPE,
	TRACECTL_CMD_PROBES,
	TRACECTL_CMD_GROUPS,
	TRACECTL_CMD_FRAMES,
};

enum tracectl_attr {
	TRACECTL_A_UNSPEC,
	TRACECTL_A_PAD,
	TRACECTL_A_ABI,		/* u32 */
	TRACECTL_A_VERSION,	/* string */
	TRACECTL_A_FEATURES,	/* u32: TRACECTL_FEATURE_* */
	TRACECTL_A_DEVICE,	/* u32: a descriptor */
	TRACECTL_A_FLAGS,	/* u32 */
	TRACECTL_A_OP,		/* nested */
	TRACECTL_A_OP_TYPE,	/* u32: enum tracectl_op */
	TRACECTL_A_TAG,		/* u32 */
	TRACECTL_A_GENERATION,	/* u64 */
	TRACECTL_A_CHANGES,	/* struct tracectl_changes */
	TRACECTL_A_SESSION,	/* string */
	TRACECTL_A_SESSION_ID,	/* u32 */
	TRACECTL_A_OTHER,	/* string */
	TRACECTL_A_BUFFER,	/* u32: bytes per CPU, rounded up to 2^n */
	TRACECTL_A_ON_FULL,	/* u32: enum tracectl_on_full */
	TRACECTL_A_TIMEOUT,	/* u32: milliseconds that BLOCK waits */
	TRACECTL_A_LOST,	/* u64[], by enum tracectl_lost_cause */
	TRACECTL_A_COUNT,	/* u32 */
	TRACECTL_A_SCOPE,	/* u32: enum tracectl_scope_kind */
	TRACECTL_A_PID,		/* u32 */
	TRACECTL_A_FD,		/* u32: a descriptor */
	TRACECTL_A_KIND,	/* u32: enum tracectl_kind */
	TRACECTL_A_FIELDS,	/* struct tracectl_field[] */
	TRACECTL_A_TESTS,	/* struct tracectl_test[] */
	TRACECTL_A_STRINGS,	/* strings, one after another */
	TRACECTL_A_SLOWER_THAN,	/* u64: nanoseconds */
	TRACECTL_A_SAMPLE,	/* u32: keep one match in so many, per CPU */
	TRACECTL_A_MAX_RATE,	/* u32: calls a second, for each probe */
	TRACECTL_A_STACK,	/* u32: record stacks; bytes of the user's */
	TRACECTL_A_FILE,	/* string: the path, or the kernel module */
	TRACECTL_A_TEXT,	/* string: fields and predicate, as typed */
	TRACECTL_A_RET_TYPE,	/* u32: enum tracectl_type | size << 8 */
	TRACECTL_A_SITE,	/* nested */
	TRACECTL_A_ADDRESS,	/* u64: kernel address, or offset in the file */
	TRACECTL_A_ADDRESSES,	/* u64[] */
	TRACECTL_A_NAME,	/* string */
	TRACECTL_A_SEMAPHORE,	/* u64: offset in the file */
	TRACECTL_A_EXITS,	/* struct tracectl_exit[] */
	TRACECTL_A_PROBE_ID,	/* u32, never 0 */
	TRACECTL_A_PROBE_IDS,	/* u32[] */
	TRACECTL_A_STATE,	/* u32: enum tracectl_probe_state */
	TRACECTL_A_HITS,	/* u64: calls that matched, before sampling */
	TRACECTL_A_MISSED,	/* u64: calls of the probe's function in LOST_MISSED */
	TRACECTL_A_STAT,	/* struct tracectl_stat */
	TRACECTL_A_ARCH,	/* string: the architecture, as "uname -m" prints it */
	TRACECTL_A_WINDOWS,	/* struct tracectl_window, each with what follows it */
	TRACECTL_A_JUMPS,	/* u64: those of A_HITS that came by a jump */
	TRACECTL_A_TRAP_REASON,	/* u32: enum tracectl_trap_reason, of the site or an exit */
	TRACECTL_A_GAPS,	/* u32: bit n if the session has had a gap of cause n */
	TRACECTL_A_LABELS,	/* struct tracectl_label, one after another */
	TRACECTL_A_SCHED,	/* struct tracectl_record_sched: sums over the calls in A_STAT */
	TRACECTL_A_ROLE,	/* u32: enum tracectl_role */
	TRACECTL_A_SPAN,	/* struct tracectl_span */
	TRACECTL_A_VALUE,	/* u32: the index of an integer field, with RULE_GROUP */
	TRACECTL_A_GROUP,	/* struct tracectl_group */
	TRACECTL_A_GROUP_ID,	/* u32 */
	TRACECTL_A_BUCKETS,	/* u64[] */
	TRACECTL_A_KEY,		/* a record */
	TRACECTL_A_FRAMES,	/* struct tracectl_frame_rule[] */
	__TRACECTL_A_MAX
};

#define TRACECTL_A_MAX (__TRACECTL_A_MAX - 1)

/* Kernel exits take a kretprobe each, and milliseconds to switch. */
#define TRACECTL_FEATURE_KRETPROBES	(1 << 0)
/* A_WINDOWS and RULE_NO_JUMPS are understood. */
#define TRACECTL_FEATURE_JUMPS		(1 << 1)
/* A_LABELS, KIND_LINE, more than 24 fields, and what rule.h marks so are understood. */
#define TRACECTL_FEATURE_VALUES		(1 << 2)
#define TRACECTL_FEATURE_SYSCALLS	(1 << 3)	/* KIND_SYSCALL */
#define TRACECTL_FEATURE_TRACEPOINTS	(1 << 4)	/* KIND_TRACEPOINT */
#define TRACECTL_FEATURE_SCHED		(1 << 5)	/* RULE_SCHED */
#define TRACECTL_FEATURE_COMM		(1 << 6)	/* SCOPE_COMM and SCOPE_CHILDREN */
/* A_ROLE, RULE_UNDER, RULE_GROUP, and the commands and ioctls that go with them. */
#define TRACECTL_FEATURE_QUESTIONS	(1 << 7)

#define TRACECTL_BATCH_COMMIT		(1 << 0)
#define TRACECTL_BATCH_DRY_RUN		(1 << 1)	/* with COMMIT */
#define TRACECTL_BATCH_RESET		(1 << 2)	/* first drop what is staged */

#define TRACECTL_QUERY_HITS		(1 << 0)
#define TRACECTL_QUERY_STAT		(1 << 1)
#define TRACECTL_QUERY_KEYS		(1 << 2)

enum tracectl_op {
	TRACECTL_OP_UNSPEC,
	TRACECTL_OP_CREATE,
	TRACECTL_OP_DESTROY,
	TRACECTL_OP_ENABLE,
	TRACECTL_OP_DISABLE,
	TRACECTL_OP_ATTACH,
	TRACECTL_OP_DETACH,
	TRACECTL_OP_HANDOVER,
};

/* May grow at its end. */
struct tracectl_changes {
	__u32 enabled;		/* probes at sites that had no rule */
	__u32 replaced;
	__u32 unchanged;	/* the site had this very rule */
	__u32 skipped;		/* OPTIONAL sites that the kernel refused */
	__u32 disabled;
	__u32 attached;		/* processes, threads, cgroups */
	__u32 detached;
	__u32 moved;		/* processes handed over */
};

/* The session is destroyed when the device that created it is closed. */
#define TRACECTL_SESSION_OWNED		(1 << 0)
#define TRACECTL_SESSION_HAS_READER	(1 << 1)	/* in replies */
#define TRACECTL_SESSION_FROZEN		(1 << 2)	/* likewise: a trigger has fired */

enum tracectl_on_full {
	TRACECTL_ON_FULL_DROP,
	TRACECTL_ON_FULL_OVERWRITE,
	TRACECTL_ON_FULL_BLOCK,
};

/*
 * ALL and CGROUP leave out the processes that have the device open. One that
 * closes it, or its child, has its user probes again from its next exec.
 */
enum tracectl_scope_kind {
	TRACECTL_SCOPE_PROCESS,
	TRACECTL_SCOPE_THREAD,
	TRACECTL_SCOPE_CGROUP,	/* with those below it */
	TRACECTL_SCOPE_ALL,
	TRACECTL_SCOPE_COMM,	/* the processes whose name matches the glob in A_NAME */
};

#define TRACECTL_SCOPE_FOLLOW		(1 << 0)
#define TRACECTL_SCOPE_ON_EXEC		(1 << 1)	/* silent until it execs */
#define TRACECTL_SCOPE_CHILDREN		(1 << 2)	/* with FOLLOW: today's descendants too */

enum tracectl_kind {
	TRACECTL_KIND_KERNEL,
	TRACECTL_KIND_USER,
	TRACECTL_KIND_MARKER,
	TRACECTL_KIND_LINE,		/* an instruction in a file, which is hit as a marker is */
	TRACECTL_KIND_SYSCALL,
	TRACECTL_KIND_TRACEPOINT,
};

#define TRACECTL_RULE_ENTRY_ONLY	(1 << 0)
#define TRACECTL_RULE_URETPROBE		(1 << 1)	/* instead of A_EXITS */
#define TRACECTL_RULE_STAT		(1 << 2)	/* count and time; no records */
#define TRACECTL_RULE_NO_JUMPS		(1 << 3)	/* its sites stay traps */
#define TRACECTL_RULE_SCHED		(1 << 4)	/* exits have the time off the CPU */
#define TRACECTL_RULE_UNDER		(1 << 5)	/* only hits within a call of a ROOT count */
#define TRACECTL_RULE_GROUP		(1 << 6)	/* with STAT; see group.h */

/*
 * A role is what a rule does besides recording. Within one batch, a rule with a role cannot
 * be replaced by another (EEXIST). Only SPAN goes with UNDER, and none with STAT but ROOT.
 *
 * ROOT		A call that passes the tests of its entry begins a tree in its thread, and has
 *		an ENTRY and an EXIT, never with F_ARGS. The rest of the predicate and
 *		A_SLOWER_THAN give the verdict, which a TREE record tells. With STAT there
 *		are no records, and the verdict must not need the exit.
 * TRIGGER	The first record that passes the predicate freezes the rings; see ring.h. The
 *		session must overwrite, and the sites stay traps.
 * SPAN		A hit gives one record, which readers pair by A_SPAN: an ENTRY or MARKER, or if
 *		the rule has exits, an EXIT with F_ARGS.
 * UNWINDER	For KIND_LINE, at the entry of a function such as longjmp(), which leaves calls
 *		without their exits. It has no record, is in no count or query, and is
 *		disabled when the session has no ROOT on a user function.
 *
 * A function has one rule, so a glob's rule gives way to that of a role. To make up for that,
 * a ROOT that replaces a rule with UNDER also records the calls within a tree that it turns
 * down, and a TRIGGER that replaces a rule without UNDER records all that it turns down.
 */
enum tracectl_role {
	TRACECTL_ROLE_NONE,
	TRACECTL_ROLE_ROOT,
	TRACECTL_ROLE_TRIGGER,
	TRACECTL_ROLE_SPAN,
	TRACECTL_ROLE_UNWINDER,
};

/* Skip the site if the kernel cannot hook it, instead of failing. */
#define TRACECTL_SITE_OPTIONAL		(1 << 0)
/* R14 is a goroutine, whose stack may move. */
#define TRACECTL_SITE_GO		(1 << 1)
/*
 * The function jumps back to its entry, so a hit within an open call is no new
 * call. Give A_EXITS even with ENTRY_ONLY.
 */
#define TRACECTL_SITE_LOOP		(1 << 2)

enum tracectl_probe_state {
	TRACECTL_PROBE_ENABLED,
	TRACECTL_PROBE_DISABLED,
	TRACECTL_PROBE_THROTTLED,	/* switched off by A_MAX_RATE */
};

#endif /* _UAPI_TRACECTL_NETLINK_H */
