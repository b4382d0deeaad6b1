// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starts the COMMAND of a one-off run so that it is traced from its first instruction.
 * The child is forked before the session is made, and waits on a socket. Once its
 * probes are in place it is told to exec, and reports a failure back on that socket.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/child.h"
#include "cli/cli.h"

static int cannot_run(const char *name, int error)
{
	cli_error("cannot run %s: %s", name,
		  error == ENOENT && !strchr(name, '/') ? "it is not in PATH" : strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_INVOKE;
}

static int check_program(const char *path)
{
	struct stat st;

	if (stat(path, &st) || eaccess(path, X_OK))
		return errno;
	return S_ISREG(st.st_mode) ? 0 : EACCES;
}

/* Searches as execvp() would, because the rules are bound before it runs. Returns an errno. */
static int find_program(const char *name, char **path)
{
	const char *directory = getenv("PATH") ?: "/bin:/usr/bin";
	int error = ENOENT;

	if (strchr(name, '/') || !*name) {
		*path = cli_need(strdup(name));
		return check_program(name);
	}
	*path = cli_need(malloc(strlen(directory) + strlen(name) + sizeof("./")));
	do {
		int length = strcspn(directory, ":"), result;

		sprintf(*path, "%.*s/%s", length ?: 1, length ? directory : ".", name);
		result = check_program(*path);
		if (!result)
			return 0;
		if (result == EACCES)
			error = result;
		directory += length;
	} while (*directory++);
	return error;
}

/* If tracectl fails or is killed first, the socket closes and the command never runs. */
static _Noreturn void wait_and_exec(int socket, const char *path, char **argv)
{
	char go;

	if (read(socket, &go, 1) == 1) {
		int error;

		execvp(path, argv);
		error = errno;
		send(socket, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_CANCELED);
}

int child_fork(struct child *child, char **argv)
{
	int pair[2], error;

	*child = (struct child){};
	error = find_program(argv[0], &child->path);
	if (error) {
		free(child->path);
		return cannot_run(argv[0], error);
	}
	child->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) ?: fork();
	if (child->pid < 0) {
		cli_error("cannot start %s: %s", argv[0], strerror(errno));
		free(child->path);
		return EXIT_CANCELED;
	}
	if (!child->pid) {
		close(pair[0]);
		wait_and_exec(pair[1], child->path, argv);
	}
	close(pair[1]);
	child->socket = pair[0];
	return 0;
}

int child_exec(struct child *child)
{
	int error = 0;

	if (send(child->socket, "", 1, MSG_NOSIGNAL) == 1)
		TEMP_FAILURE_RETRY(recv(child->socket, &error, sizeof(error), MSG_WAITALL));
	close(child->socket);
	child->socket = -1;
	return error ? cannot_run(child->path, error) : 0;
}

bool child_has_exited(const struct child *child)
{
	siginfo_t info = {};

	return waitid(P_PID, child->pid, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

void child_terminate(struct child *child)
{
	if (child->socket < 0 && !child_has_exited(child))
		child->terminated = !kill(child->pid, SIGTERM);
}

int child_wait(struct child *child)
{
	int status;

	if (child->socket >= 0)
		close(child->socket);
	free(child->path);
	if (waitpid(child->pid, &status, 0) < 0)
		return EXIT_CANCELED;
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	/* It is no failure if the command died of the signal that child_terminate() sent. */
	return child->terminated && WTERMSIG(status) == SIGTERM ? 0 : 128 + WTERMSIG(status);
}
