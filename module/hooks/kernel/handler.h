/* SPDX-License-Identifier: GPL-2.0-only */
/* Entries and exits of kernel functions. Any context; they never sleep or allocate. */
#ifndef TRACECTL_KEVENT_H
#define TRACECTL_KEVENT_H

#include <linux/types.h>

struct ftrace_ops;
struct ftrace_regs;
struct pt_regs;
struct tl_binding;

#define TL_KCALL_LINEAGES	11

/*
 * What the kernel keeps for us from an entry to its exit; 120 bytes at most. It
 * may outlive any of our objects, and the module.
 */
struct tl_kcall {
	u64 time;
	u64 gen;
	u8 count;
	bool overflowed;	/* more sessions want the exit than are listed */
	bool has_regs;
	bool has_binding;
	u32 lineage[TL_KCALL_LINEAGES];
	union {
		struct {
			u64 di, si, dx, cx, r8, r9, sp;
		};
		struct {
			/* Good only while @seal is that of the generation in force. */
			struct tl_binding *binding;
			u64 seal;
		};
	};
};

void tl_kevent_init(void);
void tl_kevent_ftrace(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
		      struct ftrace_regs *fregs);

/* These have an fprobe handler's parameters, so that one is just a jump. */
int tl_kevent_entry(void *unused, unsigned long ip, unsigned long caller,
		    const struct pt_regs *regs, struct tl_kcall *call);
void tl_kevent_exit(void *unused, unsigned long ip, unsigned long caller,
		    const struct pt_regs *regs, const struct tl_kcall *call);

#endif /* TRACECTL_KEVENT_H */
