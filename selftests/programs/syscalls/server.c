// SPDX-License-Identifier: GPL-2.0-only
/* Answers each line of input, after calls that fail, sleep and succeed. */
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

static __attribute__((noipa)) int handle(void)
{
	const struct timespec nap = { .tv_nsec = 30 * 1000 * 1000 };
	int missing = open("/missing", O_RDONLY);

	nanosleep(&nap, NULL);
	return close(open("/dev/null", O_WRONLY)) + missing;
}

int main(void)
{
	char line[64];

	while (read(STDIN_FILENO, line, sizeof(line)) > 0)
		if (handle() != -1 || write(STDOUT_FILENO, "done\n", 5) != 5)
			return 1;
	return 0;
}
