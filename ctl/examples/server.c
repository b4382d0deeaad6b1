// SPDX-License-Identifier: GPL-2.0-only
/*
 * A forking server for monitor.c to watch. Its workers take and give back locks
 * until standard input has a line, or ends. The third has a bug.
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS		4
#define LOCKS		8
#define MIN_REQUESTS	100

static char held[LOCKS];

/* They must stay functions, with their argument where the ABI puts it. */
#ifdef __clang__
#define traced __attribute__((noinline, used))
#else
#define traced __attribute__((noipa))
#endif

static traced void acquire(int lock)
{
	__atomic_store_n(&held[lock], 1, __ATOMIC_SEQ_CST);
}

static traced void release(int lock)
{
	__atomic_store_n(&held[lock], 0, __ATOMIC_SEQ_CST);
}

static void work(int worker)
{
	struct pollfd stop = { .fd = STDIN_FILENO, .events = POLLIN };
	long calls = 0;

	for (int request = 0; request < MIN_REQUESTS || !poll(&stop, 1, 1); request++) {
		int lock = request % LOCKS;

		acquire(lock);
		calls++;
		if (worker == 2 && request == 5)
			continue;
		release(lock);
		calls++;
	}
	printf("server: worker %d is process %d and made %ld calls\n", worker, getpid(), calls);
}

int main(void)
{
	for (int worker = 0; worker < WORKERS; worker++) {
		pid_t pid = fork();

		if (pid < 0) {
			perror("server: fork");
			return EXIT_FAILURE;
		}
		if (!pid) {
			work(worker);
			return EXIT_SUCCESS;
		}
	}
	while (wait(NULL) > 0)
		;
	return EXIT_SUCCESS;
}
