/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Stubs: the code that a jump leads to in a traced process, and the memory that
 * this code shares with the module.
 *
 * A stub runs the copies of a window's instructions. Before the copy of each site
 * it appends a hit to the buffer of the CPU that it runs on, which it finds in the
 * process's directory: a table with one slot for each CPU. The slot's cursor points
 * at the latest hit, and a buffer fills downwards. The process can write to slots
 * and buffers, so nothing read from them is trusted.
 */
#ifndef TRACECTL_ARCH_X86_STUB_H
#define TRACECTL_ARCH_X86_STUB_H

#include <linux/cpumask.h>
#include <linux/ptrace.h>
#include <linux/sizes.h>
#include <linux/topology.h>
#include <asm/tsc.h>

#include "arch/x86/regs.h"
#include "arch/x86/stub_code.h"
#include "uapi/jump.h"

/*
 * A stub tests only the low 16 bits of the cursor to see whether a buffer is full, so
 * every buffer starts at a multiple of 64 KiB.
 */
#define TL_ARCH_BUFFER_ALIGN	SZ_64K
#define TL_ARCH_BUFFER_FULL	256	/* a hit is logged only at this offset or above */

/* A stub must be this near to its window and to the pad that leads to it. */
#define TL_ARCH_STUB_REACH	(SZ_2G - SZ_128M)

/* A hit always has the stack pointer, and its site gives the instruction pointer. */
#define TL_ARCH_LOGGED_REGS	(TL_ARCH_GENERAL_REGS & \
				 ~(BIT(TRACECTL_REG_SP) | BIT(TRACECTL_REG_IP)))
#define TL_ARCH_MAX_LOGGED	15
#define TL_ARCH_RETURN_REGS	BIT(TRACECTL_REG_AX)

/* One CPU's entry in the directory. While it is all zero, the stubs trap on that CPU. */
struct tl_arch_slot {
	u64 cursor;	/* the process's address of the latest hit */
	u64 low, high;	/* see tl_arch_slot_set_stack() */
	u64 unused[5];
};

/*
 * This is one hit in a buffer. The registers that the site's rules want lie below it,
 * the lowest numbered first.
 */
struct tl_arch_hit {
	u64 return_address;
	u64 sp;		/* inside the stub */
	u64 cycles;
	u32 flags;	/* as lahf and seto leave them */
	u32 id;
};

/* What a stub is to log before one instruction. */
struct tl_arch_log {
	u32 id;
	u16 regs;	/* a set within TL_ARCH_LOGGED_REGS */
	u8 offset;	/* of the instruction in the window */
	bool flags;
	s32 sp_offset;	/* of the return address */
};

/*
 * A mark describes the state of a thread whose instruction pointer is at @at or after
 * it, up to the next mark of the stub.
 */
struct tl_arch_mark {
	u16 at;		/* in the stub */
	u16 bail_out;	/* code there that restores the registers and leaves the stub */
	u8 origin;	/* the offset in the window that the thread stands for */
	u8 state;
	u8 hit_size;	/* of the hit that it has logged for that offset, or 0 */
};

struct tl_arch_stub {
	/* The caller fills these in. While @code and @marks are NULL, they are only counted. */
	unsigned long address;
	unsigned long window;
	unsigned long directory;
	u8 *code;
	struct tl_arch_mark *marks;

	unsigned int size;
	unsigned int nr_marks;
	bool out_of_reach;
	/* Where each instruction under the jump begins in the stub; -1 for other bytes. */
	s16 entries[TRACECTL_JUMP_SIZE];
};

void tl_arch_stub_build(struct tl_arch_stub *stub, const struct tracectl_window *window,
			const struct tl_arch_log *logs, unsigned int nr_logs);
bool tl_arch_stub_rewind(struct pt_regs *regs, const struct tl_arch_mark *mark,
			 unsigned long stub, unsigned long window);
bool tl_arch_mark_is_trap(const struct tl_arch_mark *mark);
bool tl_arch_mark_has_trapped(const struct tl_arch_mark *mark);
bool tl_arch_mark_is_copy(const struct tl_arch_mark *mark);
unsigned long tl_arch_log_before_trap(unsigned long trap);

static inline unsigned int tl_arch_hit_size(u16 regs)
{
	return sizeof(struct tl_arch_hit) + hweight16(regs) * sizeof(u64);
}

/* Returns the i-th of the registers that were logged with @hit. */
static __always_inline u64 tl_arch_hit_reg(const struct tl_arch_hit *hit, unsigned long i)
{
	return READ_ONCE(((const u64 *)hit)[-1 - i]);
}

/* Returns what tl_arch_return_slot() would have, at the site. */
static __always_inline unsigned long tl_arch_hit_slot(const struct tl_arch_hit *hit)
{
	return READ_ONCE(hit->sp) + TL_X86_FRAME;
}

static __always_inline void tl_arch_hit_to_regs(struct pt_regs *regs, const struct tl_arch_hit *hit,
						unsigned long site)
{
	regs->ip = site;
	regs->sp = READ_ONCE(hit->sp) + TL_X86_FRAME;
}

static __always_inline void tl_arch_hit_to_flags(struct pt_regs *regs,
						 const struct tl_arch_hit *hit)
{
	u32 flags = READ_ONCE(hit->flags);

	regs->flags = (u8)(flags >> 8) | (flags & 1 ? X86_EFLAGS_OF : 0);
}

/* Tells whether a stub that is entered with @regs saves a register at @address. */
static inline bool tl_arch_is_stub_frame(const struct pt_regs *regs, unsigned long address)
{
	return address - (regs->sp - TL_X86_FRAME) < TL_ARCH_SAVED_SIZE;
}

/* Lets the stubs log hits whose stack pointer is in [@low, @high). */
static inline void tl_arch_slot_set_stack(struct tl_arch_slot *slot, unsigned long low,
					  unsigned long high)
{
	WRITE_ONCE(slot->low, TL_X86_FRAME - low);
	WRITE_ONCE(slot->high, TL_X86_FRAME - high);
}

/* A stub indexes the directory with the low 8 or 16 bits of what rdtscp tells of the CPU. */
static inline unsigned int tl_arch_nr_slots(void)
{
	return nr_cpu_ids <= SZ_256 ? SZ_256 : SZ_64K;
}

static inline unsigned int tl_arch_slot_index(int cpu)
{
	return vdso_encode_cpunode(cpu, cpu_to_node(cpu)) & (tl_arch_nr_slots() - 1);
}

/* Reads the counter that the stubs read. */
static __always_inline u64 tl_arch_cycles(void)
{
	return rdtsc_ordered();
}

static inline u64 tl_arch_cycles_per_us(void)
{
	return tsc_khz / 1000;
}

#endif /* TRACECTL_ARCH_X86_STUB_H */
