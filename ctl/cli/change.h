/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A batch that remembers which word asked for each operation, so that messages
 * can point at it. Functions that return int give 0, or EXIT_FAILURE after a
 * message.
 */
#ifndef TRACECTL_CHANGE_H
#define TRACECTL_CHANGE_H

#include "cli/request.h"

struct change_op {
	const struct request *request;
	const char *word;
	const struct tctl_scope_opts *scope;	/* if it has one */
	uint32_t rule_flags;	/* the TCTL_RULE_* that it enables its rule with */
	bool kernel_exits;	/* it enables exits of kernel functions */
};

struct change {
	struct tctl *tctl;
	struct tctl_batch *batch;
	struct change_op *ops;
	size_t nr_ops;
	uint64_t switch_time;	/* what its kretprobes take, in nanoseconds */
	bool quiet;
};

/* A command that changes sessions, and so can also be a line of an apply file. */
struct verb {
	const char *name;
	struct syntax syntax;
	int (*stage)(struct change *change, const struct request *request);
};

extern const struct verb verb_create, verb_enable, verb_disable, verb_attach, verb_detach,
	verb_handover, verb_destroy;

/* Connects to the module. @change must not move, and the requests must outlive it. */
int change_open(struct change *change);
void change_close(struct change *change);

/* Takes the result of a tctl_batch_VERB() that @word asked for. */
int change_add(struct change *change, int op, const struct request *request, const char *word);
int change_add_scope(struct change *change, int op, const struct request *request,
		     const struct request_scope *scope);
int change_commit(struct change *change, unsigned int flags);

/* "12 probes enabled, 1 replaced", in a static buffer; empty if it counts nothing. */
const char *change_describe(const struct tctl_changes *changes);
/* Says what was committed, if a person is watching. */
void change_confirm(struct change *change);

/* Runs a command that is one batch, and returns its exit status. */
int change_run(const struct verb *verb, int argc, char **argv);

#endif /* TRACECTL_CHANGE_H */
