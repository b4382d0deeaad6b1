// SPDX-License-Identifier: GPL-2.0-only
/*
 * Jumps: how a hot user site comes to be served without a trap.
 *
 * A trap costs many times what its event does. But breakpoints are cheap to set in
 * any number, and uprobes takes care of later mappings, exec and semaphores. So
 * every site starts as a uprobe, and stays registered as one. Only where it proves
 * hot, in one process, is it promoted: five bytes of its window (uapi/jump.h) become
 * a jump to a stub, which logs the hit in a buffer and runs a copy of the displaced
 * instructions. The module later drains the buffer through the ordinary event path.
 *
 *	promote.c	decides, and builds the stub
 *	region.c	maps memory for stubs and buffers into the process
 *	patch.c		writes the jump, and takes it out
 *	redirect.c	handles the traps that are left in windows and stubs
 *	claim.c		keeps the hits of a fiber in order
 *	watch.c		sees what the kernel is about to do to a process
 *	signal.c	keeps signals from showing a stub
 *	text.c		gives the code back before others write to it
 *	fork.c		takes the jumps out of a child
 *	demote.c	turns jumps back into breakpoints
 *	review.c	starts and stops all this, and frees what is unused
 *	event/drain.c	turns logged hits into events
 *
 * Promotion runs in the uprobe's handler, so in the process itself, and may sleep.
 * It needs the sites to hold still, but a batch may be waiting for this very
 * handler, so it only tries the batch mutex. Whatever goes wrong, the site stays a
 * trap, and keeps the reason for status to show.
 */
#include <linux/hash.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "event/drain.h"
#include "hooks/jump/demote.h"
#include "hooks/jump/patch.h"
#include "hooks/jump/promote.h"
#include "hooks/jump/region.h"
#include "hooks/jump/review.h"
#include "hooks/user/consumer.h"
#include "model/plan.h"
#include "model/scope.h"

#define HEAT_BITS	10

/* After a refusal so many more hits must come, or the period must end, before the next try. */
#define BACK_OFF	2000

/* The functions below return 0, an enum tracectl_trap_reason, or this. */
#define TRY_AGAIN	(-EAGAIN)

/*
 * Hits are counted for each CPU, in periods of about a second, under a hash of the
 * site and the mm. So counting needs no memory for a process, and a collision only
 * promotes a site early.
 */
struct heat {
	int hits;
	u32 period;
};

static struct heat __percpu *heat_table;

/* A window in the making. */
struct draft {
	struct tl_space *space;
	const struct tl_site *hot_site;
	const struct tl_plan *plan;
	unsigned long address;
	u8 code[TRACECTL_MAX_WINDOW];	/* as the process has it, with breakpoints */
	unsigned int nr_sites;
	struct tl_site *sites[TL_MAX_WINDOW_SITES];
	struct tl_arch_log logs[TL_MAX_WINDOW_SITES];
};

int tl_promotion_open(void)
{
	tl_assert_batch();
	heat_table = __alloc_percpu(sizeof(struct heat) << HEAT_BITS, sizeof(struct heat));
	return heat_table ? 0 : -ENOMEM;
}

void tl_promotion_close(void)
{
	tl_assert_batch();
	free_percpu(heat_table);
}

/* Whether the process lacks memory, or a place for it, makes no difference to the user. */
static int reason_for(long err)
{
	return err == -EAGAIN || err == -EINTR ? TRY_AGAIN : TRACECTL_TRAP_MEMORY;
}

/* Tells whether the current process still has the jump of @window. */
static bool is_still_patched(const struct tl_window *window)
{
	u8 code[TRACECTL_JUMP_SIZE];

	return !READ_ONCE(window->doomed) &&
	       !copy_from_user_nofault(code, (void __user *)tl_window_address(window),
				       sizeof(code)) &&
	       !memcmp(code, window->jump, sizeof(code));
}

static bool is_inside(const struct tl_range *range, const struct draft *draft)
{
	return range->kind == TL_RANGE_TEXT && range->start >= draft->address &&
	       range->start + range->size <= draft->address + draft->plan->length;
}

/* A branch can lead to a site that lies behind the jump of its window, and still traps. */
static bool is_logged_already(struct tl_space *space, unsigned long address)
{
	struct tl_range *range = tl_range_find(space, address, 1);

	return range && range->kind == TL_RANGE_TEXT &&
	       tl_range_window(range)->logged & BIT_ULL(address - range->start) &&
	       is_still_patched(tl_range_window(range));
}

/* Demotes the windows that the new one contains, and any in its way that are gone. */
static int clear_place(struct draft *draft)
{
	struct tl_range *range;

	while ((range = tl_range_find(draft->space, draft->address, draft->plan->length))) {
		if (!is_inside(range, draft) && is_still_patched(tl_range_window(range)))
			return TRACECTL_TRAP_OVERLAP;
		tl_window_doom(tl_range_window(range));
		if (tl_demote_once(draft->space, false))
			return TRY_AGAIN;
	}
	return 0;
}

/* Returns why somebody else needs the breakpoint of a hooked site, or 0. */
static int breakpoint_needed(const struct tl_site *site)
{
	struct tl_site_key key = site->key;
	const struct tl_site *with_uretprobe;

	key.returns = true;
	with_uretprobe = tl_site_find(&key);
	if (with_uretprobe && with_uretprobe->hook)
		return TRACECTL_TRAP_RULE;
	return tl_consumer_is_shared(site) ? TRACECTL_TRAP_SHARED : READ_ONCE(site->veto);
}

/* There is a breakpoint at @offset in the window. It must be a site that a stub can serve. */
static int add_site(struct draft *draft, unsigned int offset)
{
	struct tl_site_key key = draft->hot_site->key;
	struct tl_site *site;
	bool exits;

	key.address += (long)offset - tl_plan_window(draft->plan)->site;
	site = tl_site_find(&key);
	if (!site || !site->hook)
		return TRACECTL_TRAP_SHARED;
	if (breakpoint_needed(site))
		return breakpoint_needed(site);
	if (site->jump.nr_traps)
		return site->jump.rule_reason;
	if (draft->nr_sites == TL_MAX_WINDOW_SITES)
		return TRACECTL_TRAP_OVERLAP;

	exits = site->roles & TL_ROLE_EXIT;
	draft->logs[draft->nr_sites] = (struct tl_arch_log) {
		.regs = site->jump.regs,
		.offset = offset,
		.flags = exits && site->exit.kind == TRACECTL_EXIT_TAIL_IF,
		.sp_offset = exits ? site->exit.sp_offset : 0,
	};
	draft->sites[draft->nr_sites++] = site;
	return 0;
}

/* Compares the process's code with the plan, and finds the sites that it has breakpoints for. */
static int find_sites(struct draft *draft)
{
	const struct tracectl_step *step = tl_plan_steps(draft->plan);
	const u8 *original = tl_plan_code(draft->plan);
	unsigned int at;
	int reason;

	/* The page has just been run. Waiting for it would hold up every batch. */
	if (copy_from_user_nofault(draft->code, (void __user *)draft->address, draft->plan->length))
		return TRACECTL_TRAP_CODE;

	for (at = 0; at < draft->plan->length; at += step++->length) {
		if (memcmp(draft->code + at + 1, original + at + 1, step->length - 1))
			return TRACECTL_TRAP_CODE;
		if (draft->code[at] == original[at])
			continue;
		if (draft->code[at] != TL_ARCH_BREAKPOINT)
			return TRACECTL_TRAP_CODE;
		reason = add_site(draft, at);
		if (reason)
			return reason;
	}
	return draft->nr_sites ? 0 : TRY_AGAIN;
}

static void init_point(struct tl_log_point *point, struct tl_window *window, struct tl_site *site,
		       const struct tl_arch_log *log)
{
	unsigned long regs = log->regs, reg;

	point->site = site;
	point->window = window;
	point->address = tl_window_address(window) + log->offset;
	point->roles = site->roles;
	point->kind = tl_point_kind_of(site);
	point->regs = log->regs;
	point->hit_size = tl_arch_hit_size(log->regs);
	for_each_set_bit(reg, &regs, BITS_PER_TYPE(log->regs))
		point->reg_offsets[point->nr_regs++] = tl_arch_reg_offset[reg];

	window->logged |= BIT_ULL(log->offset);
	if (log->offset < TRACECTL_JUMP_SIZE)
		window->breakpoints |= BIT(log->offset);
}

static struct tl_window *alloc_window(const struct draft *draft)
{
	struct tl_window *window = kzalloc(struct_size(window, points, draft->nr_sites),
					   GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	unsigned int i;

	if (!window)
		return NULL;
	window->space = draft->space;
	window->inode = draft->hot_site->key.inode;
	window->offset = draft->hot_site->key.address - tl_plan_window(draft->plan)->site;
	window->ranges[TL_RANGE_TEXT].start = draft->address;
	window->ranges[TL_RANGE_TEXT].size = draft->plan->length;
	memcpy(window->original, tl_plan_code(draft->plan), sizeof(window->original));
	window->nr_points = draft->nr_sites;
	for (i = 0; i < draft->nr_sites; i++)
		init_point(&window->points[i], window, draft->sites[i], &draft->logs[i]);
	return window;
}

/* Chooses the first variant of the jump whose pad and stub there is room for. */
static int place_window(struct tl_window *window, unsigned int stub_size)
{
	unsigned long text = tl_window_address(window), pad, stub;
	struct tl_space *space = window->space;
	unsigned int variant;
	int err = -EEXIST;

	for (variant = 0; variant < TL_ARCH_JUMP_VARIANTS && err == -EEXIST; variant++) {
		pad = tl_arch_make_jump(window->jump, text, variant);
		if (tl_range_find(space, pad, TRACECTL_JUMP_SIZE))
			continue;
		err = tl_region_reserve_pad(space, pad);
		if (err)
			continue;
		stub = tl_region_alloc_stub(space, text, pad, stub_size);
		err = IS_ERR_VALUE(stub) ? stub : 0;
	}
	if (err)
		return err;

	window->ranges[TL_RANGE_PAD] = (struct tl_range) { .start = pad, .size = TRACECTL_JUMP_SIZE };
	window->ranges[TL_RANGE_STUB] = (struct tl_range) { .start = stub, .size = stub_size };
	/* The ranges of a window that the process has since unmapped may be in the way. */
	return tl_range_find(space, stub, stub_size) ? -EEXIST : 0;
}

static int write_stub(struct draft *draft, struct tl_window *window)
{
	const struct tracectl_window *described = tl_plan_window(draft->plan);
	struct tl_arch_stub stub = { .window = draft->address };
	u8 pad[TRACECTL_JUMP_SIZE];
	unsigned int i;
	int err;

	err = tl_window_number_points(window);
	if (err)
		return err;
	for (i = 0; i < draft->nr_sites; i++)
		draft->logs[i].id = window->points[i].id;

	tl_arch_stub_build(&stub, described, draft->logs, draft->nr_sites);
	err = place_window(window, stub.size);
	if (err)
		return err;
	stub.address = tl_window_stub(window);
	stub.directory = tl_region_directory(draft->space, stub.address);
	if (IS_ERR_VALUE(stub.directory))
		return stub.directory;

	window->marks = kcalloc(stub.nr_marks, sizeof(*stub.marks), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	stub.marks = window->marks;
	stub.code = kmalloc(stub.size, GFP_KERNEL | __GFP_NOWARN);
	if (!stub.marks || !stub.code) {
		kfree(stub.code);
		return -ENOMEM;
	}
	tl_arch_stub_build(&stub, described, draft->logs, draft->nr_sites);
	window->nr_marks = stub.nr_marks;
	memcpy(window->entries, stub.entries, sizeof(window->entries));
	tl_arch_make_pad(pad, window->ranges[TL_RANGE_PAD].start, stub.address);

	err = stub.out_of_reach ? -ERANGE :
	      tl_region_write(draft->space, stub.address, stub.code, stub.size) ?:
	      tl_region_write(draft->space, window->ranges[TL_RANGE_PAD].start, pad, sizeof(pad));
	kfree(stub.code);
	return err;
}

static int patch_window(struct draft *draft, struct tl_window *window)
{
	struct mm_struct *mm = draft->space->mm;
	int reason = 0, err;
	unsigned int i;

	if (mmap_write_lock_killable(mm))
		return TRY_AGAIN;
	/* A tool that registers a uprobe after this check needs the lock, and finds the window. */
	for (i = 0; i < draft->nr_sites && !reason; i++)
		reason = breakpoint_needed(draft->sites[i]);
	err = reason ? 0 : tl_patch_apply(window, draft->code);
	mmap_write_unlock(mm);

	if (err)
		return err == -ESTALE ? TRACECTL_TRAP_CODE : reason_for(err);
	return reason;
}

static int promote_in_space(struct draft *draft)
{
	struct tl_space *space = draft->space;
	struct tl_window *window;
	unsigned int i;
	int reason, err;

	if (space->nr_windows >= TL_MAX_WINDOWS)
		return TRACECTL_TRAP_MEMORY;
	reason = clear_place(draft) ?: find_sites(draft);
	if (reason)
		return reason;

	window = alloc_window(draft);
	if (!window)
		return TRACECTL_TRAP_MEMORY;
	err = write_stub(draft, window);
	/* A security module that has said no is not asked again for each site. */
	if (err == -EACCES || err == -EPERM)
		tl_space_refuse(space, TRACECTL_TRAP_MEMORY);
	reason = err ? reason_for(err) : patch_window(draft, window);
	if (reason) {
		tl_window_discard(window);
		return reason;
	}
	for (i = 0; i < draft->nr_sites; i++)
		WRITE_ONCE(draft->sites[i]->jump.refusal, TRACECTL_TRAP_NONE);
	return 0;
}

/* Returns why the current process can have no jumps, or 0. */
static int process_refusal(const struct tl_space *space)
{
	if (space && READ_ONCE(space->refusal))
		return READ_ONCE(space->refusal);
	if (current->ptrace || tl_arch_is_stepping(task_pt_regs(current)))
		return TRACECTL_TRAP_DEBUGGER;
	if (tl_arch_task_forbids_stubs(current))
		return TRACECTL_TRAP_PROCESS;
	return tl_threads_refusal(current->mm);
}

static int promote(struct tl_site *site, unsigned long address)
{
	struct draft draft = {
		.hot_site = site,
		.plan = site->jump.plan,
		.address = address - tl_plan_window(site->jump.plan)->site,
	};
	int reason;

	tl_assert_batch();
	/* The batch that has just ended may have been for this site. */
	if (!site->hook || site->jump.nr_traps || !tl_scope_wants(site, current->mm))
		return 0;
	if (offset_in_page(draft.address) + draft.plan->length > PAGE_SIZE)
		return TRACECTL_TRAP_PAGE_END;
	reason = tl_jumps_request();
	if (reason)
		return reason == -EAGAIN ? TRY_AGAIN : TRACECTL_TRAP_MACHINE;

	draft.space = tl_space_find(current->mm);
	if (draft.space && is_logged_already(draft.space, address))
		return 0;
	reason = process_refusal(draft.space);
	if (reason)
		return reason;
	if (!draft.space) {
		draft.space = tl_space_create(current->mm);
		if (!draft.space)
			return TRACECTL_TRAP_MEMORY;
		tl_drain_all_cpus();
	}

	mutex_lock(&draft.space->lock);
	reason = promote_in_space(&draft);
	mutex_unlock(&draft.space->lock);
	return reason;
}

/* Returns what to set the site's count of hits to. */
static noinline int try_to_promote(struct tl_site *site, unsigned long address)
{
	int reason;

	if (!mutex_trylock(&tl_batch_mutex))
		return READ_ONCE(tl_jump_after);
	reason = promote(site, address);
	if (reason > 0)
		WRITE_ONCE(site->jump.refusal, reason);
	mutex_unlock(&tl_batch_mutex);
	return reason > 0 ? -BACK_OFF : 0;
}

/* The thread may move to another CPU on the way, and then spoils one count there. */
void __tl_promote_if_hot(struct tl_site *site, unsigned long address)
{
	u32 hash = hash_32((unsigned long)site + (unsigned long)current->mm / 8, HEAT_BITS);
	struct heat *heat = raw_cpu_ptr(heat_table) + hash;
	u32 period = jiffies / rounddown_pow_of_two(HZ + HZ / 2);

	if (unlikely(heat->period != period)) {
		heat->period = period;
		heat->hits = 0;
	}
	if (unlikely(++heat->hits >= READ_ONCE(tl_jump_after)))
		heat->hits = try_to_promote(site, address);
}
