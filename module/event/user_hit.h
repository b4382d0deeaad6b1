/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Serving one hit of a user site for one member of a scope: recording entries
 * and markers, and opening and closing calls.
 *
 * A user function's exits are probes on its own ret instructions and tail
 * jumps, so that its return address is never changed and unwinders and
 * exceptions work as they do untraced. The price is that an exit does not say
 * which call it ends. An entry therefore opens a call, filed under the stack
 * slot of its return address (model/calls.h), and an exit closes every call at
 * the slot that it gives up. Three things complicate that:
 *
 *   - A function that ends in a tail jump leaves its slot to the next one.
 *   - A call that an exception skipped leaves an entry behind, and a later
 *     call may get the same slot. The return address usually tells them apart.
 *   - A function may jump back to its own first instruction. Such a hit within
 *     an open call is a turn of the loop, and not a new call.
 *
 * The caller is the handler of a trap (hooks/user/trap.c) or a drain (backlog.c).
 * It describes the hit in a struct tl_user_hit: it supplies the registers, the time
 * and the return address, has tl_hit_classify_exit() look at an exit, and sets the
 * generation and the process's open calls. It then calls tl_hit_serve() for each
 * member that holds the current task, inside the recursion guard. Nothing here
 * sleeps, and only a trap allocates. The code is always inlined, so that a caller
 * that knows the site's roles gets only the code for those.
 */
#ifndef TRACECTL_EVENT_USER_HIT_H
#define TRACECTL_EVENT_USER_HIT_H

#include <linux/uprobes.h>

#include "event/block.h"
#include "event/event.h"
#include "event/tree.h"
#include "model/calls.h"
#include "model/scope.h"

struct tl_user_hit {
	struct tl_event event;
	u64 gen;
	const struct tl_site *site;
	bool uretprobe;			/* the site has one, instead of exit sites */
	u8 roles;			/* TL_ROLE_* */
	bool leaves;			/* calls end here, this time */
	bool must_retry;		/* with event.may_retry: nothing has been done */
	u8 exit_flags;			/* TRACECTL_RECORD_F_TAIL or _NO_VALUE */
	unsigned long slot;		/* where the return address is */
	unsigned long go_slot;		/* its distance from the top of a Go stack */
	unsigned long return_address;	/* 0 if unknown */
	struct tl_calls *calls;		/* the process's; NULL if it has none yet */
};

void tl_call_lose_exit(const struct tl_call *call);
void tl_calls_lose(struct tl_call *call);
struct tl_call *tl_calls_keep_tail_callers(struct tl_call *list, const struct tl_member *member,
					   const struct tl_binding *binding,
					   unsigned long return_address);

/* One site can have a binding of each of these kinds, so the key tells them apart. */
enum tl_user_kind {
	TL_AS_FUNCTION,
	TL_AS_MARKER,
	TL_AS_LINE,
};

static __always_inline unsigned long tl_user_key(const struct tl_site *site, enum tl_user_kind as)
{
	return (unsigned long)site + as;
}

static __always_inline struct tl_call_key tl_hit_call_key(const struct tl_user_hit *hit, bool go,
							  u32 lineage)
{
	struct tl_call_key key = { .slot = hit->slot, .lineage = lineage };

	if (unlikely(hit->uretprobe)) {
		key.stack = (unsigned long)hit->site;
	} else if (unlikely(go)) {
		key.stack = tl_arch_goroutine(hit->event.regs);
		key.slot = hit->go_slot;
	}
	return key;
}

/*
 * Tells whether @call can be the one that returns to @return_address. A call
 * that was skipped may have had the same slot, but seldom the same caller too.
 * An unknown address matches any.
 */
static __always_inline bool tl_call_same_caller(const struct tl_call *call,
						unsigned long return_address)
{
	if (likely(call->return_address == return_address))
		return true;
	return !call->return_address || !return_address;
}

static __always_inline void tl_calls_put_or_lose(struct tl_calls *calls, struct tl_call *list)
{
	struct tl_call *evicted = tl_calls_put(calls, list);

	if (unlikely(evicted))
		tl_calls_lose(evicted);
}

static inline bool tl_calls_include(const struct tl_call *list, const struct tl_binding *binding)
{
	while (list && list->function != binding->key)
		list = list->next;
	return list;
}

/* Tells whether one more call can be opened. The kernel limits how deep uretprobes nest. */
static __always_inline bool tl_hit_has_room(const struct tl_user_hit *hit)
{
	return hit->calls &&
	       (likely(!hit->uretprobe) || current->utask->depth < MAX_URETPROBE_DEPTH);
}

/*
 * Puts a new call into the table, on top of @open, which are the calls that have
 * jumped to it and are out of the table just now.
 */
static __always_inline void tl_hit_remember_call(struct tl_user_hit *hit,
						 const struct tl_member *member,
						 struct tl_binding *binding,
						 struct tl_opened opened, struct tl_call *open)
{
	bool wanted = opened.time && binding->rule->has_exits;
	struct tl_call *call;

	/* A call that loops to its entry is remembered anyway, so that its turns are no calls. */
	if (!wanted && !(binding->flags & TRACECTL_SITE_LOOP))
		goto out;

	call = likely(tl_hit_has_room(hit)) ? opened.call ?: tl_call_alloc() : NULL;
	if (unlikely(!call)) {
		if (wanted)
			tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
		if (opened.call)
			tl_call_free(opened.call);
		if (wanted && binding->rule->acts)
			tl_trees_forget_call(member->session->id, binding->key, hit->event.frame, 0);
		goto out;
	}
	call->next = open;
	call->key = tl_hit_call_key(hit, binding->flags & TRACECTL_SITE_GO, member->lineage);
	call->function = binding->key;
	call->binding = binding;
	call->return_address = hit->return_address;
	call->time = opened.time;
	call->gen = hit->gen;
	call->session = wanted ? member->session->id : 0;
	call->tid = current->pid;
	if (unlikely(binding->rule->acts))
		tl_tree_note_call(binding, call);
	open = call;
out:
	if (open)
		tl_calls_put_or_lose(hit->calls, open);
}

/* Serves the entry of a function whose exits are hooked, and remembers the call. */
static __always_inline void tl_hit_open_call(struct tl_user_hit *hit,
					     const struct tl_member *member,
					     struct tl_binding *binding)
{
	struct tl_call_key key = tl_hit_call_key(hit, binding->flags & TRACECTL_SITE_GO,
						 member->lineage);
	struct tl_event event = hit->event;
	struct tl_call *open = NULL;
	struct tl_opened opened;

	if (likely(hit->calls))
		open = tl_calls_take(hit->calls, key);
	else if (!hit->event.by_jump)
		hit->calls = tl_process_calls(current);
	if (unlikely(open)) {
		open = tl_calls_keep_tail_callers(open, member, binding, hit->return_address);
		/* The function has jumped back to its entry, which is not a new call. */
		if (tl_calls_include(open, binding)) {
			tl_calls_put_or_lose(hit->calls, open);
			return;
		}
		if (open)
			event.frame |= TRACECTL_FRAME_TAIL;
	}
	opened = tl_event_entry(binding, event);
	hit->must_retry = event.may_retry && tl_must_retry(opened);
	if (!hit->must_retry)
		tl_hit_remember_call(hit, member, binding, opened, open);
	else if (open)
		tl_calls_put_or_lose(hit->calls, open);
}

/* Serves the entry of a function that has no exit: none is wanted, or it never returns. */
static __always_inline void tl_hit_enter_only(struct tl_user_hit *hit, struct tl_binding *binding)
{
	struct tl_opened opened = tl_event_entry(binding, hit->event);

	hit->must_retry = hit->event.may_retry && tl_must_retry(opened);
	if (unlikely(opened.call) && !hit->must_retry)
		tl_call_free(opened.call);
}

/* Serves a marker or a source line, and returns whether @session has a rule for it. */
static __always_inline bool tl_hit_mark(struct tl_user_hit *hit, const struct tl_session *session,
					enum tl_user_kind as)
{
	struct tl_binding *binding = tl_binding_find(tl_user_key(hit->site, as), session, hit->gen);

	if (binding && tl_must_retry(tl_event_entry(binding, hit->event)) && hit->event.may_retry)
		hit->must_retry = true;
	return binding;
}

static __always_inline bool tl_binding_ends_at(const struct tl_binding *binding,
					       const struct tl_site *site)
{
	unsigned int i;

	for (i = 0; i < binding->nr_exits; i++) {
		if (likely(binding->exits[i] == site))
			return true;
	}
	return site->key.returns;
}

/* Returns the binding under which @call has an exit record at this hit, or NULL. */
static __always_inline struct tl_binding *tl_hit_ending_binding(const struct tl_user_hit *hit,
								const struct tl_member *member,
								const struct tl_call *call)
{
	struct tl_binding *binding;

	if (!call->session || !tl_call_same_caller(call, hit->return_address))
		return NULL;
	if (likely(call->gen == hit->gen))
		return tl_binding_ends_at(call->binding, hit->site) ? call->binding : NULL;

	binding = tl_binding_find(call->function, member->session, hit->gen);
	if (binding && binding->rule->has_exits && tl_binding_ends_at(binding, hit->site) &&
	    tl_event_may_end(binding, member->life.born, call->gen))
		return binding;
	return NULL;
}

/*
 * Serves an exit. The slot is being given up, so every call at it is over,
 * whether it ends here or was skipped. Returns whether any had an exit to
 * serve.
 */
static __always_inline bool tl_hit_close_calls(struct tl_user_hit *hit,
					       const struct tl_member *member, bool go)
{
	struct tl_call_key key = tl_hit_call_key(hit, go, member->lineage);
	struct tl_call *call = tl_calls_take(hit->calls, key), *next;
	bool used = false;

	for (; call; call = next) {
		struct tl_binding *binding = tl_hit_ending_binding(hit, member, call);

		if (likely(binding)) {
			struct tl_return ending = {
				.began = call->time, .flags = hit->exit_flags, .call = call,
			};
			struct tl_event event = hit->event;

			if (call->next)
				event.frame |= TRACECTL_FRAME_TAIL;
			tl_event_exit(binding, event, ending);
			used = true;
		}
		next = call->next;
		tl_call_free(call);
	}
	return used;
}

/* Serves the hit for one member, and returns whether its session had a use for it. */
static __always_inline bool tl_hit_serve(struct tl_user_hit *hit, const struct tl_member *member)
{
	struct tl_session *session = member->session;
	struct tl_binding *binding;
	bool used = false;

	tl_assert_guard();
	if (hit->roles & TL_ROLES_ENTRY) {
		binding = tl_binding_find(tl_user_key(hit->site, TL_AS_FUNCTION), session, hit->gen);
		if (binding && (binding->nr_exits || hit->uretprobe))
			tl_hit_open_call(hit, member, binding);
		else if (binding)
			tl_hit_enter_only(hit, binding);
		used = binding;
	}
	if (hit->roles & TL_ROLE_LINE)
		used |= tl_hit_mark(hit, session, TL_AS_LINE);
	if (hit->roles & TL_ROLE_MARKER)
		used |= tl_hit_mark(hit, session, TL_AS_MARKER);
	if (hit->leaves && hit->calls) {
		if (hit->roles & TL_ROLE_EXIT)
			used |= tl_hit_close_calls(hit, member, false);
		if (hit->roles & TL_ROLE_GO_EXIT)
			used |= tl_hit_close_calls(hit, member, true);
	}
	/* A thread that comes by jump is made to wait when its buffer is next opened. */
	if (!hit->event.by_jump && unlikely(session->buffer.on_full == TRACECTL_ON_FULL_BLOCK) &&
	    used)
		tl_block_if_full(session);
	return used;
}

/* Sets the generation by which the hit is judged, and the open calls of @process, if any. */
static __always_inline void tl_hit_set_process(struct tl_user_hit *hit,
					       const struct tl_process *process, u64 gen)
{
	tl_assert_guard();
	hit->gen = gen;
	/* Pairs with tl_process_calls(). */
	hit->calls = process ? smp_load_acquire(&process->calls) : NULL;
}

/*
 * Works out, at a site with an exit role, whether calls end at this hit and
 * how. It moves @hit->slot from the stack pointer to the return address.
 */
static __always_inline void tl_hit_classify_exit(struct tl_user_hit *hit,
						 const struct pt_regs *regs)
{
	const struct tracectl_exit *exit = &hit->site->exit;
	s64 target;

	hit->slot += exit->sp_offset;
	hit->leaves = true;
	if (likely(exit->kind <= TRACECTL_EXIT_RETURNING))
		return;

	hit->exit_flags = exit->kind == TRACECTL_EXIT_NO_VALUE ? TRACECTL_RECORD_F_NO_VALUE :
								 TRACECTL_RECORD_F_TAIL;
	if (exit->kind == TRACECTL_EXIT_TAIL_IF) {
		hit->leaves = tl_arch_jump_taken(regs, exit->arg);
	} else if (exit->kind == TRACECTL_EXIT_TAIL_OUTSIDE) {
		target = tl_arch_reg_at(regs, tl_arch_reg_offset[exit->arg]) - tl_arch_ip(regs);
		hit->leaves = target < exit->low || target >= exit->high;
	}
}

#endif /* TRACECTL_EVENT_USER_HIT_H */
