// SPDX-License-Identifier: GPL-2.0-only
/*
 * The main thread exits, and then a worker calls target: 10 calls, 10 returns.
 * The worker first waits for the end of its input.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../traced.h"

static pthread_t leader;

TRACED long target(long n)
{
	return n + 100;
}

static void *worker(void *unused)
{
	if (pthread_join(leader, &unused))
		exit(1);
	getchar();
	/* The join completes before the kernel has finished the leader's exit. */
	usleep(200000);
	for (long i = 0; i < 10; i++)
		if (target(i) != i + 100)
			exit(1);
	puts("ok");
	exit(0);
}

int main(void)
{
	pthread_t thread;

	leader = pthread_self();
	if (pthread_create(&thread, NULL, worker, NULL))
		return 1;
	pthread_exit(NULL);
}
