/* SPDX-License-Identifier: GPL-2.0-only */
/* A running process: its mappings, its view of the file system, its memory. */
#ifndef TRACECTL_SYMBOLS_PROCESS_H
#define TRACECTL_SYMBOLS_PROCESS_H

#include "symbols/elf/file.h"

struct sym_process {
	pid_t pid;
	pid_t tid;		/* a thread that is alive; the leader may not be */
	int root;		/* its "/" if that is not ours, else -1 */
	DECLARE_VECTOR(struct sym_mapping, mappings);
};

/* maps.c */

/*
 * Parses one line of /proc/PID/maps, which it changes, and into which the path then
 * points. Returns false unless the line maps a file, and with @only_code its code.
 */
bool sym_parse_mapping(char *line, bool only_code, struct sym_mapping *mapping);
bool sym_mapping_is(const struct sym_mapping *mapping, const struct sym_file *file);

/* The path by which @fd was opened, with symbolic links resolved; or @otherwise. */
const char *sym_path_of(struct sym_context *ctx, int fd, const char *otherwise);

/* process.c */
int sym_process_get(struct sym_context *ctx, pid_t pid, struct sym_process **process);

/* The next process of @scope that is alive; @index starts at 0. */
struct sym_process *sym_next_process(struct sym_context *ctx, const struct sym_scope *scope,
				     size_t *index);

/* A scope that lists every process but this one. */
struct sym_scope sym_everybody(struct sym_context *ctx);

/* Opens an entry of its directory in /proc. Else -1 and errno. */
int sym_process_open(const struct sym_process *process, const char *entry);
int sym_process_executable(struct sym_context *ctx, const struct sym_process *process,
			   struct sym_file **file);
int sym_mapped_file(struct sym_context *ctx, const struct sym_process *process,
		    const struct sym_mapping *mapping, struct sym_file **file);
const struct sym_mapping *sym_find_mapping(const struct sym_process *process,
					   const struct sym_file *file);

/* patches.c: the pages of a file's code that differ from it in some process. */
struct sym_patches {
	struct sym_file *file;
	DECLARE_VECTOR(struct sym_patched_page, pages);
};

void sym_find_patches(struct sym_file *file, const struct sym_scope *scope,
		      struct sym_patches *patches);

/* Why the instruction at @offset cannot be probed in the scope, or NULL. */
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

/* The files that @name means in @scope: with NULL, its executable. */
int sym_locate(struct sym_context *ctx, const char *name, const struct sym_scope *scope,
	       struct sym_files *files);

/* search.c: paths for a short name, as seen from @root; NULL if there is none. */
bool sym_short_name_matches(const char *name, const char *path);
const char *sym_search_path(struct sym_context *ctx, int root, const char *name);
const char *sym_search_libraries(struct sym_context *ctx, int root, const char *name);

/* In the directories that @program names itself. */
const char *sym_search_run_path(struct sym_file *program, const char *name);

#endif /* TRACECTL_SYMBOLS_PROCESS_H */
