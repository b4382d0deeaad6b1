// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reading a process from /proc, and opening the files that it maps.
 *
 * A context reads the mappings of a process once, so that all rules of a batch see
 * the same state. The process may be in another mount namespace, its main thread may
 * have exited, and its files may have been deleted, so a file is opened through /proc
 * where possible, and by its path only after that.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/process/process.h"

static int open_proc(pid_t tid, const char *entry)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, entry);
	return sym_open_in(-1, path);
}

int sym_process_open(const struct sym_process *process, const char *entry)
{
	return open_proc(process->tid, entry);
}

bool sym_process_has_shadow_stack(struct sym_context *ctx, const struct sym_process *process)
{
	const char *status = sym_read_all(ctx, sym_process_open(process, "status"), NULL);

	return status && strstr(status, "\nx86_Thread_features:\tshstk");
}

/* Returns a thread that still has an address space, which the leader may not; or 0. */
static pid_t live_thread(pid_t pid)
{
	struct dirent *entry;
	char path[64], byte;
	pid_t tid = pid;
	DIR *tasks = NULL;

	for (;;) {
		snprintf(path, sizeof(path), "/proc/%d/exe", tid);
		if (tid && (readlink(path, &byte, 1) > 0 || errno == EACCES))
			break;
		if (!tasks) {
			snprintf(path, sizeof(path), "/proc/%d/task", pid);
			tasks = opendir(path);
		}
		entry = tasks ? readdir(tasks) : NULL;
		tid = entry ? atoi(entry->d_name) : 0;
		if (!entry)
			break;
	}
	if (tasks)
		closedir(tasks);
	return tid;
}

static void close_root(void *root)
{
	close(*(int *)root);
}

/* Returns a number that tells one directory in one mount from any other, or 0. */
static uint64_t directory_identity(const char *path)
{
	struct statx st;

	if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &st))
		return 0;
	return st.stx_mnt_id << 40 ^ st.stx_ino;
}

/*
 * Opens the root directory of a process, or returns -1 if it is the same as ours. The
 * processes of a container share one descriptor, for there may be thousands.
 */
static int open_root(struct sym_context *ctx, const struct sym_process *process)
{
	uint64_t identity = directory_identity(sym_format(ctx, "/proc/%d/root", process->tid));
	int *root = table_find(&ctx->roots, identity);

	if (root)
		return *root;
	root = sym_alloc(ctx, sizeof(*root));
	if (!root || !identity)
		return -1;
	*root = identity == directory_identity("/") ? -1 : sym_process_open(process, "root");
	if (*root >= 0 && !sym_defer(ctx, close_root, root))
		return -1;
	sym_table_put(ctx, &ctx->roots, identity, root);
	return *root;
}

static void add_stubs(struct sym_context *ctx, struct sym_process *process,
		      const struct sym_mapping *mapping)
{
	sym_append(ctx, &process->stubs, (struct sym_span){ mapping->start, mapping->end - 1 });
}

void sym_reread_stubs(struct sym_context *ctx, struct sym_process *process)
{
	char *maps = sym_read_all(ctx, sym_process_open(process, "maps"), NULL), *line;
	struct sym_mapping mapping;

	process->stubs.n = 0;
	while ((line = strsep(&maps, "\n")))
		if (sym_parse_mapping(line, true, &mapping) && sym_maps_stubs(&mapping))
			add_stubs(ctx, process, &mapping);
}

int sym_process_get(struct sym_context *ctx, pid_t pid, struct sym_process **result)
{
	struct sym_process *process = table_find(&ctx->processes, pid);
	struct sym_mapping mapping;
	char *maps, *line;

	*result = process;
	if (process)
		return 0;

	process = sym_alloc(ctx, sizeof(*process));
	if (!process)
		return -ENOMEM;
	process->pid = pid;
	process->tid = pid > 0 ? live_thread(pid) : 0;
	if (!process->tid)
		return sym_fail(ctx, ESRCH, "no such process, or it runs no program: %d", pid);
	maps = sym_read_all(ctx, sym_process_open(process, "maps"), NULL);
	if (!maps)
		return sym_fail(ctx, errno == ENOENT ? ESRCH : errno,
				"cannot read the mappings of process %d: %m", pid);
	while ((line = strsep(&maps, "\n"))) {
		if (!sym_parse_mapping(line, true, &mapping))
			continue;
		if (sym_maps_stubs(&mapping))
			add_stubs(ctx, process, &mapping);
		else
			sym_append(ctx, &process->mappings, mapping);
	}
	process->root = open_root(ctx, process);

	sym_table_put(ctx, &ctx->processes, pid, process);
	*result = process;
	return 0;
}

struct sym_process *sym_next_process(struct sym_context *ctx, const struct sym_scope *scope,
				     size_t *index)
{
	struct sym_process *process;

	while (*index < scope->nr_pids)
		if (!sym_process_get(ctx, scope->pids[(*index)++], &process))
			return process;
	return NULL;
}

struct sym_scope sym_everybody(struct sym_context *ctx)
{
	DECLARE_VECTOR(pid_t, pids) = { 0 };
	DIR *proc = opendir("/proc");
	pid_t self = getpid();
	struct dirent *entry;

	while (proc && (entry = readdir(proc))) {
		pid_t pid = atoi(entry->d_name);

		if (pid > 0 && pid != self)
			sym_append(ctx, &pids, pid);
	}
	if (proc)
		closedir(proc);
	return (struct sym_scope){ .pids = pids.v, .nr_pids = pids.n };
}

int sym_mappings(struct sym_context *ctx, pid_t pid, const struct sym_mapping **mappings,
		 size_t *count)
{
	struct sym_process *process;
	int error = sym_finish(ctx, sym_process_get(ctx, pid, &process));

	if (error)
		return error;
	*mappings = process->mappings.v;
	*count = process->mappings.n;
	return 0;
}

const struct sym_mapping *sym_find_mapping(const struct sym_process *process,
					   const struct sym_file *file)
{
	const struct sym_mapping *mapping;

	sym_for_each(mapping, &process->mappings)
		if (sym_mapping_is(mapping, file))
			return mapping;
	return NULL;
}

static int keep_if_mapped(int fd, const struct sym_mapping *mapping)
{
	if (fd < 0 || sym_has_inode(fd, mapping->inode))
		return fd;
	close(fd);
	return -1;
}

int sym_mapping_open(pid_t pid, const struct sym_mapping *mapping)
{
	pid_t tid = live_thread(pid);
	int fd, root, error;
	char entry[64];

	snprintf(entry, sizeof(entry), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	fd = open_proc(tid, entry);
	if (fd >= 0)
		return fd;
	error = errno;

	/* map_files needs privilege and a live process, so try the other ways to the file. */
	root = open_proc(tid, "root");
	fd = keep_if_mapped(sym_open_in(root, mapping->path), mapping);
	if (root >= 0)
		close(root);
	if (fd < 0)
		fd = keep_if_mapped(open_proc(tid, "exe"), mapping);
	return fd < 0 ? -error : fd;
}

int sym_mapped_file(struct sym_context *ctx, const struct sym_process *process,
		    const struct sym_mapping *mapping, struct sym_file **file)
{
	int fd = sym_mapping_open(process->tid, mapping);

	if (fd < 0)
		return sym_fail(ctx, -fd, "cannot open %s of process %d: %s", mapping->path,
				process->pid, strerror(-fd));
	return sym_file_open(ctx, fd, mapping->path, process->root, file);
}

int sym_process_executable(struct sym_context *ctx, const struct sym_process *process,
			   struct sym_file **file)
{
	int fd = sym_process_open(process, "exe");

	if (fd < 0)
		return sym_fail(ctx, errno, "cannot open the executable of process %d: %m",
				process->pid);
	return sym_file_open(ctx, fd, sym_path_of(ctx, fd, "the executable"), process->root, file);
}
