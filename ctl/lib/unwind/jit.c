// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the perf-PID.map of a process, and decides whether to believe it.
 *
 * The file is in the process's own /tmp, and is named after the PID that the process has in
 * its own namespace. Anybody may have put something else there, and the reader is usually
 * root. So the path is resolved within the process's root, and without opening what it leads
 * to. Only a regular file with one link is read, and only if it belongs to the process's
 * user or to root. Nothing removes these files, so one that was last written before the
 * program began is taken for an earlier process's.
 *
 * A map is looked at again whenever an event is later than the last look, which comes to
 * about once in each round of the reader. The file stays open, so that its last lines can
 * still be read when the process and its container are gone. Of a process that ended before
 * the first look, neither the namespaces nor the user are known. Then only a file of root's
 * or of the reader's own user, in the reader's /tmp, will do.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/base/clock.h"
#include "lib/unwind/jit.h"

#define NS_PER_SECOND	1000000000LL
#define MAX_BYTES	(256 << 20)	/* of the symbols of all maps */
#define MAX_PROCESSES	4096
#define MAX_HELD	128
#define MAX_WARNINGS	10
/* Some file systems keep only whole seconds. */
#define MTIME_SLACK	(2 * NS_PER_SECOND)
/* After reading more than this, the reader spends four times as long on its events. */
#define LONG_READ	(1 << 20)

struct jit {
	struct perfmap map;
	int fd;			/* or -1 */
	uint64_t began;		/* as in struct jit_event */
	uint64_t start_ticks;	/* tells it from a later process with its PID; 0 if never seen */
	uint64_t fresh_until;	/* events before this time need no new look */
	bool warned;
	char path[JIT_PATH_SIZE];
};

/* What /proc says about a process. */
struct identity {
	int root;		/* its "/" */
	unsigned int pid;	/* in its own namespace */
	uid_t uid, fsuid;
	uint64_t start_ticks;
	int64_t age;
};

static void warn_once(struct jits *jits, struct jit *jit, pid_t pid, const char *problem)
{
	if (jit->warned || jits->nr_warnings == MAX_WARNINGS)
		return;
	jit->warned = true;
	jits->nr_warnings++;
	jits->has_warning = true;
	snprintf(jits->warning, sizeof(jits->warning),
		 "compiled code of process %d lacks names: its %s %s", pid, jit->path, problem);
}

static FILE *open_entry(int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (fd >= 0 && !file)
		close(fd);
	return file;
}

/* A kernel without PID namespaces has no line NStgid. */
static bool read_status(int directory, struct identity *identity)
{
	FILE *file = open_entry(directory, "status");
	bool has_uid = false;
	char *line = NULL;
	size_t size;

	if (!file)
		return false;
	while (getline(&line, &size, file) > 0) {
		has_uid |= sscanf(line, "Uid: %u %*u %*u %u", &identity->uid, &identity->fsuid) == 2;
		if (!strncmp(line, "NStgid:\t", strlen("NStgid:\t")))
			identity->pid = strtoul(strrchr(line, '\t'), NULL, 10);
	}
	free(line);
	fclose(file);
	return has_uid;
}

/* The start is the 22nd field. The second is the name, which may hold anything. */
static bool read_start(int directory, struct identity *identity)
{
	FILE *file = open_entry(directory, "stat");
	char text[1024], *p;

	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	p = strrchr(text, ')');
	for (int field = 2; p && field < 22; field++)
		p = strchr(p + 1, ' ');
	if (!p)
		return false;
	identity->start_ticks = strtoull(p, NULL, 10);
	identity->age = clock_nanoseconds(CLOCK_BOOTTIME) -
			identity->start_ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return true;
}

/* A main thread that has exited has no root any more, but the event's thread may. */
static int open_root(int directory, pid_t tid)
{
	int root = openat(directory, "root", O_PATH | O_CLOEXEC);
	char name[32];

	snprintf(name, sizeof(name), "task/%d/root", tid);
	return root >= 0 ? root : openat(directory, name, O_PATH | O_CLOEXEC);
}

/* Fails if the process is gone, even if another has its PID by now. */
static bool identify(const struct jit_event *event, uint64_t now, struct identity *identity)
{
	char path[32];
	int directory;

	*identity = (struct identity){ .root = -1, .pid = event->pid };
	snprintf(path, sizeof(path), "/proc/%d", event->pid);
	directory = open(path, O_PATH | O_CLOEXEC);
	if (directory < 0)
		return false;
	if (read_start(directory, identity) && identity->age >= (int64_t)(now - event->time) &&
	    read_status(directory, identity))
		identity->root = open_root(directory, event->tid);
	close(directory);
	return identity->root >= 0;
}

static bool guess_identity(const struct jit *jit, pid_t pid, struct identity *identity)
{
	if (jit->start_ticks || !jit->began)
		return false;
	*identity = (struct identity){
		.root = open("/", O_PATH | O_CLOEXEC),
		.pid = pid,
		.uid = geteuid(),
		.fsuid = geteuid(),
		.age = INT64_MAX,
	};
	return identity->root >= 0;
}

/* Returns why the file is not to be believed, or NULL. */
static const char *check_file(int fd, const struct identity *identity)
{
	struct stat st;

	if (fstat(fd, &st))
		return "cannot be examined";
	if (S_ISLNK(st.st_mode))
		return "is a symbolic link";
	if (!S_ISREG(st.st_mode))
		return "is not a regular file";
	if (st.st_nlink > 1)
		return "has a second link";
	if (st.st_uid && st.st_uid != identity->uid && st.st_uid != identity->fsuid)
		return identity->start_ticks ? "belongs to another user" :
					       "is not root's, and the process ended too soon to ask";
	if (st.st_mtim.tv_sec <
	    (clock_nanoseconds(CLOCK_REALTIME) - identity->age - MTIME_SLACK) / NS_PER_SECOND)
		return "is older than the program";
	return NULL;
}

/* Returns the map, open for reading, or -1. It sets *@problem unless there simply is none. */
static int open_map(const char *path, const struct identity *identity, const char **problem)
{
	struct open_how how = {
		.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS,
	};
	int place = syscall(SYS_openat2, identity->root, path, &how, sizeof(how)), fd = -1;
	char again[32];

	if (place < 0) {
		*problem = errno == ENOENT || errno == ENOTDIR ? NULL : "cannot be reached";
		return -1;
	}
	*problem = check_file(place, identity);
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	/* Without O_NONBLOCK, the owner could make this wait by holding a lease. */
	if (!*problem)
		fd = open(again, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (!*problem && fd < 0)
		*problem = "cannot be read";
	close(place);
	return fd;
}

static void set_file(struct jits *jits, struct jit *jit, int fd)
{
	if (jit->fd >= 0)
		close(jit->fd);
	jits->held += (fd >= 0) - (jit->fd >= 0);
	jit->fd = fd;
}

static void forget_map(struct jits *jits, struct jit *jit)
{
	set_file(jits, jit, -1);
	perfmap_clear(&jit->map);
}

/* If the path leads nowhere now, the file that is open stays in use. */
static void find_file(struct jits *jits, struct jit *jit, const struct jit_event *event, uint64_t now)
{
	struct identity identity;
	const char *problem;
	int fd;

	if (!identify(event, now, &identity) && !guess_identity(jit, event->pid, &identity))
		return;
	if (identity.start_ticks != jit->start_ticks && jit->start_ticks)
		forget_map(jits, jit);
	jit->start_ticks = identity.start_ticks;
	if (jit->began)
		identity.age = MIN(identity.age, (int64_t)(now - jit->began));

	snprintf(jit->path, sizeof(jit->path), "/tmp/perf-%u.map", identity.pid);
	fd = open_map(jit->path, &identity, &problem);
	close(identity.root);
	if (fd >= 0) {
		set_file(jits, jit, fd);
	} else if (problem) {
		forget_map(jits, jit);
		warn_once(jits, jit, event->pid, problem);
	}
}

static uint64_t machine_time(const struct jit_event *event)
{
	return clock_nanoseconds(CLOCK_MONOTONIC) - event->clock_offset;
}

static void refresh_map(struct jits *jits, struct jit *jit, const struct jit_event *event)
{
	uint64_t now = machine_time(event);

	jit->fresh_until = now;
	find_file(jits, jit, event, now);
	if (jit->fd < 0)
		return;
	if (perfmap_update(&jit->map, jit->fd) > LONG_READ)
		jit->fresh_until += 5 * (machine_time(event) - now);
	if (jit->map.partial)
		warn_once(jits, jit, event->pid, "is too large, and only its end is used");
	if (jits->held > MAX_HELD)
		set_file(jits, jit, -1);
}

/* The end of a process can go unnoticed, so all are forgotten when there are too many. */
static struct jit *add_jit(struct jits *jits, const struct jit_event *event)
{
	struct jit *jit;

	if (jits->by_pid.count == MAX_PROCESSES)
		jits_free(jits);
	if (!jits->by_pid.count)
		jits->room = MAX_BYTES;
	jit = table_get(&jits->by_pid, event->pid, sizeof(*jit));
	if (jit)
		*jit = (struct jit){ .map.room = &jits->room, .fd = -1, .began = event->began };
	return jit;
}

const struct perfmap_symbol *jits_find(struct jits *jits, const struct jit_event *event,
				       uint64_t address, const char **path)
{
	struct jit *jit = table_find(&jits->by_pid, event->pid) ?: add_jit(jits, event);

	if (!jit)
		return NULL;
	if (event->time >= jit->fresh_until)
		refresh_map(jits, jit, event);
	*path = jit->path;
	return perfmap_find(&jit->map, address);
}

void jits_forget(struct jits *jits, pid_t pid)
{
	struct jit *jit = table_remove(&jits->by_pid, pid);

	if (jit)
		forget_map(jits, jit);
	free(jit);
}

void jits_free(struct jits *jits)
{
	size_t position = 0;
	struct jit *jit;

	while ((jit = table_next(&jits->by_pid, &position)))
		forget_map(jits, jit);
	table_free(&jits->by_pid, free);
}
