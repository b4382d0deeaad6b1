// SPDX-License-Identifier: GPL-2.0-only
/*
 * Usage: awkward I386-PROGRAM
 *        awkward PATH open
 *
 * Runs each case in a child that has the name of the case. A case fails if it sees anything
 * that it would not see untraced. The second form only opens PATH, from an untouched page.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PAGE		4096
#define PAGE_PRESENT	(1ULL << 63)

#define check(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

static const char *i386_program;
static int ends[2];

static void wait_for_state(pid_t pid, char state)
{
	char path[32], text[256];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	for (;; usleep(1000)) {
		int fd = open(path, O_RDONLY);
		ssize_t length = read(fd, text, sizeof(text) - 1);

		check(length > 0 && !close(fd));
		text[length] = '\0';
		if (strrchr(text, ')')[2] == state)
			return;
	}
}

/* Has a child send @signal, once this process sleeps. */
static void signal_me_asleep(int signal)
{
	pid_t parent = getpid();

	if (fork())
		return;
	prctl(PR_SET_NAME, "helper");
	wait_for_state(parent, 'S');
	kill(parent, signal);
	if (signal == SIGSTOP) {
		wait_for_state(parent, 'T');
		kill(parent, SIGCONT);
		wait_for_state(parent, 'S');
		kill(parent, SIGUSR1);
	}
	_exit(0);
}

static void feed_pipe(__attribute__((unused)) int signal)
{
	check(write(ends[1], "x", 1) == 1);
}

static void prepare_handler(int signal, int flags)
{
	check(!pipe(ends));
	sigaction(signal, &(struct sigaction){ .sa_handler = feed_pipe, .sa_flags = flags }, NULL);
}

static void restarted(void)
{
	char byte;

	prepare_handler(SIGUSR1, SA_RESTART);
	signal_me_asleep(SIGUSR1);
	check(read(ends[0], &byte, 1) == 1);
}

static void stopped(void)
{
	prepare_handler(SIGUSR1, 0);
	signal_me_asleep(SIGSTOP);
	check(nanosleep(&(struct timespec){ .tv_sec = 1000 }, NULL) && errno == EINTR);
}

static void *exec_self(__attribute__((unused)) void *unused)
{
	execl("/proc/self/exe", "awkward", "two words", "done", NULL);
	err(1, "execl");
}

static void thread_exec(void)
{
	pthread_t thread;

	check(!pthread_create(&thread, NULL, exec_self, NULL));
	pthread_join(thread, NULL);
}

static void forked(void)
{
	if (!syscall(SYS_fork))
		syscall(SYS_exit, 3);
	check(wait(NULL) > 0);
}

static void refused(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mkdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EROFS),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rmdir, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	prepare_handler(SIGSYS, 0);
	check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
	check(mkdir("one", 0750) && errno == EROFS);
	check(mkdir("two", 0750) && errno == EROFS);
	rmdir("three");
}

static void unknown(void)
{
	check(syscall(9999, 1, 2, 3, 4, 5, 6) == -1);
	check(syscall(400) == -1);
	check(syscall(-1) == -1);
}

/* Here the number of a 32-bit getpid is that of writev. */
static void int80(void)
{
	long result = 20;

	asm volatile("int $0x80" : "+a"(result) : : "r8", "r9", "r10", "r11", "memory");
	check(result > 0);
}

static void i386(void)
{
	execl(i386_program, "i386", NULL);
	err(1, "execl");
}

static int is_present(const void *address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	check(pread(fd, &entry, sizeof(entry), (uintptr_t)address / PAGE * sizeof(entry)) > 0);
	close(fd);
	return !!(entry & PAGE_PRESENT);
}

/* Returns @text in a page that is not mapped yet. It starts at the end of the page before. */
static char *untouched_text(const char *text, int written)
{
	int fd = memfd_create("text", 0);
	char *pages;

	check(!ftruncate(fd, 3 * PAGE) && pwrite(fd, text, strlen(text), 2 * PAGE - 4) > 0);
	pages = mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	check(pages != MAP_FAILED && !close(fd));
	/* After this the mapping need not be what the page cache has. */
	if (written)
		pages[0] = 1;
	check(!is_present(pages + PAGE) && !is_present(pages + 2 * PAGE));
	return pages + 2 * PAGE - 4;
}

static void untouched(void)
{
	char *unused = untouched_text("/missing/unused", 0);

	check(access(untouched_text("/missing/cached", 0), F_OK) && errno == ENOENT);
	check(access(untouched_text("/missing/postponed", 1), F_OK) && errno == ENOENT);
	/* The kernel refuses the mode before it reads the path, and the tracer must not map it. */
	check(access(unused, 0x100) && errno == EINVAL && !is_present(unused));
	check(syscall(SYS_access, 1 << 20, F_OK) && errno == EFAULT);
	execl(untouched_text("/proc/self/exe", 1), "awkward", untouched_text("untouched", 1), "done",
	      NULL);
	err(1, "execl");
}

static void sockets(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } }, peer = address;
	struct sockaddr_un path = { AF_UNIX, "/missing/socket" };
	int server = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), client, accepted;
	socklen_t size = sizeof(address);
	char buffer[16] = "stale stale";

	check(!bind(server, &address, size) && !listen(server, 1));
	check(!getsockname(server, &address, &size));
	check(accept(server, &peer, &size) < 0 && errno == EAGAIN);
	client = socket(AF_INET, SOCK_STREAM, 0);
	check(!connect(client, &address, size) && !fcntl(server, F_SETFL, 0));
	accepted = accept(server, &peer, &size);
	check(send(client, "a\0b", 3, MSG_NOSIGNAL) == 3 && read(accepted, buffer, sizeof(buffer)) == 3);
	check(connect(socket(AF_UNIX, SOCK_STREAM, 0), &path, sizeof(path)) && errno == ENOENT);
	printf("%d %d\n", ntohs(address.sin_port), ntohs(peer.sin_port));
}

#define CASE(name) { #name, name }

static const struct {
	const char *name;
	void (*run)(void);
} cases[] = {
	CASE(restarted), CASE(stopped), CASE(thread_exec), CASE(forked), CASE(refused),
	CASE(unknown), CASE(int80), CASE(i386), CASE(untouched), CASE(sockets),
};

int main(int argc, char **argv)
{
	if (!strcmp(argv[argc - 1], "done"))
		return 0;
	if (!strcmp(argv[argc - 1], "open"))
		return syscall(SYS_open, untouched_text(argv[1], 1), O_RDONLY) < 0;
	i386_program = argv[1];
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		int status;

		if (!fork()) {
			prctl(PR_SET_NAME, cases[i].name);
			cases[i].run();
			exit(0);
		}
		if (wait(&status) < 0 || status)
			errx(1, "%s failed", cases[i].name);
	}
	return 0;
}
