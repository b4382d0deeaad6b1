// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the children that processes have already. Whoever attaches to a server with
 * --follow mostly wants its workers, and would otherwise get an empty trace and no reason.
 */
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "cli/family.h"

/* So many PIDs are named; the rest are counted. */
#define MAX_NAMED 16

struct birth {
	pid_t pid, parent;
};

/* An apply file may attach many times, so /proc is read only once. */
static struct birth *births;
static size_t nr_births;

/* Returns 0 for a process that has ended. */
static pid_t parent_of(pid_t pid)
{
	char path[32], line[256], *name_end, state;
	pid_t parent;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return 0;
	line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
	fclose(file);
	name_end = strrchr(line, ')');
	if (!name_end || sscanf(name_end, ") %c %d", &state, &parent) != 2 || state == 'Z')
		return 0;
	return parent;
}

static void read_births(void)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc)
		return;
	while ((entry = readdir(proc))) {
		pid_t pid = atoi(entry->d_name);

		if (pid <= 0 || pid == getpid())
			continue;
		births = cli_grow(births, nr_births, sizeof(*births));
		births[nr_births++] = (struct birth){ pid, parent_of(pid) };
	}
	closedir(proc);
}

static bool names_process(const struct request *request, pid_t pid)
{
	for (size_t i = 0; pid && i < request->nr_scopes; i++)
		if (request->scopes[i].opts.pid == pid)
			return true;
	return false;
}

/* A command that is yet to be run has no children, and -a holds them all. */
static bool names_running_processes(const struct request *request)
{
	bool any = false;

	for (size_t i = 0; i < request->nr_scopes; i++) {
		const struct tctl_scope_opts *scope = &request->scopes[i].opts;

		if (scope->kind == TCTL_SCOPE_ALL)
			return false;
		any |= scope->pid && !(scope->flags & TCTL_SCOPE_ON_EXEC);
	}
	return any;
}

void family_note_children(const struct request *request)
{
	char list[MAX_NAMED * 12] = "";
	size_t count = 0, used = 0;

	if (!names_running_processes(request))
		return;
	if (!births)
		read_births();
	for (const struct birth *birth = births; birth < births + nr_births; birth++) {
		if (!names_process(request, birth->parent) || names_process(request, birth->pid))
			continue;
		if (count++ < MAX_NAMED)
			used += sprintf(list + used, "%s%d", used ? "," : "", birth->pid);
	}
	if (count)
		cli_note("unlike --children, --follow takes only new children, and %zu exist%s already; add -p %s%s",
			 count, count == 1 ? "s" : "", list, count > MAX_NAMED ? ",..." : "");
}
