// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads lines of a command and a number. It answers "done" after each, or "waiting" just before
 * one that reads the next line from within some calls.
 */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/sdt.h>
#include <thread>
#include <unistd.h>

#include "../traced.h"

static void *volatile last_block;

static void say(const char *line)
{
	if (write(1, line, strlen(line)) < 0)
		exit(1);
}

extern "C" {

TRACED void query(long number, long microseconds)
{
	char sql[32];

	snprintf(sql, sizeof(sql), "select %ld", number);
	STAP_PROBE1(jobs, start, sql);
	if (microseconds)
		usleep(microseconds);
	STAP_PROBE(jobs, done);
}

TRACED void submit(long id)
{
	asm volatile("" : : "r"(id));
}

TRACED void complete(long id)
{
	asm volatile("" : : "r"(id));
}

TRACED void leak_small(void)
{
	last_block = malloc(24);
}

TRACED void leak_large(void)
{
	last_block = malloc(5000);
}

TRACED void tidy(void)
{
	last_block = malloc(100);
	free(last_block);
}

TRACED void stuck(long)
{
	char line[32];

	say("waiting\n");
	if (read(0, line, sizeof(line)) <= 0)
		exit(0);
}

TRACED void fail(long number)
{
	throw number;
}

TRACED void request(long number, bool throws)
{
	try {
		if (throws)
			fail(number);
	} catch (long) {
	}
	stuck(number + 1);
}

TRACED long batch(long id, long result)
{
	submit(id);
	submit(id + 1);
	complete(id);
	return result;
}

}

static void repeat(const char *command, long count)
{
	for (long i = 0; i < count; i++) {
		if (!strcmp(command, "queries")) {
			query(i, 0);
		} else if (!strcmp(command, "submit")) {
			submit(i);
		} else if (!strcmp(command, "batches")) {
			batch(2 * i, i == 1 ? -1 : 0);
		} else if (!strcmp(command, "leak")) {
			leak_small();
			tidy();
			if (i % 50 == 0)
				leak_large();
		}
	}
}

int main()
{
	char line[32] = "", command[32];
	long number;

	say("ready\n");
	while (read(0, line, sizeof(line) - 1) > 0 && sscanf(line, "%s %ld", command, &number) == 2) {
		if (!strcmp(command, "slow"))
			query(-1, number);
		else if (!strcmp(command, "complete"))
			std::thread([number] {
				for (long id = number; id--;)
					complete(id);
			}).join();
		else if (!strcmp(command, "hang") || !strcmp(command, "throw"))
			request(number, *command == 't');
		else
			repeat(command, number);
		say("done\n");
	}
	return 0;
}
