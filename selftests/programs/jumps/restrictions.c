// SPDX-License-Identifier: GPL-2.0-only
/* Commands by which the process forbids something that a jump needs. */
#include <err.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sites.h"

/* Debian 12's headers are older than these. */
#define SET_MDWE		65
#define MDWE_REFUSE_EXEC_GAIN	1
#define SHSTK_ENABLE		0x5001
#define SHSTK_SHSTK		1

/* Each command calls plain() N times just before the change, and N times just after it. */
static long around_prctl(long count, int option, long value)
{
	call_function(plain, count);
	if (prctl(option, value, 0, 0, 0))
		err(1, "prctl");
	return call_function(plain, count);
}

static long forbid_tsc(long count)
{
	return around_prctl(count, PR_SET_TSC, PR_TSC_SIGSEGV);
}
COMMAND(forbid_tsc);

static long forbid_new_code(long count)
{
	return around_prctl(count, SET_MDWE, MDWE_REFUSE_EXEC_GAIN);
}
COMMAND(forbid_new_code);

/* Whatever is mapped from now on counts against RLIMIT_MEMLOCK. */
static long lock_future_mappings(long unused)
{
	if (mlockall(MCL_FUTURE))
		err(1, "mlockall");
	return unused;
}
COMMAND(lock_future_mappings);

/* This and shadow_stack do not answer, but exit. */
static long strict_seccomp(long count)
{
	around_prctl(count, PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	return syscall(SYS_exit, 0);
}
COMMAND(strict_seccomp);

/* No function that was called before there was a shadow stack can return, syscall() included. */
static inline __attribute__((always_inline)) void enable_shadow_stack(void)
{
	long result = SYS_arch_prctl;

	asm volatile("syscall" : "+a"(result) : "D"(SHSTK_ENABLE), "S"(SHSTK_SHSTK)
		     : "rcx", "r11", "memory");
	if (result)
		errx(1, "no shadow stack: error %ld", -result);
}

static long shadow_stack(long count)
{
	call_function(plain, count);
	enable_shadow_stack();
	call_function(plain, count);
	for (long i = 0; i < count; i++)
		calls_direct();
	_exit(0);
}
COMMAND(shadow_stack);

static long shadow_stack_and_wait(long count)
{
	call_function(plain, count);
	enable_shadow_stack();
	pause();
	_exit(0);
}
COMMAND(shadow_stack_and_wait);
