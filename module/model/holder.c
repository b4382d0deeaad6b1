// SPDX-License-Identifier: GPL-2.0-only
/*
 * The questions about scopes that are answered without a lock: whether a member
 * applies to a task, and whether a process needs a breakpoint. They need only
 * RCU, or preemption off, and change nothing. The event path asks them in any
 * context.
 */
#include <linux/glob.h>
#include <linux/ptrace.h>

#include "model/file.h"
#include "model/scope.h"
#include "model/site.h"

struct tl_scopes tl_scopes;

static bool process_has_name(const struct task_struct *task, const char *glob)
{
	/* The main thread may be freed once @task has been reaped, even while that still runs. */
	const struct task_struct *leader = pid_alive(task) ? READ_ONCE(task->group_leader) : task;
	char name[TASK_COMM_LEN];

	/* The name can change at any time, but its last byte is always a NUL. */
	memcpy(name, leader->comm, sizeof(name));
	return glob_match(glob, name);
}

/* Tells whether @member, found on a walk that has come to @cgroup, names @task's process. */
bool tl_member_covers(const struct tl_member *member, struct task_struct *task,
		      const struct cgroup *cgroup)
{
	const struct pid_namespace *ns = member->session->pid_ns;

	if (member->process)
		return true;
	if (member->kind == TRACECTL_SCOPE_CGROUP && member->cgroup != cgroup_id(cgroup))
		return false;
	if (member->kind == TRACECTL_SCOPE_COMM && !process_has_name(task, member->label))
		return false;
	/* A session does not trace tasks outside its PID namespace, which it cannot name. */
	return !ns || tl_pid_in(READ_ONCE(task->thread_pid), ns);
}

static bool member_fits(const struct tl_member *member, struct task_struct *task,
			const struct cgroup *cgroup)
{
	return !(READ_ONCE(member->flags) & TRACECTL_SCOPE_ON_EXEC) &&
	       (!member->thread || member->thread == task) && tl_member_covers(member, task, cgroup);
}

static const struct tl_member *first_holder(const struct tl_session *session,
					    struct task_struct *task, u64 gen)
{
	const struct tl_member *member;
	struct tl_walk walk;

	tl_walk_init(&walk, task);
	tl_for_each_candidate(member, &walk) {
		if (member->session == session && tl_alive(&member->life, gen) &&
		    member_fits(member, task, walk.cgroup))
			return member;
	}
	return NULL;
}

/*
 * Tells whether a conditional member holds @task. If a session holds a task by
 * several members, only the first one on the walk counts.
 */
bool tl_member_applies(const struct tl_member *member, struct task_struct *task,
		       const struct cgroup *cgroup, u64 gen)
{
	tl_assert_rcu();
	return member_fits(member, task, cgroup) &&
	       (!READ_ONCE(member->session->scope.overlaps) ||
		first_holder(member->session, task, gen) == member);
}

/* Returns the member by which @session holds @task now, or NULL. */
const struct tl_member *tl_scope_holder(const struct tl_session *session, struct task_struct *task)
{
	tl_assert_rcu();
	return first_holder(session, task, tl_gen());
}

/* Tells whether any member names @cgroup or one of its ancestors. */
bool tl_scope_has_cgroup_over(struct cgroup *cgroup)
{
	const struct tl_member *member;

	tl_assert_rcu();
	for (; cgroup; cgroup = cgroup_parent(cgroup)) {
		u64 id = cgroup_id(cgroup);

		hlist_for_each_entry_rcu_notrace(member, tl_cgroup_bucket(id), node) {
			if (member->cgroup == id)
				return true;
		}
	}
	return false;
}

static bool owner_wants_site(const struct tl_site *site, struct task_struct *owner)
{
	unsigned int state = READ_ONCE(owner->__state);
	const struct tl_member *member;
	struct tl_walk walk;
	u64 gen = tl_gen();

	/*
	 * This is a fork that failed, and its signal_struct is freed without
	 * waiting for RCU.
	 */
	if (state & TASK_DEAD)
		return false;
	/*
	 * A new task has not inherited its members yet, and would miss the
	 * batch that is asking. So it gets the breakpoint if it could inherit
	 * any.
	 */
	if (state & TASK_NEW)
		return READ_ONCE(tl_scopes.nr_following) || READ_ONCE(tl_scopes.nr_wide);

	if (!tl_walk_init(&walk, owner))
		return false;
	tl_for_each_candidate(member, &walk) {
		if (READ_ONCE(member->life.dead) > gen &&
		    tl_member_covers(member, owner, walk.cgroup) &&
		    tl_site_used_by(site, &member->session->uses))
			return true;
	}
	return false;
}

/*
 * Tells whether a session that uses @site holds the process of @mm, now or after the batch
 * being prepared. The kernel may ask under mmap_lock, so this takes no lock.
 */
bool tl_scope_covers(const struct tl_site *site, struct mm_struct *mm)
{
	struct task_struct *owner;
	bool covers;

	rcu_read_lock();
	owner = rcu_dereference(mm->owner);
	covers = owner && owner_wants_site(site, owner);
	rcu_read_unlock();
	return covers;
}

/*
 * Tells whether a debugger has the process of @mm. gdb, lldb, delve and ltrace use
 * PTRACE_ATTACH or PTRACE_TRACEME. strace, which sets no breakpoints, uses PTRACE_SEIZE.
 */
bool tl_is_debugged(struct mm_struct *mm)
{
	struct task_struct *owner;
	unsigned int flags;

	rcu_read_lock();
	owner = rcu_dereference(mm->owner);
	flags = owner ? READ_ONCE(owner->ptrace) : 0;
	rcu_read_unlock();
	return flags && !(flags & PT_SEIZED);
}

/* Tells whether @mm may keep the breakpoint or the jump of @site. */
bool tl_scope_wants(const struct tl_site *site, struct mm_struct *mm)
{
	bool wants;

	/* A handler can outlive its site's file, but then no session uses the site. */
	rcu_read_lock();
	wants = tl_scope_covers(site, mm) && !tl_file_is_rewritten(site->file) && !tl_is_debugged(mm);
	rcu_read_unlock();
	return wants;
}
