// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes the same calls in every run. Each argument is a command, and without any they are
 * read from stdin, one on a line, and answered with "done".
 *
 *	orders=N	calls order() N times, with a few kinds, names and amounts
 *	keys=N		calls it with N different kinds
 *	hostile		calls it with names that are no plain text, and with extreme amounts
 *	stacks=N	calls leaf() N times by each of several paths, over changing leftovers
 *	signal		calls leaf() from the handler of a signal
 *	spans=N		calls begin() and end() N times
 *	files		makes system calls that fail in several ways, and writes of several sizes
 *	fork		goes on in a child, and then in the parent under another name
 */
#include <alloca.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED		__attribute__((noipa))
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))
#define SLOTS		48

enum colour { RED, GREEN, BLUE };

long sum;

TRACED long order(long kind, const char *name, long amount, enum colour colour,
		  void (*callback)(void))
{
	sum += kind + amount + colour + !name + !callback;
	return kind % 3 ? kind % 4 : -kind;
}

TRACED void leaf(long n)
{
	sum += n;
}

TRACED void begin(long id, long kind, long amount)
{
	sum += id + kind + amount;
}

TRACED void end(long id)
{
	sum -= id;
}

TRACED void direct(void)
{
	leaf(1);
}

/* Its frame keeps whatever earlier calls have left there. */
TRACED void roomy(long depth)
{
	void *unset[SLOTS];

	asm volatile("" : : "r"(unset) : "memory");
	if (depth)
		roomy(depth - 1);
	else
		leaf(2);
}

/* Its caller can be found only from the frame pointer. */
TRACED void stretchy(long size)
{
	asm volatile("" : : "r"(alloca(size)) : "memory");
	roomy(0);
}

TRACED void on_signal(int number)
{
	leaf(number);
}

/* Leaves addresses of code below the caller's frame, in a pattern that differs with @seed. */
TRACED void litter(long seed)
{
	void *slots[4 * SLOTS];

	for (size_t i = 0; i < COUNT(slots); i++)
		slots[i] = (char *)litter + (seed >> i % 16 & 1 ? 5 : 9);
	asm volatile("" : : "r"(slots) : "memory");
}

TRACED void make_stacks(long count)
{
	for (long i = 0; i < count; i++) {
		direct();
		litter(i);
		roomy(i % 3);
		litter(i);
		stretchy(16 + i % 7 * 16);
	}
}

static void make_orders(long count)
{
	static const char *const names[] = { "tea", "coffee", "", "teapot", NULL };

	for (long i = 0; i < count; i++)
		order(i % 7 - 2, names[i % COUNT(names)], i * i % 1009 * 37 - 9000, i % 3,
		      i % 2 ? direct : NULL);
}

static void make_hostile_orders(void)
{
	static const long amounts[] = { LONG_MIN, LONG_MAX, 1L << 40, -1 };
	static char endless[5000];
	static const char *const names[] = {
		"line\nbreak", "\033[2Jclear", "quote\"\\", "\xff\xfe", "%s%n", "null", endless,
	};

	memset(endless, 'x', sizeof(endless) - 1);
	for (size_t i = 0; i < COUNT(names) * COUNT(amounts); i++)
		order(i % COUNT(amounts), names[i % COUNT(names)], amounts[i % COUNT(amounts)], RED,
		      NULL);
}

TRACED void make_spans(long count)
{
	for (long i = 0; i < count; i++) {
		if (i % 2) {
			begin(i, i % 5, 100 - i * 7);
			end(i);
		} else {
			begin(i, i % 3, i);
			sum++;
			end(i);
		}
	}
}

TRACED void use_files(void)
{
	static const char *const paths[] = { "/missing", "/dev/null/below", "/", "/dev/null" };
	static const char data[1 << 16];

	for (int i = 0; i < 40; i++) {
		int fd = open(paths[i % 5 % COUNT(paths)], O_WRONLY);

		if (fd < 0)
			continue;
		sum += write(fd, data, i * i * 31);
		sum += pwrite(fd, data, i, 0);
		close(fd);
	}
}

static void obey(const char *command)
{
	long count = atol(strchrnul(command, '=') + !!strchr(command, '='));

	if (!strncmp(command, "orders", 6))
		make_orders(count);
	for (long i = 0; !strncmp(command, "keys", 4) && i < count; i++)
		order(i, "key", i + 1, RED, NULL);
	if (!strncmp(command, "hostile", 7))
		make_hostile_orders();
	if (!strncmp(command, "stacks", 6))
		make_stacks(count);
	if (!strncmp(command, "signal", 6))
		raise(SIGUSR1);
	if (!strncmp(command, "spans", 5))
		make_spans(count);
	if (!strncmp(command, "files", 5))
		use_files();
	if (!strncmp(command, "fork", 4) && fork() && wait(NULL) > 0)
		prctl(PR_SET_NAME, "parent");
}

int main(int argc, char **argv)
{
	char line[64];

	signal(SIGUSR1, on_signal);
	for (int i = 1; i < argc; i++)
		obey(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin)) {
		obey(line);
		puts("done");
		fflush(stdout);
	}
	return 0;
}
