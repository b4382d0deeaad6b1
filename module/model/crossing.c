// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the scopes that a process enters or leaves by a change of its cgroup or name.
 * No member changes then, but the process needs other breakpoints. So those scopes are
 * marked as crossed, for a later batch to refresh. All this needs only RCU.
 */
#include <linux/glob.h>

#include "model/scope.h"

static bool is_within(struct cgroup *cgroup, u64 id)
{
	while (cgroup && cgroup_id(cgroup) != id)
		cgroup = cgroup_parent(cgroup);
	return cgroup;
}

/* Kernel functions are hooked for all processes, so only user sites need a refresh. */
static bool mark_crossed(struct tl_member *member)
{
	if (list_empty(&member->session->uses.list))
		return false;
	WRITE_ONCE(member->session->scope.crossed, true);
	return true;
}

/* Marks the members that hold @inside but not @outside, which may be NULL. */
static bool mark_members_over(struct cgroup *inside, struct cgroup *outside)
{
	struct tl_member *member;
	bool marked = false;

	for (; inside; inside = cgroup_parent(inside)) {
		u64 id = cgroup_id(inside);

		hlist_for_each_entry_rcu_notrace(member, tl_cgroup_bucket(id), node) {
			if (member->cgroup == id && !is_within(outside, id))
				marked |= mark_crossed(member);
		}
	}
	return marked;
}

/* Marks all the members that name a cgroup and do not hold @outside. */
static bool mark_members_beside(struct cgroup *outside)
{
	struct tl_member *member;
	bool marked = false;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(tl_scopes.cgroups); i++) {
		hlist_for_each_entry_rcu_notrace(member, &tl_scopes.cgroups[i], node) {
			if (!is_within(outside, member->cgroup))
				marked |= mark_crossed(member);
		}
	}
	return marked;
}

/*
 * Marks the scopes whose breakpoints have to be refreshed because a task has gone from
 * one cgroup to another, and returns TL_SCOPE_* for what it found. @from is NULL if it
 * is not known. This takes no lock.
 */
unsigned int tl_scope_mark_crossed(struct cgroup *from, struct cgroup *to)
{
	bool left;

	tl_assert_rcu();
	/* A batch adds a site to its session before the uprobe filter asks for the cgroup. */
	smp_mb();
	left = from ? mark_members_over(from, to) : mark_members_beside(to);
	return (mark_members_over(to, from) ? TL_SCOPE_ENTERED : 0) | (left ? TL_SCOPE_LEFT : 0);
}

/* Does the same for a process whose name has changed. */
unsigned int tl_scope_mark_renamed(const char *from, const char *to)
{
	struct tl_member *member;
	unsigned int crossed = 0;

	tl_assert_rcu();
	/* A batch adds a site to its session before the uprobe filter asks for the name. */
	smp_mb();
	hlist_for_each_entry_rcu_notrace(member, &tl_scopes.all, node) {
		bool inside;

		if (member->kind != TRACECTL_SCOPE_COMM)
			continue;
		inside = glob_match(member->label, to);
		if (inside != glob_match(member->label, from) && mark_crossed(member))
			crossed |= inside ? TL_SCOPE_ENTERED : TL_SCOPE_LEFT;
	}
	return crossed;
}

/* Marks every scope that has a glob, and returns whether any needs a refresh. */
bool tl_scope_mark_named(void)
{
	struct tl_member *member;
	bool marked = false;

	tl_assert_rcu();
	hlist_for_each_entry_rcu_notrace(member, &tl_scopes.all, node) {
		if (member->kind == TRACECTL_SCOPE_COMM)
			marked |= mark_crossed(member);
	}
	return marked;
}
