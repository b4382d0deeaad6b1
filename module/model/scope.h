/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Scopes. A member puts a process, a thread, a cgroup or everything in one
 * session's scope, for a lifetime. Members hang off what they name, so an event
 * never meets a session that does not hold its task.
 *
 * Changed under tl_scope_lock, which batches share with forks and exits.
 */
#ifndef TRACECTL_MODEL_SCOPE_H
#define TRACECTL_MODEL_SCOPE_H

#include <linux/cgroup.h>
#include <linux/hash.h>

#include "model/process.h"
#include "model/session.h"

#define TL_CGROUP_BITS	10

/* What an operation names. */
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
	 * Open calls belong to a lineage, not to a session. A hand-over passes
	 * it on to the new member, and so does a fork.
	 */
	u32 lineage;
	bool conditional;		/* ask tl_member_applies() */
	u8 kind;
	u8 flags;

	struct tl_process *process;
	struct task_struct *thread;	/* no reference: its exit removes us */
	u64 cgroup;
	char *label;
	u64 serial;
	struct tl_session *handed_to;	/* if the batch hands it over */
	struct list_head session_node;
	struct list_head batch_node;	/* stamped, then dead */
	struct rcu_head rcu;
};

struct tl_scopes {
	unsigned int nr_wide;		/* ALL and CGROUP */
	unsigned int nr_cgroups;
	unsigned int nr_following;
	struct hlist_head all;
	struct tl_member __rcu *sole;	/* as in struct tl_process */
	struct hlist_head cgroups[1 << TL_CGROUP_BITS];
};

extern struct tl_scopes tl_scopes;
extern struct list_head tl_stamped_members;

/* A walk over the lists whose members may hold a task. */
struct tl_walk {
	struct task_struct *task;
	struct tl_process *process;
	struct hlist_head *list;
	struct cgroup *cgroup;
};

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

/* Whether anything can hold a task that has @process. */
static __always_inline bool tl_may_be_held(const struct tl_process *process)
{
	return likely(process) || READ_ONCE(tl_scopes.nr_wide);
}

/* Returns false if nothing can hold @task. May come before the generation is read. */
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

/* The first member from @node on that is on the walk, or NULL. */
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
 * The usual case, which needs no walk: one member, and no other, holds a task
 * that was found to have @process. NULL means that a walk must tell.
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

/* These need preemption off. */
#define tl_for_each_candidate(member, walk) \
	for ((member) = tl_walk_first(walk); (member); (member) = tl_walk_next(walk, member))

/* One member for each session that holds the task in generation @gen. */
#define tl_for_each_holder(member, walk, gen)				\
	for ((member) = tl_walk_first(walk);				\
	     ((member) = tl_holder_from(walk, member, gen));		\
	     (member) = tl_walk_next(walk, member))

/* With preemption off. */
const struct tl_member *tl_scope_holder(const struct tl_session *session, struct task_struct *task);
bool tl_scope_has_cgroup_over(struct cgroup *cgroup);

struct tl_site;
bool tl_scope_wants(const struct tl_site *site, struct mm_struct *mm);

/* Under the batch mutex. They return how many members they changed, or an error. */
int tl_scope_attach(struct tl_session *session, const struct tl_selector *selector);
int tl_scope_detach(struct tl_session *session, const struct tl_selector *selector);
int tl_scope_detach_all(struct tl_session *session);
int tl_scope_hand_over(struct tl_session *from, struct tl_session *to, struct pid *pid);
void tl_scopes_settle(void);
bool tl_scopes_reap(void);

/* From the lifecycle tracepoints. */
void tl_scope_fork(struct task_struct *parent, struct task_struct *child);
void tl_scope_exec(struct task_struct *task);
void tl_scope_exit(struct task_struct *task, bool last);

#endif /* TRACECTL_MODEL_SCOPE_H */
