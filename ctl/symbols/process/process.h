/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Running processes: their mappings, their view of the file system, and their memory.
 *
 * This folder reads /proc and the file system, and never changes or stops a process.
 * A process may exit at any moment, which is an error only if nothing else is left in
 * the scope.
 */
#ifndef TRACECTL_SYMBOLS_PROCESS_H
#define TRACECTL_SYMBOLS_PROCESS_H

#include "symbols/elf/file.h"

struct sym_process {
	pid_t pid;
	pid_t tid;		/* a thread that is alive; the leader may not be */
	int root;		/* its "/" if that is not ours, else -1 */
	DECLARE_VECTOR(struct sym_mapping, mappings);
	DECLARE_VECTOR(struct sym_span, stubs);	/* where the module's jumps lead */
};

/* maps.c */

/*
 * Parses one line of /proc/PID/maps, which it changes, and into which the path then
 * points. Returns false unless the line maps a file, and with @only_code its code.
 */
bool sym_parse_mapping(char *line, bool only_code, struct sym_mapping *mapping);
bool sym_mapping_is(const struct sym_mapping *mapping, const struct sym_file *file);

/* Returns the path of the open file @fd, with symbolic links resolved, or @otherwise. */
const char *sym_path_of(struct sym_context *ctx, int fd, const char *otherwise);

/* process.c */

/* Reads the mappings of @pid, or gives them as the context first read them. */
int sym_process_get(struct sym_context *ctx, pid_t pid, struct sym_process **process);

/* Reads @stubs again, as the module may have mapped more. */
void sym_reread_stubs(struct sym_context *ctx, struct sym_process *process);

/* Returns the next process of @scope that is alive, or NULL. *@index starts at 0. */
struct sym_process *sym_next_process(struct sym_context *ctx, const struct sym_scope *scope,
				     size_t *index);

/* Returns a scope that lists every process but this one. */
struct sym_scope sym_everybody(struct sym_context *ctx);

/* Opens a file in the process's directory in /proc. It fails as open() does. */
int sym_process_open(const struct sym_process *process, const char *entry);

bool sym_process_has_shadow_stack(struct sym_context *ctx, const struct sym_process *process);

/* These open the very file that the process runs or maps, even if it was deleted. */
int sym_process_executable(struct sym_context *ctx, const struct sym_process *process,
			   struct sym_file **file);
int sym_mapped_file(struct sym_context *ctx, const struct sym_process *process,
		    const struct sym_mapping *mapping, struct sym_file **file);

/* Returns the first mapping of the code of @file, or NULL. */
const struct sym_mapping *sym_find_mapping(const struct sym_process *process,
					   const struct sym_file *file);

/* patches.c: what the processes of a scope have that makes some probes in a file unsafe. */
struct sym_patches {
	struct sym_file *file;
	const struct sym_scope *scope;
	bool loaded;		/* the first check looks for the pages */
	pid_t shadowed;		/* a process that maps the file and has a shadow stack, or 0 */
	DECLARE_VECTOR(struct sym_patched_page, pages);
};

/* Returns why the instruction at @offset cannot be probed in the scope, or NULL. */
const char *sym_check_patches(struct sym_patches *patches, uint64_t offset);

/* ifunc.c */
#define SYM_MAX_IMPLEMENTATIONS 32

struct sym_implementations {
	uint64_t v[SYM_MAX_IMPLEMENTATIONS];
	size_t n;
};

/*
 * Finds the implementations that the processes in @scope have chosen. If that is
 * not known for them all, or with @every, it adds each that the resolver could
 * choose. Returns NULL, or why the IFUNC cannot be probed.
 */
const char *sym_find_implementations(struct sym_file *file, uint64_t resolver,
				     const struct sym_scope *scope, bool every,
				     struct sym_implementations *found);

/* locate.c */
struct sym_files {
	struct sym_file **v;
	size_t n, room;
};

/*
 * Returns the program that the "#!" line at the @start of a script runs, looking through env;
 * or NULL. It changes @start, and points into it.
 */
const char *sym_parse_interpreter(char *start);

/* Finds the files that @name means in @scope. NULL means the scope's executable. */
int sym_locate(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_files *files);

/* survey.c */
struct sym_surveyed_file {
	struct sym_patches patches;	/* this also tells the file */
	pid_t deleted_in;		/* a process that runs it though it is off the disk, or 0 */
};

struct sym_survey {
	struct sym_surveyed_file *v;
	size_t n, room;
};

/* This is sym_locate() for a rule. It costs little if an earlier rule has asked the same. */
int sym_survey(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_survey *survey);

/* search.c */
bool sym_short_name_matches(const char *name, const char *path);

/* These return the path of a program or a library as seen from @root, or NULL. */
const char *sym_search_path(struct sym_context *ctx, int root, const char *name);
const char *sym_search_libraries(struct sym_context *ctx, int root, const char *name);

/* Searches the directories that @program itself names, in DT_RUNPATH or DT_RPATH. */
const char *sym_search_run_path(struct sym_file *program, const char *name);

#endif /* TRACECTL_SYMBOLS_PROCESS_H */
