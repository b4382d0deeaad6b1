// SPDX-License-Identifier: GPL-2.0-only
/*
 * The files that a rule's FILE means. What a process runs counts before what is
 * on disk under that name, and its view of the disk before ours.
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

static int add_own_path(struct sym_context *ctx, const char *path, struct sym_files *files)
{
	int fd = sym_open_in(-1, path);

	if (fd < 0)
		return sym_fail(ctx, errno, "cannot open %s: %m", path);
	return add_open_file(ctx, fd, sym_path_of(ctx, fd, path), -1, files);
}

/* Adds nothing if the process has no such file. */
static int add_path_in(struct sym_context *ctx, const struct sym_process *process,
		       const char *path, struct sym_files *files)
{
	int root = path[0] == '/' ? process->root : -1;
	int fd = sym_open_in(root, path);
	const char *real = fd < 0 ? path : sym_path_of(ctx, fd, path);
	const struct sym_mapping *mapping;

	/* A path through /proc/PID/root names one file, whoever maps its namesake. */
	sym_for_each(mapping, &process->mappings) {
		if (strcmp(mapping->path, real) || sym_starts_with(path, "/proc/"))
			continue;
		if (fd >= 0)
			close(fd);
		return add_mapping(ctx, process, mapping, files);
	}
	return fd < 0 ? 0 : add_open_file(ctx, fd, real, root, files);
}

static int by_path(struct sym_context *ctx, const char *path, const struct sym_scope *scope,
		   struct sym_files *files)
{
	const struct sym_process *process;
	size_t index = 0;
	int error = 0;

	while (!error && (process = sym_next_process(ctx, scope, &index)))
		error = add_path_in(ctx, process, path, files);
	return error || files->n ? error : add_own_path(ctx, path, files);
}

/* What the "#!" line of a script runs, looking through env; or NULL. */
static const char *interpreter_of(struct sym_context *ctx, const char *path)
{
	int fd = sym_open_in(-1, path);
	char line[256] = "", *rest, *word;

	if (fd < 0)
		return NULL;
	if (read(fd, line, sizeof(line) - 1) < 0)
		line[0] = '\0';
	close(fd);
	if (!sym_starts_with(line, "#!"))
		return NULL;

	*strchrnul(line, '\n') = '\0';
	word = strtok_r(line + 2, " \t", &rest);
	if (word && !strcmp(basename(word), "env")) {
		do
			word = strtok_r(NULL, " \t", &rest);
		while (word && (*word == '-' || strchr(word, '=')));
	}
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

static int the_executable(struct sym_context *ctx, const struct sym_scope *scope,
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
		return -ESRCH;	/* with the message from the last of them */
	return sym_fail(ctx, EINVAL,
			"there is no process to take the program from; name the FILE, as in u:FILE:NAME");
}

/* A program that was started through a link goes by the link's name. */
static bool is_called(struct sym_context *ctx, const struct sym_process *process, const char *name)
{
	const char *comm = sym_read_all(ctx, sym_process_open(process, "comm"), NULL);

	return comm && sym_starts_with(comm, name) && !strcmp(comm + strlen(name), "\n");
}

static int among_mappings(struct sym_context *ctx, const char *name,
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
	return !found && is_called(ctx, process, name) ? add_executable(ctx, process, files) : 0;
}

/* Where a program, which may be unknown, would find @name. */
static const char *search(struct sym_context *ctx, struct sym_file *program, int root,
			  const char *name)
{
	const char *path = program ? sym_search_run_path(program, name) : NULL;

	return path ?: sym_search_path(ctx, root, name) ?: sym_search_libraries(ctx, root, name);
}

static int for_process(struct sym_context *ctx, const char *name,
		       const struct sym_process *process, struct sym_files *files)
{
	struct sym_file *program;
	const char *path;

	if (sym_process_executable(ctx, process, &program))
		program = NULL;
	path = search(ctx, program, process->root, name);
	return path ? add_path_in(ctx, process, path, files) : 0;
}

static int for_command(struct sym_context *ctx, const char *name, const char *command,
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
	path = search(ctx, program, -1, name);
	return path ? add_own_path(ctx, path, files) : 0;
}

/* One process that cannot be traced, a 32-bit one say, is no reason to fail. */
static void among_all_mappings(struct sym_context *ctx, const char *name, struct sym_files *files)
{
	struct sym_scope everybody = sym_everybody(ctx);
	const struct sym_process *process;
	size_t index = 0;

	while ((process = sym_next_process(ctx, &everybody, &index)))
		among_mappings(ctx, name, process, files);
}

static int by_short_name(struct sym_context *ctx, const char *name,
			 const struct sym_scope *scope, struct sym_files *files)
{
	const struct sym_process *process;
	size_t index = 0;
	int error = 0;

	while (!error && (process = sym_next_process(ctx, scope, &index)))
		error = among_mappings(ctx, name, process, files);
	/* Not mapped yet: it may come by dlopen() or exec. */
	index = 0;
	while (!error && !files->n && (process = sym_next_process(ctx, scope, &index)))
		error = for_process(ctx, name, process, files);
	if (!error && scope->all)
		among_all_mappings(ctx, name, files);
	if (!error && (!files->n || scope->command || scope->all)) {
		size_t mapped = files->n;

		/* What is on disk is for the processes to come. */
		error = for_command(ctx, name, scope->command, files);
		if (mapped)
			return 0;
	}
	if (error || files->n)
		return error;

	if (!access(name, F_OK))
		return by_path(ctx, name, scope, files);
	return sym_fail(ctx, ENOENT, "no file '%s' %sin PATH or among the libraries; give its path",
			name, scope->nr_pids ? "is mapped in the scope, " : "");
}

int sym_locate(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_files *files)
{
	*files = (struct sym_files){ 0 };
	if (!name)
		return the_executable(ctx, scope, files);
	if (!*name)
		return sym_fail(ctx, ENOENT, "the name of the file is empty");
	if (strchr(name, '/'))
		return by_path(ctx, name, scope, files);
	return by_short_name(ctx, name, scope, files);
}
