/* SPDX-License-Identifier: GPL-2.0-only */
/* Entries and exits of kernel functions. Any context; they never sleep or allocate. */
#ifndef TRACECTL_KEVENT_H
#define TRACECTL_KEVENT_H

#include <linux/types.h>

struct ftrace_ops;
struct ftrace_regs;
struct pt_regs;

#define TL_KCALL_LINEAGES	11

/*
 * What the kernel keeps for us from an entry to its exit. It may outlive any of
 * our objects, so it has no pointers; and it may not exceed 120 bytes.
 */
struct tl_kcall {
	u64 time;
	u64 gen;
	u16 count;
	bool overflowed;	/* more sessions want the exit than are listed */
	bool has_regs;
	u32 lineage[TL_KCALL_LINEAGES];
	u64 di, si, dx, cx, r8, r9, sp;
};

void tl_kevent_ftrace(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs);
int tl_kevent_entry(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		    struct tl_kcall *call);
void tl_kevent_exit(unsigned long ip, unsigned long caller, const struct pt_regs *regs,
		    const struct tl_kcall *call);

#endif /* TRACECTL_KEVENT_H */
