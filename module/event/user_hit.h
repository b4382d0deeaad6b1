/* SPDX-License-Identifier: GPL-2.0-only */
/* Serving one hit of a user site. */
#ifndef TRACECTL_EVENT_USER_HIT_H
#define TRACECTL_EVENT_USER_HIT_H

#include <linux/uprobes.h>

#include "event/block.h"
#include "event/event.h"
#include "model/calls.h"
#include "model/scope.h"

struct tl_user_hit {
	struct tl_event event;
	u64 gen;
	const struct tl_site *site;
	bool uretprobe;
	u8 roles;
	bool leaves;			/* calls end here, this time */
	u8 exit_flags;
	unsigned long slot;		/* where the return address is */
	unsigned long go_slot;
	unsigned long return_address;
	struct tl_calls *calls;
};

void tl_call_lose_exit(const struct tl_call *call);
void tl_calls_lose(struct tl_call *call);
struct tl_call *tl_calls_keep_tail_callers(struct tl_call *list, const struct tl_member *member,
					   const struct tl_binding *binding,
					   unsigned long return_address);

/* A function and a marker at one site are two bindings, so the key tells them apart. */
static __always_inline unsigned long tl_user_key(const struct tl_site *site, bool marker)
{
	return (unsigned long)site + marker;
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

/* A call that was skipped may have had the slot before, but hardly the caller too. */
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

static __always_inline bool tl_hit_has_room(const struct tl_user_hit *hit)
{
	return hit->calls &&
	       (likely(!hit->uretprobe) || current->utask->depth < MAX_URETPROBE_DEPTH);
}

/* The entry of a function whose exits are hooked. */
static __always_inline void tl_hit_open_call(struct tl_user_hit *hit,
					     const struct tl_member *member,
					     struct tl_binding *binding)
{
	struct tl_call_key key = tl_hit_call_key(hit, binding->flags & TRACECTL_SITE_GO,
						 member->lineage);
	struct tl_call *open = NULL, *call;
	struct tl_opened opened;
	bool wanted;

	if (unlikely(!hit->calls))
		hit->calls = tl_process_calls(current);
	else
		open = tl_calls_take(hit->calls, key);
	if (unlikely(open)) {
		open = tl_calls_keep_tail_callers(open, member, binding, hit->return_address);
		/* No new call, but a turn of its loop. */
		if (tl_calls_include(open, binding))
			goto out;
	}

	opened = tl_event_entry(binding, hit->event);
	wanted = opened.time && binding->rule->has_exits;
	if (!wanted && !(binding->flags & TRACECTL_SITE_LOOP))
		goto out;

	call = likely(tl_hit_has_room(hit)) ? tl_call_alloc() : NULL;
	if (unlikely(!call)) {
		if (wanted)
			tl_event_lose(member->session, TRACECTL_LOST_DEPTH);
		kfree(opened.saved);
		goto out;
	}
	call->next = open;
	call->key = key;
	call->function = binding->key;
	call->binding = binding;
	call->return_address = hit->return_address;
	call->time = opened.time;
	call->gen = hit->gen;
	call->session = wanted ? member->session->id : 0;
	call->tid = current->pid;
	call->digest = binding->rule->digest;
	call->saved = opened.saved;
	open = call;
out:
	if (open)
		tl_calls_put_or_lose(hit->calls, open);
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

/* The binding under which @call has its exit at this hit, if there is one. */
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

/* The slot is being given up, so every call at it is over, seen or skipped. */
static __always_inline bool tl_hit_close_calls(struct tl_user_hit *hit,
					       const struct tl_member *member, bool go)
{
	struct tl_call_key key = tl_hit_call_key(hit, go, member->lineage);
	struct tl_call *call = tl_calls_take(hit->calls, key), *next;
	bool used = false;

	for (; call; call = next) {
		struct tl_binding *binding = tl_hit_ending_binding(hit, member, call);

		if (likely(binding)) {
			struct tl_return ending = { .began = call->time, .flags = hit->exit_flags };

			if (unlikely(call->saved) && call->digest == binding->rule->digest)
				ending.saved = call->saved;
			tl_event_exit(binding, hit->event, ending);
			used = true;
		}
		next = call->next;
		tl_call_free(call);
	}
	return used;
}

/* Returns whether the member's session had a use for the hit. */
static __always_inline bool tl_hit_serve(struct tl_user_hit *hit, const struct tl_member *member)
{
	struct tl_session *session = member->session;
	struct tl_binding *binding;
	bool used = false;

	tl_assert_guard();
	if (hit->roles & TL_ROLES_ENTRY) {
		binding = tl_binding_find(tl_user_key(hit->site, false), session, hit->gen);
		if (binding && (binding->nr_exits || hit->uretprobe))
			tl_hit_open_call(hit, member, binding);
		else if (binding)
			tl_event_entry(binding, hit->event);
		used = binding;
	}
	if (hit->roles & TL_ROLE_MARKER) {
		binding = tl_binding_find(tl_user_key(hit->site, true), session, hit->gen);
		if (binding)
			tl_event_entry(binding, hit->event);
		used = used || binding;
	}
	if (hit->leaves && hit->calls) {
		if (hit->roles & TL_ROLE_EXIT)
			used |= tl_hit_close_calls(hit, member, false);
		if (hit->roles & TL_ROLE_GO_EXIT)
			used |= tl_hit_close_calls(hit, member, true);
	}
	if (unlikely(session->buffer.on_full == TRACECTL_ON_FULL_BLOCK) && used)
		tl_block_if_full(session);
	return used;
}

/* Under the guard. */
static __always_inline void tl_hit_set_process(struct tl_user_hit *hit,
					       const struct tl_process *process, u64 gen)
{
	tl_assert_guard();
	hit->gen = gen;
	/* Pairs with tl_process_calls(). */
	hit->calls = process ? smp_load_acquire(&process->calls) : NULL;
}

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
