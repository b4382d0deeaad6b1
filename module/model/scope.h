/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Scopes: which sessions trace which tasks.
 *
 * A session's scope is a set of members. A member names a process, a thread, a
 * cgroup, the processes whose name matches a glob, or everything, and has a
 * lifetime. A session "holds" a task if one of its living members names it. The
 * members for a cgroup, a glob or everything are called wide.
 *
 * Every hit of a hooked kernel function, in any task, must find the sessions
 * that hold that task, and there may be thousands that do not. So members are
 * not found through their session, but hang off what they name: a list in each
 * struct tl_process, one list for everything, and a hash table of cgroups. An
 * event walks its process's list, and only if wide members exist the list for
 * everything and those of its cgroup and the cgroup's ancestors. Usually one
 * member holds the task and no other could. A pointer to that sole member is
 * kept ready, and then there is no walk at all.
 *
 * The members for globs are on the list for everything, and each event compares
 * them with the name of its process's main thread. So nothing has to be kept up
 * to date as processes start or rename themselves.
 *
 * A member on a list may still not apply to the task: it may be for another
 * thread or name, wait for an exec, or share a hash bucket with another cgroup.
 * And a session that holds a task by two members must get each event once. A
 * member for which any of this is possible is marked conditional, and only those
 * cost the event a further check.
 *
 * Members are changed under tl_scope_lock, by batches and also by the
 * tracepoints of fork, exec and exit, which cannot wait for the batch mutex.
 * They are read under RCU or with preemption off.
 */
#ifndef TRACECTL_MODEL_SCOPE_H
#define TRACECTL_MODEL_SCOPE_H

#include <linux/cgroup.h>
#include <linux/hash.h>

#include "model/process.h"
#include "model/session.h"

#define TL_CGROUP_BITS	10

/* A task that changes its cgroup or name may do both, for different sessions. */
#define TL_SCOPE_ENTERED	BIT(0)
#define TL_SCOPE_LEFT		BIT(1)

/* This is what an operation names, to attach, detach or hand over. */
struct tl_selector {
	u32 kind;		/* enum tracectl_scope_kind */
	u32 flags;
	struct pid *pid;
	u64 cgroup;
	char *label;
};

struct tl_member {
	struct hlist_node node;
	struct tl_session *session;
	struct tl_life life;
	/*
	 * An open call is filed under the lineage of the member that saw its
	 * entry, not under a session. A hand-over gives the new member the same
	 * lineage, which is how the call can end in the other session. A fork
	 * passes the lineage on too.
	 */
	u32 lineage;
	bool conditional;		/* tl_member_applies() must be asked */
	u8 kind;
	u8 flags;

	struct tl_process *process;
	struct task_struct *thread;	/* not counted: its exit removes the member */
	u64 cgroup;
	char *label;			/* the path of the cgroup, or the glob */
	u64 serial;
	struct tl_session *handed_to;	/* if the batch hands it over */
	struct list_head session_node;
	struct list_head batch_node;	/* stamped; once dead, to be freed */
	struct rcu_head rcu;
};

struct tl_scopes {
	unsigned int nr_wide;		/* members for everything, a cgroup or a glob */
	unsigned int nr_cgroups;
	unsigned int nr_names;
	unsigned int nr_following;
	struct hlist_head all;
	struct tl_member __rcu *sole;	/* as in struct tl_process */
	struct hlist_head cgroups[1 << TL_CGROUP_BITS];
};

extern struct tl_scopes tl_scopes;
extern struct list_head tl_stamped_members;

/* This is the state of a walk over the lists whose members may hold a task. */
struct tl_walk {
	struct task_struct *task;
	struct tl_process *process;
	struct hlist_head *list;
	struct cgroup *cgroup;
};

bool tl_member_covers(const struct tl_member *member, struct task_struct *task,
		      const struct cgroup *cgroup);
bool tl_member_applies(const struct tl_member *member, struct task_struct *task,
		       const struct cgroup *cgroup, u64 gen);

static __always_inline struct hlist_head *tl_cgroup_bucket(u64 id)
{
	return &tl_scopes.cgroups[hash_64(id, TL_CGROUP_BITS)];
}

static __always_inline struct cgroup *tl_task_cgroup(struct task_struct *task)
{
	return rcu_dereference_raw(task->cgroups)->dfl_cgrp;
}

/*
 * Returns the cgroup that @task, or its @whole_process, is about to leave. That is NULL
 * if other threads may be elsewhere: in a threaded subtree, or because a main thread that
 * has exited is left behind by every move.
 */
static inline struct cgroup *tl_cgroup_before_move(struct task_struct *task, bool whole_process)
{
	struct cgroup *cgroup = tl_task_cgroup(task);
	bool threaded = cgroup->dom_cgrp != cgroup || cgroup->nr_threaded_children;

	return whole_process && (threaded || task->flags & PF_EXITING) ? NULL : cgroup;
}

/* Tells whether any member could hold a task, given its @process, which may be NULL. */
static __always_inline bool tl_may_be_held(const struct tl_process *process)
{
	return likely(process) || READ_ONCE(tl_scopes.nr_wide);
}

/*
 * Starts a walk, and returns false if nothing can hold @task. This may be
 * called before the generation is read.
 */
static __always_inline bool tl_walk_init(struct tl_walk *walk, struct task_struct *task)
{
	walk->task = task;
	walk->process = tl_process_find(task);
	return tl_may_be_held(walk->process);
}

static __always_inline struct hlist_head *tl_walk_next_list(struct tl_walk *walk)
{
	if (likely(!READ_ONCE(tl_scopes.nr_wide)))
		return NULL;
	if (walk->process && walk->list == &walk->process->members)
		return READ_ONCE(walk->process->clients) ? NULL : &tl_scopes.all;
	if (likely(!READ_ONCE(tl_scopes.nr_cgroups)))
		return NULL;

	walk->cgroup = walk->cgroup ? cgroup_parent(walk->cgroup) : tl_task_cgroup(walk->task);
	return walk->cgroup ? tl_cgroup_bucket(cgroup_id(walk->cgroup)) : NULL;
}

/* Returns the member at @node, or else the first of a later list, or NULL at the end. */
static __always_inline struct tl_member *tl_walk_from(struct tl_walk *walk, struct hlist_node *node)
{
	while (!node) {
		walk->list = tl_walk_next_list(walk);
		if (!walk->list)
			return NULL;
		node = rcu_dereference_raw(hlist_first_rcu(walk->list));
	}
	return hlist_entry(node, struct tl_member, node);
}

static __always_inline struct tl_member *tl_walk_first(struct tl_walk *walk)
{
	walk->cgroup = NULL;
	/* A batch since tl_walk_init() may have attached it. */
	if (!walk->process)
		walk->process = tl_process_find(walk->task);
	walk->list = walk->process ? &walk->process->members : &tl_scopes.all;
	return tl_walk_from(walk, rcu_dereference_raw(hlist_first_rcu(walk->list)));
}

static __always_inline struct tl_member *tl_walk_next(struct tl_walk *walk,
						      const struct tl_member *member)
{
	return tl_walk_from(walk, rcu_dereference_raw(hlist_next_rcu(&member->node)));
}

static __always_inline bool tl_member_holds(const struct tl_member *member,
					    const struct tl_walk *walk, u64 gen)
{
	return tl_alive(&member->life, gen) &&
	       (likely(!READ_ONCE(member->conditional)) ||
		tl_member_applies(member, walk->task, walk->cgroup, gen));
}

static __always_inline struct tl_member *tl_holder_from(struct tl_walk *walk,
							struct tl_member *member, u64 gen)
{
	while (member && unlikely(!tl_member_holds(member, walk, gen)))
		member = tl_walk_next(walk, member);
	return member;
}

/*
 * Serves the usual case without a walk: returns the member that holds the
 * current task, if it is the only one that could. @process is what
 * tl_process_find() gave for the task. NULL means that only a walk can tell.
 */
static __always_inline struct tl_member *tl_sole_holder(const struct tl_process *process, u64 gen)
{
	struct tl_member *member = NULL;

	if (likely(process)) {
		if (likely(!READ_ONCE(tl_scopes.nr_wide)))
			member = rcu_dereference_raw(process->sole);
	} else if (!READ_ONCE(tl_scopes.nr_cgroups) && !tl_process_find(current)) {
		member = rcu_dereference_raw(tl_scopes.sole);
	}
	return likely(member && tl_alive(&member->life, gen)) ? member : NULL;
}

/* This visits every member on the lists of a walk, whether or not it holds the task. */
#define tl_for_each_candidate(member, walk) \
	for ((member) = tl_walk_first(walk); (member); (member) = tl_walk_next(walk, member))

/* This visits one member for each session that holds the task in generation @gen. */
#define tl_for_each_holder(member, walk, gen)				\
	for ((member) = tl_walk_first(walk);				\
	     ((member) = tl_holder_from(walk, member, gen));		\
	     (member) = tl_walk_next(walk, member))

/* These need RCU, or preemption off. */
const struct tl_member *tl_scope_holder(const struct tl_session *session, struct task_struct *task);
bool tl_scope_has_cgroup_over(struct cgroup *cgroup);

struct tl_site;
bool tl_scope_covers(const struct tl_site *site, struct mm_struct *mm);
bool tl_is_debugged(struct mm_struct *mm);
bool tl_scope_wants(const struct tl_site *site, struct mm_struct *mm);

/*
 * These need the batch mutex. The first four return how many members they
 * changed, or an error.
 */
int tl_scope_attach(struct tl_session *session, const struct tl_selector *selector);
int tl_scope_detach(struct tl_session *session, const struct tl_selector *selector);
int tl_scope_detach_all(struct tl_session *session);
int tl_scope_hand_over(struct tl_session *from, struct tl_session *to, struct pid *pid);
void tl_scopes_settle(void);
bool tl_scopes_reap(void);

/* The tracepoints in hooks/lifecycle.c call these, with preemption off. */
void tl_scope_fork(struct task_struct *parent, struct task_struct *child);
void tl_scope_exec(struct task_struct *task);
void tl_scope_exit(struct task_struct *task, bool last);

/* These are in crossing.c, and need RCU. */
unsigned int tl_scope_mark_crossed(struct cgroup *from, struct cgroup *to);
unsigned int tl_scope_mark_renamed(const char *from, const char *to);
bool tl_scope_mark_named(void);

#endif /* TRACECTL_MODEL_SCOPE_H */
