// SPDX-License-Identifier: GPL-2.0-only
/*
 * Lists the processes in /proc. The module decides for itself which processes have a name or
 * an ancestor. This list only tells which files a rule means, and what to warn of.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/control/procs.h"

/* Returns false for a process that has ended. */
static bool read_proc(struct proc *proc, pid_t pid)
{
	char path[32], line[512], *name, *name_end, state;
	int fd, threads;
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	size = read(fd, line, sizeof(line) - 1);
	close(fd);
	line[size > 0 ? size : 0] = '\0';

	name = strchr(line, '(');
	name_end = strrchr(line, ')');
	if (!name || !name_end ||
	    sscanf(name_end, ") %c %d %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %d",
		   &state, &proc->parent, &threads) != 3)
		return false;
	proc->pid = pid;
	snprintf(proc->name, sizeof(proc->name), "%.*s", (int)(name_end - name - 1), name + 1);
	/* A process whose main thread has exited shows as a zombie too. */
	return state != 'Z' || threads > 1;
}

static int compare_pids(const void *a, const void *b)
{
	return ((const struct proc *)a)->pid - ((const struct proc *)b)->pid;
}

int procs_read(struct procs *procs)
{
	pid_t self = getpid();
	struct dirent *entry;
	int err = 0;
	DIR *dir;

	if (procs->all)
		return 0;
	dir = opendir("/proc");
	if (!dir)
		return lib_error(errno, "cannot read /proc: %m");
	while (!err && (entry = readdir(dir))) {
		pid_t pid = atoi(entry->d_name);

		if (pid <= 0 || pid == self)
			continue;
		err = lib_reserve(&procs->all, &procs->capacity, procs->count, sizeof(*procs->all));
		if (!err && read_proc(&procs->all[procs->count], pid))
			procs->count++;
	}
	closedir(dir);
	if (procs->count)
		qsort(procs->all, procs->count, sizeof(*procs->all), compare_pids);
	return err;
}

bool proc_descends(const struct procs *procs, const struct proc *proc, pid_t ancestor)
{
	/* A PID that was reused while /proc was being read can close a circle. */
	for (size_t steps = procs->count; proc && steps; steps--) {
		struct proc key = { .pid = proc->parent };

		if (proc->parent == ancestor)
			return true;
		proc = bsearch(&key, procs->all, procs->count, sizeof(key), compare_pids);
	}
	return false;
}

bool proc_has_name(const struct proc *proc, const char *glob)
{
	return !fnmatch(glob, proc->name, 0);
}

/* Returns the "]" that closes the set at @open, or NULL if that is an ordinary "[". */
static const char *end_of_set(const char *open)
{
	const char *first = open + 1 + (open[1] == '!');

	return *first ? strchr(first + 1, ']') : NULL;
}

/* Refuses a glob that no name can match, or that the kernel reads otherwise than a shell. */
int proc_check_glob(const char *glob)
{
	unsigned int length = 0;

	if (!glob || !*glob)
		return lib_error(EINVAL, "the name of the processes is empty");
	for (const char *at = glob; *at; at++) {
		if (*at != '*' && ++length > PROC_NAME_MAX)
			return lib_error(EINVAL,
					 "the kernel keeps only %d bytes of a process's name: use '%.*s'",
					 PROC_NAME_MAX, (int)(at - glob), glob);
		if (*at == '\\' && at[1]) {
			at++;
		} else if (*at == '[' && end_of_set(at)) {
			if (at[1] == '^' || (at[1] == '[' && at[2] == ':'))
				return lib_error(EINVAL,
						 "a set in a process's name is written as [a-z] or [!a-z]");
			at = end_of_set(at);
		}
	}
	return 0;
}
