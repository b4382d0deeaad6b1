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
 * Promotion runs in the uprobe's handler, so in the process itself, and may sleep. It
 * needs the sites to hold still, but a batch may be waiting for this very handler, so it
 * only tries the batch mutex. Nor does it hold the mutex while it waits for the
 * process's mmap_lock, because the process can make that wait last for ever. So it looks
 * at the sites, builds the stub without the mutex, and looks at them again before it
 * patches. Whatever goes wrong, the site stays a trap, and keeps the reason for status
 * to show.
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

/* The functions below return 0, an enum tracectl_trap_reason, or one of these. */
#define TRY_AGAIN	(-EAGAIN)	/* once the site is hot again */
#define BUSY		(-EBUSY)	/* at its next hit */
#define MUST_DEMOTE	(-EEXIST)	/* at once, when a doomed window has gone */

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

/* A draft is what is known of a window before it is patched. */
struct draft {
	struct tl_space *space;
	struct tl_site *hot_site;
	const struct tl_plan *plan;
	unsigned long address;

	/* This is what find_sites() has found. */
	struct_group(found,
		u8 code[TRACECTL_MAX_WINDOW];	/* as the process has it, with breakpoints */
		unsigned int nr_sites;
		struct tl_site *sites[TL_MAX_WINDOW_SITES];
		struct tl_arch_log logs[TL_MAX_WINDOW_SITES];
		u8 roles[TL_MAX_WINDOW_SITES];
	);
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

static bool is_still_patched(const struct tl_window *window)
{
	return !READ_ONCE(window->doomed) && !tl_patch_is_gone(window);
}

static bool is_inside(const struct tl_range *range, const struct draft *draft)
{
	return range->kind == TL_RANGE_TEXT && range->start >= draft->address &&
	       range->start + range->size <= draft->address + draft->plan->length;
}

/*
 * A site that lies in a window, but after the bytes of the jump, keeps its breakpoint.
 * A branch to it therefore still traps, although the window's stub logs the site.
 */
static bool is_logged_already(struct tl_space *space, unsigned long address)
{
	struct tl_range *range = tl_range_find(space, address, 1);

	return range && range->kind == TL_RANGE_TEXT &&
	       tl_range_window(range)->logged & BIT_ULL(address - range->start) &&
	       is_still_patched(tl_range_window(range));
}

/*
 * Looks for a window in the way of the new one. That is doomed if the new one contains
 * it, or if its jump is gone already; any other keeps the site a trap.
 */
static int clear_place(struct draft *draft)
{
	struct tl_range *range = tl_range_find(draft->space, draft->address, draft->plan->length);

	if (!range)
		return 0;
	if (!is_inside(range, draft) && is_still_patched(tl_range_window(range)))
		return TRACECTL_TRAP_OVERLAP;
	tl_window_doom(tl_range_window(range));
	return MUST_DEMOTE;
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
	struct tl_arch_log *log = &draft->logs[draft->nr_sites];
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
	log->regs = site->jump.regs;
	log->offset = offset;
	log->flags = exits && site->exit.kind == TRACECTL_EXIT_TAIL_IF;
	log->sp_offset = exits ? site->exit.sp_offset : 0;
	draft->roles[draft->nr_sites] = site->roles;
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

	memset(&draft->found, 0, sizeof(draft->found));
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
		/* Newer kernels turn a probed long nop into a call of their own. */
		if (!step->size && step->length > 1)
			return TRACECTL_TRAP_INSTRUCTION;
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

static int write_stub(const struct draft *draft, struct tl_window *window)
{
	const struct tracectl_window *described = tl_plan_window(draft->plan);
	struct tl_arch_stub stub = { .window = draft->address };
	struct tl_arch_log logs[TL_MAX_WINDOW_SITES];
	u8 pad[TRACECTL_JUMP_SIZE];
	unsigned int i;
	int err;

	err = tl_window_number_points(window);
	if (err)
		return err;
	for (i = 0; i < draft->nr_sites; i++) {
		logs[i] = draft->logs[i];
		logs[i].id = window->points[i].id;
	}

	tl_arch_stub_build(&stub, described, logs, draft->nr_sites);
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
	tl_arch_stub_build(&stub, described, logs, draft->nr_sites);
	window->nr_marks = stub.nr_marks;
	memcpy(window->entries, stub.entries, sizeof(window->entries));
	tl_arch_make_pad(pad, window->ranges[TL_RANGE_PAD].start, stub.address);

	err = stub.out_of_reach ? -ERANGE :
	      tl_region_write(draft->space, stub.address, stub.code, stub.size) ?:
	      tl_region_write(draft->space, window->ranges[TL_RANGE_PAD].start, pad, sizeof(pad));
	kfree(stub.code);
	return err;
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

/* Tells whether the hot site may be promoted, as far as the rules, machine and process go. */
static int check_conditions(const struct draft *draft)
{
	const struct tl_site *site = draft->hot_site;
	int err;

	tl_assert_batch();
	/* The batch that has just ended may have been for this site. */
	if (!site->hook || site->jump.nr_traps || !tl_scope_wants(site, current->mm))
		return TRY_AGAIN;
	err = tl_jumps_request();
	if (err)
		return err == -EAGAIN ? TRY_AGAIN : TRACECTL_TRAP_MACHINE;
	return process_refusal(draft->space);
}

/* On success, this returns with the space's lock held, and a window in *@window. */
static int begin_window(struct draft *draft, unsigned long address, struct tl_window **window)
{
	int reason;

	draft->space = tl_space_find(current->mm);
	if (draft->space && is_logged_already(draft->space, address))
		return TRY_AGAIN;
	if (offset_in_page(draft->address) + draft->plan->length > PAGE_SIZE)
		return TRACECTL_TRAP_PAGE_END;
	reason = check_conditions(draft);
	if (reason)
		return reason;
	if (!draft->space) {
		draft->space = tl_space_create(current->mm);
		if (!draft->space)
			return TRACECTL_TRAP_MEMORY;
		tl_drain_all_cpus();
	}

	if (draft->space->nr_windows >= TL_MAX_WINDOWS)
		return TRACECTL_TRAP_MEMORY;
	reason = clear_place(draft) ?: find_sites(draft);
	if (reason)
		return reason;
	if (!mutex_trylock(&draft->space->lock))
		return BUSY;
	*window = alloc_window(draft);
	if (*window)
		return 0;
	mutex_unlock(&draft->space->lock);
	return TRACECTL_TRAP_MEMORY;
}

/*
 * A batch may have run since the stub was built, so everything is checked again. A tool
 * that registers a uprobe after this needs the mmap_lock, and then finds the window.
 */
static int patch_if_unchanged(const struct draft *draft, struct tl_window *window)
{
	struct draft now = *draft;
	int reason = check_conditions(&now) ?: find_sites(&now), err;
	unsigned int i;

	if (reason)
		return reason;
	if (memcmp(&now.found, &draft->found, sizeof(now.found)))
		return TRY_AGAIN;
	err = tl_patch_apply(window, draft->code);
	if (err)
		return err == -ESTALE ? TRACECTL_TRAP_CODE : reason_for(err);

	for (i = 0; i < draft->nr_sites; i++)
		WRITE_ONCE(draft->sites[i]->jump.refusal, TRACECTL_TRAP_NONE);
	return 0;
}

static int finish_window(const struct draft *draft, struct tl_window *window)
{
	int err = write_stub(draft, window), reason = BUSY;

	/* A security module that has said no is not asked again for each site. */
	if (err == -EACCES || err == -EPERM)
		tl_space_refuse(draft->space, TRACECTL_TRAP_MEMORY);
	if (err)
		return reason_for(err);

	if (mmap_write_lock_killable(current->mm))
		return TRY_AGAIN;
	if (mutex_trylock(&tl_batch_mutex)) {
		reason = patch_if_unchanged(draft, window);
		mutex_unlock(&tl_batch_mutex);
	}
	mmap_write_unlock(current->mm);
	return reason;
}

static int promote(struct tl_site *site, unsigned long address)
{
	struct draft draft = { .hot_site = site };
	struct tl_window *window;
	struct tl_space *space;
	int reason;

	if (!mutex_trylock(&tl_batch_mutex))
		return BUSY;
	draft.plan = site->jump.plan;
	draft.address = address - tl_plan_window(draft.plan)->site;
	reason = begin_window(&draft, address, &window);
	space = draft.space;
	if (!reason)
		kref_get(&space->refs);
	mutex_unlock(&tl_batch_mutex);
	if (reason)
		return reason;

	reason = finish_window(&draft, window);
	if (reason)
		tl_window_discard(window);
	mutex_unlock(&space->lock);
	tl_space_put(space);
	return reason;
}

static int demote_own_windows(void)
{
	struct tl_space *space = tl_space_get(current->mm);
	int err;

	if (!space)
		return 0;
	mutex_lock(&space->lock);
	err = tl_demote_own(space);
	mutex_unlock(&space->lock);
	tl_space_put(space);
	return err;
}

/* Returns what to set the site's count of hits to. */
static noinline int try_to_promote(struct tl_site *site, unsigned long address)
{
	int reason = promote(site, address);
	unsigned int demoted = 0;

	/* This cannot be left for a later hit, or the smaller window would come back first. */
	while (reason == MUST_DEMOTE && demoted++ < TL_MAX_WINDOW_SITES)
		reason = demote_own_windows() ? BUSY : promote(site, address);

	if (reason > 0) {
		WRITE_ONCE(site->jump.refusal, reason);
		return -BACK_OFF;
	}
	return reason == BUSY ? READ_ONCE(tl_jump_after) : 0;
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
