// SPDX-License-Identifier: GPL-2.0-only
/*
 * A server with one of each trouble that the cookbook looks for, and functions
 * with known arguments. Commands are arguments, or lines of input, each of which
 * is answered with a number.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "traced.h"

#define SLOW_REQUEST	7
#define SLOW_NS		50000000

struct item {
	int id;
	short stock;
	const char *name;
	struct item *next;
};

static char buffer[2 << 20];
static long requests;

TRACED long sell(long n, const char *name, unsigned int flags)
{
	return n % 10 == 9 ? -ENOENT : n + !name + !flags;
}

TRACED int restock(const struct item *item, signed char delta, unsigned short shelf, long d,
		   long e, long f, long seventh, int eighth)
{
	return item->id + delta + shelf + d + e + f + seventh + eighth;
}

TRACED double price(double net, int count, float tax)
{
	return net * count + tax;
}

TRACED void label(const char *text)
{
	asm volatile("" : : "g"(text));
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

TRACED void pack(long ns)
{
	for (long end = now() + ns; now() < end;)
		;
}

TRACED long nest(long depth)
{
	long below = depth ? nest(depth - 1) : 0;

	asm volatile("" : "+g"(below));
	return below + 1;
}

TRACED long parse_request(long id)
{
	return id;
}

/* Sleeps in read(). */
TRACED long wait_for_stock(void)
{
	struct itimerspec delay = { .it_value.tv_nsec = SLOW_NS };
	int timer = timerfd_create(CLOCK_MONOTONIC, 0);

	if (timerfd_settime(timer, 0, &delay, NULL) || read(timer, buffer, 8) != 8)
		err(1, "timer");
	return close(timer) + 1;
}

TRACED long handle_request(long id)
{
	parse_request(id);
	if (id == SLOW_REQUEST)
		wait_for_stock();
	return id;
}

TRACED long load_catalogue(long size)
{
	int fd = open("/dev/zero", O_RDONLY);

	size = read(fd, buffer, size);
	close(fd);
	return size;
}

/* A port that is bound and not listening refuses, and is nobody else's. */
static long connect_refused(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = socket(AF_INET, SOCK_STREAM, 0);
	int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	socklen_t size = sizeof(address);

	if (bind(server, &address, size) || getsockname(server, &address, &size))
		err(1, "bind");
	if (!connect(client, &address, size) || errno != EINPROGRESS)
		err(1, "connect");
	while (send(client, "", 1, MSG_NOSIGNAL) < 0 && errno == EAGAIN)
		;
	return errno;
}

static long fields(void)
{
	struct item last = { 8, 0, "pear", NULL }, first = { 7, -2, "apple", &last };
	int fd = memfd_create("label", 0);

	restock(&first, -3, 65535, 4, 5, 6, -7, 8);
	price(1.5, 3, 0.25f);
	label(NULL);
	label("");
	label("a \"b\"\n\033[2J\xff");
	label(memset(buffer, 'x', 5000));
	if (write(fd, "untouched", 9) != 9)
		err(1, "write");
	label(mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0));
	return 0;
}

/* Call i takes i + 1 times 100 us. */
static long pack_all(long count)
{
	for (long i = 0; i < count; i++)
		pack((i + 1) * 100000);
	return count;
}

static long carry_out(const char *command)
{
	static const char *const names[] = { "apple", "pear", "plum" };
	long n = atol(command + strcspn(command, " "));

	if (!strncmp(command, "open", 4))
		return close(open("/etc/passwd", O_RDONLY)) + open("/etc/shop.conf", O_RDONLY);
	if (!strncmp(command, "read", 4))
		return load_catalogue(n);
	if (!strncmp(command, "connect", 7))
		return connect_refused();
	if (!strncmp(command, "fields", 6))
		return fields();
	if (!strncmp(command, "pack", 4))
		return pack_all(n);
	if (!strncmp(command, "nest", 4))
		return nest(n - 1);
	if (!strncmp(command, "sell", 4)) {
		for (long i = 0; i < n; i++)
			sell(i, names[i % 3], 1 << i % 4);
		return n;
	}
	if (!strncmp(command, "serve", 5)) {
		while (n--)
			handle_request(requests++);
		return requests;
	}
	if (strncmp(command, "fork", 4))
		errx(1, "no command %s", command);
	/* The child takes over the input. */
	if (fork())
		exit(wait(NULL) < 0);
	return getpid();
}

int main(int argc, char **argv)
{
	char line[64];

	for (int i = 1; i < argc; i++)
		carry_out(argv[i]);
	while (argc == 1 && fgets(line, sizeof(line), stdin))
		dprintf(STDOUT_FILENO, "%ld\n", carry_out(line));
	return 0;
}
