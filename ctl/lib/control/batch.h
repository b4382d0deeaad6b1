/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Batches: any number of changes to sessions, which take effect together or not at
 * all.
 *
 * The caller names functions and files, but the module takes addresses and open
 * descriptors. What a name means depends on the processes in the session's scope,
 * which the same batch may change. And the result, perhaps a hundred thousand sites,
 * does not fit in one netlink message.
 *
 * So adding an operation only checks and copies it (batch.c), and the commit does the
 * work (commit.c). It finds each scope as the batch will leave it (scope.c), and
 * resolves the rules to sites (enable.c, disable.c). The operations go to the module
 * in as many messages as they need (stage.c). The module only stages them, and changes
 * nothing until the last message tells it to commit. After a failure in between, what
 * is staged is discarded. What the batch will not do as it was asked, notes.c tells.
 */
#ifndef LIB_CONTROL_BATCH_H
#define LIB_CONTROL_BATCH_H

#include <string.h>

#include "lib/control/client.h"
#include "lib/control/procs.h"
#include "lib/rule/rule.h"

/* Every pointer in an operation is its own copy. */
struct op {
	enum tracectl_op type;
	char session[TRACECTL_MAX_SESSION + 1];
	char other[TRACECTL_MAX_SESSION + 1];	/* to copy, or to hand over to */
	char *text;				/* the rule, or the scope's path or glob */
	union {
		struct tctl_create_opts create;
		struct tctl_rule_opts rule;
		struct tctl_scope_opts scope;
	};
	char **excludes;
	size_t nr_excludes;
	bool *excludes_used;			/* for each, whether it has matched */
	char **by;				/* ends with NULL, unless it is NULL */
	char *value;
	bool is_span;
	uint64_t pair;				/* of a span */
	enum tracectl_kind closing_kind;	/* of its second side; or else as @kind */
	enum tracectl_kind kind;		/* of the rule, once it has been staged */
	struct sym_result sites;		/* likewise; the batch's symbols own them */
	uint32_t taken_over;			/* see takeover.c */
	uint32_t skipped;			/* sites that were never sent */
	bool reads_tls;				/* a field is a thread-local variable */
	bool by_name;				/* a disable that is retried by name */
	struct tctl_changes changes;
};

struct planned_scope;

struct tctl_batch {
	struct tctl *tctl;
	struct op *ops;
	int nr_ops;
	size_t capacity;

	/* These describe the last commit. */
	struct sym_context *symbols;
	struct planned_scope *scopes;
	struct procs procs;			/* read only if a scope needs them */
	struct tctl_changes total;
	uint64_t commit;			/* its number; 0 if it failed */
	int nr_committed;
	bool after_dry_run;			/* so @symbols is kept for the next */
	bool have_changes;			/* each operation's have been fetched */

	/* These are used only while the batch is being sent. */
	struct nl_msg *message;
	struct nlattr *nest;
	bool staged;
	bool quiet;				/* the notes have been given */
	unsigned int nr_site_notes;		/* that were due, of which only some are given */
};

/* scope.c. Gives the scope of operation @index's session, as the batch will leave it. */
int batch_scope(struct tctl_batch *batch, int index, struct sym_scope *scope);
void batch_note_absent_names(struct tctl_batch *batch);
void batch_forget_scopes(struct tctl_batch *batch);

/*
 * stage.c. An operation is begun, given attributes in batch->message, and ended.
 * Each has room for a rule and a site; for more, ask stage_has_room().
 */
#define STAGE_OP_SIZE 65000

int stage_begin(struct tctl_batch *batch, int index);
bool stage_has_room(const struct tctl_batch *batch, size_t size);
void stage_end(struct tctl_batch *batch);
/* Sends what is left, with TRACECTL_BATCH_* @flags. */
int stage_send(struct tctl_batch *batch, unsigned int flags);
void stage_discard(struct tctl_batch *batch);
void changes_add(struct tctl_changes *sum, const struct reply *reply);

/* batch.c. Parses the rule of @op, as rule_parse() does. */
struct rule *op_parse_rule(const struct op *op);

/* Tells whether @a and @b name spans of one session that have the same second side. */
static inline bool ops_share_closer(const struct op *a, const struct op *b)
{
	return a->is_span && b->is_span && a->pair == b->pair && !strcmp(a->session, b->session);
}

/* enable.c. The query is for one side of a span, and the other function stages both. */
int batch_query(struct tctl_batch *batch, int index, const struct rule *rule,
		struct sym_query *query);
int stage_enable(struct tctl_batch *batch, int index, const struct rule *rule);

/* takeover.c. This sets @taken_over in the operations of a batch that has been sent. */
void batch_count_takeovers(struct tctl_batch *batch);

/* disable.c */
int stage_disable(struct tctl_batch *batch, int index, const struct rule *rule);

#endif /* LIB_CONTROL_BATCH_H */
