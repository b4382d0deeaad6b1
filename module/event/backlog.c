// SPDX-License-Identifier: GPL-2.0-only
/*
 * Serving the hits that one buffer holds, with the code that serves traps
 * (user_hit.h). drain.c says when this happens. It runs inside the recursion guard
 * with interrupts off, and may neither sleep nor allocate.
 *
 * The process, its sessions and the clock are looked at once for all the hits. Stubs
 * read the cycle counter, and events need CLOCK_MONOTONIC. Both were sampled when
 * the buffer was opened, and again now, and a hit's time is interpolated. It thus
 * lies between the two, whatever the process has written into the buffer. The time
 * also tells on which side of a commit a hit was.
 *
 * Most calls begin and end within one buffer. So where a single session holds the
 * task, a new call is first kept on a short stack, and goes into the process's table
 * of open calls only if its exit does not simply follow. That is safe because no
 * other CPU can meanwhile serve a hit of the same user stack (hooks/jump/claim.c).
 */
#include <linux/math64.h>

#include "event/backlog.h"
#include "event/frame.h"
#include "event/user_hit.h"

/* Nanoseconds per cycle are kept with so many binary places. */
#define RATE_SHIFT	24

#define MAX_RECENT	16

/* A call that is not yet in the table. Each lies deeper in the user's stack than the last. */
struct recent_call {
	unsigned long slot;
	unsigned long return_address;
	u64 time;
	struct tl_binding *binding;
};

/*
 * This is the state of one drain. A drain can find the kernel's stack nearly used up,
 * so it is kept for each CPU instead.
 */
struct serving {
	struct pt_regs regs;
	const struct tl_point_table *points;
	const void *stop;		/* no hit ends below this */
	struct tl_clock_sample now;
	u64 cycles;			/* since the buffer was opened */
	u64 rate;
	struct tl_own_stack own_stack;

	u64 gen;
	struct tl_member *member;	/* the task's sole holder, or NULL */
	struct tl_calls *calls;

	unsigned long tree_frame;	/* any hit below this is within the member's tree; or 0 */
	struct recent_call *top;
	struct recent_call recent[1 + MAX_RECENT];	/* the first is above any call */
};

static DEFINE_PER_CPU(struct serving, serving_state);

/* Tells how the hits of a site can be served. This depends on its roles alone. */
enum tl_point_kind tl_point_kind_of(const struct tl_site *site)
{
	switch (site->roles) {
	case TL_ROLE_ENTRY | TL_ROLE_CALLS:
		return TL_POINT_CALL;
	case TL_ROLE_ENTRY:
		return TL_POINT_ENTRY;
	case TL_ROLE_MARKER:
		return TL_POINT_MARKER;
	case TL_ROLE_EXIT:
		if (site->exit.kind <= TRACECTL_EXIT_RETURNING && !site->exit.sp_offset)
			return TL_POINT_RETURN;
	}
	return TL_POINT_OTHER;
}

/* Only a process that has scribbled on its buffer gets NULL. */
static __always_inline const struct tl_log_point *point_of(const struct serving *serving,
							   const struct tl_arch_hit *logged)
{
	const struct tl_point_table *table = serving->points;

	return READ_ONCE(table->by_id[READ_ONCE(logged->id) & table->mask]);
}

static __always_inline u64 time_of(const struct serving *serving, const struct tl_arch_hit *logged)
{
	u64 age = min(serving->now.cycles - READ_ONCE(logged->cycles), serving->cycles);

	return serving->now.time - (age * serving->rate >> RATE_SHIFT);
}

static __always_inline struct tl_event event_of(struct serving *serving,
						const struct tl_log_point *point,
						const struct tl_arch_hit *logged)
{
	unsigned long i = point->nr_regs;

	tl_arch_hit_to_regs(&serving->regs, logged, point->address);
	while (i--)
		tl_arch_set_reg_at(&serving->regs, point->reg_offsets[i], tl_arch_hit_reg(logged, i));
	return (struct tl_event) {
		.time = time_of(serving, logged),
		.regs = &serving->regs,
		.frame = tl_frame(serving->own_stack, tl_arch_return_slot(&serving->regs)),
		.has_frame = true,
		.outermost = true,
		.by_jump = true,
	};
}

/*
 * An address that begins a page may be the trampoline of some tool's uretprobe, so it
 * is taken as unknown, which is 0.
 */
static unsigned long caller_or_unknown(unsigned long return_address)
{
	return offset_in_page(return_address) ? return_address : 0;
}

/* Moves the recent calls that are no higher in the user's stack than @slot into the table. */
static void file_recent_calls(struct serving *serving, unsigned long slot)
{
	for (; serving->top != serving->recent && serving->top->slot <= slot; serving->top--) {
		const struct recent_call *call = serving->top;
		struct tl_user_hit hit = {
			.gen = serving->gen,
			.slot = call->slot,
			.return_address = caller_or_unknown(call->return_address),
			.calls = serving->calls,
		};

		tl_hit_remember_call(&hit, serving->member, call->binding,
				     (struct tl_opened) { .time = call->time }, NULL);
	}
}

/* Serves a hit just as a trap would be. */
static noinline void serve_any_hit(struct serving *serving, const struct tl_log_point *point,
				   const struct tl_arch_hit *logged)
{
	struct tl_user_hit hit = {
		.event = event_of(serving, point, logged),
		.gen = serving->gen,
		.site = point->site,
		.roles = point->roles,
		.return_address = caller_or_unknown(READ_ONCE(logged->return_address)),
		.calls = serving->calls,
	};
	struct tl_member *member = serving->member;
	struct tl_walk walk;

	hit.slot = tl_arch_return_slot(&serving->regs);
	if (hit.roles & TL_ROLE_EXIT) {
		tl_arch_hit_to_flags(&serving->regs, logged);
		tl_hit_classify_exit(&hit, &serving->regs);
		hit.event.frame = tl_frame(serving->own_stack, hit.slot);
	}

	if (member) {
		file_recent_calls(serving, hit.slot);
		tl_hit_serve(&hit, member);
		serving->tree_frame = tl_tree_frame(member->session, hit.gen);
	} else if (tl_walk_init(&walk, current)) {
		tl_for_each_holder(member, &walk, hit.gen)
			tl_hit_serve(&hit, member);
	}
}

/*
 * Does what tl_event_entry() does. Any entry that could change the thread's trees is served out
 * of line, and what is known of them is then brought up to date.
 */
static __always_inline u64 record_entry(struct serving *serving, struct tl_binding *binding,
					struct tl_event event)
{
	u64 time;

	if (likely(binding->plain_entry))
		return tl_event_plain_entry(binding, event).time;
	if (binding->under_entry) {
		if (event.frame < serving->tree_frame)
			return __tl_event_plain_entry(binding, &binding->under_entry, event).time;
		if (tl_is_plainly_in_no_tree(true))
			return 0;
	}

	time = tl_event_other_entry(binding, event).time;
	if (unlikely(serving->tree_frame))
		serving->tree_frame = tl_tree_frame(binding->session, serving->gen);
	return time;
}

/* The functions below serve the usual hits. They return false, having done nothing, for others. */

static __always_inline bool serve_entry(struct serving *serving, const struct tl_log_point *point,
					const struct tl_arch_hit *logged)
{
	enum tl_user_kind as = point->kind == TL_POINT_MARKER ? TL_AS_MARKER : TL_AS_FUNCTION;
	struct tl_binding *binding = tl_binding_find(tl_user_key(point->site, as),
						     serving->member->session, serving->gen);

	/* A batch may have given the site more roles since this stub was built. */
	if (unlikely(!binding || binding->nr_exits || binding->rule->keeps))
		return false;
	record_entry(serving, binding, event_of(serving, point, logged));
	return true;
}

static __always_inline bool serve_call(struct serving *serving, const struct tl_log_point *point,
				       const struct tl_arch_hit *logged)
{
	struct tl_call_key key = { .slot = tl_arch_hit_slot(logged) };
	const struct tl_member *member = serving->member;
	struct recent_call *call = serving->top;
	struct tl_binding *binding;

	binding = tl_binding_find(tl_user_key(point->site, TL_AS_FUNCTION), member->session,
				  serving->gen);
	key.lineage = member->lineage;
	if (unlikely(!binding || !binding->simple_calls || key.slot >= call->slot ||
		     call == &serving->recent[MAX_RECENT] ||
		     READ_ONCE(*tl_calls_bucket(serving->calls, key))))
		return false;

	call++;
	call->slot = key.slot;
	call->return_address = READ_ONCE(logged->return_address);
	call->binding = binding;
	call->time = record_entry(serving, binding, event_of(serving, point, logged));
	if (likely(call->time))
		serving->top = call;
	return true;
}

static __always_inline bool serve_return(struct serving *serving, const struct tl_log_point *point,
					 const struct tl_arch_hit *logged)
{
	struct recent_call *call = serving->top;

	if (unlikely(call == serving->recent || call->slot != tl_arch_hit_slot(logged) ||
		     call->return_address != READ_ONCE(logged->return_address) ||
		     !tl_binding_ends_at(call->binding, point->site)))
		return false;

	serving->top = call - 1;
	tl_event_exit(call->binding, event_of(serving, point, logged),
		      (struct tl_return) { .began = call->time });
	return true;
}

static __always_inline bool serve_usual_hit(struct serving *serving,
					    const struct tl_log_point *point,
					    const struct tl_arch_hit *logged)
{
	if (point->kind == TL_POINT_RETURN)
		return serve_return(serving, point, logged);
	if (point->kind == TL_POINT_CALL)
		return serve_call(serving, point, logged);
	return point->kind != TL_POINT_OTHER && serve_entry(serving, point, logged);
}

/* Tells whether a hit is the return of a call that was not wanted, as most are under a filter. */
static noinline bool ends_no_call(const struct serving *serving, const struct tl_log_point *point,
				  const struct tl_arch_hit *logged)
{
	struct tl_call_key key = {
		.slot = tl_arch_hit_slot(logged), .lineage = serving->member->lineage,
	};

	return point->kind == TL_POINT_RETURN && key.slot < serving->top->slot &&
	       !READ_ONCE(*tl_calls_bucket(serving->calls, key));
}

/* Serves the hits from the one that ends at @next down to serving->stop, as of generation @gen. */
static noinline void serve_hits(struct serving *serving, const void *next, u64 gen)
{
	struct tl_process *process = tl_process_find(current);
	bool usual;

	serving->gen = gen;
	serving->member = tl_sole_holder(process, gen);
	/* Pairs with tl_process_calls(). */
	serving->calls = process ? smp_load_acquire(&process->calls) : NULL;
	serving->top = serving->recent;
	serving->top->slot = ULONG_MAX;
	usual = serving->member && serving->calls;
	serving->tree_frame = usual ? tl_tree_frame(serving->member->session, gen) : 0;

	while (next >= serving->stop) {
		const struct tl_arch_hit *logged = next - sizeof(*logged);
		const struct tl_log_point *point = point_of(serving, logged);

		if (unlikely(!point))
			break;
		next -= point->hit_size;
		if (unlikely(!usual || !serve_usual_hit(serving, point, logged)) &&
		    !(usual && ends_no_call(serving, point, logged)))
			serve_any_hit(serving, point, logged);
	}
	file_recent_calls(serving, ULONG_MAX);
}

/* Returns where the first hit from @next on ends that is no earlier than @time. */
static const void *first_hit_since(const struct serving *serving, const void *next, u64 time)
{
	while (next >= serving->stop) {
		const struct tl_arch_hit *logged = next - sizeof(*logged);
		const struct tl_log_point *point = point_of(serving, logged);

		if (!point || time_of(serving, logged) >= time)
			break;
		next -= point->hit_size;
	}
	return next;
}

/* A hit that ends at TL_ARCH_BUFFER_FULL or above lies within the buffer, whatever its size. */
static const void *stop_for(const struct tl_backlog *backlog, unsigned long latest)
{
	return backlog->buffer->data +
	       max_t(unsigned long, latest + sizeof(struct tl_arch_hit), TL_ARCH_BUFFER_FULL);
}

void tl_backlog_serve(const struct tl_backlog *backlog)
{
	struct serving *serving = raw_cpu_ptr(&serving_state);
	u64 gen = tl_gen(), elapsed = tl_duration(backlog->opened.time, backlog->now.time);
	const void *next = backlog->buffer->data + backlog->oldest;

	tl_assert_guard();
	serving->points = rcu_dereference_raw(backlog->space->points);
	serving->now = backlog->now;
	serving->own_stack = tl_own_stack(backlog->space->mm);
	/* The lower bound keeps the division from overflowing if the counter has misbehaved. */
	serving->cycles = max(backlog->now.cycles - backlog->opened.cycles, elapsed / SZ_256 + 1);
	serving->rate = mul_u64_u64_div_u64(elapsed, BIT_ULL(RATE_SHIFT), serving->cycles);
	serving->stop = stop_for(backlog, backlog->latest);

	/* Every commit is followed by a drain, so a buffer spans two generations at most. */
	if (unlikely(gen != backlog->gen)) {
		const void *cut = first_hit_since(serving, next, tl_gen_start(gen));

		serving->stop = stop_for(backlog, cut - backlog->buffer->data);
		serve_hits(serving, next, gen - 1);
		serving->stop = stop_for(backlog, backlog->latest);
		next = cut;
		/* No hit may share its time with the records of the commit. */
		serving->now.time++;
	}
	serve_hits(serving, next, gen);
}
