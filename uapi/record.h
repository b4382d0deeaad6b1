/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The records in a ring. Each is a multiple of 8 bytes long and stands alone,
 * given its probe (TRACECTL_CMD_PROBES). Skip a record of an unknown type, and
 * what follows the known parts of a record.
 */
#ifndef _UAPI_TRACECTL_RECORD_H
#define _UAPI_TRACECTL_RECORD_H

#include <linux/types.h>

enum tracectl_record_type {
	TRACECTL_RECORD_PAD,		/* only the first 8 bytes are there */
	TRACECTL_RECORD_ENTRY,		/* fields, [stack] */
	TRACECTL_RECORD_EXIT,		/* tracectl_record_exit, fields, [stack] */
	TRACECTL_RECORD_MARKER,		/* fields, [stack] */
	TRACECTL_RECORD_LOST,		/* tracectl_record_lost */
	TRACECTL_RECORD_FORK,		/* u64: the child's PID */
	TRACECTL_RECORD_EXEC,		/* the path, NUL-terminated */
	TRACECTL_RECORD_TASK_EXIT,	/* u64: status, as from wait() */
	TRACECTL_RECORD_RULES,		/* u64: the generation */
	TRACECTL_RECORD_HANDOVER,	/* tracectl_record_handover */
	TRACECTL_RECORD_THROTTLE,	/* u64: the rate that @probe exceeded */
	TRACECTL_RECORD_GAP,		/* tracectl_record_gap */
	TRACECTL_RECORD_SPAN,		/* never in a ring: readers make it, and files hold it */
	TRACECTL_RECORD_OPEN,		/* never in a ring: see TRACECTL_IOC_LIST_OPEN */
	TRACECTL_RECORD_TREE,		/* tracectl_record_tree */
};

#define TRACECTL_RECORD_F_MASKS		(1 << 0)
#define TRACECTL_RECORD_F_STACK		(1 << 1)
#define TRACECTL_RECORD_F_ARGS		(1 << 2)	/* an exit with no entry record */
#define TRACECTL_RECORD_F_TAIL		(1 << 3)	/* no duration, no value */
#define TRACECTL_RECORD_F_NO_VALUE	(1 << 4)
#define TRACECTL_RECORD_F_FRAME		(1 << 5)	/* the last 8 bytes are a frame */
#define TRACECTL_RECORD_F_SCHED		(1 << 6)	/* an exit with tracectl_record_sched */
/* This takes the place of F_ARGS in a TASK_EXIT that is about one thread alone. */
#define TRACECTL_RECORD_F_THREAD	(1 << 2)
/* Bit 7 is never set in a ring. Trace files use it. */

/*
 * The task is the one that the record is about: for HANDOVER the process that
 * moved (one record each), for RULES the sender of the batch, for LOST none.
 * A GAP has the process that it concerns, or PID 0 if it concerns any.
 * TASK_EXIT comes once for a process, and for a thread attached by itself.
 */
struct tracectl_record {
	__u16 size;		/* of the whole record */
	__u8 type;
	__u8 flags;
	__u32 probe;		/* 0 if none */
	__u64 time;		/* CLOCK_MONOTONIC; never decreases in a ring */
	__u32 pid;		/* in the session's PID namespace */
	__u32 tid;
	char comm[16];		/* ends at a NUL, or after 15 bytes */
};

struct tracectl_record_exit {
	__u64 duration;
	__u64 value;		/* AX */
};

/*
 * With F_SCHED this follows the fields of an exit, and comes before its stack. It gives
 * the nanoseconds of the duration that the thread was off the CPU. The rest was on it.
 */
struct tracectl_record_sched {
	__u64 asleep;
	__u64 runnable;
};

/*
 * Fields. A record carries, in the rule's order, the fields that are not
 * HIDDEN: an entry or marker those without AT_EXIT, an exit those with it, an
 * exit with F_ARGS both. They are laid out as
 *
 *	__u64 slot[n];
 *	struct tracectl_record_masks masks;	with F_MASKS
 *	data, padded to 8 bytes
 *
 * A number is in the low bytes of its slot; ignore the rest. The slot of a STR
 * or BYTES field is its length in the data (no NUL; 0 if unreadable), where
 * such fields follow one another.
 */
struct tracectl_record_masks {
	__u32 unreadable;	/* bit i: slot i */
	__u32 truncated;
};

/*
 * With F_STACK; followed by __u64 kernel[nr_kernel], return addresses from the
 * caller of the probed function outwards, and by user_size bytes from the
 * user's SP upwards. @ip is 0 if the task has no user context.
 */
struct tracectl_record_stack {
	__u32 nr_kernel;
	__u32 user_size;	/* a multiple of 8 */
	__u64 ip, sp, bp, bx, r12, r13, r14, r15;
};

/*
 * With F_FRAME, the record ends in a __u64 that says where on which user stack the
 * call or marker is. Entries and markers of user probes have one, and so do their
 * exits with F_ARGS. The position is the address of the return address, or at a
 * marker the stack pointer, so a callee's is below its caller's. Its low three bits
 * are left out. A function that was reached by a tail call has the position of the one
 * that jumped to it, and FRAME_TAIL if that call is open and may yet have an exit.
 *
 *	no flag		the position, on the stack that the thread was started with
 *	FRAME_OTHER	the position, on some other stack: a fiber's, or one for signals
 *	FRAME_GO	bits 32 to 61 tell goroutines apart, and bits 0 to 31 are the
 *			distance from the top of the stack, so a callee's is greater
 */
#define TRACECTL_FRAME_TAIL	(1ULL << 0)
#define TRACECTL_FRAME_OTHER	(1ULL << 62)
#define TRACECTL_FRAME_GO	(1ULL << 63)

enum tracectl_lost_cause {
	TRACECTL_LOST_FULL,
	TRACECTL_LOST_OVERWRITTEN,	/* never a record of a ring: see ring.h */
	TRACECTL_LOST_DEPTH,		/* no room to remember a call: its exit */
	TRACECTL_LOST_RECURSION,	/* hit from within the event path */
	TRACECTL_LOST_NOTICE,		/* a FORK, RULES or such; not a hit */
	TRACECTL_LOST_MISSED,		/* calls that the kernel's hook did not pass on */
	TRACECTL_LOST_FROZEN,		/* the rings were frozen by a trigger */
	__TRACECTL_LOST_MAX
};

/* If the record names a probe, all that it counts were of that probe. */
struct tracectl_record_lost {
	__u64 count;
	__u32 cause;
	__u32 reserved;
};

/* Why calls may pass unseen from a GAP record on, so that nobody can count them. */
enum tracectl_gap_cause {
	TRACECTL_GAP_FTRACE,		/* kernel.ftrace_enabled is 0 */
	TRACECTL_GAP_KPROBES,		/* kprobes are switched off */
	TRACECTL_GAP_FILE_CHANGED,	/* the file of @probe was rewritten or replaced */
	TRACECTL_GAP_CODE_COPIED,	/* the process runs a copy of traced code */
	TRACECTL_GAP_CODE_DISCARDED,	/* it discarded the pages that held breakpoints */
	TRACECTL_GAP_DEBUGGER,		/* it has no breakpoints while a debugger has it */
	TRACECTL_GAP_MODULE,		/* the kernel module with the tracepoint @probe has gone */
	TRACECTL_GAP_CGROUP,		/* a cgroup of the scope has been removed */
	__TRACECTL_GAP_MAX
};

struct tracectl_record_gap {
	__u32 cause;
	__u32 reserved;
};

/*
 * A tree is what a thread does within its outermost call of a ROOT. TREE records bracket it,
 * and give the verdicts. A hit with RULE_UNDER, or of a ROOT, is wanted if any call of a ROOT
 * around it is kept; the call's own records count as within it.
 *
 * The records that begin a tree come before its ENTRY. After a hand-over or a fork they come
 * before the session's first ENTRY of it, but EXITs may precede them.
 * Those that end it come after its EXIT, and go to the last three sessions that have had
 * a part of it.
 */
enum tracectl_tree_state {
	TRACECTL_TREE_PENDING,		/* it begins, and its verdict comes with its exit */
	TRACECTL_TREE_WANTED,		/* it begins, and is kept whatever happens */
	TRACECTL_TREE_KEPT,		/* it has ended */
	TRACECTL_TREE_DROPPED,		/* likewise */
	/* It has ended with no exit to judge: by an exception or a tail call, or its rule has gone. */
	TRACECTL_TREE_LEFT,
	/* A call of a ROOT within it, which began at @began, is kept. Its EXIT may be yet to come. */
	TRACECTL_TREE_INNER_WANTED,
	TRACECTL_TREE_INNER_KEPT,	/* likewise, and its EXIT came last */
};

/*
 * A thread can have a few trees at once: in fibers, and in interrupts. The idle tasks of all
 * CPUs have the TID 0. The record names no probe.
 */
struct tracectl_record_tree {
	__u64 began;		/* the time of the call's ENTRY, or just before; it identifies the tree */
	__u64 threshold;	/* the rule keeps no call that is this short; 0 if it may */
	__u32 state;
	__u32 flags;
};

/* With LEFT: the call has run until this record, when its thread exits or execs. */
#define TRACECTL_TREE_F_RUNNING		(1 << 0)

/*
 * An OPEN record is a call that is still running, and its time is that of the listing. The
 * fields of the entry follow this if the record has F_ARGS, which it has if the call has had
 * no ENTRY. It has F_NO_VALUE, and never the fields of the exit. A user call ends in its frame.
 */
struct tracectl_record_open {
	__u64 age;
	__u64 reserved;
};

struct tracectl_record_handover {
	__u64 generation;
	char from[64];		/* names of sessions */
	char to[64];
};

#endif /* _UAPI_TRACECTL_RECORD_H */
