// SPDX-License-Identifier: GPL-2.0-only
/* target runs where any system call but read, write and exit kills: 10 calls, 10 returns. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../traced.h"

TRACED long target(long n)
{
	return n + 100;
}

int main(void)
{
	long sum = 0;

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT))
		return 1;
	for (long i = 0; i < 10; i++)
		sum += target(i);
	return syscall(SYS_exit, sum != 1045 || write(1, "ok\n", 3) != 3);
}
