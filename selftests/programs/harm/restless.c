// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads commands, one to a line, that move or discard the page of work(), and answers each
 * with a number. That page is alone at the start of a huge page's worth of addresses.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE		4096
#define HUGE_PAGE	(2 << 20)
#define RW		(PROT_READ | PROT_WRITE)
#define RX		(PROT_READ | PROT_EXEC)
#define ANONYMOUS	(MAP_PRIVATE | MAP_ANONYMOUS)

static char saved[PAGE];
static __thread long calls;
static sig_atomic_t traps;

__attribute__((noipa, section(".moved"))) long work(long n)
{
	return ++calls + 3 * n * n;
}

/* Its breakpoint is the program's own. */
__attribute__((noipa, section(".moved"))) void trap(void)
{
	asm volatile("int3; int3; .byte 0xcd, 0x03" : : : "memory");
}

#define TEXT	((char *)((long)work & -PAGE))

static void *map(void *address, size_t size, int protection, int flags, int fd)
{
	address = mmap(address, size, protection, flags, fd, 0);
	if (address == MAP_FAILED)
		err(1, "mmap");
	return address;
}

static void by_mremap(void)
{
	void *copy = memcpy(map(NULL, PAGE, RW, ANONYMOUS, -1), TEXT, PAGE);

	if (mprotect(copy, PAGE, RX) ||
	    mremap(copy, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, TEXT) == MAP_FAILED)
		err(1, "mremap");
}

static void copy_back(size_t size, int protection, int flags)
{
	memcpy(saved, TEXT, PAGE);
	munmap(TEXT, PAGE);
	memcpy(map(TEXT, size, protection, ANONYMOUS | MAP_FIXED | flags, -1), saved, PAGE);
	if (protection == RW && mprotect(TEXT, size, RX))
		err(1, "mprotect");
}

static void by_mprotect(void)
{
	copy_back(PAGE, RW, 0);
}

/* Making the empty page writable has its jumps demoted before they are copied back. */
static void unprotect(void)
{
	memcpy(saved, TEXT, PAGE);
	map(TEXT, PAGE, RX, ANONYMOUS | MAP_FIXED, -1);
	if (mprotect(TEXT, PAGE, RW) || mprotect(memcpy(TEXT, saved, PAGE), PAGE, RX))
		err(1, "mprotect");
}

/* No system call follows the copy. */
static void writable(void)
{
	copy_back(PAGE, RW | PROT_EXEC, 0);
}

static void huge(void)
{
	copy_back(HUGE_PAGE, RW, MAP_HUGETLB);
}

static void shared(void)
{
	int fd = memfd_create("text", 0);

	if (write(fd, TEXT, PAGE) != PAGE)
		err(1, "memfd");
	map(TEXT, PAGE, RX, MAP_SHARED | MAP_FIXED, fd);
}

static void discard(void)
{
	if (madvise(TEXT, PAGE, MADV_DONTNEED))
		err(1, "madvise");
}

static void call(void)
{
	long before = calls;

	if (work(5) != before + 76)
		errx(1, "work() has given a wrong result");
}

static void call_in_child(void)
{
	int status;

	if (!fork()) {
		call();
		_exit(0);
	}
	if (wait(&status) < 0 || status)
		errx(1, "the child has ended with status %#x", status);
}

static void count_trap(int number)
{
	traps += number == SIGTRAP;
}

static void own_traps(void)
{
	traps = 0;
	signal(SIGTRAP, count_trap);
	trap();
	signal(SIGTRAP, SIG_DFL);
	if (traps != 3)
		errx(1, "%d of 3 breakpoints have raised SIGTRAP", traps);
}

static void *sleep_on(void *unused)
{
	pause();
	return unused;
}

static void *call_on(void *unused)
{
	for (;;)
		call();
	return unused;
}

static void start(void *(*function)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, NULL))
		errx(1, "no thread");
}

static void start_thread(void)
{
	start(sleep_on);
}

static void start_caller(void)
{
	start(call_on);
}

static const struct {
	const char *name;
	void (*run)(void);
} commands[] = {
	{ "call\n", call }, { "child\n", call_in_child }, { "trap\n", own_traps },
	{ "mremap\n", by_mremap }, { "mprotect\n", by_mprotect }, { "writable\n", writable },
	{ "huge\n", huge }, { "shared\n", shared }, { "discard\n", discard },
	{ "unprotect\n", unprotect },
	{ "thread\n", start_thread }, { "spin\n", start_caller }, { NULL, NULL },
};

int main(void)
{
	char line[32];
	int i;

	setlinebuf(stdout);
	while (fgets(line, sizeof(line), stdin)) {
		for (i = 0; commands[i].name && strcmp(commands[i].name, line); i++)
			;
		if (!commands[i].name)
			errx(1, "no command %s", line);
		commands[i].run();
		printf("%ld\n", calls);
	}
	return 0;
}
