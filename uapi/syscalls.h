/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The system calls of the running kernel. No interface of the kernel gives their numbers,
 * so the module lists them in a file, with one line for each. Tabs separate the columns:
 *
 *	KIND NUMBER NAME [COUNT [TYPE PARAMETER]...]
 *
 *	native		NUMBER is the A_ADDRESS of a site of KIND_SYSCALL. NAME is that of
 *			the kernel's entry point, such as sys_newstat. COUNT is the number
 *			of parameters that follow, or -1 if the kernel does not tell.
 *	unknown		NUMBER is the A_ADDRESS for all numbers that name no call.
 *	compat		NUMBER is the A_ADDRESS for the 32-bit calls that have no native twin.
 *	compat-call	NUMBER is that of one such call.
 *
 * Skip a line of any other kind. A rule finds the arguments in the registers of a native
 * call, even in a 32-bit one. Under "unknown" and "compat", AX has the call's number.
 */
#ifndef _UAPI_TRACECTL_SYSCALLS_H
#define _UAPI_TRACECTL_SYSCALLS_H

/* This is the file's name in /proc. */
#define TRACECTL_SYSCALLS_FILE	"tracectl-syscalls"

#endif /* _UAPI_TRACECTL_SYSCALLS_H */
