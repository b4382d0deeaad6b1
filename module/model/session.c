// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating, finding and freeing sessions. Batches change the tables here under
 * the batch mutex; queries and readers look sessions up under RCU and take a
 * reference.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/stringhash.h>

#include "model/session.h"

LIST_HEAD(tl_sessions);
LIST_HEAD(tl_touched_sessions);

static DEFINE_XARRAY(by_id);		/* until the last reference goes */
static DEFINE_HASHTABLE(by_name, 10);	/* until it is destroyed; RCU for readers */
static TL_DEFINE_RECLAIM(reclaim);
static unsigned int nr_sessions;
static u32 last_id;

static u32 name_hash(const char *name)
{
	return full_name_hash(NULL, name, strlen(name));
}

struct tl_session *tl_session_create(const char *name, const struct tl_session_config *config,
				     const void *owner)
{
	struct pid_namespace *pid_ns = task_active_pid_ns(current);
	struct tl_session *session;
	int err;

	tl_assert_batch();
	if (nr_sessions >= TRACECTL_MAX_SESSIONS)
		return ERR_PTR(-ENOSPC);
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return ERR_PTR(-ENOMEM);

	strscpy(session->name, name, sizeof(session->name));
	session->timeout_ms = config->timeout_ms;
	session->owner = owner;
	tl_life_begin(&session->life);
	kref_init(&session->refs);
	INIT_LIST_HEAD(&session->batch_node);
	tl_scope_init(&session->scope);

	err = tl_buffer_init(&session->buffer, config->buffer_size, config->on_full);
	if (err)
		goto free_session;
	err = tl_probes_init(&session->probes, &session->buffer, &session->life);
	if (err)
		goto free_buffer;
	err = tl_uses_init(&session->uses);
	if (err)
		goto free_probes;
	do {
		session->id = ++last_id;
		err = session->id ? xa_insert(&by_id, session->id, session, GFP_KERNEL) : -EBUSY;
	} while (err == -EBUSY);
	if (err)
		goto free_uses;

	tl_session_bindings_init(&session->bindings, session->id);
	if (pid_ns != &init_pid_ns)
		session->pid_ns = get_pid_ns(pid_ns);
	hash_add_rcu(by_name, &session->name_node, name_hash(name));
	list_add_tail(&session->node, &tl_sessions);
	nr_sessions++;
	__module_get(THIS_MODULE);
	tl_session_touch(session, 0);
	return session;

free_uses:
	tl_uses_destroy(&session->uses);
free_probes:
	tl_probes_destroy(&session->probes);
free_buffer:
	tl_buffer_destroy(&session->buffer);
free_session:
	kfree(session);
	return ERR_PTR(err);
}

/* Ends a session with this batch, which must also end its bindings and members. */
void tl_session_destroy(struct tl_session *session)
{
	tl_assert_batch();
	tl_life_end(&session->life);
	tl_session_touch(session, 0);
}

/* Finds a session by name, as the batch being prepared has left things so far. */
struct tl_session *tl_session_find(const char *name)
{
	struct tl_session *session;

	tl_assert_batch();
	hash_for_each_possible(by_name, session, name_node, name_hash(name)) {
		if (tl_stays(&session->life) && !strcmp(session->name, name))
			return session;
	}
	return NULL;
}

/* Puts a session on the list that the batch settles, with the TL_SESSION_* flags @how. */
void tl_session_touch(struct tl_session *session, unsigned int how)
{
	tl_assert_batch();
	session->touched |= how;
	if (list_empty(&session->batch_node))
		list_add_tail(&session->batch_node, &tl_touched_sessions);
}

/* Concludes a batch for the sessions that it touched, and tells the readers of dead ones. */
void tl_sessions_settle(void)
{
	struct tl_session *session, *next;

	tl_assert_batch();
	list_for_each_entry_safe(session, next, &tl_touched_sessions, batch_node) {
		session->touched = 0;
		list_del_init(&session->batch_node);
		if (!tl_life_settle(&session->life)) {
			tl_probes_collect(&session->probes);
			continue;
		}
		hash_del_rcu(&session->name_node);
		list_del(&session->node);
		list_add_tail(&session->batch_node, &reclaim.dead);
		nr_sessions--;
		tl_buffer_notify(&session->buffer);
		wake_up_all(&session->buffer.writers);
		/* Our caller is a client, or work that the module's exit waits for. */
		module_put(THIS_MODULE);
	}
}

static void put_dead_session(struct list_head *entry)
{
	tl_session_put(list_entry(entry, struct tl_session, batch_node));
}

bool tl_sessions_reap(void)
{
	tl_assert_batch();
	return tl_reclaim_advance(&reclaim, NULL, put_dead_session);
}

/*
 * Finds a session without taking a reference. It may have been destroyed, and
 * then only its lifetime may be read.
 */
struct tl_session *tl_session_peek(u32 id)
{
	tl_assert_rcu();
	return xa_load(&by_id, id);
}

static bool was_committed(const struct tl_session *session)
{
	return session->life.born <= tl_gen() && READ_ONCE(session->life.dead) > session->life.born;
}

/* Takes a reference by id. This finds a destroyed session too, while it has others. */
struct tl_session *tl_session_get(u32 id)
{
	struct tl_session *session;

	rcu_read_lock();
	session = tl_session_peek(id);
	if (session && (!was_committed(session) || !kref_get_unless_zero(&session->refs)))
		session = NULL;
	rcu_read_unlock();
	return session;
}

static bool get_if_alive(struct tl_session *session, u64 gen)
{
	return tl_alive(&session->life, gen) && kref_get_unless_zero(&session->refs);
}

struct tl_session *tl_session_get_named(const char *name)
{
	struct tl_session *session;
	u64 gen = tl_gen();

	rcu_read_lock();
	hash_for_each_possible_rcu(by_name, session, name_node, name_hash(name)) {
		if (!strcmp(session->name, name) && get_if_alive(session, gen))
			break;
	}
	rcu_read_unlock();
	return session;
}

/* Takes a reference to the first living session whose id is at least *@id, and updates *@id. */
struct tl_session *tl_session_get_next(unsigned long *id)
{
	struct tl_session *session;
	u64 gen = tl_gen();

	rcu_read_lock();
	xa_for_each_start(&by_id, *id, session, *id) {
		if (get_if_alive(session, gen))
			break;
	}
	rcu_read_unlock();
	return session;
}

static void release_session(struct kref *refs)
{
	struct tl_session *session = container_of(refs, struct tl_session, refs);

	tl_assert_may_sleep();
	xa_erase(&by_id, session->id);
	tl_groups_destroy(&session->groups);
	tl_uses_destroy(&session->uses);
	tl_probes_destroy(&session->probes);
	tl_buffer_destroy(&session->buffer);
	if (session->pid_ns)
		put_pid_ns(session->pid_ns);
	kfree_rcu(session, rcu);
}

/* Drops a reference. If it can be the last one, the caller must be able to sleep. */
void tl_session_put(struct tl_session *session)
{
	kref_put(&session->refs, release_session);
}
