/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * ctl/symbols turns names into places that can be hooked, and addresses back into
 * names. ELF, DWARF, BTF and the kernel's symbol lists are parsed here and nowhere
 * else, except that lib/unwind reads call frame information itself. Nothing here
 * prints, exits or talks to the module.
 *
 * A context caches the files and lists that it has read, and owns all that it
 * hands out, descriptors included, until it is freed. Use one for a batch, from
 * one thread. Functions that return int give 0 or a negative errno, and then
 * sym_error() has one line for the user.
 *
 * This header and values.h are all that the rest of ctl/ uses. Behind them are these
 * folders, each of which uses only those that are listed after it:
 *
 *   resolve/   queries to sites, listings, and why a rule stayed silent
 *   process/   running processes: mappings, memory, and the file that a name means
 *   kernel/    the running kernel's lists of functions
 *   arch/      machine code and calling conventions, behind arch/arch.h
 *   types/     prototypes, types, variables and lines, from DWARF and BTF
 *   elf/       one ELF file and its tables
 *   base/      the context and its memory, and the matching of names
 *
 * arch/machine.h stands outside that order: it holds only constants of the
 * processor, and any folder may include it.
 */
#ifndef TRACECTL_SYMBOLS_H
#define TRACECTL_SYMBOLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "../../uapi/jump.h"
#include "../../uapi/netlink.h"
#include "../../uapi/rule.h"

struct sym_context;
struct sym_file;

/* Returns NULL if memory is short. A context reads nothing until it is asked something. */
struct sym_context *sym_context_new(void);
void sym_context_free(struct sym_context *ctx);
/* Takes the pages of the open files out of this process's memory. The context stays usable. */
void sym_context_release_pages(struct sym_context *ctx);
/* Frees the BTF and the decompressed DWARF, which are read again if they are needed. */
void sym_forget_types(struct sym_context *ctx);
const char *sym_error(const struct sym_context *ctx);

/* A scope is the processes whose view of the file system and whose mappings count. */
struct sym_scope {
	const pid_t *pids;	/* processes or threads; dead ones are ignored */
	size_t nr_pids;
	const char *command;	/* about to be run, as given to execvp() */
	bool all;		/* it also holds processes that are not listed */
};

#define SYM_ENTRY_ONLY	(1 << 0)
#define SYM_URETPROBE	(1 << 1)
#define SYM_PROTOTYPE	(1 << 2)	/* the rule says (*) */
#define SYM_LOCATE	(1 << 3)	/* only names and addresses are wanted, to disable a rule */
#define SYM_RESULT	(1 << 4)	/* the type of the result is wanted */
#define SYM_VALUES	(1 << 5)	/* values.h will be asked; no two sites then share @args */

/* A query is the part of a rule that says where to probe. */
struct sym_query {
	enum tracectl_kind kind;
	unsigned int flags;		/* SYM_* */
	const char *file;		/* FILE or MODULE; NULL if not given */
	const char *provider;		/* of a marker; or the source of a line */
	const char *name;		/* NULL: the function at @address */
	bool provider_literal;		/* it was quoted, so it is no glob */
	bool name_literal;
	uint64_t address;		/* as nm prints it */
	const char *const *excludes;	/* globs */
	size_t nr_excludes;
	bool *excludes_used;		/* unless NULL, set for each one that matches a name */
	struct sym_scope scope;
};

/* This says where a site keeps its arguments and its result. */
struct sym_args;

enum sym_place {
	SYM_AT_INSTRUCTION,		/* any that a rule gave by its address */
	SYM_AT_ENTRY,
	SYM_AT_MARKER,
};

struct sym_site {
	const char *name;		/* of a marker, PROVIDER:NAME */
	uint64_t address;		/* A_ADDRESS; the same under all options */
	uint64_t semaphore;		/* A_SEMAPHORE, or 0 */
	uint32_t flags;			/* TRACECTL_SITE_* */
	uint32_t nr_exits;
	const struct tracectl_exit *exits;
	const struct sym_args *args;
	/* These two are for sym_plan_windows(). */
	enum sym_place place;
	uint32_t clear_size;		/* as in struct sym_entry_point */
};

/*
 * A target is the sites in one file or kernel module. No address is there twice.
 * Sites with the same @args pointer are adjacent, and can share one compiled rule.
 */
struct sym_target {
	int fd;				/* -1 for the kernel */
	const char *path;		/* or the module; NULL for the kernel proper */
	const struct sym_site *sites;
	size_t nr_sites;
	struct sym_file *file;		/* NULL for the kernel */
};

struct sym_result {
	const struct sym_target *targets;
	size_t nr_targets;
	const char *const *notes;	/* lines for the user: what was skipped */
	size_t nr_notes;
};

/* On success there is at least one site. -ENOENT means no such file, or no match. */
int sym_resolve(struct sym_context *ctx, const struct sym_query *query,
		struct sym_result *result);

/*
 * Finds the entries of the functions, such as longjmp(), by which the processes of @scope
 * can leave a call of the user functions @roots. There may be none. No site has exits.
 */
int sym_resolve_unwinders(struct sym_context *ctx, const struct sym_scope *scope,
			  const struct sym_result *roots, struct sym_result *result);

/*
 * A context remembers which files a name means in a scope, and what its processes have
 * rewritten in them. This makes the next queries look again.
 */
void sym_forget_surveys(struct sym_context *ctx);

/* The size of a window has eight bits, and one that is only a reason is just a header. */
#define SYM_MAX_WINDOW_SIZE	UINT8_MAX
#define SYM_WINDOWS_ROOM(exits)	(SYM_MAX_WINDOW_SIZE + (exits) * sizeof(struct tracectl_window))

/*
 * Writes the A_WINDOWS of a user site to @buffer, and returns their size. @room is at
 * least SYM_WINDOWS_ROOM(nr_exits). Exits for whose windows it is too small stay traps.
 */
size_t sym_plan_windows(const struct sym_target *target, const struct sym_site *site, void *buffer,
			size_t room);

/*
 * These overwrite @field with the place of a value and its default type: s64,
 * f64 if @floating, or what a marker's note says. The name is left empty. A
 * value that cannot be found has TRACECTL_REG_UNKNOWN as its base.
 *
 * @n counts from 1; in a function, @floating counts the floating-point
 * registers instead. They return false if there can be no such value.
 */
bool sym_arg(const struct sym_args *args, unsigned int n, bool floating,
	     struct tracectl_field *field);
bool sym_ret(const struct sym_args *args, bool floating,
	     struct tracectl_field *field);

/*
 * Makes @field unreadable if the function changes what it reads before the probe is
 * reached. It then returns the obstacle, and otherwise NULL.
 */
const char *sym_forget_changed(const struct sym_args *args, struct tracectl_field *field);

/*
 * Gives the fields that (*) stands for, complete with names and types: all arguments
 * of a marker, or with SYM_PROTOTYPE the parameters of a function. A function whose
 * prototype is unknown is an error if the rule named it, and has no fields if a glob
 * matched it.
 */
size_t sym_params(const struct sym_args *args,
		  const struct tracectl_field **fields);

/*
 * An obstacle is a static string that says why a value is null, worded to follow "x is
 * null in f: ". These give that of an argN, and that of a field from sym_params().
 * A marker has none.
 */
const char *sym_arg_obstacle(const struct sym_args *args);
const char *sym_param_obstacle(const struct sym_args *args, size_t index);

/* These return NULL, or a static remark on what (*) leaves out, and on what argN means. */
const char *sym_params_remark(const struct sym_args *args);
const char *sym_arg_remark(const struct sym_args *args);

/* This is what a function's prototype says of its result. */
struct sym_returned {
	enum {
		SYM_RETURNS_UNKNOWN,	/* there is no prototype, or it was not asked for */
		SYM_RETURNS_NOTHING,
		SYM_RETURNS_UNREADABLE,
		SYM_RETURNS_VALUE,
	} kind;
	const char *obstacle;		/* of NOTHING and UNREADABLE */
	/* It is named "ret" and has AT_EXIT. Only for a VALUE is its base not UNKNOWN. */
	struct tracectl_field field;
};

/* The prototype is read under SYM_RESULT or SYM_PROTOTYPE. */
const struct sym_returned *sym_returned(const struct sym_args *args);

/*
 * Returns one line on why a rule may have given no event, or NULL if there is nothing
 * to say beyond that it was not called. The context that resolved the rule gives the
 * best answer, as it remembers processes that have since exited.
 */
const char *sym_explain_silence(struct sym_context *ctx,
				const struct sym_query *query);

/* An entry is one line of "tracectl list". It is valid only during the callback. */
struct sym_entry {
	enum tracectl_kind kind;
	const char *file;		/* or module; NULL for the kernel proper */
	const char *provider;		/* of a marker; or the source of a line */
	const char *name;		/* demangled; or the number of a line */
	const char *function;		/* that a line is in */
	const char *symbol;		/* as in the file, if that differs */
	const char *prototype;		/* or a marker's operands, a line's variables, or NULL */
	const char *sled;		/* "xray", "patchable" or NULL */
	const char *refusal;		/* why it cannot be probed, or NULL */
	uint64_t address;		/* as nm prints it; 0 if hidden */
	uint64_t size;
	uint64_t semaphore;		/* as nm prints it, or 0 */
	enum tracectl_trap_reason no_jump;	/* why the entry or marker stays a trap */
	bool ifunc;
};

/* A result other than 0 ends the listing, which then returns it. */
typedef int (*sym_list_fn)(const struct sym_entry *entry, void *data);

/* @pattern is a glob, or NULL for everything. */
int sym_list_file(struct sym_context *ctx, const char *file,
		  const char *pattern, sym_list_fn fn, void *data);
int sym_list_process(struct sym_context *ctx, pid_t pid, const char *pattern,
		     sym_list_fn fn, void *data);
int sym_list_kernel(struct sym_context *ctx, const char *pattern,
		    sym_list_fn fn, void *data);

/* Lists the lines of the functions that match, in @file or if that is NULL in the process. */
int sym_list_lines(struct sym_context *ctx, const char *file, pid_t pid, const char *pattern,
		   sym_list_fn fn, void *data);

/* This is an executable mapping of a file in a process. */
struct sym_mapping {
	uint64_t start, end;
	uint64_t offset;		/* of @start in the file */
	dev_t device;
	ino_t inode;
	const char *path;		/* in the process's own namespace */
	bool deleted;			/* or replaced */
	bool shared;
};

/* Gives them in order of address, as the context first read them. -ESRCH means @pid is gone. */
int sym_mappings(struct sym_context *ctx, pid_t pid,
		 const struct sym_mapping **mappings, size_t *count);

/* Returns whether @mapping is no file, but holds the stubs that the module's jumps lead to. */
bool sym_maps_stubs(const struct sym_mapping *mapping);

/* Opens the very file that is mapped. Returns a descriptor for the caller to close, or -errno. */
int sym_mapping_open(pid_t pid, const struct sym_mapping *mapping);

/* Whether @inode, as a mapping gives it, is that of the open file. */
bool sym_has_inode(int fd, ino_t inode);

/* This names the function that an address lies in. */
struct sym_name {
	const char *name;		/* demangled, without parameters */
	const char *module;		/* of the kernel, or NULL */
	uint64_t offset;		/* from its start */
};

/* Returns false if no function holds @address. The first call reads /proc/kallsyms. */
bool sym_kernel_name(struct sym_context *ctx, uint64_t address,
		     struct sym_name *name);

/* Takes a copy of @fd; @path helps to find debug files. Returns NULL on error. */
struct sym_file *sym_file_from_fd(struct sym_context *ctx, int fd,
				  const char *path);

/* @offset is in the file. Returns false if no symbol covers it. */
bool sym_file_name(struct sym_file *file, uint64_t offset,
		   struct sym_name *name);

/* Returns the C++ or Rust name for a mangled one, which the caller frees; or NULL. */
char *sym_demangle(const char *symbol, bool parameters);

#endif /* TRACECTL_SYMBOLS_H */
