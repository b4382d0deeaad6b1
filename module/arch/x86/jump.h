/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The five bytes that turn a window into a jump.
 *
 * A thread may be stopped at any instruction of the window while it is patched,
 * and a branch that nobody foresaw may lead to one at any time. So the jump is e9
 * followed by four bytes that each trap when they are run as an instruction. Those
 * bytes are also the jump's displacement, and so they fix where it lands. At that
 * place the module puts a pad, which is an ordinary jump to the stub.
 *
 * Three of the bytes are always int3. The last is the most significant one, and is
 * either int3 or a byte that is no instruction. Each choice gives another place
 * for the pad, which matters if one is taken, or would lie below address zero.
 */
#ifndef TRACECTL_ARCH_X86_JUMP_H
#define TRACECTL_ARCH_X86_JUMP_H

#include <linux/kdebug.h>
#include <linux/sched.h>
#include <linux/uaccess.h>
#include <asm/sync_core.h>
#include <asm/text-patching.h>
#include <asm/trapnr.h>

#include "arch/x86/compat.h"
#include "uapi/jump.h"

#define TL_ARCH_BREAKPOINT	INT3_INSN_OPCODE
#define TL_ARCH_JUMP_VARIANTS	5

/* The names of kernel functions that are particular to this architecture. */
#define TL_ARCH_SYSCALL(name)	"__x64_sys_" #name
#define TL_ARCH_CYCLES_OFF	"disable_TSC"
#define TL_ARCH_CYCLES_MODE	"set_tsc_mode"

/* Makes the bytes of a jump at @address, and returns where its pad must be. */
static inline unsigned long tl_arch_make_jump(u8 code[TRACECTL_JUMP_SIZE], unsigned long address,
					      unsigned int variant)
{
	/* These lead 0.8 GiB down, 1.5 and 1.0 GiB up, and 1.6 and 0.3 GiB down. */
	static const u8 last[TL_ARCH_JUMP_VARIANTS] = { INT3_INSN_OPCODE, 0x61, 0x3f, 0x9a, 0xea };
	s32 distance = (u32)last[variant] << 24 | INT3_INSN_OPCODE * 0x010101;

	code[0] = JMP32_INSN_OPCODE;
	memcpy(code + 1, &distance, sizeof(distance));
	return address + TRACECTL_JUMP_SIZE + distance;
}

/* Tells whether five bytes look like a jump that tl_arch_make_jump() has made. */
static inline bool tl_arch_is_jump(const u8 code[TRACECTL_JUMP_SIZE])
{
	return code[0] == JMP32_INSN_OPCODE && !memchr_inv(code + 1, INT3_INSN_OPCODE, 3);
}

static inline void tl_arch_make_pad(u8 code[TRACECTL_JUMP_SIZE], unsigned long address,
				    unsigned long stub)
{
	s32 distance = stub - (address + TRACECTL_JUMP_SIZE);

	code[0] = JMP32_INSN_OPCODE;
	memcpy(code + 1, &distance, sizeof(distance));
}

/* Returns the address of the breakpoint that a thread has just run into. */
static __always_inline unsigned long tl_arch_breakpoint_before(const struct pt_regs *regs)
{
	return regs->ip - INT3_INSN_SIZE;
}

/* Returns the address of the user instruction that a die notification is about, or 0. */
static __always_inline unsigned long tl_arch_trap_address(unsigned long event,
							  const struct die_args *args)
{
	if (event == DIE_INT3 && user_mode(args->regs))
		return tl_arch_breakpoint_before(args->regs);
	if (event == DIE_TRAP && args->trapnr == X86_TRAP_UD && user_mode(args->regs))
		return args->regs->ip;
	return 0;
}

static __always_inline bool tl_arch_trap_is_breakpoint(unsigned long event)
{
	return event == DIE_INT3;
}

/* Tells whether what trapped was "int $3", which begins one byte before @address. */
static inline bool tl_arch_is_long_breakpoint(unsigned long address)
{
	u8 code[2];

	return !copy_from_user_nofault(code, (void __user *)address - 1, sizeof(code)) &&
	       code[0] == 0xcd && code[1] == X86_TRAP_BP;
}

/* Tells whether the current task's last fault was one of those that have no address. */
static inline bool tl_arch_had_protection_fault(void)
{
	return current->thread.trap_nr == X86_TRAP_GP;
}

/* Makes this CPU forget the instructions that it has already fetched. */
static inline void tl_arch_sync_code(void)
{
	sync_core();
}

static inline bool tl_arch_has_jumps(void)
{
	return boot_cpu_has(X86_FEATURE_RDTSCP) && boot_cpu_has(X86_FEATURE_LAHF_LM) &&
	       nr_cpu_ids <= BIT(VDSO_CPUNODE_BITS);
}

/* Tells whether a stub would fault in @task: on rdtscp, or after a call that it has imitated. */
static inline bool tl_arch_task_forbids_stubs(struct task_struct *task)
{
	return test_tsk_thread_flag(task, TIF_NOTSC) || tl_x86_has_shadow_stack(task);
}

static __always_inline bool tl_arch_is_stepping(const struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_TF;
}

/* Tells whether user registers were saved by a system call, which no stub makes. */
static __always_inline bool tl_arch_in_syscall(const struct pt_regs *regs)
{
	return (long)regs->orig_ax >= 0;
}

#endif /* TRACECTL_ARCH_X86_JUMP_H */
