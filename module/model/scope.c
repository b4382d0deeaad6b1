// SPDX-License-Identifier: GPL-2.0-only
/*
 * Changing scopes, by batches and as tasks fork, exec and exit. scope.h
 * explains how members are kept.
 *
 * A batch stamps the members that it adds and removes, and settles them after
 * its commit or its failure. It holds tl_scope_lock only for one operation at a
 * time, so processes fork and exit in between. A fork copies the parent's
 * members together with their stamps, and so a child born during a batch shares
 * its parent's fate. An exit removes the task's members at once, stamped or
 * not.
 *
 * Members are changed under tl_scope_lock, a spinlock, and so are allocated
 * atomically.
 */
#include <linux/slab.h>

#include "model/scope.h"

LIST_HEAD(tl_stamped_members);

/*
 * These do the job of a struct tl_reclaim, whose lists cannot be used here: an
 * exit may take a member off them at any time, so they are walked only under
 * the lock.
 */
static LIST_HEAD(dead);
static LIST_HEAD(to_unlink);
static u64 last_serial;

/* Returns the list on which events find @member. */
static struct hlist_head *member_list(const struct tl_member *member)
{
	if (member->process)
		return &member->process->members;
	if (member->kind == TRACECTL_SCOPE_CGROUP)
		return tl_cgroup_bucket(member->cgroup);
	return &tl_scopes.all;
}

/* Updates the pointer to the sole member, after a change to the list of @member. */
static void update_sole(const struct tl_member *member)
{
	struct hlist_head *list = member_list(member);
	struct tl_member *first = hlist_entry_safe(list->first, struct tl_member, node);

	if (first && (first->node.next || first->conditional))
		first = NULL;
	if (member->process)
		rcu_assign_pointer(member->process->sole, first);
	else if (list == &tl_scopes.all)
		rcu_assign_pointer(tl_scopes.sole, first);
}

static void update_conditional(struct tl_member *member)
{
	lockdep_assert_held(&tl_scope_lock);
	WRITE_ONCE(member->conditional,
		   member->session->scope.overlaps || member->thread ||
		   member->flags & TRACECTL_SCOPE_ON_EXEC ||
		   member->kind == TRACECTL_SCOPE_CGROUP || member->kind == TRACECTL_SCOPE_COMM ||
		   (member->kind == TRACECTL_SCOPE_ALL && member->session->pid_ns));
	update_sole(member);
}

static void count_member(const struct tl_member *member, int delta)
{
	if (!member->process)
		WRITE_ONCE(tl_scopes.nr_wide, tl_scopes.nr_wide + delta);
	if (member->kind == TRACECTL_SCOPE_CGROUP)
		WRITE_ONCE(tl_scopes.nr_cgroups, tl_scopes.nr_cgroups + delta);
	if (member->kind == TRACECTL_SCOPE_COMM)
		WRITE_ONCE(tl_scopes.nr_names, tl_scopes.nr_names + delta);
	if (member->flags & TRACECTL_SCOPE_FOLLOW)
		WRITE_ONCE(tl_scopes.nr_following, tl_scopes.nr_following + delta);
}

static void stamp_member(struct tl_member *member)
{
	lockdep_assert_held(&tl_scope_lock);
	if (list_empty(&member->batch_node))
		list_add_tail(&member->batch_node, &tl_stamped_members);
}

/* Notes that two members of @session may hold one task, which makes all of them conditional. */
static void allow_overlaps(struct tl_session *session)
{
	struct tl_member *member;

	if (session->scope.overlaps)
		return;
	WRITE_ONCE(session->scope.overlaps, true);
	list_for_each_entry(member, &session->scope.members, session_node)
		update_conditional(member);
}

/*
 * Adds a copy of @tmpl, whose list nodes and serial are ignored. A lineage of 0
 * asks for a new one.
 */
static struct tl_member *add_member(const struct tl_member *tmpl)
{
	size_t label_size = tmpl->label ? strlen(tmpl->label) + 1 : 0;
	struct tl_member *member = kmalloc(sizeof(*member) + label_size, GFP_ATOMIC | __GFP_NOWARN);
	struct tl_session *session = tmpl->session;

	lockdep_assert_held(&tl_scope_lock);
	if (!member)
		return NULL;
	*member = *tmpl;
	/* Events read the label, so it must last as long as the member. */
	if (tmpl->label)
		member->label = memcpy(member + 1, tmpl->label, label_size);

	member->serial = ++last_serial;
	if (!member->lineage)
		member->lineage = (u32)member->serial ?: U32_MAX;
	session->scope.nr_non_process += member->kind != TRACECTL_SCOPE_PROCESS;
	if (session->scope.nr_non_process && !list_empty(&session->scope.members))
		allow_overlaps(session);
	count_member(member, 1);
	INIT_LIST_HEAD(&member->batch_node);
	list_add_tail(&member->session_node, &session->scope.members);
	member->conditional = true;
	hlist_add_head_rcu(&member->node, member_list(member));
	update_conditional(member);
	return member;
}

/* Adds a copy of @tmpl that is alive from the next generation on. */
static int begin_member(struct tl_member *tmpl)
{
	struct tl_member *member;

	tmpl->handed_to = NULL;
	tl_life_begin(&tmpl->life);
	member = add_member(tmpl);
	if (!member)
		return -ENOMEM;
	stamp_member(member);
	return 0;
}

static void end_member(struct tl_member *member)
{
	tl_life_end(&member->life);
	stamp_member(member);
}

static void leave_session(struct tl_member *member)
{
	struct tl_session *session = member->session;

	lockdep_assert_held(&tl_scope_lock);
	if (list_empty(&member->session_node))
		return;
	list_del_init(&member->session_node);
	session->scope.nr_non_process -= member->kind != TRACECTL_SCOPE_PROCESS;
	if (list_empty(&session->scope.members))
		tl_buffer_notify(&session->buffer);
}

/* Unlinks and frees a member. The caller then calls tl_process_free_if_unused(). */
static void remove_member(struct tl_member *member)
{
	lockdep_assert_held(&tl_scope_lock);
	leave_session(member);
	list_del(&member->batch_node);
	hlist_del_rcu(&member->node);
	update_sole(member);
	count_member(member, -1);
	kfree_rcu(member, rcu);
}

/* Tells whether two members on one list name the same cgroup or glob, or both name neither. */
static bool names_same_group(const struct tl_member *a, const struct tl_member *b)
{
	if (a->kind == TRACECTL_SCOPE_COMM || b->kind == TRACECTL_SCOPE_COMM)
		return a->kind == b->kind && !strcmp(a->label, b->label);
	return a->cgroup == b->cgroup;
}

/* Finds the member of @tmpl's session that names the same thing and will outlive the batch. */
static struct tl_member *find_member(const struct tl_member *tmpl)
{
	struct tl_member *member;

	lockdep_assert_held(&tl_scope_lock);
	hlist_for_each_entry(member, member_list(tmpl), node) {
		if (member->session == tmpl->session && tl_stays(&member->life) &&
		    member->thread == tmpl->thread && names_same_group(member, tmpl))
			return member;
	}
	return NULL;
}

/*
 * Fills in @tmpl with what @selector names. On success, the caller later calls
 * tl_process_free_if_unused() for @tmpl->process, if there is one. This needs
 * RCU as well as the lock.
 */
static int resolve_selector(struct tl_member *tmpl, struct tl_session *session,
			    const struct tl_selector *selector)
{
	bool thread = selector->kind == TRACECTL_SCOPE_THREAD;
	struct task_struct *task;

	lockdep_assert_held(&tl_scope_lock);
	*tmpl = (struct tl_member) {
		.session = session,
		.kind = selector->kind,
		.flags = selector->flags,
		.cgroup = selector->cgroup,
		.label = selector->label,
	};
	if (!selector->pid)
		return 0;

	task = pid_task(selector->pid, thread ? PIDTYPE_PID : PIDTYPE_TGID);
	if (!task)
		return -ESRCH;
	tmpl->thread = thread ? task : NULL;
	tmpl->process = tl_process_get(task);
	/* The process may have been reaped just now. */
	if (!tmpl->process)
		return READ_ONCE(task->signal->pids[PIDTYPE_TGID]) ? -ENOMEM : -ESRCH;

	/* Pairs with tl_scope_exit(): it finds the process, or we see the exit. */
	smp_mb();
	if (thread ? task->flags & PF_EXITING : !atomic_read(&task->signal->live)) {
		tl_process_free_if_unused(tmpl->process);
		return -ESRCH;
	}
	return 0;
}

/* Calls @change under the lock, with a template of the member that @selector names. */
static int change_scope(struct tl_session *session, const struct tl_selector *selector,
			int (*change)(struct tl_member *tmpl, struct tl_session *other),
			struct tl_session *other)
{
	struct tl_member tmpl;
	int ret;

	tl_assert_batch();
	rcu_read_lock();
	spin_lock(&tl_scope_lock);
	ret = resolve_selector(&tmpl, session, selector);
	if (!ret) {
		ret = change(&tmpl, other);
		if (tmpl.process)
			tl_process_free_if_unused(tmpl.process);
	}
	spin_unlock(&tl_scope_lock);
	rcu_read_unlock();
	return ret;
}

/* Returns the lineage that all wide members of a session share, or 0 if it has none. */
static u32 wide_lineage(const struct tl_session *session)
{
	const struct tl_member *member;

	if (!session->scope.nr_non_process)
		return 0;
	list_for_each_entry(member, &session->scope.members, session_node) {
		if (!member->process && tl_stays(&member->life))
			return member->lineage;
	}
	return 0;
}

/*
 * Chooses the lineage of a new member, or returns 0 to ask for a new one. If
 * the session already holds the task, that lineage goes on, so that calls in
 * progress keep their exits. But a lineage that is being handed to another
 * session is not reused, because two sessions must never hold a task in the
 * same lineage.
 */
static u32 lineage_for(const struct tl_member *tmpl)
{
	const struct tl_member *member, *holder = NULL;
	struct task_struct *task;

	if (!tmpl->process)
		return wide_lineage(tmpl->session);

	hlist_for_each_entry(member, member_list(tmpl), node) {
		if (member->session != tmpl->session || member->life.dead <= tl_gen())
			continue;
		if (member->handed_to)
			return 0;
		holder = holder ?: member;
	}
	task = tmpl->thread ?: pid_task(tmpl->process->pid, PIDTYPE_TGID);
	if (task)
		holder = tl_scope_holder(tmpl->session, task) ?: holder;
	return holder ? holder->lineage : 0;
}

static int attach_member(struct tl_member *tmpl, struct tl_session *unused)
{
	struct tl_member *old = find_member(tmpl);

	if (old && old->flags == tmpl->flags)
		return 0;
	tmpl->lineage = old ? old->lineage : lineage_for(tmpl);
	if (old)
		end_member(old);
	return begin_member(tmpl) ?: 1;
}

static int attach_descendant(struct tl_member *tmpl, struct tl_session *unused)
{
	struct task_struct *task = pid_task(tmpl->process->pid, PIDTYPE_TGID);
	struct tl_member *old = find_member(tmpl);

	/* The tracer itself may well be a descendant, of the shell that it is to trace. */
	if (!task || tmpl->process->clients)
		return 0;
	if (!tmpl->process->ancestor)
		tl_process_set_ancestor(tl_process_of_parent(task), tmpl->process);
	if (old)
		tmpl->flags |= old->flags;
	return attach_member(tmpl, NULL);
}

/*
 * Attaches the descendants of @root, which follows forks already.
 *
 * No fork can slip through. The kernel lists processes in the order of their birth, and
 * lists a child before its fork tracepoint. So when a process is attached here, each of
 * its children either is still ahead in the list, or has yet to inherit its members.
 */
static int attach_descendants(struct tl_session *session, const struct pid *root)
{
	struct tl_selector selector = {
		.kind = TRACECTL_SCOPE_PROCESS,
		.flags = TRACECTL_SCOPE_FOLLOW,
	};
	struct task_struct *task;
	int attached = 0, ret;

	rcu_read_lock();
	for_each_process(task) {
		selector.pid = task_tgid(task);
		if (!selector.pid || selector.pid == root || !tl_pid_descends(selector.pid, root))
			continue;
		ret = change_scope(session, &selector, attach_descendant, NULL);
		if (ret == -ESRCH)
			continue;
		if (ret < 0) {
			attached = ret;
			break;
		}
		attached += ret;
		/* Pairs with tl_scope_fork(): it sees the member, or we see its child. */
		smp_mb();
	}
	rcu_read_unlock();
	return attached;
}

int tl_scope_attach(struct tl_session *session, const struct tl_selector *selector)
{
	int attached = change_scope(session, selector, attach_member, NULL), more;

	if (attached < 0 || !(selector->flags & TRACECTL_SCOPE_CHILDREN))
		return attached;
	/* Pairs with tl_scope_fork(), as in attach_descendants(). */
	smp_mb();
	more = attach_descendants(session, selector->pid);
	return more < 0 ? more : attached + more;
}

/* Tells whether a wide member of the session would go on holding the process. */
static bool held_widely(const struct tl_member *tmpl)
{
	struct task_struct *task = pid_task(tmpl->process->pid, PIDTYPE_TGID);
	const struct tl_member *member;
	struct tl_walk walk;

	if (!task || !tmpl->session->scope.nr_non_process)
		return false;
	tl_walk_init(&walk, task);
	tl_for_each_candidate(member, &walk) {
		if (member->session == tmpl->session && !member->process &&
		    tl_stays(&member->life) && tl_member_covers(member, task, walk.cgroup))
			return true;
	}
	return false;
}

static int detach_family(const struct tl_member *root)
{
	struct tl_member *member;
	int ended = 0;

	list_for_each_entry(member, &root->session->scope.members, session_node) {
		if (tl_stays(&member->life) && member->process &&
		    tl_process_descends(member->process, root->process)) {
			end_member(member);
			ended++;
		}
	}
	return ended ?: -ENOENT;
}

static int detach_members(struct tl_member *tmpl, struct tl_session *unused)
{
	struct tl_member *member;
	int ended = 0;

	if (tmpl->process && held_widely(tmpl))
		return -EBUSY;
	if (tmpl->flags & TRACECTL_SCOPE_CHILDREN)
		return detach_family(tmpl);

	/* A process takes along its threads that were attached by themselves. */
	hlist_for_each_entry(member, member_list(tmpl), node) {
		if (member->session == tmpl->session && tl_stays(&member->life) &&
		    names_same_group(member, tmpl) &&
		    (!tmpl->thread || member->thread == tmpl->thread)) {
			end_member(member);
			ended++;
		}
	}
	return ended ?: -ENOENT;
}

/* Fails with -ENOENT if it is not attached, and with -EBUSY if a wide member holds it. */
int tl_scope_detach(struct tl_session *session, const struct tl_selector *selector)
{
	return change_scope(session, selector, detach_members, NULL);
}

int tl_scope_detach_all(struct tl_session *session)
{
	struct tl_member *member;
	int ended = 0;

	tl_assert_batch();
	spin_lock(&tl_scope_lock);
	list_for_each_entry(member, &session->scope.members, session_node) {
		if (tl_stays(&member->life)) {
			end_member(member);
			ended++;
		}
	}
	spin_unlock(&tl_scope_lock);
	return ended;
}

static bool is_attached(const struct tl_member *tmpl)
{
	const struct tl_member *member;

	hlist_for_each_entry(member, member_list(tmpl), node) {
		if (member->session == tmpl->session && tl_stays(&member->life))
			return true;
	}
	return false;
}

/* Moves the members of @root's process, and of its descendants, to the session @to. */
static int hand_over_members(struct tl_member *root, struct tl_session *to)
{
	u32 stays = wide_lineage(root->session);
	struct tl_member *member, tmpl;
	int moved = 0;

	if (held_widely(root))
		return -EBUSY;
	if (!is_attached(root))
		return -ENOENT;

	list_for_each_entry(member, &root->session->scope.members, session_node) {
		if (!tl_stays(&member->life) || !member->process ||
		    !tl_process_descends(member->process, root->process))
			continue;

		tmpl = *member;
		tmpl.session = to;
		/*
		 * The process was attached or born while a wide member of the
		 * old session held it, and has the lineage of that. It may
		 * return there, so it needs a new one.
		 */
		if (tmpl.lineage == stays)
			tmpl.lineage = 0;
		if (!find_member(&tmpl) && begin_member(&tmpl))
			return -ENOMEM;
		member->handed_to = to;
		end_member(member);
		moved++;
	}
	return moved;
}

/* Hands a process and its descendants over. It fails as tl_scope_detach() does. */
int tl_scope_hand_over(struct tl_session *from, struct tl_session *to, struct pid *pid)
{
	struct tl_selector selector = { .kind = TRACECTL_SCOPE_PROCESS, .pid = pid };

	return change_scope(from, &selector, hand_over_members, to);
}

/* Concludes a batch for the stamped members. */
void tl_scopes_settle(void)
{
	struct tl_member *member, *next;

	tl_assert_batch();
	spin_lock(&tl_scope_lock);
	list_for_each_entry_safe(member, next, &tl_stamped_members, batch_node) {
		member->handed_to = NULL;
		if (tl_life_settle(&member->life)) {
			leave_session(member);
			list_move_tail(&member->batch_node, &dead);
		} else {
			list_del_init(&member->batch_node);
		}
	}
	spin_unlock(&tl_scope_lock);
}

/* Does for the dead members what tl_reclaim_advance() does for other objects. */
bool tl_scopes_reap(void)
{
	struct tl_member *member, *next;
	bool more;

	tl_assert_batch();
	spin_lock(&tl_scope_lock);
	/*
	 * An event may still follow a removed member to its session, so ask for
	 * one more grace period.
	 */
	more = !list_empty(&to_unlink) || !list_empty(&dead);
	list_for_each_entry_safe(member, next, &to_unlink, batch_node) {
		struct tl_process *process = member->process;

		remove_member(member);
		if (process)
			tl_process_free_if_unused(process);
	}
	list_splice_init(&dead, &to_unlink);
	spin_unlock(&tl_scope_lock);
	return more;
}

/*
 * Copies a member for a child. The copy has the same stamps, so a batch in
 * progress settles both alike.
 */
static bool inherit_member(const struct tl_member *from, struct tl_process *child)
{
	struct tl_member tmpl = *from, *member, *twin;

	tmpl.kind = TRACECTL_SCOPE_PROCESS;
	tmpl.flags &= ~TRACECTL_SCOPE_CHILDREN;
	tmpl.label = NULL;
	tmpl.thread = NULL;
	tmpl.process = child;
	/* The child's PID is visible a moment before this, so it may be attached already. */
	twin = tl_stays(&tmpl.life) ? find_member(&tmpl) : NULL;
	/* Or it has had the same member from its parent's name and from its parent's PID. */
	if (twin && twin->flags == tmpl.flags && twin->lineage == tmpl.lineage &&
	    twin->life.born <= tmpl.life.born)
		return true;
	if (twin)
		allow_overlaps(tmpl.session);
	member = add_member(&tmpl);
	if (member && !list_empty(&from->batch_node))
		stamp_member(member);
	return member;
}

/* Gives @child those members of @list that hold @parent and follow forks. */
static void inherit_members(struct hlist_head *list, struct task_struct *parent,
			    struct task_struct *child)
{
	struct tl_process *process;
	struct tl_member *member;
	u64 gen = tl_gen();

	hlist_for_each_entry(member, list, node) {
		if (!(member->flags & TRACECTL_SCOPE_FOLLOW) || member->life.dead <= gen ||
		    (member->thread && member->thread != parent) ||
		    !tl_member_covers(member, parent, NULL))
			continue;
		process = tl_process_get(child);
		if (!process || !inherit_member(member, process))
			tl_ring_lose(tl_buffer_ring(&member->session->buffer),
				     TRACECTL_LOST_NOTICE);
	}
}

/* Gives @child, a new process that has not run yet, its parent's members that follow forks. */
void tl_scope_fork(struct task_struct *parent, struct task_struct *child)
{
	struct tl_process *ancestor, *process;

	lockdep_assert_preemption_disabled();
	/* Pairs with attach_descendants(). */
	smp_mb();
	if (!READ_ONCE(tl_scopes.nr_following) ||
	    (!tl_process_find(parent) && !READ_ONCE(tl_scopes.nr_names)))
		return;

	spin_lock(&tl_scope_lock);
	ancestor = tl_process_find(parent);
	if (ancestor)
		inherit_members(&ancestor->members, parent, child);
	if (tl_scopes.nr_names && !(ancestor && ancestor->clients))
		inherit_members(&tl_scopes.all, parent, child);

	process = tl_process_find(child);
	if (process) {
		tl_process_set_ancestor(ancestor, process);
		tl_process_free_if_unused(process);
	}
	spin_unlock(&tl_scope_lock);
}

/*
 * Starts the members that were waiting for an exec, and forgets the open calls
 * of the old program. @task is the only thread that is left.
 */
void tl_scope_exec(struct task_struct *task)
{
	struct tl_process *process;
	struct tl_member *member;

	lockdep_assert_preemption_disabled();
	if (!tl_process_find(task))
		return;

	spin_lock(&tl_scope_lock);
	process = tl_process_find(task);
	if (process) {
		hlist_for_each_entry(member, &process->members, node) {
			WRITE_ONCE(member->flags, member->flags & ~TRACECTL_SCOPE_ON_EXEC);
			update_conditional(member);
		}
		tl_process_forget_calls(process);
		tl_process_free_if_unused(process);
	}
	spin_unlock(&tl_scope_lock);
}

/* Removes the members that name the exiting thread, or if it is the @last, its process. */
void tl_scope_exit(struct task_struct *task, bool last)
{
	struct tl_process *process;
	struct hlist_node *next;
	struct tl_member *member;

	lockdep_assert_preemption_disabled();

	/* Pairs with resolve_selector(). */
	smp_mb();
	if (!tl_process_find(task))
		return;

	spin_lock(&tl_scope_lock);
	process = tl_process_find(task);
	if (process) {
		hlist_for_each_entry_safe(member, next, &process->members, node) {
			if (!last && member->thread != task)
				continue;
			WRITE_ONCE(member->session->scope.last_exit, ktime_get_mono_fast_ns());
			/* Pairs with had_tasks_since(). */
			smp_wmb();
			remove_member(member);
		}
		if (last)
			tl_process_forget_calls(process);
		tl_process_free_if_unused(process);
	}
	spin_unlock(&tl_scope_lock);
}
