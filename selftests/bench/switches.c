// SPDX-License-Identifier: GPL-2.0-only
/*
 * Two threads that hand one CPU back and forth. The process prints its PID, and answers
 * each line "call switch N" with the nanoseconds that N context switches took. Each thread
 * first calls getppid() once, for a tracer to see.
 */
#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>

#include "clock.h"

static sem_t ping, pong;

static void *answer_pings(void *rounds)
{
	getppid();
	for (long i = 0; i <= (long)rounds; i++) {
		sem_wait(&ping);
		sem_post(&pong);
	}
	sem_wait(&ping);
	return NULL;
}

static void exchange(void)
{
	sem_post(&ping);
	sem_wait(&pong);
}

/* The threads have one real-time priority, so each switch is one wake-up and one sleep. */
static long run(long switches)
{
	long rounds = switches / 2, start, elapsed;
	pthread_t partner;

	getppid();
	if (pthread_create(&partner, NULL, answer_pings, (void *)rounds))
		errx(1, "cannot create a thread");
	exchange();
	start = now();
	for (long i = 0; i < rounds; i++)
		exchange();
	elapsed = now() - start;
	sem_post(&ping);
	pthread_join(partner, NULL);
	return elapsed;
}

int main(void)
{
	char line[64];
	long switches;

	sem_init(&ping, 0, 0);
	sem_init(&pong, 0, 0);
	setlinebuf(stdout);
	printf("%d\n", getpid());
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "call switch %ld", &switches) != 1)
			errx(2, "no such request: %s", line);
		printf("%ld\n", run(switches));
	}
	return 0;
}
