// SPDX-License-Identifier: GPL-2.0-only
/* Commands that make an instruction in a window fault, or the stack under it. */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "sites.h"

#define PAGE		4096
#define STACK_SIZE	(16 * PAGE)
#define BAD_POINTER	((long *)24)

static const long value = 42;
static char *expected_ip;
static bool skip;

/* Mends the cause and has the instruction run again, or skips it as a JVM does. */
static void mend(int signal, siginfo_t *info, void *context)
{
	greg_t *regs = ((ucontext_t *)context)->uc_mcontext.gregs;
	void *expected_address = signal == SIGFPE ? (void *)expected_ip : BAD_POINTER;

	if ((char *)regs[REG_RIP] != expected_ip || info->si_addr != expected_address)
		errx(1, "signal %d came at %#llx for %p, not at %p for %p", signal, regs[REG_RIP],
		     info->si_addr, expected_ip, expected_address);
	if (signal == SIGFPE) {
		regs[REG_RSI] = 1;
	} else if (skip) {
		regs[REG_RAX] = value;
		regs[REG_RIP] += 3;
	} else {
		regs[REG_RDI] = (greg_t)&value;
	}
}

static void expect(const char *function, long result)
{
	if (result != value)
		errx(1, "%s() returned %ld", function, result);
}

/* N times, calls each function that can fault once with good arguments and once with bad ones. */
static long faults(long count)
{
	struct sigaction action = { .sa_sigaction = mend, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	for (long i = 0; i < count; i++) {
		skip = i % 2;
		expected_ip = (char *)loads_first;
		expect("loads_first", loads_first(&value));
		expect("loads_first", loads_first(BAD_POINTER));
		expected_ip = (char *)loads_second + 1;
		expect("loads_second", loads_second(&value));
		expect("loads_second", loads_second(BAD_POINTER));
		expected_ip = (char *)divides + 3;
		expect("divides", divides(value, 1));
		expect("divides", divides(value, 0));
	}
	signal(SIGSEGV, SIG_DFL);
	signal(SIGFPE, SIG_DFL);
	return count;
}
COMMAND(faults);

/* Dies in loads_second(), at offset 1. */
static long crash(long unused)
{
	return loads_second(BAD_POINTER) + unused;
}
COMMAND(crash);

/* Dies at the very entry of loads_first(). */
static long crash_at_entry(long unused)
{
	return loads_first(BAD_POINTER) + unused;
}
COMMAND(crash_at_entry);

static char *new_stack(int flags)
{
	char *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	if (stack == MAP_FAILED || mprotect(stack, PAGE, PROT_NONE))
		err(1, "making a stack");
	return stack;
}

/* Calls frameless() with N - 1 words left on the stack, then with one less, down to none. */
static long end_of_stack(long count)
{
	char *stack = new_stack(MAP_PRIVATE);

	for (long words = count; words; words--)
		on_stack(frameless, stack + PAGE + words * sizeof(long));
	munmap(stack, STACK_SIZE);
	return count;
}
COMMAND(end_of_stack);

static atomic_bool done;
static long wanted;

/* The stack is shared memory, so this takes its pages out of reach and loses nothing. */
static void *unmap_pages(void *stack)
{
	pin(1);
	while (!done)
		madvise(stack, STACK_SIZE, MADV_DONTNEED);
	return NULL;
}

static void *preempt(void *unused)
{
	while (!done)
		usleep(200);
	return unused;
}

static void call_wanted(void)
{
	call_function(guarded, wanted);
}

/* Calls plain() N times on a stack whose pages keep going away, and is often preempted. */
static long vanishing_stack(long count)
{
	char *stack = new_stack(MAP_SHARED);
	pthread_t threads[2];

	pin(0);
	wanted = count;
	done = false;
	if (pthread_create(&threads[0], NULL, unmap_pages, stack) ||
	    pthread_create(&threads[1], NULL, preempt, NULL))
		errx(1, "cannot create a thread");
	on_stack(call_wanted, stack + STACK_SIZE);
	done = true;
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	munmap(stack, STACK_SIZE);
	return call_numbered(0);
}
COMMAND(vanishing_stack);
