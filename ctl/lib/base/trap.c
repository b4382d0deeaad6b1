// SPDX-License-Identifier: GPL-2.0-only
/* The words for why a user site stays a trap, which listings and queries share. */
#include <stddef.h>

#include "lib/base/trap.h"
#include "uapi/jump.h"

const char *trap_reason_text(unsigned int reason)
{
	switch (reason) {
	case TRACECTL_TRAP_NONE:
		return NULL;
	case TRACECTL_TRAP_NO_ROOM:
		return "a branch target or other code is too near to leave room for a jump";
	case TRACECTL_TRAP_INSTRUCTION:
		return "a jump would displace an instruction that cannot be moved";
	case TRACECTL_TRAP_PAGE_END:
		return "a jump would displace code on two pages";
	case TRACECTL_TRAP_SLED:
		return "a jump would touch a sled, which the program may patch itself";
	case TRACECTL_TRAP_GO:
		return "it is Go code, whose stacks are small and move";
	case TRACECTL_TRAP_NO_FUNCTION:
		return "it is not the entry of a function, so its stack may be unusable";
	case TRACECTL_TRAP_ASKED:
		return "a rule here has --no-jumps";
	case TRACECTL_TRAP_RULE:
		return "a rule here is a trigger, reads memory, vector registers or $uid, has --stack or --uretprobe, or holds too many fields until the exit";
	case TRACECTL_TRAP_NO_WINDOW:
		return "the program that enabled it planned no jump";
	case TRACECTL_TRAP_MACHINE:
		return "jumps are switched off, or the kernel or the processor cannot have them";
	case TRACECTL_TRAP_SHARED:
		return "another tool has a probe where the jump would go";
	case TRACECTL_TRAP_DEBUGGER:
		return "the process is being debugged";
	case TRACECTL_TRAP_PROCESS:
		return "the process may not read the time stamp counter, or has a shadow stack";
	case TRACECTL_TRAP_CODE:
		return "the code in the process differs from the file's";
	case TRACECTL_TRAP_OVERLAP:
		return "another jump is in the way";
	case TRACECTL_TRAP_MEMORY:
		return "the memory that a jump needs could not be mapped into the process";
	case TRACECTL_TRAP_STACKS:
		return "the process keeps moving its stacks between threads";
	case TRACECTL_TRAP_NO_STACK:
		return "a thread has reached it with too little stack left for a jump";
	default:
		return "the module gives a reason that this release does not know";
	}
}
