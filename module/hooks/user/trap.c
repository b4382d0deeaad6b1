// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hit has two halves. The first may sleep: it reads the stack, and brings in
 * the pages that the rules will read. The second, under the guard like any
 * other event, reads the generation and writes the records.
 */
#include <linux/magic.h>
#include <linux/pagemap.h>
#include <linux/uprobes.h>

#include "base/guard.h"
#include "event/block.h"
#include "event/event.h"
#include "hooks/user/emulate.h"
#include "hooks/user/trap.h"
#include "model/calls.h"
#include "model/scope.h"

/* Where the Go runtime keeps the top of a goroutine's stack: g.stack.hi. */
#define GO_STACK_TOP	8

/* Absent pages that one hit will try to bring in. */
#define MAX_FAULTS	32

struct hit {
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

static __always_inline struct tl_call_key call_key(const struct hit *hit, bool go, u32 lineage)
{
	struct tl_call_key key = { .slot = hit->slot, .lineage = lineage };

	if (unlikely(hit->uretprobe)) {
		key.stack = (unsigned long)hit->site;
	} else if (unlikely(go)) {
		key.stack = hit->event.regs->r14;
		key.slot = hit->go_slot;
	}
	return key;
}

/* A call that was skipped may have had the slot before, but hardly the caller too. */
static __always_inline bool same_caller(const struct tl_call *call, unsigned long return_address)
{
	if (likely(call->return_address == return_address))
		return true;
	return !call->return_address || !return_address;
}

static void lose_exit(const struct tl_call *call)
{
	struct tl_session *session = call->session ? tl_session_peek(call->session) : NULL;

	if (session && !tl_session_destroyed(session))
		tl_event_lose(session, TRACECTL_LOST_DEPTH);
}

static noinline void drop_evicted(struct tl_call *call)
{
	struct tl_call *next;

	for (; call; call = next) {
		next = call->next;
		lose_exit(call);
		tl_call_free(call);
	}
}

static __always_inline void put_calls(struct tl_calls *calls, struct tl_call *list)
{
	struct tl_call *evicted = tl_calls_put(calls, list);

	if (unlikely(evicted))
		drop_evicted(evicted);
}

/* Of the calls that are open at the slot of a new one, keeps those that may have jumped here. */
static noinline struct tl_call *sift(struct tl_call *list, const struct tl_member *member,
				     const struct tl_binding *binding, unsigned long return_address)
{
	struct tl_call **link = &list, *call;

	while ((call = *link)) {
		bool keep = same_caller(call, return_address);

		if (call->function == binding->key)
			keep = keep && binding->flags & TRACECTL_SITE_LOOP &&
			       tl_event_may_end(binding, member->life.born, call->gen);
		if (keep) {
			link = &call->next;
		} else {
			*link = call->next;
			tl_call_free(call);
		}
	}
	return list;
}

static bool is_among(const struct tl_call *list, const struct tl_binding *binding)
{
	while (list && list->function != binding->key)
		list = list->next;
	return list;
}

static __always_inline bool has_room(const struct hit *hit)
{
	return hit->calls &&
	       (likely(!hit->uretprobe) || current->utask->depth < MAX_URETPROBE_DEPTH);
}

/* The entry of a function whose exits are hooked. */
static __always_inline void open_call(struct hit *hit, const struct tl_member *member,
				      struct tl_binding *binding)
{
	struct tl_call_key key = call_key(hit, binding->flags & TRACECTL_SITE_GO, member->lineage);
	struct tl_call *open = NULL, *call;
	struct tl_opened opened;
	bool wanted;

	if (unlikely(!hit->calls))
		hit->calls = tl_process_calls(current);
	else
		open = tl_calls_take(hit->calls, key);
	if (unlikely(open)) {
		open = sift(open, member, binding, hit->return_address);
		/* No new call, but a turn of its loop. */
		if (is_among(open, binding))
			goto out;
	}

	opened = tl_event_entry(binding, hit->event);
	wanted = opened.time && binding->rule->has_exits;
	if (!wanted && !(binding->flags & TRACECTL_SITE_LOOP))
		goto out;

	call = likely(has_room(hit)) ? tl_call_alloc() : NULL;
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
		put_calls(hit->calls, open);
}

static __always_inline bool ends_at(const struct tl_binding *binding, const struct tl_site *site)
{
	unsigned int i;

	for (i = 0; i < binding->nr_exits; i++) {
		if (likely(binding->exits[i] == site))
			return true;
	}
	return site->key.returns;
}

/* The binding under which @call has its exit at this hit, if there is one. */
static __always_inline struct tl_binding *ending_binding(const struct hit *hit,
							 const struct tl_member *member,
							 const struct tl_call *call)
{
	struct tl_binding *binding;

	if (!call->session || !same_caller(call, hit->return_address))
		return NULL;
	if (likely(call->gen == hit->gen))
		return ends_at(call->binding, hit->site) ? call->binding : NULL;

	binding = tl_binding_find(call->function, member->session, hit->gen);
	if (binding && binding->rule->has_exits && ends_at(binding, hit->site) &&
	    tl_event_may_end(binding, member->life.born, call->gen))
		return binding;
	return NULL;
}

/* The slot is being given up, so every call at it is over, seen or skipped. */
static __always_inline bool close_calls(struct hit *hit, const struct tl_member *member, bool go)
{
	struct tl_call *call = tl_calls_take(hit->calls, call_key(hit, go, member->lineage)), *next;
	bool used = false;

	for (; call; call = next) {
		struct tl_binding *binding = ending_binding(hit, member, call);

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
static __always_inline bool serve(struct hit *hit, const struct tl_member *member)
{
	struct tl_session *session = member->session;
	struct tl_binding *binding;
	bool used = false;

	if (hit->roles & TL_ROLES_ENTRY) {
		binding = tl_binding_find(tl_user_key(hit->site, false), session, hit->gen);
		if (binding && (binding->nr_exits || hit->uretprobe))
			open_call(hit, member, binding);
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
			used |= close_calls(hit, member, false);
		if (hit->roles & TL_ROLE_GO_EXIT)
			used |= close_calls(hit, member, true);
	}
	if (unlikely(session->buffer.on_full == TRACECTL_ON_FULL_BLOCK) && used)
		tl_block_if_full(session);
	return used;
}

/* Under the guard. */
static __always_inline void look_up(struct hit *hit, const struct tl_process *process, u64 gen)
{
	hit->gen = gen;
	/* Pairs with tl_process_calls(). */
	hit->calls = process ? smp_load_acquire(&process->calls) : NULL;
}

static unsigned long absent_at_exit(struct hit *hit, const struct tl_member *member,
				    unsigned int *skip)
{
	struct tl_call_key key = call_key(hit, hit->roles & TL_ROLE_GO_EXIT, member->lineage);
	struct tl_call *open = tl_calls_take(hit->calls, key), *call;
	unsigned long fault = 0;

	for (call = open; call && !fault; call = call->next) {
		struct tl_binding *binding = ending_binding(hit, member, call);

		if (binding)
			fault = tl_event_absent_page(binding->rule, binding->rule->at_exit,
						     hit->event.regs, skip);
	}
	if (open)
		put_calls(hit->calls, open);
	return fault;
}

/* As tl_event_absent_page(), for all the rules that apply. */
static unsigned long absent_page(struct hit *hit, unsigned int skip)
{
	u32 outer = tl_guard_begin();
	struct tl_binding *binding;
	struct tl_member *member;
	unsigned long fault = 0;
	struct tl_walk walk;
	int marker;

	tl_walk_init(&walk, current);
	look_up(hit, walk.process, tl_gen());
	tl_for_each_holder(member, &walk, hit->gen) {
		for (marker = 0; marker <= 1 && !fault; marker++) {
			binding = tl_binding_find(tl_user_key(hit->site, marker), member->session,
						  hit->gen);
			if (binding && hit->roles & (marker ? TL_ROLE_MARKER : TL_ROLES_ENTRY))
				fault = tl_event_absent_page(binding->rule, binding->rule->at_entry,
							     hit->event.regs, &skip);
		}
		if (!fault && hit->leaves && hit->calls && !hit->exit_flags)
			fault = absent_at_exit(hit, member, &skip);
	}
	tl_guard_end(outer);
	return fault;
}

/* By a process, which may be this very thread, or one that means to hold batches up. */
static bool is_served(const struct vm_area_struct *vma)
{
	return vma->vm_flags & (VM_UFFD_MISSING | VM_UFFD_MINOR) ||
	       (vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == FUSE_SUPER_MAGIC);
}

static bool fault_in(unsigned long address)
{
	struct vm_area_struct *vma;
	bool safe;

	if (mmap_read_lock_killable(current->mm))
		return false;
	vma = vma_lookup(current->mm, address);
	safe = vma && !(vma->vm_flags & (VM_IO | VM_PFNMAP)) && !is_served(vma);
	mmap_read_unlock(current->mm);
	return safe && !fault_in_readable((const char __user *)address, 1);
}

static void fault_in_fields(struct hit *hit)
{
	unsigned int tries, hopeless = 0;

	for (tries = 0; tries < MAX_FAULTS; tries++) {
		unsigned long fault = absent_page(hit, hopeless);

		if (!fault)
			break;
		if (!fault_in(fault - 1))
			hopeless++;
	}
}

static bool deliver_to_all(struct hit *hit)
{
	struct tl_member *member;
	struct tl_walk walk;
	bool used = false;
	u32 outer;

	if (hit->roles & TL_ROLE_READS)
		fault_in_fields(hit);

	outer = tl_guard_begin();
	tl_walk_init(&walk, current);
	look_up(hit, walk.process, tl_gen());
	hit->event.time = tl_gen_time(hit->gen);
	tl_for_each_holder(member, &walk, hit->gen)
		used |= serve(hit, member);
	tl_guard_end(outer);
	return used;
}

/* The usual case, of one session, needs no walk. Otherwise returns -EAGAIN. */
static __always_inline int deliver_directly(struct hit *hit)
{
	struct tl_process *process;
	struct tl_member *member;
	int used = -EAGAIN;

	tl_guard_begin();
	process = tl_process_find(current);
	look_up(hit, process, tl_steady_gen());
	member = tl_sole_holder(process, hit->gen);
	if (likely(member)) {
		hit->event.time = tl_steady_time(hit->gen);
		used = serve(hit, member);
	}
	tl_guard_end(0);
	return used;
}

static bool condition_holds(unsigned long flags, u8 condition)
{
	bool carry = flags & X86_EFLAGS_CF, zero = flags & X86_EFLAGS_ZF;
	bool sign = flags & X86_EFLAGS_SF, overflow = flags & X86_EFLAGS_OF;
	const bool holds[] = {
		overflow, carry, zero, carry || zero, sign, flags & X86_EFLAGS_PF,
		sign != overflow, zero || sign != overflow,
	};

	return holds[condition / 2] != (condition & 1);
}

static __always_inline void classify_exit(struct hit *hit, const struct pt_regs *regs)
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
		hit->leaves = condition_holds(regs->flags, exit->arg);
	} else if (exit->kind == TRACECTL_EXIT_TAIL_OUTSIDE) {
		target = tl_reg_at(regs, tl_reg_offset[exit->arg]) - regs->ip;
		hit->leaves = target < exit->low || target >= exit->high;
	}
}

/* Whether some tool's uretprobe has put its trampoline in @slot. */
static bool hijacked(unsigned long slot)
{
	const struct return_instance *pending = current->utask->return_instances;

	while (unlikely(pending) && pending->stack != slot)
		pending = pending->next;
	return pending;
}

/* Returns whether the hit was of use; or, if @directly, what deliver_directly() may. */
static __always_inline int take_hit(const struct tl_site *site, struct pt_regs *regs, u8 roles,
				    bool directly)
{
	/* User space was running, so this interrupts no event. */
	struct hit hit = {
		.event = { .regs = regs, .outermost = true },
		.site = site,
		.uretprobe = !directly && site->key.returns,
		.roles = roles,
		.slot = regs->sp,
	};
	unsigned long on_stack = 0, top;
	int used;

	if (roles & TL_ROLES_EXIT)
		classify_exit(&hit, regs);
	if (roles & (TL_ROLE_CALLS | TL_ROLES_EXIT)) {
		if (get_user(on_stack, (unsigned long __user *)hit.slot))
			on_stack = 0;
		hit.return_address = hijacked(hit.slot) ? 0 : on_stack;
	}
	if (roles & TL_ROLES_GO &&
	    !get_user(top, (unsigned long __user *)(regs->r14 + GO_STACK_TOP)))
		hit.go_slot = top - hit.slot;

	used = directly ? deliver_directly(&hit) : deliver_to_all(&hit);

	if (used >= 0 && hit.leaves && READ_ONCE(site->exit.kind) == TRACECTL_EXIT_RET &&
	    !(roles & TL_ROLES_ENTRY))
		tl_emulate_ret(regs, on_stack);
	return used;
}

static noinline bool take_any_hit(const struct tl_site *site, struct pt_regs *regs, u8 roles)
{
	return take_hit(site, regs, roles, false);
}

/* Returns whether any session had a use for the hit. May emulate a ret. */
bool tl_uevent_hit(const struct tl_site *site, struct pt_regs *regs)
{
	/* Pairs with tl_site_add_roles(). */
	u8 roles = smp_load_acquire(&site->roles);
	int used = -EAGAIN;

	/* Most sites have one role, and get code that knows it. */
	if (roles == (TL_ROLE_ENTRY | TL_ROLE_CALLS))
		used = take_hit(site, regs, TL_ROLE_ENTRY | TL_ROLE_CALLS, true);
	else if (roles == TL_ROLE_EXIT)
		used = take_hit(site, regs, TL_ROLE_EXIT, true);
	else if (roles == TL_ROLE_ENTRY && !site->key.returns)
		used = take_hit(site, regs, TL_ROLE_ENTRY, true);
	else if (roles == TL_ROLE_MARKER)
		used = take_hit(site, regs, TL_ROLE_MARKER, true);
	return likely(used >= 0) ? used : take_any_hit(site, regs, roles);
}

/* A uretprobe on the function whose entry is @site. */
void tl_uevent_return(const struct tl_site *site, struct pt_regs *regs)
{
	struct hit hit = {
		.event.regs = regs,
		.site = site,
		.uretprobe = true,
		.roles = TL_ROLE_EXIT | (READ_ONCE(site->roles) & TL_ROLE_READS),
		.leaves = true,
		.slot = regs->sp - sizeof(long),
	};

	deliver_to_all(&hit);
}

/* With preemption off. A child that is traced too will return from its parent's calls. */
void tl_uevent_fork(struct task_struct *parent, struct task_struct *child)
{
	struct tl_process *process = tl_process_find(parent);
	struct tl_calls *calls = process ? READ_ONCE(process->calls) : NULL;
	struct tl_call *call, *next;
	struct tl_walk walk;

	if (!calls || !tl_walk_init(&walk, child))
		return;

	call = tl_calls_copy(calls, parent->pid, child->pid, lose_exit);
	calls = call ? tl_process_calls(child) : NULL;
	if (!calls) {
		drop_evicted(call);
		return;
	}
	for (; call; call = next) {
		next = call->next;
		call->next = NULL;
		put_calls(calls, call);
	}
}
