// SPDX-License-Identifier: GPL-2.0-only
/* Changing scopes: by batches, and as tasks fork, exec and exit. */
#include <linux/slab.h>

#include "model/scope.h"

struct tl_scopes tl_scopes;
LIST_HEAD(tl_stamped_members);

/* A struct tl_grave cannot be walked while exits take members out of it. */
static LIST_HEAD(dead);
static LIST_HEAD(to_unlink);
static u64 last_serial;

static struct hlist_head *list_of(const struct tl_member *member)
{
	if (member->process)
		return &member->process->members;
	if (member->kind == TRACECTL_SCOPE_ALL)
		return &tl_scopes.all;
	return tl_cgroup_bucket(member->cgroup);
}

/* After a change to the list that @member is, or was, on. */
static void update_sole(const struct tl_member *member)
{
	struct tl_member *first = hlist_entry_safe(list_of(member)->first, struct tl_member, node);

	if (first && (first->node.next || first->picky))
		first = NULL;
	if (member->process)
		rcu_assign_pointer(member->process->sole, first);
	else if (member->kind == TRACECTL_SCOPE_ALL)
		rcu_assign_pointer(tl_scopes.sole, first);
}

static void update_picky(struct tl_member *member)
{
	WRITE_ONCE(member->picky,
		   member->session->overlaps || member->thread ||
		   member->flags & TRACECTL_SCOPE_ON_EXEC ||
		   member->kind == TRACECTL_SCOPE_CGROUP ||
		   (member->kind == TRACECTL_SCOPE_ALL && member->session->pid_ns));
	update_sole(member);
}

static void count(const struct tl_member *member, int delta)
{
	if (!member->process)
		WRITE_ONCE(tl_scopes.nr_wide, tl_scopes.nr_wide + delta);
	if (member->kind == TRACECTL_SCOPE_CGROUP)
		WRITE_ONCE(tl_scopes.nr_cgroups, tl_scopes.nr_cgroups + delta);
	if (member->flags & TRACECTL_SCOPE_FOLLOW)
		WRITE_ONCE(tl_scopes.nr_following, tl_scopes.nr_following + delta);
}

static void stamp(struct tl_member *member)
{
	if (list_empty(&member->batch_node))
		list_add_tail(&member->batch_node, &tl_stamped_members);
}

static void allow_overlaps(struct tl_session *session)
{
	struct tl_member *member;

	if (session->overlaps)
		return;
	WRITE_ONCE(session->overlaps, true);
	list_for_each_entry(member, &session->members, session_node)
		update_picky(member);
}

/* Adds a member like @model, whose lists and serial are ignored. */
static struct tl_member *add(const struct tl_member *model)
{
	struct tl_member *member = kmemdup(model, sizeof(*model), GFP_ATOMIC | __GFP_NOWARN);
	struct tl_session *session = model->session;

	if (!member)
		return NULL;
	member->label = kstrdup(model->label, GFP_ATOMIC | __GFP_NOWARN);
	if (model->label && !member->label) {
		kfree(member);
		return NULL;
	}

	member->serial = ++last_serial;
	if (!member->lineage)
		member->lineage = (u32)member->serial ?: U32_MAX;
	session->nr_irregular += member->kind != TRACECTL_SCOPE_PROCESS;
	if (session->nr_irregular && !list_empty(&session->members))
		allow_overlaps(session);
	count(member, 1);
	INIT_LIST_HEAD(&member->batch_node);
	list_add_tail(&member->session_node, &session->members);
	member->picky = true;
	hlist_add_head_rcu(&member->node, list_of(member));
	update_picky(member);
	return member;
}

/* Adds a member like @model from the next generation on. */
static int begin(struct tl_member *model)
{
	struct tl_member *member;

	model->heir = NULL;
	tl_life_begin(&model->life);
	member = add(model);
	if (!member)
		return -ENOMEM;
	stamp(member);
	return 0;
}

static void end(struct tl_member *member)
{
	tl_life_end(&member->life);
	stamp(member);
}

static void leave_session(struct tl_member *member)
{
	struct tl_session *session = member->session;

	if (list_empty(&member->session_node))
		return;
	list_del_init(&member->session_node);
	session->nr_irregular -= member->kind != TRACECTL_SCOPE_PROCESS;
	if (list_empty(&session->members))
		tl_buffer_notify(&session->buffer);
}

/* The caller tidies the process. */
static void remove(struct tl_member *member)
{
	leave_session(member);
	list_del(&member->batch_node);
	hlist_del_rcu(&member->node);
	update_sole(member);
	count(member, -1);
	kfree(member->label);
	kfree_rcu(member, rcu);
}

/* The member of @model's session that names the same thing, and is to stay. */
static struct tl_member *find(const struct tl_member *model)
{
	struct tl_member *member;

	hlist_for_each_entry(member, list_of(model), node) {
		if (member->session == model->session && tl_stays(&member->life) &&
		    member->thread == model->thread && member->cgroup == model->cgroup)
			return member;
	}
	return NULL;
}

/*
 * Fills in what @selector names. On success the caller tidies the process.
 * Under RCU, as well as the lock.
 */
static int resolve(struct tl_member *model, struct tl_session *session,
		   const struct tl_selector *selector)
{
	bool thread = selector->kind == TRACECTL_SCOPE_THREAD;
	struct task_struct *task;

	*model = (struct tl_member) {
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
	model->thread = thread ? task : NULL;
	model->process = tl_process_get(task);
	if (!model->process)
		return -ENOMEM;

	/* Pairs with tl_scope_exit(): it finds the process, or we see the exit. */
	smp_mb();
	if (thread ? task->flags & PF_EXITING : !atomic_read(&task->signal->live)) {
		tl_process_tidy(model->process);
		return -ESRCH;
	}
	return 0;
}

static int with_resolved(struct tl_session *session, const struct tl_selector *selector,
			 int (*change)(struct tl_member *model, struct tl_session *other),
			 struct tl_session *other)
{
	struct tl_member model;
	int ret;

	rcu_read_lock();
	spin_lock(&tl_scope_lock);
	ret = resolve(&model, session, selector);
	if (!ret) {
		ret = change(&model, other);
		if (model.process)
			tl_process_tidy(model.process);
	}
	spin_unlock(&tl_scope_lock);
	rcu_read_unlock();
	return ret;
}

/* The lineage that ALL and the cgroups of a session share; 0 if it has none of them. */
static u32 wide_lineage(const struct tl_session *session)
{
	const struct tl_member *member;

	if (!session->nr_irregular)
		return 0;
	list_for_each_entry(member, &session->members, session_node) {
		if (!member->process && tl_stays(&member->life))
			return member->lineage;
	}
	return 0;
}

/*
 * Calls in progress keep their exits, whichever member they began under. But
 * two sessions must never hold a task in one lineage. 0 asks for a new one.
 */
static u32 lineage_for(const struct tl_member *model)
{
	const struct tl_member *member, *holder = NULL;
	struct task_struct *task;

	if (!model->process)
		return wide_lineage(model->session);

	hlist_for_each_entry(member, list_of(model), node) {
		if (member->session != model->session || member->life.dead <= tl_gen())
			continue;
		if (member->heir)
			return 0;
		holder = holder ?: member;
	}
	task = model->thread ?: pid_task(model->process->pid, PIDTYPE_TGID);
	if (task)
		holder = tl_scope_holder(model->session, task) ?: holder;
	return holder ? holder->lineage : 0;
}

static int attach(struct tl_member *model, struct tl_session *unused)
{
	struct tl_member *old = find(model);

	if (old && old->flags == model->flags)
		return 0;
	model->lineage = old ? old->lineage : lineage_for(model);
	if (old)
		end(old);
	return begin(model) ?: 1;
}

int tl_scope_attach(struct tl_session *session, const struct tl_selector *selector)
{
	return with_resolved(session, selector, attach, NULL);
}

/* Whether the session would go on holding the process, with no member of its own. */
static bool held_widely(const struct tl_member *model)
{
	struct task_struct *task = pid_task(model->process->pid, PIDTYPE_TGID);
	const struct tl_member *member;
	struct tl_walk walk;

	if (!task || !model->session->nr_irregular)
		return false;
	tl_walk_init(&walk, task);
	tl_for_each_candidate(member, &walk) {
		if (member->session == model->session && !member->process &&
		    tl_stays(&member->life) &&
		    (member->kind == TRACECTL_SCOPE_ALL ||
		     member->cgroup == cgroup_id(walk.cgroup)))
			return true;
	}
	return false;
}

static int detach(struct tl_member *model, struct tl_session *unused)
{
	struct tl_member *member;
	int ended = 0;

	if (model->process && held_widely(model))
		return -EBUSY;

	/* A process takes along its threads that were attached by themselves. */
	hlist_for_each_entry(member, list_of(model), node) {
		if (member->session == model->session && tl_stays(&member->life) &&
		    member->cgroup == model->cgroup &&
		    (!model->thread || member->thread == model->thread)) {
			end(member);
			ended++;
		}
	}
	return ended ?: -ENOENT;
}

/* Fails with -ENOENT if it is not attached, and -EBUSY if ALL or a cgroup holds it. */
int tl_scope_detach(struct tl_session *session, const struct tl_selector *selector)
{
	return with_resolved(session, selector, detach, NULL);
}

int tl_scope_detach_all(struct tl_session *session)
{
	struct tl_member *member;
	int ended = 0;

	spin_lock(&tl_scope_lock);
	list_for_each_entry(member, &session->members, session_node) {
		if (tl_stays(&member->life)) {
			end(member);
			ended++;
		}
	}
	spin_unlock(&tl_scope_lock);
	return ended;
}

static bool attached(const struct tl_member *model)
{
	const struct tl_member *member;

	hlist_for_each_entry(member, list_of(model), node) {
		if (member->session == model->session && tl_stays(&member->life))
			return true;
	}
	return false;
}

static int hand_over(struct tl_member *root, struct tl_session *to)
{
	u32 stays = wide_lineage(root->session);
	struct tl_member *member, model;
	int moved = 0;

	if (held_widely(root))
		return -EBUSY;
	if (!attached(root))
		return -ENOENT;

	list_for_each_entry(member, &root->session->members, session_node) {
		if (!tl_stays(&member->life) || !member->process ||
		    !tl_process_descends(member->process, root->process))
			continue;

		model = *member;
		model.session = to;
		/* It was attached in a cgroup of the session's, to which it may return. */
		if (model.lineage == stays)
			model.lineage = 0;
		if (!find(&model) && begin(&model))
			return -ENOMEM;
		member->heir = to;
		end(member);
		moved++;
	}
	return moved;
}

/* Fails as tl_scope_detach() does. */
int tl_scope_hand_over(struct tl_session *from, struct tl_session *to, struct pid *pid)
{
	struct tl_selector selector = { .kind = TRACECTL_SCOPE_PROCESS, .pid = pid };

	return with_resolved(from, &selector, hand_over, to);
}

void tl_scopes_settle(void)
{
	struct tl_member *member, *next;

	spin_lock(&tl_scope_lock);
	list_for_each_entry_safe(member, next, &tl_stamped_members, batch_node) {
		member->heir = NULL;
		if (tl_life_settle(&member->life)) {
			leave_session(member);
			list_move_tail(&member->batch_node, &dead);
		} else {
			list_del_init(&member->batch_node);
		}
	}
	spin_unlock(&tl_scope_lock);
}

/* As tl_grave_advance(). */
bool tl_scopes_reap(void)
{
	struct tl_member *member, *next;
	bool more;

	spin_lock(&tl_scope_lock);
	/* An event may yet follow one of them to its session, for one more round. */
	more = !list_empty(&to_unlink) || !list_empty(&dead);
	list_for_each_entry_safe(member, next, &to_unlink, batch_node) {
		struct tl_process *process = member->process;

		remove(member);
		if (process)
			tl_process_tidy(process);
	}
	list_splice_init(&dead, &to_unlink);
	spin_unlock(&tl_scope_lock);
	return more;
}

/* The copy has its model's stamps, so a batch in progress settles both alike. */
static bool inherit(const struct tl_member *from, struct tl_process *child)
{
	struct tl_member model = *from, *member;

	model.kind = TRACECTL_SCOPE_PROCESS;
	model.thread = NULL;
	model.process = child;
	/* Its PID shows a moment before this, and may have been attached already. */
	if (tl_stays(&model.life) && find(&model))
		allow_overlaps(model.session);
	member = add(&model);
	if (member && !list_empty(&from->batch_node))
		stamp(member);
	return member;
}

/* With preemption off, before @child, a new process, runs. */
void tl_scope_fork(struct task_struct *parent, struct task_struct *child)
{
	struct tl_process *origin, *process = NULL;
	struct tl_member *member;
	u64 gen;

	if (!READ_ONCE(tl_scopes.nr_following) || !tl_process_find(parent))
		return;

	spin_lock(&tl_scope_lock);
	origin = tl_process_find(parent);
	if (!origin)
		goto out;

	gen = tl_gen();
	hlist_for_each_entry(member, &origin->members, node) {
		if (!(member->flags & TRACECTL_SCOPE_FOLLOW) || member->life.dead <= gen ||
		    (member->thread && member->thread != parent))
			continue;
		if (!process)
			process = tl_process_get(child);
		if (!process || !inherit(member, process))
			tl_ring_lose(tl_buffer_ring(&member->session->buffer),
				     TRACECTL_LOST_NOTICE);
	}
	if (process) {
		tl_process_adopt(origin, process);
		tl_process_tidy(process);
	}
out:
	spin_unlock(&tl_scope_lock);
}

/* With preemption off, in the one thread that is left. */
void tl_scope_exec(struct task_struct *task)
{
	struct tl_process *process;
	struct tl_member *member;

	if (!tl_process_find(task))
		return;

	spin_lock(&tl_scope_lock);
	process = tl_process_find(task);
	if (process) {
		hlist_for_each_entry(member, &process->members, node) {
			WRITE_ONCE(member->flags, member->flags & ~TRACECTL_SCOPE_ON_EXEC);
			update_picky(member);
		}
		tl_process_forget_calls(process);
		tl_process_tidy(process);
	}
	spin_unlock(&tl_scope_lock);
}

/* With preemption off. The process ends with @task if that is the @last thread. */
void tl_scope_exit(struct task_struct *task, bool last)
{
	struct tl_process *process;
	struct hlist_node *next;
	struct tl_member *member;

	/* Pairs with resolve(). */
	smp_mb();
	if (!tl_process_find(task))
		return;

	spin_lock(&tl_scope_lock);
	process = tl_process_find(task);
	if (process) {
		hlist_for_each_entry_safe(member, next, &process->members, node) {
			if (last || member->thread == task)
				remove(member);
		}
		if (last)
			tl_process_forget_calls(process);
		tl_process_tidy(process);
	}
	spin_unlock(&tl_scope_lock);
}
