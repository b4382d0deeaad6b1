/* SPDX-License-Identifier: GPL-2.0-only */
/* A command's arguments, from the command line or from a line of an apply file. */
#ifndef TRACECTL_REQUEST_H
#define TRACECTL_REQUEST_H

#include <tracectl.h>

#include "cli/cli.h"
#include "output/output.h"

/* The options that a command takes. */
enum {
	TAKES_PID	= 1 << 0,
	TAKES_PLACES	= 1 << 1,	/* the scopes but -p, and --children */
	TAKES_FOLLOW	= 1 << 2,
	TAKES_EXCLUDE	= 1 << 3,
	TAKES_FILTERS	= 1 << 4,
	TAKES_STACK	= 1 << 5,
	TAKES_BUFFER	= 1 << 6,
	TAKES_LIKE	= 1 << 7,
	TAKES_EVENTS	= 1 << 8,	/* --format text|tree|json */
	TAKES_TABLE	= 1 << 9,	/* --format text|json */
	TAKES_FILE	= 1 << 10,
	TAKES_DURATION	= 1 << 11,
	TAKES_STAT	= 1 << 12,
	TAKES_DRAIN	= 1 << 13,
	TAKES_DRY_RUN	= 1 << 14,
	TAKES_VERBOSE	= 1 << 15,
	TAKES_COMMAND	= 1 << 16,
	TAKES_OUTPUT	= 1 << 17,	/* -o, for what would go to stdout */
	TAKES_COUNTING	= 1 << 18,	/* --stat, --by and --value */
	TAKES_OPEN	= 1 << 19,
	TAKES_TRIGGER	= 1 << 20,
	TAKES_WAIT	= 1 << 21,
	TAKES_COUNT	= 1 << 22,
	TAKES_ROTATION	= 1 << 23,

	TAKES_SCOPE	= TAKES_PID | TAKES_PLACES | TAKES_FOLLOW,
	TAKES_ONE_OFF	= TAKES_SCOPE | TAKES_EXCLUDE | TAKES_FILTERS | TAKES_DURATION |
			  TAKES_COMMAND,
};

#define MAX_NAMES 2

#define NEEDS_RULE	"a rule, such as k:vfs_read or u:libc:open"
#define NEEDS_SCOPE	"-p PID, --tid TID, --comm GLOB, --unit NAME, --cgroup PATH or -a"

struct syntax {
	unsigned int takes;
	const char *names[MAX_NAMES];	/* what its first words are, for messages */
	bool names_optional;
	const char *rules;		/* what the other words are, if it needs any */
	const char *scope;		/* how to give a scope, if it needs one */
	bool needs_file;
};

struct request_scope {
	struct tctl_scope_opts opts;
	const char *word;
};

/* The strings of a request point into argv, except for its keys. */
struct request {
	const char *verb;
	const char *names[MAX_NAMES];
	const char **rules;
	size_t nr_rules;
	const char **roots;		/* the rules of --under */
	size_t nr_roots;
	const char **triggers;		/* the rules of --snapshot-on */
	size_t nr_triggers;
	const char **keys;		/* of --by */
	size_t nr_keys;
	const char *session;		/* whose counts stat shows, in place of a run of its own */
	struct request_scope *scopes;
	size_t nr_scopes;
	bool follow, children;
	const char **excludes;
	size_t nr_excludes;
	struct tctl_rule_opts rule;
	struct tctl_create_opts create;
	char **command;			/* what follows "--", or NULL */
	const char *format;		/* NULL if none was given */
	const char *file;		/* a trace file */
	const char *output;		/* takes the place of stdout */
	uint64_t duration;
	uint64_t interval;
	struct stat_options stat;
	uint64_t max_size;
	uint32_t max_files;
	uint32_t count;			/* of snapshots; 0 if none was given */
	bool zstd, drain, dry_run, verbose, open, fold, wait;
};

/* Returns 0, or EXIT_USAGE after a message. Either way, call request_free(). */
int request_parse(struct request *request, const struct syntax *syntax, int argc, char **argv);
void request_free(struct request *request);

void request_add_scope(struct request *request, struct tctl_scope_opts opts, const char *word);
bool request_wants_json(const struct request *request);

static inline bool request_has_rules(const struct request *request)
{
	return request->nr_rules || request->nr_roots || request->nr_triggers;
}

/* Connects to the module and calls @run. Returns the exit status. */
int request_connect(const struct request *request,
		    int (*run)(struct tctl *tctl, const struct request *request));
/* The same, for a request that it parses first. */
int request_run(const struct syntax *syntax, int argc, char **argv,
		int (*run)(struct tctl *tctl, const struct request *request));

/* The index is an enum tctl_on_full, less TCTL_FULL_DROP. */
extern const char *const on_full_names[];

#endif /* TRACECTL_REQUEST_H */
