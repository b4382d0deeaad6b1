/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is remembered of a kernel call from its entry to its exit; see call.c. It may
 * outlive any of the module's objects.
 */
#ifndef TRACECTL_HOOKS_KERNEL_CALL_H
#define TRACECTL_HOOKS_KERNEL_CALL_H

#include <linux/types.h>

#include "arch/arch.h"
#include "uapi/record.h"

struct tl_binding;
struct tl_listing;

#define TL_KCALL_LINEAGES	11

/* This is set in @unusual. It is never set in the address of a binding. */
#define TL_KCALL_UNUSUAL	1UL

/* An unusual call may have this flag too, and then the index of a slot above both. */
#define TL_KCALL_HAS_DETAILS	2UL

/* Without that flag, the handle of the call's group may be there instead. */
#define TL_KCALL_SHIFT		2

/* This is the part that the kernel's return hook keeps. Each word costs depth of nesting. */
struct tl_kcall {
	u64 time;
	u32 gen;		/* the low half of the entry's generation */
	u32 lineage;		/* of the first member that wanted the exit */
	union {
		/* In the usual case this is the only binding. It is valid until @gen ends. */
		struct tl_binding *binding;
		unsigned long unusual;
	};
};

/* This is all that the handlers may need to know of a call. */
struct tl_kcall_details {
	u64 time;
	u64 gen;
	const struct tl_kcall *owner;	/* of the stashes */
	unsigned long key;		/* of its bindings */
	u64 group;			/* the handle, if the entry was counted directly; or 0 */
	pid_t tid;
	u8 count;
	bool overflowed;	/* more sessions may want the exit than are listed */
	bool has_regs;
	bool has_mark;
	bool evicted;		/* only the times and the first lineage are left */
	u16 stash[TL_KCALL_LINEAGES];	/* for each lineage, or 0; see model/stash.h */
	u32 lineage[TL_KCALL_LINEAGES];
	struct tracectl_record_sched mark;
	struct tl_arch_args args;
};

/* These need the batch mutex. Calls can be stored only while the table is open. */
int tl_kcalls_open(void);
void tl_kcalls_close(void);

void tl_kcalls_list(struct tl_listing *listing);

/* These run in any context, with preemption off. A call is taken at most once. */
void tl_kcall_store(struct tl_kcall *call, const struct tl_kcall_details *details);
void tl_kcall_take(const struct tl_kcall *call, struct tl_kcall_details *details);

#endif /* TRACECTL_HOOKS_KERNEL_CALL_H */
