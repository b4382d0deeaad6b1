// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the files that the FILE of a rule means.
 *
 * A uprobe is set on an inode, so it must be the very file that the traced processes
 * run. That is often not the one that the name leads to here: a process may be in a
 * container, the file may have been upgraded since it was mapped, and a short name
 * such as "libc" is no path at all. A probe on the wrong file gives no error, only
 * silence. So what a process maps counts before what is on disk under that name, and
 * its view of the disk counts before ours.
 *
 *   no FILE       is the program that the scope runs, which must be a single one.
 *                 For a script it is the interpreter.
 *   a path        is tried among the mappings of each process, then under that
 *                 process's root, and last under ours.
 *   a short name  is tried among the mappings, then where a shell or the loader
 *                 would find it (search.c), and last in the current directory.
 *
 * A name can mean several files, as when two containers each have their own libc.
 */
#include <errno.h>
#include <unistd.h>

#include "symbols/process/process.h"

#define MAX_INTERPRETERS 4

static void add_file(struct sym_files *files, struct sym_file *file)
{
	struct sym_file **known;

	sym_for_each(known, files)
		if (*known == file)
			return;
	sym_append(file->ctx, files, file);
}

static int add_mapping(struct sym_context *ctx, const struct sym_process *process,
		       const struct sym_mapping *mapping, struct sym_files *files)
{
	struct sym_file *file, **known;
	int error;

	sym_for_each(known, files)
		if (mapping->device == (*known)->device && mapping->inode == (*known)->inode)
			return 0;
	error = sym_mapped_file(ctx, process, mapping, &file);
	if (!error)
		add_file(files, file);
	return error;
}

static int add_open_file(struct sym_context *ctx, int fd, const char *path, int root,
			 struct sym_files *files)
{
	struct sym_file *file;
	int error = sym_file_open(ctx, fd, path, root, &file);

	if (!error)
		add_file(files, file);
	return error;
}

/* Adds the file that @path names in our own mount namespace. */
static int add_own_path(struct sym_context *ctx, const char *path, struct sym_files *files)
{
	int fd = sym_open_in(-1, path);

	if (fd < 0)
		return sym_fail(ctx, errno, "cannot open %s: %m", path);
	return add_open_file(ctx, fd, sym_path_of(ctx, fd, path), -1, files);
}

/* Adds the file that @path names for @process, or nothing if it has no such file. */
static int add_path_in(struct sym_context *ctx, const struct sym_process *process,
		       const char *path, struct sym_files *files)
{
	int root = path[0] == '/' ? process->root : -1;
	int fd = sym_open_in(root, path);
	const char *real = fd < 0 ? path : sym_path_of(ctx, fd, path);
	const struct sym_mapping *mapping;

	/*
	 * A path through /proc/PID/root means that one file, even if the process maps
	 * another under the same name.
	 */
	sym_for_each(mapping, &process->mappings) {
		if (strcmp(mapping->path, real) || sym_starts_with(path, "/proc/"))
			continue;
		if (fd >= 0)
			close(fd);
		return add_mapping(ctx, process, mapping, files);
	}
	return fd < 0 ? 0 : add_open_file(ctx, fd, real, root, files);
}

static int locate_by_path(struct sym_context *ctx, const char *path, const struct sym_scope *scope,
			  struct sym_files *files)
{
	const struct sym_process *process;
	size_t index = 0;
	int error = 0;

	while (!error && (process = sym_next_process(ctx, scope, &index)))
		error = add_path_in(ctx, process, path, files);
	return error || files->n ? error : add_own_path(ctx, path, files);
}

const char *sym_parse_interpreter(char *start)
{
	char *rest, *word;

	if (!sym_starts_with(start, "#!"))
		return NULL;
	*strchrnul(start, '\n') = '\0';
	word = strtok_r(start + 2, " \t", &rest);
	if (word && !strcmp(basename(word), "env")) {
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word && (*word == '-' || strchr(word, '=')));
	}
	return word;
}

/* Returns NULL unless @path is a script. */
static const char *interpreter_of(struct sym_context *ctx, const char *path)
{
	int fd = sym_open_in(-1, path);
	char start[256] = "";
	const char *word;

	if (fd < 0)
		return NULL;
	word = read(fd, start, sizeof(start) - 1) > 0 ? sym_parse_interpreter(start) : NULL;
	close(fd);
	return word ? sym_strndup(ctx, word, strlen(word)) : NULL;
}

static int add_command(struct sym_context *ctx, const char *command, struct sym_files *files)
{
	const char *path = NULL;
	int depth;

	for (depth = 0; command && depth <= MAX_INTERPRETERS; depth++) {
		path = strchr(command, '/') ? command : sym_search_path(ctx, -1, command);
		if (!path)
			return sym_fail(ctx, ENOENT, "%s: command not found", command);
		command = interpreter_of(ctx, path);
	}
	return add_own_path(ctx, path, files);
}

static int add_executable(struct sym_context *ctx, const struct sym_process *process,
			  struct sym_files *files)
{
	struct sym_file *file;
	int error = sym_process_executable(ctx, process, &file);

	if (!error)
		add_file(files, file);
	return error;
}

static int locate_executable(struct sym_context *ctx, const struct sym_scope *scope,
			     struct sym_files *files)
{
	const struct sym_process *process;
	size_t index = 0;
	int error = scope->command ? add_command(ctx, scope->command, files) : 0;

	while (!error && (process = sym_next_process(ctx, scope, &index)))
		error = add_executable(ctx, process, files);
	if (error || files->n == 1)
		return error;
	if (files->n)
		return sym_fail(ctx, EINVAL,
				"the scope runs several programs (%s, %s); name the FILE, as in u:FILE:NAME",
				files->v[0]->path, files->v[1]->path);
	if (scope->nr_pids)
		return -ESRCH;	/* all are gone, and the last has left its message */
	return sym_fail(ctx, EINVAL,
			"there is no process to take the program from; name the FILE, as in u:FILE:NAME");
}

/* A program that was started through a link goes by the link's name. */
static bool has_comm(struct sym_context *ctx, const struct sym_process *process, const char *name)
{
	const char *comm = sym_read_all(ctx, sym_process_open(process, "comm"), NULL);

	return comm && sym_starts_with(comm, name) && !strcmp(comm + strlen(name), "\n");
}

static int add_mapped(struct sym_context *ctx, const char *name,
		      const struct sym_process *process, struct sym_files *files)
{
	const struct sym_mapping *mapping;
	bool found = false;
	int error;

	sym_for_each(mapping, &process->mappings) {
		if (!sym_short_name_matches(name, mapping->path))
			continue;
		error = add_mapping(ctx, process, mapping, files);
		if (error)
			return error;
		found = true;
	}
	return !found && has_comm(ctx, process, name) ? add_executable(ctx, process, files) : 0;
}

/* Returns the path at which @program, which may be NULL, would find @name; or NULL. */
static const char *search_on_disk(struct sym_context *ctx, struct sym_file *program, int root,
				  const char *name)
{
	const char *path = program ? sym_search_run_path(program, name) : NULL;

	return path ?: sym_search_path(ctx, root, name) ?: sym_search_libraries(ctx, root, name);
}

static int search_for_process(struct sym_context *ctx, const char *name,
			      const struct sym_process *process, struct sym_files *files)
{
	struct sym_file *program;
	const char *path;

	if (sym_process_executable(ctx, process, &program))
		program = NULL;
	path = search_on_disk(ctx, program, process->root, name);
	return path ? add_path_in(ctx, process, path, files) : 0;
}

static int search_for_command(struct sym_context *ctx, const char *name, const char *command,
			      struct sym_files *files)
{
	struct sym_files programs = { 0 };
	struct sym_file *program;
	const char *path;

	program = command && !add_command(ctx, command, &programs) && programs.n ?
		  programs.v[0] : NULL;
	if (program && (!strcmp(name, basename(command)) ||
			sym_short_name_matches(name, program->path))) {
		add_file(files, program);
		return 0;
	}
	path = search_on_disk(ctx, program, -1, name);
	return path ? add_own_path(ctx, path, files) : 0;
}

/* Errors are ignored, since one process that cannot be traced must not fail the rule. */
static void add_mapped_anywhere(struct sym_context *ctx, const char *name, struct sym_files *files)
{
	struct sym_scope everybody = sym_everybody(ctx);
	const struct sym_process *process;
	size_t index = 0;

	while ((process = sym_next_process(ctx, &everybody, &index)))
		add_mapped(ctx, name, process, files);
}

static int locate_by_short_name(struct sym_context *ctx, const char *name,
				const struct sym_scope *scope, struct sym_files *files)
{
	const struct sym_process *process;
	size_t index = 0;
	int error = 0;

	while (!error && (process = sym_next_process(ctx, scope, &index)))
		error = add_mapped(ctx, name, process, files);
	/* If no process maps the file yet, it may still come by dlopen() or exec. */
	index = 0;
	while (!error && !files->n && (process = sym_next_process(ctx, scope, &index)))
		error = search_for_process(ctx, name, process, files);
	if (!error && scope->all)
		add_mapped_anywhere(ctx, name, files);
	if (!error && (!files->n || scope->command || scope->all)) {
		size_t mapped = files->n;

		/* The processes that have yet to start will map the file that is on disk. */
		error = search_for_command(ctx, name, scope->command, files);
		if (mapped)
			return 0;
	}
	if (error || files->n)
		return error;

	if (!access(name, F_OK))
		return locate_by_path(ctx, name, scope, files);
	return sym_fail(ctx, ENOENT, "no file '%s' %sin PATH or among the libraries; give its path",
			name, scope->nr_pids ? "is mapped in the scope, " : "");
}

int sym_locate(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_files *files)
{
	*files = (struct sym_files){ 0 };
	if (!name)
		return locate_executable(ctx, scope, files);
	if (!*name)
		return sym_fail(ctx, ENOENT, "the name of the file is empty");
	if (strchr(name, '/'))
		return locate_by_path(ctx, name, scope, files);
	return locate_by_short_name(ctx, name, scope, files);
}
