/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Windows: where a user site can become a jump.
 *
 * Every user site starts as a breakpoint. Once it is hot in a process, the
 * module may overwrite TRACECTL_JUMP_SIZE bytes of that process's code with a
 * jump to a stub, which logs the hit and runs a copy of the instructions that
 * the jump displaced. The module has no decoder, so user space describes those
 * instructions: that is the site's window.
 *
 * A window is a run of whole instructions, at least TRACECTL_JUMP_SIZE bytes
 * long and within one page, of which the site is one. The jump goes at its
 * start. Every other instruction that starts within the jump's bytes is left
 * holding a trap, so a branch to it stays correct, but is slow.
 *
 * The stub logs every site that is in the window. The windows of two sites must
 * therefore be the same, be apart, or one must contain the other; of two that
 * overlap in any other way, only the first to be hot becomes a jump.
 */
#ifndef _UAPI_TRACECTL_JUMP_H
#define _UAPI_TRACECTL_JUMP_H

#include <linux/types.h>

#define TRACECTL_JUMP_SIZE	5
#define TRACECTL_MAX_WINDOW	48	/* bytes of the instructions */
#define TRACECTL_MAX_STEPS	16	/* instructions */

/* Control never reaches the next instruction from this one. */
#define TRACECTL_STEP_ENDS	(1 << 0)
/*
 * The instruction is a call, and its copy is a jump to the same target. Before
 * that jump, the stub pushes the address that follows the original.
 */
#define TRACECTL_STEP_CALL	(1 << 1)

/*
 * One instruction of a window. Its copy is one instruction that has the same
 * effect, or for a nop it may be empty. If @rel32 is not 0, the copy has a
 * 32-bit displacement at that offset, which is given as if the copy ended where
 * the original ends. The module corrects it for the place that the copy gets.
 */
struct tracectl_step {
	__u8 length;		/* of the original */
	__u8 size;		/* of the copy */
	__u8 rel32;
	__u8 flags;
};

/*
 * Followed by struct tracectl_step steps[nr_steps], the bytes of the originals
 * as the file has them, and the bytes of the copies, with no padding. A site
 * that has no window gets this header alone, with a @reason.
 */
struct tracectl_window {
	__u8 size;		/* of this header and all that follows it */
	__u8 site;		/* offset of the site from the window's start */
	__u8 nr_steps;
	__u8 reason;		/* enum tracectl_trap_reason; 0 if there are steps */
};

/* Why a site stays a trap. More may be added. */
enum tracectl_trap_reason {
	TRACECTL_TRAP_NONE,		/* it is a jump, or has not been hot */

	/* User space finds these in the file. */
	TRACECTL_TRAP_NO_ROOM,		/* a branch target or other code is too near */
	TRACECTL_TRAP_INSTRUCTION,	/* an instruction cannot run from a copy */
	TRACECTL_TRAP_PAGE_END,		/* the window would span two pages */
	TRACECTL_TRAP_SLED,		/* the program may patch the code itself */
	TRACECTL_TRAP_GO,		/* goroutine stacks move, and are small */
	TRACECTL_TRAP_NO_FUNCTION,	/* the stack pointer is not known to be good */

	/* The module finds these in the rules. */
	TRACECTL_TRAP_ASKED = 32,	/* some rule at the site has NO_JUMPS */
	TRACECTL_TRAP_RULE,		/* some rule there needs more than registers */
	TRACECTL_TRAP_NO_WINDOW,	/* the client sent none */

	/* The module finds these when a site is hot; the latest is reported. */
	TRACECTL_TRAP_MACHINE = 64,	/* switched off, or the kernel or CPU cannot */
	TRACECTL_TRAP_SHARED,		/* another tool has a uprobe in the window */
	TRACECTL_TRAP_DEBUGGER,		/* the process is ptraced, or single-steps */
	TRACECTL_TRAP_PROCESS,		/* it forbids rdtscp, or has a shadow stack */
	TRACECTL_TRAP_CODE,		/* its code is not what the window says */
	TRACECTL_TRAP_OVERLAP,		/* another window is in the way */
	TRACECTL_TRAP_MEMORY,		/* no stub could be mapped, or a limit was met */
	TRACECTL_TRAP_STACKS,		/* its stacks keep moving between threads */
	TRACECTL_TRAP_NO_STACK,		/* a thread's stack had no room for a stub */
};

#endif /* _UAPI_TRACECTL_JUMP_H */
