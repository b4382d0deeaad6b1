/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * libtracectl: change what the tracectl module traces, and read its events.
 * See libtracectl(3).
 *
 * A function that fails returns a negative errno, or NULL, and describes the
 * failure in tctl_last_error(). The library never prints and never exits.
 *
 * Structures named *_opts are the caller's: set @size to their sizeof and
 * leave zero what you do not use; NULL means all defaults. Every other
 * structure is the library's, and may grow at its end. Enums may gain values.
 *
 * A connection, with its batches and readers, is for one thread at a time, and
 * must outlive them. After fork(), the child makes a connection of its own.
 */
#ifndef TRACECTL_H
#define TRACECTL_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tctl;
struct tctl_batch;
struct tctl_reader;
struct tctl_writer;

/* The release of the library, such as "0.2.0". */
const char *tctl_version(void);

/* Errors */

struct tctl_error {
	const char *message;	/* one line: the cause and the way out */
	int code;		/* a positive errno */
	int op;			/* index of the operation at fault, or -1 */
	unsigned int column;	/* byte of its rule, from 1; 0 if none */
};

/* The calling thread's last failure; valid until its next one. */
const struct tctl_error *tctl_last_error(void);

/* Connections */

enum tctl_level {
	TCTL_NOTE,
	TCTL_WARNING,
};

/* @op is the index of the operation that @message is about, or -1. */
typedef void tctl_message_fn(void *context, enum tctl_level level, int op, const char *message);

struct tctl_connect_opts {
	size_t size;
	tctl_message_fn *message;
	void *context;
};

/*
 * Loads the module if it is installed. Fails with ENOENT without the module,
 * EPERM without the privilege or under lockdown, and EPROTO if the module is
 * too old. Only a connection of the same process keeps an OWNED session alive.
 */
struct tctl *tctl_connect(const struct tctl_connect_opts *opts);
void tctl_disconnect(struct tctl *tctl);

/* Each exit of a kernel function takes milliseconds to switch on and off. */
#define TCTL_MODULE_SLOW_EXITS	(1U << 0)
/* The module can turn a hot user probe from a trap into a jump. */
#define TCTL_MODULE_JUMPS	(1U << 1)

struct tctl_module {
	const char *version;
	uint32_t abi;
	uint32_t flags;
	const char *arch;	/* as "uname -m" prints it, such as "x86_64" */
};

const struct tctl_module *tctl_module(const struct tctl *tctl);

/*
 * Batches. Each tctl_batch_VERB() checks the form of its arguments, copies
 * them and returns the operation's index, counted from 0. Names are looked up,
 * and things change, only in tctl_batch_commit().
 */

enum tctl_on_full {
	TCTL_FULL_DEFAULT,	/* as @like, or DROP */
	TCTL_FULL_DROP,
	TCTL_FULL_OVERWRITE,
	TCTL_FULL_BLOCK,
};

/* The session ends with the connection that created it. */
#define TCTL_SESSION_OWNED	(1U << 0)
/* In tctl_session: somebody is reading it. */
#define TCTL_SESSION_HAS_READER	(1U << 1)
/* Likewise: a trigger has fired, and no reader has yet taken what led up to it. */
#define TCTL_SESSION_FROZEN	(1U << 2)

struct tctl_create_opts {
	size_t size;
	const char *like;	/* a session whose rules and settings are copied */
	uint64_t buffer;	/* bytes for each CPU */
	uint32_t on_full;	/* enum tctl_on_full */
	uint32_t timeout_ms;	/* how long BLOCK waits */
	uint64_t flags;
};

#define TCTL_RULE_ENTRY_ONLY	(1U << 0)
#define TCTL_RULE_URETPROBE	(1U << 1)
#define TCTL_RULE_STACK		(1U << 2)
#define TCTL_RULE_STAT		(1U << 3)	/* count and time calls; no events */
#define TCTL_RULE_NO_JUMPS	(1U << 4)	/* user probes stay traps, however hot */
#define TCTL_RULE_SCHED		(1U << 5)	/* split durations by what the thread was doing */
/*
 * A call that a ROOT keeps is the root of a tree. Rules with UNDER see only what its thread
 * does within that call. Add those to a batch first, as their globs may match the root too.
 */
#define TCTL_RULE_ROOT		(1U << 6)
#define TCTL_RULE_UNDER		(1U << 7)
/* Its event freezes the session, which must overwrite; see TCTL_READ_TRIGGERED. Add it last. */
#define TCTL_RULE_TRIGGER	(1U << 8)
/* These are only in a struct tctl_probe, for the two sides of "RULE until RULE". */
#define TCTL_RULE_BEGINS_SPAN	(1U << 9)
#define TCTL_RULE_ENDS_SPAN	(1U << 10)
/* This is only there too: the rule has STAT, and its counts come from tctl_reader_groups(). */
#define TCTL_RULE_GROUPED	(1U << 11)

/* tctl_batch_disable() uses only @exclude. */
struct tctl_rule_opts {
	size_t size;
	const char *const *exclude;	/* globs on names; ends with NULL */
	uint64_t slower_than;		/* nanoseconds */
	uint32_t sample;		/* keep one match in so many, on each CPU */
	uint32_t max_rate;		/* calls a second that switch a probe off */
	uint32_t stack_size;		/* bytes of user stack that STACK copies */
	uint32_t flags;
	/* These need STAT. Each is a field's name, or a value such as "ret" or "$comm". */
	const char *const *by;		/* the keys, which may include "$stack"; ends with NULL */
	const char *value;		/* what the histogram is of, in place of the duration */
};

enum tctl_scope_kind {
	TCTL_SCOPE_PROCESS,
	TCTL_SCOPE_THREAD,
	TCTL_SCOPE_CGROUP,
	TCTL_SCOPE_ALL,
	TCTL_SCOPE_COMM,	/* the processes whose name matches a glob, now or later */
	TCTL_SCOPE_UNIT,	/* a systemd unit; a query gives it as the CGROUP that it is */
};

#define TCTL_SCOPE_FOLLOW	(1U << 0)
#define TCTL_SCOPE_ON_EXEC	(1U << 1)	/* silent until the process execs */
#define TCTL_SCOPE_CHILDREN	(1U << 2)	/* FOLLOW, and the descendants that exist now */

/*
 * To trace a command from its first instruction: fork, have the child wait,
 * attach it with ON_EXEC and with @path naming the program, commit, and let
 * the child exec. The batch's rules are then bound to that program.
 */
struct tctl_scope_opts {
	size_t size;
	const char *path;	/* the cgroup, glob or unit; with ON_EXEC, the program */
	uint32_t kind;		/* enum tctl_scope_kind */
	pid_t pid;		/* the process or thread */
	uint64_t flags;
};

struct tctl_batch *tctl_batch_new(struct tctl *tctl);
void tctl_batch_free(struct tctl_batch *batch);

int tctl_batch_create(struct tctl_batch *batch, const char *session,
		      const struct tctl_create_opts *opts);
int tctl_batch_destroy(struct tctl_batch *batch, const char *session);
int tctl_batch_enable(struct tctl_batch *batch, const char *session, const char *rule,
		      const struct tctl_rule_opts *opts);
int tctl_batch_disable(struct tctl_batch *batch, const char *session, const char *probe,
		       const struct tctl_rule_opts *opts);
int tctl_batch_attach(struct tctl_batch *batch, const char *session,
		      const struct tctl_scope_opts *scope);
int tctl_batch_detach(struct tctl_batch *batch, const char *session,
		      const struct tctl_scope_opts *scope);
int tctl_batch_handover(struct tctl_batch *batch, const char *from, const char *to, pid_t pid);

/* Checks the syntax of a rule; needs no connection. */
int tctl_rule_check(const char *rule);

#define TCTL_COMMIT_DRY_RUN	(1U << 0)

/*
 * Carries out every operation at one instant, or none. It may be repeated; right
 * after a dry run it uses the symbols that the dry run read.
 */
int tctl_batch_commit(struct tctl_batch *batch, unsigned int flags);

struct tctl_changes {
	uint64_t generation;	/* as in the batch's RULES and HANDOVER events */
	uint32_t enabled;	/* probes at sites that had no rule */
	uint32_t replaced;
	uint32_t unchanged;
	uint32_t skipped;	/* matched by a glob, but cannot be probed */
	uint32_t disabled;
	uint32_t attached;
	uint32_t detached;
	uint32_t moved;
};

#define TCTL_ALL_OPS		(-1)

/*
 * What the last commit changed, or would have. Ask about single operations
 * before the connection commits anything else.
 */
const struct tctl_changes *tctl_batch_changes(struct tctl_batch *batch, int op);

/*
 * For a committed batch whose rules gave no events: sends the likely causes to
 * the message callback, and returns how many it found.
 */
int tctl_batch_explain(struct tctl_batch *batch);

/*
 * Queries. What a callback is given lasts until it returns. It may make other
 * queries; if it returns other than 0, the query stops and returns that.
 */

enum tctl_lost_cause {
	TCTL_LOST_FULL,
	TCTL_LOST_OVERWRITTEN,
	TCTL_LOST_DEPTH,
	TCTL_LOST_RECURSION,
	TCTL_LOST_NOTICE,	/* a fork, rules or such event, not a hit */
	TCTL_LOST_MISSED,	/* calls that the kernel's hook did not pass on */
	TCTL_LOST_FROZEN,	/* they came while a trigger had frozen the session */
	/* The causes from here on are the reader's own, and no session counts them. */
	TCTL_LOST_TREE = 32,	/* a tree outgrew the room for it; the event has its thread */
	TCTL_LOST_SPAN,		/* too many spans or calls were open, or a key was unreadable */
};

/* "full", "overwritten" and so on; "unknown" for a cause of a later module. */
const char *tctl_lost_cause_name(unsigned int cause);

/* A gap is a reason why calls may pass unseen, so that nobody can count them. */
enum tctl_gap_cause {
	TCTL_GAP_FTRACE,		/* kernel.ftrace_enabled is 0 */
	TCTL_GAP_KPROBES,		/* kprobes are switched off */
	TCTL_GAP_FILE_CHANGED,		/* a traced file was rewritten or replaced */
	TCTL_GAP_CODE_COPIED,		/* a process runs a copy of traced code */
	TCTL_GAP_CODE_DISCARDED,	/* a process discarded the pages that held probes */
	TCTL_GAP_DEBUGGER,		/* a process has no probes while a debugger has it */
	TCTL_GAP_MODULE,		/* a kernel module was unloaded, with its tracepoints */
	TCTL_GAP_CGROUP,		/* a cgroup of the scope was removed */
};

/* "ftrace", "file_changed" and so on; "unknown" for a cause of a later module. */
const char *tctl_gap_cause_name(unsigned int cause);

struct tctl_session {
	const char *name;
	uint32_t id;
	uint32_t flags;
	uint64_t buffer;
	uint32_t on_full;	/* enum tctl_on_full */
	uint32_t timeout_ms;
	uint64_t hits;		/* with TCTL_QUERY_HITS */
	const uint64_t *lost;	/* by enum tctl_lost_cause */
	uint32_t nr_lost;
	uint32_t nr_probes;	/* enabled */
	uint32_t gaps;		/* bit n is set if it has had a gap of cause n */
};

struct tctl_scope {
	const char *path;	/* of a cgroup, or the glob of COMM; else NULL */
	uint32_t kind;		/* enum tctl_scope_kind */
	pid_t pid;		/* 0 if outside the caller's namespace */
	uint32_t flags;
};

enum tctl_probe_kind {
	TCTL_PROBE_KERNEL,
	TCTL_PROBE_USER,
	TCTL_PROBE_MARKER,
	TCTL_PROBE_LINE,
	TCTL_PROBE_SYSCALL,
	TCTL_PROBE_TRACEPOINT,
};

/* One function or marker site under one rule. No string is NULL. */
struct tctl_probe {
	const char *name;	/* "open64"; a marker's is "PROVIDER:NAME" */
	const char *spec;	/* "u:/lib/libc.so.6:open64" */
	const char *file;	/* the path or the kernel module; may be "" */
	const char *text;	/* the rule's fields and predicate; may be "" */
	uint64_t address;	/* in the kernel, or offset in the file */
	uint64_t slower_than;
	uint32_t id;
	uint32_t index;		/* in events: 0, 1, ... as a reader meets probes */
	uint32_t kind;		/* enum tctl_probe_kind */
	uint32_t flags;		/* TCTL_RULE_* */
	uint32_t sample;
	uint32_t max_rate;
};

/* The rule has TCTL_RULE_SCHED, and the duration of every timed call could be split. */
#define TCTL_STAT_HAS_SCHED	(1U << 0)

/* Durations in nanoseconds. Bucket i starts at tctl_stat_bucket_start(i). */
struct tctl_stat {
	uint64_t count;		/* calls that were timed; if 0, so is the rest */
	uint64_t total;
	uint64_t min;
	uint64_t max;
	const uint64_t *buckets;
	uint32_t nr_buckets;
	uint64_t flags;
	uint64_t asleep;	/* with HAS_SCHED, the parts of @total off the CPU */
	uint64_t runnable;
};

uint64_t tctl_stat_bucket_start(unsigned int bucket);
/* The duration below which @percent of the calls lie, to within 7%. */
uint64_t tctl_stat_percentile(const struct tctl_stat *stat, double percent);

enum tctl_probe_state {
	TCTL_STATE_ENABLED,
	TCTL_STATE_DISABLED,	/* but the rings still hold its events */
	TCTL_STATE_THROTTLED,	/* switched off by max_rate */
};

struct tctl_probe_status {
	const struct tctl_probe *probe;
	const struct tctl_stat *stat;	/* with TCTL_QUERY_STAT, else NULL */
	uint64_t hits;			/* matches, before sampling */
	uint64_t missed;		/* by the kernel's hook; an upper bound */
	uint32_t state;			/* enum tctl_probe_state */
	uint64_t jumps;			/* those of @hits that came by a jump, not a trap */
	const char *trap;		/* why a user probe stays a trap, or NULL */
};

#define TCTL_QUERY_HITS		(1U << 0)
#define TCTL_QUERY_STAT		(1U << 1)

typedef int tctl_session_fn(void *context, const struct tctl_session *session);
typedef int tctl_scope_fn(void *context, const struct tctl_scope *scope);
typedef int tctl_probe_fn(void *context, const struct tctl_probe_status *status);

/* All sessions if @session is NULL. A name that does not exist is ENOENT. */
int tctl_query_sessions(struct tctl *tctl, const char *session, unsigned int flags,
			tctl_session_fn *fn, void *context);
int tctl_query_scope(struct tctl *tctl, const char *session, tctl_scope_fn *fn, void *context);
int tctl_query_probes(struct tctl *tctl, const char *session, unsigned int flags,
		      tctl_probe_fn *fn, void *context);

/* Listing what can be probed. This needs no connection and no module. */

enum tctl_list_source {
	TCTL_LIST_FILE,
	TCTL_LIST_PROCESS,	/* its program, and every library that it maps */
	TCTL_LIST_KERNEL,	/* the kernel and its loaded modules */
};

/* List the source lines of the functions that match, instead of the functions. */
#define TCTL_LIST_LINES		(1U << 0)

struct tctl_list_opts {
	size_t size;
	const char *file;	/* for FILE: a path, or a short name such as "libc" */
	const char *pattern;	/* a glob on NAME, or on it with its provider, module or system; NULL for all */
	uint32_t source;	/* enum tctl_list_source */
	pid_t pid;		/* for PROCESS */
	uint64_t flags;
};

/* The function is chosen among several when its file is loaded. */
#define TCTL_SITE_IFUNC		(1U << 0)

/* One function or marker. A string other than @spec and @name is NULL if there is none. */
struct tctl_site {
	const char *spec;	/* a rule that probes it, with quotes where they are needed */
	const char *name;	/* demangled; a marker's is "PROVIDER:NAME" */
	const char *symbol;	/* as in the file, if that differs from @name */
	const char *file;	/* the path or the kernel module */
	const char *prototype;	/* of a function; a marker's operands; a line's variables */
	const char *sled;	/* "xray" or "patchable", if the compiler left one */
	const char *refusal;	/* why it cannot be probed */
	uint64_t address;	/* as nm prints it; 0 if the kernel hides it */
	uint64_t size;		/* of a function, or 0 */
	uint64_t semaphore;	/* the address of a marker's semaphore, or 0 */
	uint32_t kind;		/* enum tctl_probe_kind */
	uint32_t flags;		/* TCTL_SITE_* */
	const char *no_jump;	/* why its entry, or the marker, can only be a trap */
	const char *function;	/* that a line is in */
};

typedef int tctl_site_fn(void *context, const struct tctl_site *site);

/*
 * Calls @fn for each site that matches, as a query does. That nothing matches is
 * no error.
 */
int tctl_list(const struct tctl_list_opts *opts, tctl_site_fn *fn, void *context);

enum tctl_member_kind {
	TCTL_MEMBER_WHOLE,	/* the type itself, which comes first */
	TCTL_MEMBER_FIELD,	/* of a structure, a union or a class */
	TCTL_MEMBER_CONSTANT,	/* of an enum */
};

#define TCTL_MEMBER_SIGNED	(1U << 0)

/* A part of a type. The members of anonymous members and of base classes count as its own. */
struct tctl_member {
	const char *name;
	const char *type;	/* as a declaration has it */
	const char *obstacle;	/* why a field has no @offset, or NULL */
	uint64_t offset;	/* in bytes */
	uint64_t size;		/* of @type, or 0 if that is not known */
	uint64_t value;		/* of a constant */
	uint32_t kind;		/* enum tctl_member_kind */
	uint32_t flags;		/* TCTL_MEMBER_SIGNED */
	uint32_t bit_offset;	/* of a bit field, from the lowest bit of the byte at @offset */
	uint32_t bit_size;	/* 0 unless it is a bit field */
};

typedef int tctl_member_fn(void *context, const struct tctl_member *member);

/* Calls @fn for the type that @opts->pattern names, such as "struct file", and for its members. */
int tctl_list_type(const struct tctl_list_opts *opts, tctl_member_fn *fn, void *context);

/* Events */

enum tctl_event_type {
	TCTL_EVENT_ENTRY = 1,
	TCTL_EVENT_EXIT,
	TCTL_EVENT_MARKER,
	TCTL_EVENT_LOST,
	TCTL_EVENT_FORK,
	TCTL_EVENT_EXEC,
	TCTL_EVENT_TASK_EXIT,
	TCTL_EVENT_RULES,
	TCTL_EVENT_HANDOVER,
	TCTL_EVENT_THROTTLE,
	TCTL_EVENT_GAP,		/* its PID is 0 if it concerns any process */
	TCTL_EVENT_SPAN,	/* with the probe, task, fields and stack of its first hit */
	TCTL_EVENT_OPEN,	/* a call or span that was unfinished at the end; likewise */
};

#define TCTL_EVENT_HAS_STACK	(1U << 1)
#define TCTL_EVENT_NO_ENTRY	(1U << 2)	/* an exit that stands for the whole call */
#define TCTL_EVENT_TAIL		(1U << 3)	/* an exit with no duration and no value */
#define TCTL_EVENT_HAS_SCHED	(1U << 6)	/* an exit whose duration is split */
/* These are for an OPEN. */
#define TCTL_EVENT_INEXACT	(1U << 8)	/* its end may be among events that were lost */
#define TCTL_EVENT_NO_ARGS	(1U << 9)	/* only the event of its entry has its fields */
#define TCTL_EVENT_HAS_TOTAL	(1U << 10)

/* An event, and all that comes from it, lasts until the reader's next one. */
struct tctl_event {
	uint32_t type;		/* enum tctl_event_type */
	uint32_t flags;
	uint64_t time;		/* nanoseconds of CLOCK_MONOTONIC, as the live reader has it */
	pid_t pid;
	pid_t tid;
	char comm[16];
	/* Of ENTRY, EXIT, MARKER, SPAN, OPEN, THROTTLE and some GAPs. Lasts as the reader. */
	const struct tctl_probe *probe;
	uint32_t cpu;
	union {
		struct {
			uint64_t duration;
			/* With HAS_SCHED, these three add up to @duration. */
			uint64_t on_cpu;
			uint64_t asleep;
			uint64_t runnable;
		} exit;
		struct {
			uint64_t count;
			uint32_t cause;	/* enum tctl_lost_cause */
			const struct tctl_probe *probe;	/* if all are known to be its own */
		} lost;
		struct {
			pid_t child;
		} fork;
		struct {
			const char *path;
		} exec;
		struct {
			int status;	/* as from wait() */
		} task_exit;
		struct {
			uint64_t generation;
		} rules;
		struct {
			uint64_t generation;
			const char *from;
			const char *to;
		} handover;
		struct {
			uint64_t rate;
		} throttle;
		struct {
			uint32_t cause;	/* enum tctl_gap_cause */
		} gap;
		struct {
			uint64_t duration;
		} span;
		struct {
			uint64_t age;
			/* It may stand for several with one stack, and is then the oldest. */
			uint64_t count;
			uint64_t total;	/* with HAS_TOTAL, the sum of their fields named "size" */
		} open;
		uint64_t reserved[4];
	};
};

enum tctl_value_type {
	TCTL_VALUE_SIGNED,	/* in @s */
	TCTL_VALUE_UNSIGNED,	/* in @u */
	TCTL_VALUE_HEX,		/* in @u */
	TCTL_VALUE_PTR,		/* in @u */
	TCTL_VALUE_ERRNO,	/* in @s */
	TCTL_VALUE_FLOAT,	/* in @f */
	TCTL_VALUE_STR,		/* in @data: any bytes, and no final NUL */
	TCTL_VALUE_BYTES,	/* in @data */
	TCTL_VALUE_IPV4,	/* in @u; its lowest byte is the first of the address */
	TCTL_VALUE_IPV6,	/* in @data */
	TCTL_VALUE_SOCKADDR,	/* in @data */
	TCTL_VALUE_SYM,		/* in @u: the address of code */
};

#define TCTL_VALUE_NULL		(1U << 0)	/* it could not be read */
#define TCTL_VALUE_TRUNCATED	(1U << 1)
#define TCTL_VALUE_VOID		(1U << 2)	/* with NULL: the function has no result */

struct tctl_value {
	const char *name;	/* lasts as the reader */
	uint16_t type;		/* enum tctl_value_type */
	uint16_t flags;
	uint32_t size;		/* bytes of the number, or of @data */
	union {
		int64_t s;
		uint64_t u;
		double f;
		const char *data;
	};
	/*
	 * The name of an enum's value, of flags or of a SYM, or an address as people write it;
	 * or NULL. It may hold any bytes, as the path of a socket does.
	 */
	const char *text;
};

/*
 * The event's fields from 0 upwards, in the rule's order, and NULL after the
 * last. Fields that a damaged record does not hold are TCTL_VALUE_NULL. Those of
 * a type that the library does not know are left out; such a result is
 * TCTL_VALUE_NULL.
 */
const struct tctl_value *tctl_event_arg(const struct tctl_event *event, unsigned int index);
/*
 * What the call returned. It is NULL unless @event is an exit without TAIL, or a span or an
 * open event that began at an exit.
 */
const struct tctl_value *tctl_event_ret(const struct tctl_event *event);

#define TCTL_FRAME_KERNEL	(1U << 0)

struct tctl_frame {
	const char *function;	/* NULL if unknown */
	const char *file;	/* the path or the kernel module; NULL if unknown */
	uint64_t address;	/* in a program's file, as nm would print it */
	uint64_t offset;	/* from the start of @function */
	uint32_t flags;
};

/* The callers of the probed function, innermost first; NULL after the last. */
const struct tctl_frame *tctl_event_frame(const struct tctl_event *event, unsigned int index);
/* Returns 1 if @event has a stack that lacks some of the callers, and else 0. */
int tctl_event_stack_is_cut(const struct tctl_event *event);

enum tctl_stack_kind {
	TCTL_STACK_THREAD,	/* the one that the thread was started with */
	TCTL_STACK_OTHER,	/* a fiber's, or one for signals */
	TCTL_STACK_GOROUTINE,
};

/* A call that is still open at the same position has jumped to this function. */
#define TCTL_POSITION_TAIL	(1U << 0)

/* Where a call or a marker is, on which stack of its process. */
struct tctl_position {
	uint64_t address;	/* a callee's is lower; on a goroutine's stack it is relative */
	uint32_t stack;		/* enum tctl_stack_kind */
	uint32_t goroutine;	/* tells those of a process apart, and is not Go's own number */
	uint32_t flags;
};

/*
 * Entries, markers and NO_ENTRY exits of user probes have a position, unless they come
 * from release 0.1. For any other event this returns NULL.
 */
const struct tctl_position *tctl_event_position(const struct tctl_event *event);

/*
 * Readers:
 *
 *	for (;;) {
 *		while ((err = tctl_reader_next(reader, &event)) > 0)
 *			handle(event);
 *		if (err || tctl_reader_state(reader) != TCTL_READER_LIVE)
 *			break;
 *		poll(tctl_reader_fd(reader) for POLLIN);
 *	}
 */

enum tctl_read_mode {
	TCTL_READ_LIVE,		/* be the session's one reader, or fail with EBUSY */
	TCTL_READ_DRAIN,	/* likewise, but only for what is there now */
	TCTL_READ_SNAPSHOT,	/* a copy of what is there now; takes nothing away */
	/*
	 * Be the one reader, but read nothing until a rule with TRIGGER fires. A round then gives
	 * what led up to it, with its event last, and the session records again.
	 */
	TCTL_READ_TRIGGERED,
};

/* Note the processes' mappings from now on, not from the first stack or SYM. */
#define TCTL_READER_STACKS	(1U << 0)
/* Give no hit and no span, but only what is open at the end, with its fields and stack. */
#define TCTL_READER_OPEN	(1U << 1)
/* The caller will use tctl_reader_finish(). Without this, most kernel calls are not listed. */
#define TCTL_READER_FINISHES	(1U << 2)

struct tctl_reader_opts {
	size_t size;
	uint32_t mode;		/* enum tctl_read_mode */
	uint32_t flags;
};

struct tctl_file_opts {
	size_t size;
	tctl_message_fn *message;	/* told of damage, a cut end, and what is skipped */
	void *context;
	const char *const *more;	/* files to read after the first; ends with NULL */
	uint64_t flags;			/* TCTL_READER_OPEN */
};

struct tctl_reader *tctl_reader_open(struct tctl *tctl, const char *session,
				     const struct tctl_reader_opts *opts);
/* A trace file; "-" is standard input. Needs no module and no privilege. */
struct tctl_reader *tctl_reader_open_file(const char *path, const struct tctl_file_opts *opts);
/* The session's next reader starts after the last event that this one gave. */
void tctl_reader_close(struct tctl_reader *reader);

/*
 * Returns 1 and the next event in time order, or 0 at the end of a round: all
 * that had been recorded when the round began has been given. The following
 * call begins a new round. It never waits for events.
 *
 * There is one exception to the order. A tree whose verdict comes at its end is given
 * then, whole, and so after later events of other threads.
 */
int tctl_reader_next(struct tctl_reader *reader, const struct tctl_event **event);

/*
 * Notes which calls of the session are running now, and so must come before the session is
 * destroyed. The next round to begin is the last. It ends with the undecided trees that are
 * slow enough already, and an OPEN for each call that is still running.
 */
int tctl_reader_finish(struct tctl_reader *reader);

#define TCTL_GROUP_OTHER	(1U << 0)	/* no key: the hits whose keys did not fit */
#define TCTL_GROUP_HAS_STACK	(1U << 1)
#define TCTL_GROUP_STACK_CUT	(1U << 2)
#define TCTL_GROUP_OF_VALUES	(1U << 3)	/* the histograms are not of durations */

/* The counts of one function for one key, since the rule was enabled. */
struct tctl_group {
	const struct tctl_probe *probe;	/* the first of those with its spec */
	const struct tctl_value *keys;	/* each is named as it was given in @by */
	const struct tctl_frame *const *frames;	/* innermost first */
	uint32_t nr_keys;
	uint32_t nr_frames;
	uint32_t index;			/* 0, 1, ... as the reader meets groups */
	uint32_t flags;
	uint64_t count;			/* of hits; one with no exit yet, or no value, is in no histogram */
	const struct tctl_stat *stat;
	const struct tctl_stat *negative;	/* the magnitudes of the values below 0 */
	const char *value;		/* with OF_VALUES, the name of that field */
};

typedef int tctl_group_fn(void *context, const struct tctl_group *group);

/*
 * Calls @fn, as a query does, for each group of the rules with STAT that have keys or a value
 * or are spans. Keys and frames last as the reader. Spans are counted by the reader, as far as
 * it has read. Going on with its rounds also keeps the table of stacks small.
 */
int tctl_reader_groups(struct tctl_reader *reader, tctl_group_fn *fn, void *context);

enum tctl_reader_state {
	TCTL_READER_LIVE,	/* more may come */
	TCTL_READER_EMPTY,	/* the scope holds nothing, until somebody attaches */
	TCTL_READER_DESTROYED,	/* the session is gone */
	TCTL_READER_END,	/* of the drain, the snapshot or the file */
};

/* Meaningful once tctl_reader_next() has returned 0. */
enum tctl_reader_state tctl_reader_state(const struct tctl_reader *reader);
/* To poll for the next round, never to read or close; -1 for a file. */
int tctl_reader_fd(const struct tctl_reader *reader);

/* The scope held all processes when the live reader was opened. */
#define TCTL_INFO_ALL_PROCESSES	(1U << 0)
/* The first probe of the session then had TCTL_RULE_SCHED. */
#define TCTL_INFO_SCHED		(1U << 1)

struct tctl_reader_info {
	const char *session;
	uint32_t nr_cpus;
	int64_t clock_offset;	/* CLOCK_REALTIME less CLOCK_MONOTONIC, nanoseconds */
	uint64_t file_size;	/* 0 if unknown, or not a file */
	uint64_t file_position;
	/*
	 * What the reader has so far skipped because it comes from a later release.
	 * The message callback is told of the first of each kind or type.
	 */
	uint64_t unknown_events;	/* of an unknown type, or kind of probe */
	uint64_t unknown_fields;	/* of an unknown type; once for each probe */
	const char *arch;		/* where the events come from, as in tctl_module */
	uint32_t flags;			/* TCTL_INFO_* */
	uint64_t triggers;		/* that have ended a round, or the snapshot */
	uint64_t missed_triggers;	/* that came while the session was frozen */
	uint64_t undecided_trees;	/* dropped, since they were young or the reader closed */
	uint64_t superseded_spans;	/* whose key began another before they had ended */
};

const struct tctl_reader_info *tctl_reader_info(const struct tctl_reader *reader);

/* Trace files */

#define TCTL_WRITER_ZSTD	(1U << 0)

struct tctl_writer_opts {
	size_t size;
	uint64_t flags;
	/* With a size, the files are named by tctl_numbered_path(), and each reads alone. */
	uint64_t max_size;		/* bytes at which the next file is begun */
	uint64_t max_files;		/* older files of this writer are removed; 0 keeps all */
};

/*
 * A private file for the events of @reader; "-" is standard output. A file that
 * is at @path stays as it is until the first add, flush or close.
 */
struct tctl_writer *tctl_writer_open(const char *path, struct tctl_reader *reader,
				     const struct tctl_writer_opts *opts);
/* Returns "app.000003.trace" for "app.trace" and 3, to be freed. Numbers begin at 1. */
char *tctl_numbered_path(const char *path, uint64_t number);

/* Has @fn called whenever a signal interrupts a write that waits. The write then goes on. */
void tctl_writer_on_interrupt(struct tctl_writer *writer, void (*fn)(void *context), void *context);
int tctl_writer_add(struct tctl_writer *writer, const struct tctl_event *event);
/*
 * Faster, for callers that only count entries, exits and markers: adds @event,
 * and may take and add such events that follow it. Returns how many those were.
 */
int tctl_writer_add_run(struct tctl_writer *writer, const struct tctl_event *event);
/* Writes what is buffered, so that it survives the end of the process. */
int tctl_writer_flush(struct tctl_writer *writer);
/* Finishes the file. Frees @writer even if it fails. */
int tctl_writer_close(struct tctl_writer *writer);
/* Frees @writer and writes no more; if it wrote nothing, @path is as it was. */
void tctl_writer_abort(struct tctl_writer *writer);

#ifdef __cplusplus
}
#endif

#endif /* TRACECTL_H */
