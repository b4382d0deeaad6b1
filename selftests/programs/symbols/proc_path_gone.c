// SPDX-License-Identifier: GPL-2.0-only
/* A process that runs until it is killed, to be probed by a path under /proc/PID. */
#include <unistd.h>

__attribute__((noipa)) void work(void)
{
	usleep(100000);
}

int main(void)
{
	for (;;)
		work();
}
