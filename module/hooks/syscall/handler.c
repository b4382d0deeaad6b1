// SPDX-License-Identifier: GPL-2.0-only
/*
 * The handlers of system calls' entries and exits.
 *
 * They run for every system call of every task, so they first look for a reason to return.
 * They run in the calling task, which holds no lock, and they turn preemption off, as only
 * newer kernels would let them sleep. They may allocate atomically.
 *
 * A thread is in one system call at a time. The entry leaves a struct tl_call with the thread
 * for each member that wants the exit, and the exit serves those. It does not go by the number
 * of the call, which sigreturn and execve overwrite. An exit for which nothing was left has no
 * event: the call began before it was traced, or this is the return of fork in the child.
 *
 * A string may lie in a page that the process has not touched yet. Usually that page is in the
 * page cache, and is read from there (event/page_cache.c). Otherwise the entry is *postponed*
 * until the kernel has brought the page in for the call itself: to the exit, or for an execve
 * to just before the address space goes. No page is ever faulted in on the tracer's behalf.
 *
 * A call that seccomp refuses passes sys_exit but not sys_enter. So under a filter a thread
 * notes which of the two it has passed last, and a second exit in a row stands for both.
 */
#include <linux/jump_label.h>
#include <linux/nospec.h>
#include <linux/sched/signal.h>

#include "event/block.h"
#include "event/drain.h"
#include "event/event.h"
#include "event/listing.h"
#include "event/page_cache.h"
#include "event/user_hit.h"
#include "hooks/syscall/handler.h"
#include "model/scope.h"

/*
 * This is what a thread keeps of its system call. Only that thread changes it. A listing reads
 * the calls of other threads, so for as long as one is made they are freed under a lock.
 */
struct thread_state {
	struct tl_call *calls;
	struct tl_call *postponed;	/* one for each member whose entry waits for a page */
	bool outside;			/* under seccomp, it has passed an exit last */
};

static DEFINE_STATIC_KEY_FALSE(being_listed);
static DEFINE_SPINLOCK(listing_lock);

/* Preemption stays off until unlock_calls(), and a listing waits for that before it begins. */
static __always_inline bool lock_calls(void)
{
	if (!static_branch_unlikely(&being_listed))
		return false;
	spin_lock(&listing_lock);
	return true;
}

static __always_inline void unlock_calls(bool locked)
{
	if (locked)
		spin_unlock(&listing_lock);
}

static void destroy_calls(struct tl_call *call)
{
	struct tl_call *next;

	for (; call; call = next) {
		next = call->next;
		tl_call_destroy(call);
	}
}

static void release_thread_state(void *data)
{
	struct thread_state *state = data;
	const struct tl_call *call;
	u32 outer;

	for (call = state->postponed; call; call = call->next) {
		outer = tl_guard_begin();
		tl_call_lose_exit(call);
		tl_guard_end(outer);
	}
	destroy_calls(state->calls);
	destroy_calls(state->postponed);
	state->calls = NULL;
	state->postponed = NULL;
}

struct tl_syscall_hooks tl_syscall_hooks __read_mostly = {
	.part = TL_THREAD_PART(struct thread_state, .release = release_thread_state),
};

static __always_inline bool is_under_seccomp(void)
{
	return IS_ENABLED(CONFIG_SECCOMP) && test_syscall_work(SECCOMP);
}

static __always_inline struct thread_state *find_thread_state(void)
{
	return tl_thread_find(&tl_syscall_hooks.part, current);
}

/* No other event can be under way in a task that enters or leaves a system call. */
static __always_inline struct tl_event syscall_event(u64 time, const struct pt_regs *regs)
{
	return (struct tl_event) { .time = time, .regs = regs, .outermost = true };
}

static __always_inline void block_if_full(struct tl_session *session)
{
	if (unlikely(session->buffer.on_full == TRACECTL_ON_FULL_BLOCK))
		tl_block_if_full(session);
}

/* Leaves a call with the thread, and returns it. If there is no room, it counts a loss. */
static __always_inline struct tl_call *remember_call(const struct tl_member *member,
						     struct tl_binding *binding, u64 gen,
						     struct tl_opened opened, bool postponed)
{
	struct thread_state *state = tl_thread_get(&tl_syscall_hooks.part);
	struct tl_call *call = opened.call, **list;

	if (likely(state && !call))
		call = tl_call_alloc();
	if (unlikely(!state || !call)) {
		if (call)
			tl_call_free(call);
		tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
		if (binding->rule->acts)
			tl_trees_forget_call(member->session->id, binding->key, 0, opened.time);
		return NULL;
	}
	call->key.lineage = member->lineage;
	call->function = binding->key;
	call->binding = binding;
	call->time = opened.time;
	call->gen = gen;

	list = postponed ? &state->postponed : &state->calls;
	call->next = *list;
	/* Pairs with list_calls(). */
	smp_store_release(list, call);
	return call;
}

/* Ends the work of an entry. Returns the call that waits for the exit, if there is one. */
static __always_inline struct tl_call *finish_entry(const struct tl_member *member,
						    struct tl_binding *binding, u64 gen,
						    struct tl_opened opened)
{
	if (opened.time && likely(binding->rule->has_exits))
		return remember_call(member, binding, gen, opened, false);
	if (unlikely(opened.call))
		tl_call_free(opened.call);
	block_if_full(member->session);
	return NULL;
}

/* Tells whether a field cannot be read now, but could be once the call has used it. */
static noinline bool waits_for_page(const struct tl_binding *binding, const struct pt_regs *regs)
{
	unsigned int index = binding->site->key.address;
	const struct tl_rule *rule = binding->rule;
	unsigned int hopeless, skip;
	unsigned long fault;

	if (!tl_arch_syscall_keeps_arguments(index) &&
	    !(tl_arch_syscall_execs(index) && READ_ONCE(tl_syscall_hooks.sees_exec)))
		return false;
	for (hopeless = 0; hopeless < rule->nr_fields; hopeless++) {
		skip = hopeless;
		fault = tl_event_absent_page(rule, rule->at_entry, regs, &skip);
		if (!fault)
			break;
		if (tl_page_may_come(fault - 1))
			return true;
	}
	return false;
}

static noinline void enter_with_absent_page(const struct tl_member *member,
					    struct tl_binding *binding, u64 gen, u64 time,
					    const struct pt_regs *regs)
{
	struct tl_call *call;

	if (!waits_for_page(binding, regs)) {
		finish_entry(member, binding, gen, tl_event_entry(binding, syscall_event(time, regs)));
		return;
	}
	call = remember_call(member, binding, gen, (struct tl_opened) { .time = time }, true);
	if (!call)
		return;
	call->session = member->session->id;
	if (binding->rule->sched)
		tl_call_mark_sched(call);
}

static __always_inline void enter_for_member(const struct tl_member *member,
					     struct tl_binding *binding, u64 gen,
					     struct tl_event event, bool may_postpone)
{
	struct tl_opened opened;

	event.may_retry = may_postpone;
	opened = tl_event_entry(binding, event);
	if (tl_must_retry(opened))
		enter_with_absent_page(member, binding, gen, event.time, event.regs);
	else
		finish_entry(member, binding, gen, opened);
}

/* Returns the registers in which rules find the arguments. They may be put in @copy. */
static const struct pt_regs *argument_regs(const struct pt_regs *regs, unsigned int index,
					   struct pt_regs *copy)
{
	if (index < NR_syscalls && !tl_arch_in_compat_syscall())
		return regs;
	tl_arch_syscall_native_regs(copy, regs);
	return copy;
}

/* Serves an entry for every session that holds the task. A @time of 0 means now. */
static noinline void enter_for_all_holders(const struct pt_regs *regs, u64 gen, u64 time,
					   bool may_postpone)
{
	unsigned int index = tl_arch_syscall_index(regs);
	struct tl_member *member;
	struct tl_walk walk;
	struct pt_regs copy;

	if (!READ_ONCE(tl_syscall_hooks.wanted[index]))
		return;
	regs = argument_regs(regs, index, &copy);
	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = tl_binding_find(tl_syscall_key(index), member->session,
							     gen);

		if (!binding)
			continue;
		time = time ?: tl_gen_time(gen);
		enter_for_member(member, binding, gen, syscall_event(time, regs), may_postpone);
	}
}

/* @nr is that of a native call that is wanted, or else TL_SYSCALL_UNKNOWN. */
static noinline void serve_entry(const struct pt_regs *regs, unsigned int nr,
				 const struct tl_process *process)
{
	struct tl_binding *binding;
	struct tl_member *member;
	u64 gen;

	tl_drain_pending();
	tl_guard_enter();
	gen = tl_steady_gen();
	member = tl_sole_holder(process, gen);
	if (likely(member && nr != TL_SYSCALL_UNKNOWN)) {
		binding = tl_binding_find(tl_syscall_key(nr), member->session, gen);
		if (likely(binding))
			enter_for_member(member, binding, gen,
					 syscall_event(tl_steady_time(gen), regs), true);
	} else {
		enter_for_all_holders(regs, tl_gen(), 0, true);
	}
	tl_guard_leave(0);
}

static noinline void examine_entry(struct pt_regs *regs, unsigned int nr)
{
	const struct tl_process *process;
	struct thread_state *state;
	u8 wanted;

	preempt_disable_notrace();
	if (unlikely(is_under_seccomp())) {
		state = find_thread_state();
		if (state)
			state->outside = false;
	}
	process = tl_process_find(current);
	if (!tl_may_be_held(process))
		goto out;

	if (likely(nr < NR_syscalls && !tl_arch_in_compat_syscall())) {
		wanted = READ_ONCE(tl_syscall_hooks.wanted[array_index_nospec(nr, NR_syscalls)]);
		if (wanted == TL_SYSCALL_IGNORED)
			goto out;
		if (unlikely(wanted == TL_SYSCALL_NO_SUCH))
			nr = TL_SYSCALL_UNKNOWN;
	} else {
		nr = TL_SYSCALL_UNKNOWN;
	}
	serve_entry(regs, nr, process);
out:
	preempt_enable_notrace();
}

/* Most tasks return from here, which follows no pointer and so needs no protection. */
void tl_syscall_on_enter(void *unused, struct pt_regs *regs, long nr)
{
	if (!hlist_empty(tl_process_bucket(current)) || tl_may_be_held(NULL) || is_under_seccomp())
		examine_entry(regs, nr);
}

/* Returns the binding under which @member has a part in one of @calls, and that call. */
static struct tl_binding *find_call_of(const struct tl_member *member, u64 gen,
				       struct tl_call *calls, struct tl_call **found)
{
	struct tl_binding *binding;

	while (calls && calls->key.lineage != member->lineage)
		calls = calls->next;
	if (!calls)
		return NULL;
	*found = calls;
	binding = tl_binding_find(calls->function, member->session, gen);
	return binding && tl_event_may_end(binding, member->life.born, calls->gen) ? binding : NULL;
}

static __always_inline void free_calls(struct tl_call **list)
{
	struct tl_call *call;

	while ((call = *list)) {
		*list = call->next;
		tl_call_free(call);
	}
}

/*
 * The entries get the present time, but the durations count from the start of the call. An
 * entry whose rule or member has gone meanwhile is counted as lost.
 */
static noinline void serve_postponed(struct thread_state *state, const struct pt_regs *regs, u64 gen)
{
	struct tl_call *postponed, *call;
	struct tl_member *member;
	struct tl_walk walk;
	struct pt_regs copy;

	regs = argument_regs(regs, tl_arch_syscall_index(regs), &copy);
	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = find_call_of(member, gen, state->postponed, &postponed);

		if (!binding)
			continue;
		postponed->session = 0;
		call = finish_entry(member, binding, gen,
				    tl_event_entry(binding, syscall_event(tl_gen_time(gen), regs)));
		if (call) {
			call->time = postponed->time;
			tl_call_copy_sched(call, postponed);
		}
	}
	tl_calls_lose(state->postponed);
	state->postponed = NULL;
}

bool tl_syscall_on_exec(struct pt_regs *unused)
{
	struct thread_state *state = find_thread_state();

	if (state && state->postponed) {
		bool locked;

		tl_guard_enter();
		locked = lock_calls();
		serve_postponed(state, task_pt_regs(current), tl_gen());
		unlock_calls(locked);
		tl_guard_leave(0);
	}
	return false;
}

static __always_inline void close_call(struct tl_binding *binding, const struct tl_call *call,
				       struct tl_event event, u8 flags)
{
	tl_event_exit(binding, event,
		      (struct tl_return) { .began = call->time, .flags = flags, .call = call });
	block_if_full(binding->session);
}

/*
 * A call that began in this generation ends where it began, even if it has taken the task out
 * of the scope, as an execve can. For an older one the session and binding are found afresh.
 */
static noinline void exit_for_all_holders(struct thread_state *state, const struct pt_regs *regs,
					  u64 gen, u64 time, u8 flags)
{
	struct tl_member *member;
	struct tl_call *call;
	struct tl_walk walk;

	while ((call = state->calls) && call->gen == gen) {
		close_call(call->binding, call, syscall_event(time, regs), flags);
		state->calls = call->next;
		tl_call_free(call);
	}
	if (!state->calls)
		return;

	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		struct tl_binding *binding = find_call_of(member, gen, state->calls, &call);

		if (binding && binding->rule->has_exits)
			close_call(binding, call, syscall_event(time, regs), flags);
	}
	for (call = state->calls; call; call = call->next)
		tl_trees_call_ended(call->function, call->time);
	free_calls(&state->calls);
}

static noinline void serve_exit(struct thread_state *state, const struct pt_regs *regs)
{
	struct tl_call *call = state->calls;
	bool locked;
	u64 gen;

	tl_guard_enter();
	locked = lock_calls();
	gen = tl_gen();
	if (likely(!state->postponed && !call->next && call->gen == gen)) {
		close_call(call->binding, call, syscall_event(tl_steady_time(gen), regs), 0);
		state->calls = NULL;
		tl_call_free(call);
	} else {
		if (state->postponed)
			serve_postponed(state, regs, gen);
		exit_for_all_holders(state, regs, gen, tl_gen_time(gen), 0);
	}
	unlock_calls(locked);
	tl_guard_leave(0);
}

/* Serves the entry and the exit of a call that seccomp has kept from running, at one time. */
static void serve_refused(struct thread_state *state, const struct pt_regs *regs)
{
	u8 flags = tl_arch_syscall_rolled_back(regs) ? TRACECTL_RECORD_F_NO_VALUE : 0;
	u64 gen, time;
	bool locked;

	tl_drain_pending();
	tl_guard_enter();
	gen = tl_gen();
	time = tl_gen_time(gen);
	enter_for_all_holders(regs, gen, time, false);
	locked = lock_calls();
	exit_for_all_holders(state, regs, gen, time, flags);
	unlock_calls(locked);
	tl_guard_leave(0);
}

static noinline void note_exit_under_seccomp(struct thread_state *state, const struct pt_regs *regs)
{
	if (!state && tl_may_be_held(tl_process_find(current)))
		state = tl_thread_get(&tl_syscall_hooks.part);
	if (!state)
		return;
	if (state->outside)
		serve_refused(state, regs);
	state->outside = true;
}

void tl_syscall_on_exit(void *unused, struct pt_regs *regs, long result)
{
	struct thread_state *state;

	preempt_disable_notrace();
	state = find_thread_state();
	if (state && (state->calls || state->postponed))
		serve_exit(state, regs);
	if (unlikely(is_under_seccomp()))
		note_exit_under_seccomp(state, regs);
	preempt_enable_notrace();
}

static void list_calls(struct tl_listing *listing, struct task_struct *task, struct tl_call **list)
{
	const struct tl_binding *binding;
	const struct tl_call *call;
	u32 lineage;

	/* Pairs with remember_call(). */
	for (call = smp_load_acquire(list); call; call = call->next) {
		binding = tl_listing_binding(listing, task, call->function, call->gen, &lineage);
		if (binding && lineage == call->key.lineage)
			tl_listing_add(listing, task, binding,
				       (struct tl_return) { .began = call->time, .call = call }, 0);
	}
}

/* A call whose entry is postponed is listed too, though none of its fields has been read. */
void tl_syscalls_list(struct tl_listing *listing)
{
	struct task_struct *leader, *task;

	if (!READ_ONCE(tl_syscall_hooks.part.states))
		return;

	static_branch_inc(&being_listed);
	synchronize_rcu_expedited();

	rcu_read_lock();
	for_each_process_thread(leader, task) {
		u32 outer = tl_guard_begin();
		struct thread_state *state = tl_thread_find(&tl_syscall_hooks.part, task);

		if (state) {
			spin_lock(&listing_lock);
			list_calls(listing, task, &state->calls);
			list_calls(listing, task, &state->postponed);
			spin_unlock(&listing_lock);
		}
		tl_guard_end(outer);
	}
	rcu_read_unlock();

	static_branch_dec(&being_listed);
}
