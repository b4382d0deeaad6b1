// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program for names.py. Without UNIT this is the unit that has the probed function. With it,
 * it is one of many others, which only add to the debug information.
 */
#include <dirent.h>
#include <netdb.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <ucontext.h>

struct user {
	long id;
	const char *name;
};

struct request {
	int kind;
	struct user *user;
	FILE *log;
	struct addrinfo *peer;
	struct dirent *entry;
	struct rusage *usage;
	struct stat *file;
	pthread_mutex_t *lock;
	siginfo_t *signal;
	ucontext_t *context;
};

#ifdef UNIT
#define STEP(n)									\
	static __attribute__((used)) long step_##n(struct request *request, int size)	\
	{									\
		long sum = request->user->id + request->kind;			\
										\
		return sum * size;						\
	}

STEP(10) STEP(11) STEP(12) STEP(13) STEP(14) STEP(15) STEP(16) STEP(17) STEP(18) STEP(19)
STEP(20) STEP(21) STEP(22) STEP(23) STEP(24) STEP(25) STEP(26) STEP(27) STEP(28) STEP(29)
#else
__attribute__((noipa)) long handle(struct request *request, int size)
{
	return request->user->id + size;
}

int main(void)
{
	return handle(&(struct request){ .user = &(struct user){ 0 } }, 0);
}
#endif
