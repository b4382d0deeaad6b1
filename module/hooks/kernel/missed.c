// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts the kernel calls that a return hook does not pass on, as losses of the
 * sessions that wanted them.
 *
 * A return hook needs room for each open call, in a pool or on the task's shadow
 * stack. When there is none, the kernel calls no handler and only increments a counter,
 * which tells neither the task nor, for an fprobe, the function. So the hooks never let
 * it come to that. Each leaves a reserve, and a call that would use it up is given to
 * tl_kernel_miss() instead, which knows exactly whose it is.
 *
 * The kernel's counters still move if a call comes from within the handler of a kprobe
 * or of ftrace, or if more calls enter at one instant than the reserve holds. They are
 * read before every flush, query and commit. Their growth is charged to each session
 * that had a task and a rule on that hook, since it may have concerned any of them.
 */
#include <linux/moduleparam.h>
#include <linux/mutex.h>

#include "base/compat.h"
#include "hooks/kernel/handler.h"
#include "hooks/kernel/missed.h"
#include "model/binding.h"
#include "model/scope.h"

#define MIN_CALLS	128
#define MAX_CALLS	1048576

static int set_max_kernel_calls(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, MIN_CALLS, MAX_CALLS);
}

static const struct kernel_param_ops max_kernel_calls_ops = {
	.set = set_max_kernel_calls,
	.get = param_get_uint,
};

static unsigned int max_kernel_calls = 65536;
module_param_cb(max_kernel_calls, &max_kernel_calls_ops, &max_kernel_calls, 0644);
MODULE_PARM_DESC(max_kernel_calls,
		 "Room for kernel calls in progress, in hooks that are set from now on ("
		 __stringify(MIN_CALLS) " to " __stringify(MAX_CALLS) ")");

/* The lock is never held for long, so that no batch holds a reader up. */
static DEFINE_MUTEX(watched_lock);
static LIST_HEAD(watched);
static u64 last_collection;

unsigned int tl_max_kernel_calls(void)
{
	return READ_ONCE(max_kernel_calls);
}

/* @binding is NULL if the function is not known. */
static void charge_misses(struct tl_session *session, struct tl_binding *binding, u32 count)
{
	guard(preempt_notrace)();
	if (binding)
		atomic64_add(count, &binding->probe->missed);
	tl_ring_lose_many(tl_buffer_ring(&session->buffer), TRACECTL_LOST_MISSED, count);
}

static struct tl_binding *hooked_binding(unsigned long ip, struct tl_session *session, u64 gen)
{
	struct tl_binding *binding = tl_binding_find(tl_kernel_key(ip, true), session, gen);

	return binding && !READ_ONCE(binding->throttled) ? binding : NULL;
}

/*
 * Takes the place of tl_kernel_entry() for a call whose exit cannot be hooked. It runs
 * in any context, and returns that the exit is not wanted.
 */
int tl_kernel_miss(unsigned long ip)
{
	struct tl_binding *binding;
	struct tl_member *member;
	struct tl_walk walk;
	u64 gen;

	guard(preempt_notrace)();
	if (!tl_rcu_watching() || !tl_walk_init(&walk, current))
		return 1;
	gen = tl_gen();
	tl_for_each_holder(member, &walk, gen) {
		binding = hooked_binding(ip, member->session, gen);
		if (binding)
			charge_misses(member->session, binding, 1);
	}
	return 1;
}

void tl_misses_watch(struct tl_misses *misses)
{
	tl_assert_batch();
	guard(mutex)(&watched_lock);
	misses->charged = misses->read(misses->hook);
	list_add(&misses->node, &watched);
}

void tl_misses_unwatch(struct tl_misses *misses)
{
	tl_assert_batch();
	guard(mutex)(&watched_lock);
	list_del(&misses->node);
}

/* Tells whether any return hook is registered. */
bool tl_misses_are_watched(void)
{
	tl_assert_batch();
	return !list_empty(&watched);
}

static bool session_uses_hook(struct tl_session *session, const void *hook)
{
	struct tl_probe *probe;
	unsigned long id;

	tl_assert_rcu();
	xa_for_each(&session->probes.by_id, id, probe) {
		const struct tl_binding *binding = rcu_dereference(probe->binding);

		if (binding && tl_alive(&binding->life, tl_gen()) &&
		    !READ_ONCE(binding->throttled) && READ_ONCE(binding->site->hook) == hook)
			return true;
	}
	return false;
}

static void charge_fresh_misses(struct tl_session *session, const struct tl_misses *misses)
{
	struct tl_binding *binding = NULL;

	rcu_read_lock();
	if (misses->ip)
		binding = hooked_binding(misses->ip, session, tl_gen());
	if (misses->ip ? !!binding : session_uses_hook(session, misses->hook))
		charge_misses(session, binding, misses->fresh);
	rcu_read_unlock();
}

static bool had_tasks_since(const struct tl_session *session, u64 time)
{
	if (!tl_scope_is_empty(&session->scope))
		return true;
	/* Pairs with tl_scope_exit(). */
	smp_rmb();
	return READ_ONCE(session->scope.last_exit) >= time;
}

/* Charges what the kernel has counted since the last call. It may sleep. */
void tl_misses_collect(void)
{
	struct tl_misses *misses;
	struct tl_session *session;
	unsigned long id;
	LIST_HEAD(grown);
	u64 since;

	tl_assert_may_sleep();
	guard(mutex)(&watched_lock);
	since = last_collection;
	last_collection = ktime_get_mono_fast_ns();
	list_for_each_entry(misses, &watched, node) {
		/* The kernel's increments are not atomic, so a count can fall a little. */
		misses->fresh = max_t(s32, misses->read(misses->hook) - misses->charged, 0);
		misses->charged += misses->fresh;
		if (misses->fresh)
			list_add(&misses->grown_node, &grown);
	}
	if (list_empty(&grown))
		return;

	for (id = 0; (session = tl_session_get_next(&id)); id++) {
		if (had_tasks_since(session, since)) {
			list_for_each_entry(misses, &grown, grown_node)
				charge_fresh_misses(session, misses);
		}
		tl_session_put(session);
		cond_resched();
	}
}
