// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeps the trees of each thread (model/tree.h), and writes their TREE records.
 *
 * Only the outermost call of a root is kept, so recursion costs nothing here. What is hard is
 * to notice that such a call has ended without its exit, because an exception or longjmp()
 * has left it. A hit above the call's place on the stack shows that. A hit below it does not,
 * since the thread may have come down again through functions that are not traced. So the
 * call's return address is looked at too, which the next call from there has overwritten.
 *
 * That cannot be done for a hit that came by a jump, whose stack has moved on by the time of
 * the drain. Therefore the functions that unwind stacks have probes of their own, with
 * ROLE_UNWINDER. After one of those the thread is "in doubt" until it has left that
 * function. Its buffer gets room for one hit at a time, and the trap that comes before each
 * looks at the stack (drain.c).
 *
 * Like an open call, a tree is filed under a lineage, and so follows a hand-over. Whenever the
 * generation or the session is another than at the last hit, the tree is checked against the
 * rules and the open calls as they are then.
 *
 * Each context has its own trees, and the recursion guard keeps a second event of that context
 * out. So nothing here needs a lock.
 */
#include <linux/sched/task_stack.h>

#include "base/pages.h"
#include "event/frame.h"
#include "event/load.h"
#include "event/notice.h"
#include "event/tree.h"
#include "model/calls.h"
#include "model/scope.h"

/* On a stack of unknown extent, a root that is at most so far below another is within it. */
#define FIBER_REACH	SZ_64K

static u64 position_of(u64 frame)
{
	return frame & ~TRACECTL_FRAME_TAIL;
}

static bool is_on_own_stack(u64 frame)
{
	return frame && frame < TRACECTL_FRAME_OTHER;
}

/* Each tree takes two of these records, so they do not go the general way of notices. */
static __always_inline void write_state(const struct tl_session *session, u64 time,
					struct tracectl_record_tree state)
{
	const u32 size = sizeof(struct tracectl_record) + sizeof(state);
	struct tl_ring *ring = tl_buffer_ring(&session->buffer);
	struct tracectl_record *record = tl_ring_reserve(ring, size, time, TL_RING_NOTICE);

	tl_assert_guard();
	if (!record)
		return;
	tl_record_init(record, session, current, tl_record_head(size, TRACECTL_RECORD_TREE, 0, 0));
	*(struct tracectl_record_tree *)(record + 1) = state;
	tl_ring_commit(ring);
}

static void announce_tree(const struct tl_tree *tree, const struct tl_binding *root, u64 time)
{
	struct tracectl_record_tree record = {
		.began = tree->began,
		.threshold = root->rule->threshold,
		.state = tree->pending ? TRACECTL_TREE_PENDING : TRACECTL_TREE_WANTED,
	};

	if (!tree->silent)
		write_state(root->session, time, record);
}

static void tell_sessions(const struct tl_tree *tree, u64 time, u64 began, u32 state)
{
	struct tracectl_record_tree record = {
		.began = began, .state = state, .flags = tree->cut_off ? TRACECTL_TREE_F_RUNNING : 0,
	};
	unsigned int i;

	for (i = 0; i < TL_TREE_SESSIONS && tree->sessions[i] && !tree->silent; i++) {
		struct tl_session *session = tl_session_peek(tree->sessions[i]);

		if (session && !tl_session_destroyed(session))
			write_state(session, time, record);
	}
}

static void remove_tree(struct tl_trees *trees, struct tl_tree *tree)
{
	for (trees->count--; tree < trees->tree + trees->count; tree++)
		tree[0] = tree[1];
	if (!trees->count)
		trees->unwinder = 0;
}

static void end_tree(struct tl_trees *trees, struct tl_tree *tree, u64 time, u32 state)
{
	tell_sessions(tree, time, tree->began, state);
	remove_tree(trees, tree);
}

/* This goes from the innermost tree outwards, and the loop's body may end @tree. */
#define for_each_tree(tree, trees) \
	for ((tree) = (trees)->tree + (trees)->count; (tree)-- > (trees)->tree;)

/*
 * This calls no function that could be traced. A hit in the kernel may come while another
 * address space is loaded, as in a context switch, so there it goes by the page tables.
 */
static bool read_stack(unsigned long slot, unsigned long *word, bool in_user_hit)
{
	u64 value = 0;
	bool done;

	if (!in_user_hit)
		return tl_peek_word(current->mm, slot, word);

	pagefault_disable();
	done = tl_try_user_number(&value, slot, sizeof(value));
	pagefault_enable();
	*word = value;
	return done;
}

/* Tells whether the thread's stack, as it is now, shows that the user call at @frame is over. */
static bool stack_has_left(u64 frame, unsigned long return_address, bool in_user_hit)
{
	unsigned long sp = tl_arch_sp(task_pt_regs(current)), found;

	/* The trees of a thread that exits or execs are ended by tl_trees_abandon(). */
	if (!current->mm || current->in_execve)
		return false;
	/* A uretprobe fires when the return address has been popped. */
	if (is_on_own_stack(frame) && sp > frame + sizeof(long) &&
	    is_on_own_stack(tl_frame(tl_own_stack(current->mm), sp)))
		return true;
	/* An address that begins a page may be the trampoline of some tool's uretprobe. */
	return return_address && read_stack(frame & ~TRACECTL_FRAME_OTHER, &found, in_user_hit) &&
	       found != return_address && offset_in_page(found);
}

/*
 * Tells whether a user call is over, given a hit at @frame, which with @is_call is a new call.
 * Under a uretprobe, which the call's key shows, a tail call need not be marked as one.
 */
static bool frame_has_left(const struct tl_tree *tree, u64 frame, bool is_call)
{
	if (position_of(frame) == tree->frame)
		return is_call && !(frame & TRACECTL_FRAME_TAIL) && !tree->call.stack;
	return is_on_own_stack(frame) && is_on_own_stack(tree->frame) && frame > tree->frame;
}

/*
 * The calls at the @frame of the present hit are out of the table, and count as open. So does
 * the call of a function that never returns, which was never in it.
 */
static bool call_is_open(const struct tl_tree *tree, u64 frame)
{
	const struct tl_process *process = tl_process_find(current);
	/* Pairs with tl_process_calls(). */
	struct tl_calls *calls = process ? smp_load_acquire(&process->calls) : NULL;

	if (!tree->call.slot || position_of(frame) == tree->frame)
		return true;
	return calls && tl_calls_contain(calls, tree->call, tree->function);
}

static bool hit_has_left(const struct tl_tree *tree, const struct tl_rule *rule, u64 frame,
			 bool by_jump)
{
	if (!tree->frame)
		return frame || (tree->is_syscall && rule->source->kind == TRACECTL_KIND_SYSCALL);
	/* A fiber may have gone on in another thread, and returned there. */
	if (!is_on_own_stack(tree->frame) && !call_is_open(tree, frame))
		return true;
	/* Without exits, nothing tells an entry from the target of a tail call. */
	return (frame && frame_has_left(tree, frame, rule->has_exits)) ||
	       (!by_jump && stack_has_left(tree->frame, tree->return_address, frame));
}

/* The thread is in a trap. @frame is that of a new call, or 0. */
static void end_left_user_trees(struct tl_trees *trees, u64 time, u64 frame)
{
	struct tl_tree *tree;

	for_each_tree(tree, trees) {
		if (tree->frame && ((frame && frame_has_left(tree, frame, true)) ||
				    stack_has_left(tree->frame, tree->return_address, true)))
			end_tree(trees, tree, time, TRACECTL_TREE_LEFT);
	}
}

/* The thread is in a trap. The doubt lasts until it is seen to have left the unwinder. */
static void look_at_doubt(struct tl_trees *trees, u64 time)
{
	end_left_user_trees(trees, time, 0);
	if (trees->unwinder && stack_has_left(trees->unwinder, trees->unwinder_caller, true))
		trees->unwinder = 0;
}

/* A drain may still serve hits of the generation before this one. */
static u64 generation_at(u64 time)
{
	u64 gen = tl_gen();

	return time < tl_gen_start(gen) ? gen - 1 : gen;
}

static const struct tl_member *member_of(const struct tl_session *session, u64 gen)
{
	struct tl_member *member;
	struct tl_walk walk;

	tl_walk_init(&walk, current);
	tl_for_each_holder(member, &walk, gen) {
		if (member->session == session)
			return member;
	}
	return NULL;
}

static void change_session(struct tl_tree *tree, u32 id)
{
	unsigned int i = 0;

	while (i < TL_TREE_SESSIONS - 1 && tree->sessions[i] != id)
		i++;
	for (; i; i--)
		tree->sessions[i] = tree->sessions[i - 1];
	tree->sessions[0] = id;
}

/* Gives @session the trees of its lineage, and ends those whose exit it would not see. */
static void review_trees(struct tl_trees *trees, struct tl_session *session, u64 time, u64 frame)
{
	u64 gen = generation_at(time);
	const struct tl_member *member = member_of(session, gen);
	const struct tl_binding *root;
	struct tl_tree *tree;

	if (!member)
		return;

	for_each_tree(tree, trees) {
		if (tree->call.lineage != member->lineage) {
			if (tree->sessions[0] == session->id)
				end_tree(trees, tree, time, TRACECTL_TREE_LEFT);
			continue;
		}
		root = tl_binding_find(tree->function, session, gen);
		if (!root || root->rule->role != TRACECTL_ROLE_ROOT || READ_ONCE(root->throttled) ||
		    !tl_event_may_end(root, member->life.born, tree->gen) ||
		    !call_is_open(tree, frame)) {
			end_tree(trees, tree, time, TRACECTL_TREE_LEFT);
			continue;
		}
		tree->gen = gen;
		if (tree->sessions[0] == session->id)
			continue;
		change_session(tree, session->id);
		tree->pending = root->rule->judged_at_exit;
		tree->silent = root->rule->stat;
		announce_tree(tree, root, time);
	}
}

static void review_if_needed(struct tl_trees *trees, struct tl_session *session, u64 time, u64 frame)
{
	struct tl_tree *tree;

	for_each_tree(tree, trees) {
		if (unlikely(tree->sessions[0] != session->id || tree->gen != tl_gen())) {
			review_trees(trees, session, time, frame);
			return;
		}
	}
}

/* Does the rest of tl_tree_around(), and ends the trees that the hit shows to have been left. */
struct tl_tree *tl_tree_search(const struct tl_binding *binding, struct tl_trees *trees, u64 time,
			       u64 frame, bool by_jump)
{
	u32 id = binding->session->id;
	struct tl_tree *tree;

	review_if_needed(trees, binding->session, time, frame);
	for_each_tree(tree, trees) {
		if (tree->sessions[0] == id && hit_has_left(tree, binding->rule, frame, by_jump))
			end_tree(trees, tree, time, TRACECTL_TREE_LEFT);
	}
	if (unlikely(trees->unwinder) && frame && !by_jump)
		look_at_doubt(trees, time);
	for_each_tree(tree, trees) {
		if (tree->sessions[0] == id)
			return tree;
	}
	return NULL;
}

/* Tells whether a call at @frame will have ended before the root of @tree does. */
static bool nests_in(const struct tl_tree *tree, u64 frame)
{
	if (!frame || !tree->frame || (is_on_own_stack(frame) && is_on_own_stack(tree->frame)))
		return true;
	return tree->frame - position_of(frame) < FIBER_REACH;
}

/* Nothing ends the tree of a session that has gone, or that no longer holds the thread. */
static void drop_orphaned_trees(struct tl_trees *trees, u64 time)
{
	struct tl_member *member;
	struct tl_tree *tree;
	struct tl_walk walk;

	tl_walk_init(&walk, current);
	for_each_tree(tree, trees) {
		tl_for_each_holder(member, &walk, tl_gen()) {
			if (member->lineage == tree->call.lineage)
				break;
		}
		if (!member)
			end_tree(trees, tree, time, TRACECTL_TREE_LEFT);
	}
}

/*
 * Begins a tree for the entry of a root, unless that is within one. The caller has used
 * tl_tree_around(). Returns the tree that the call is in, or NULL with the loss counted.
 */
struct tl_tree *tl_tree_begin(const struct tl_binding *binding, const struct tl_event *event)
{
	struct tl_trees *trees = tl_trees_here(event->frame, true);
	u64 gen = generation_at(event->time);
	const struct tl_rule *rule = binding->rule;
	const struct tl_member *member;
	struct tl_tree *tree;

	if (!trees)
		goto lose;
	for_each_tree(tree, trees) {
		if (tree->sessions[0] == binding->session->id && nests_in(tree, event->frame)) {
			tl_tree_note_inner(tree, binding, event->time, true);
			return tree;
		}
	}

	if (trees->count)
		drop_orphaned_trees(trees, event->time);
	member = member_of(binding->session, gen);
	if (!member || trees->count == TL_MAX_TREES)
		goto lose;

	tree = &trees->tree[trees->count++];
	*tree = (struct tl_tree) {
		.gen = gen,
		.sessions = { binding->session->id },
		.pending = rule->judged_at_exit,
		.silent = rule->stat,
		.is_syscall = rule->source->kind == TRACECTL_KIND_SYSCALL,
		.frame = position_of(event->frame),
		.call.lineage = member->lineage,
		.function = binding->key,
		.began = event->time,
	};
	announce_tree(tree, binding, event->time);
	return tree;

lose:
	tl_event_lose(binding->session, TRACECTL_LOST_DEPTH);
	return NULL;
}

/* Completes the tree that the entry of a user call has just begun, if it has begun one. */
void tl_tree_note_call(const struct tl_binding *binding, const struct tl_call *call)
{
	struct tl_trees *trees = tl_trees_here(true, false);
	struct tl_tree *tree = trees && trees->count ? &trees->tree[trees->count - 1] : NULL;

	if (tree && tree->frame && !tree->call.slot && tree->function == binding->key &&
	    tree->call.lineage == call->key.lineage) {
		tree->call = call->key;
		tree->return_address = call->key.stack ? 0 : call->return_address;
	}
}

/* Notes the entry of a root within @tree. It is @wanted if it has passed the tests so far. */
void tl_tree_note_inner(struct tl_tree *tree, const struct tl_binding *binding, u64 time,
			bool wanted)
{
	tree->first_inner = tree->first_inner ?: time;
	if (wanted && tree->pending && !binding->rule->judged_at_exit)
		tell_sessions(tree, time, time, TRACECTL_TREE_INNER_WANTED);
}

/* The time of a kernel call is only near that of its entry, if several sessions have it. */
static bool is_root_call(const struct tl_tree *tree, unsigned long function, u64 frame, u64 began)
{
	if (tree->function != function)
		return false;
	if (tree->frame)
		return tree->frame == position_of(frame);
	return began >= tree->began && (!tree->first_inner || began < tree->first_inner);
}

/* Returns the tree that the exit of a root is in, or NULL, and tells whether it ends it. */
struct tl_tree *tl_tree_of_exit(const struct tl_binding *binding, const struct tl_event *event,
				const struct tl_return *call, bool *outermost)
{
	struct tl_trees *trees = tl_trees_here(event->frame, false);
	struct tl_tree *tree, *around = NULL;

	*outermost = false;
	if (!trees)
		return NULL;

	review_if_needed(trees, binding->session, event->time, event->frame);
	for_each_tree(tree, trees) {
		if (tree->sessions[0] != binding->session->id)
			continue;
		*outermost = is_root_call(tree, binding->key, event->frame, call->began);
		if (*outermost)
			return tree;
		around = around ?: tree;
	}
	return around;
}

/*
 * Gives the verdict on the call that began at @began, after its exit. @tree is NULL if the
 * thread knows of none, as when a fiber has moved.
 */
void tl_tree_judge(struct tl_tree *tree, const struct tl_binding *binding,
		   const struct tl_event *event, u64 began, enum tracectl_tree_state verdict)
{
	struct tracectl_record_tree state = { .began = tree ? tree->began : began, .state = verdict };

	if (tree && verdict == TRACECTL_TREE_INNER_KEPT) {
		tell_sessions(tree, event->time, began, verdict);
		return;
	}
	/* A tree that has never been handed over concerns only the session at hand. */
	if (tree && tree->sessions[1])
		tell_sessions(tree, event->time, tree->began, verdict);
	else if (tree ? !tree->silent : !binding->rule->stat)
		write_state(binding->session, event->time, state);
	if (tree)
		remove_tree(tl_trees_here(event->frame, false), tree);
}

/* Ends the tree of a call whose exit will not be served in a @session, where 0 means any. */
void tl_trees_forget_call(u32 session, unsigned long function, u64 frame, u64 began)
{
	struct tl_trees *trees = tl_trees_here(frame, false);
	struct tl_tree *tree;

	tl_assert_guard();
	if (!trees)
		return;
	for_each_tree(tree, trees) {
		if ((!session || tree->sessions[0] == session) &&
		    is_root_call(tree, function, frame, began))
			end_tree(trees, tree, tl_gen_time(tl_gen()), TRACECTL_TREE_LEFT);
	}
}

/* Serves the trap of an unwinder. The caller then has the thread's buffer opened anew. */
void tl_trees_unwind(const struct tl_event *event)
{
	struct tl_trees *trees = tl_trees_here(true, false);

	if (!trees)
		return;

	end_left_user_trees(trees, event->time, event->frame);
	if (!trees->count)
		return;

	trees->unwinder = position_of(event->frame);
	if (!read_stack(tl_arch_return_slot(event->regs), &trees->unwinder_caller, true))
		trees->unwinder_caller = 0;
}

/* Looks at the stack of a thread that is about to log a hit, and tells whether doubt remains. */
bool tl_trees_check_doubt(void)
{
	struct tl_trees *trees = tl_trees_here(true, false);

	if (!trees || !trees->unwinder)
		return false;

	look_at_doubt(trees, tl_gen_time(tl_gen()));
	return trees->unwinder;
}

/* A child returns from its parent's user calls, and so is within them. */
void tl_trees_fork(const struct task_struct *child)
{
	u32 outer = tl_guard_begin();
	const struct tl_trees *parent = tl_trees_here(true, false);
	struct tl_trees *trees = parent && parent->count ? tl_thread_get_child(&tl_tree_part, child) :
							   NULL;
	unsigned int i;

	for (i = 0; trees && i < parent->count; i++) {
		struct tl_tree *tree = &trees->tree[trees->count];

		*tree = parent->tree[i];
		memset(tree->sessions, 0, sizeof(tree->sessions));
		trees->count += !!tree->frame;
	}
	tl_guard_end(outer);
}

static void cut_off_trees(struct tl_trees *trees, bool user_calls_only)
{
	struct tl_tree *tree;

	for_each_tree(tree, trees) {
		if (!tree->frame && user_calls_only)
			continue;
		/* If the stack has been unwound since the last hit, the call may be long over. */
		tree->cut_off = !tree->frame || !trees->unwinder;
		end_tree(trees, tree, tl_gen_time(tl_gen()), TRACECTL_TREE_LEFT);
	}
}

/* Ends the trees of a thread that exits, or that runs another program. */
void tl_trees_abandon(bool user_calls_only)
{
	u32 outer = tl_guard_begin();
	struct tl_trees *trees = tl_trees_here(true, false);

	if (trees)
		cut_off_trees(trees, user_calls_only);
	tl_guard_end(outer);
}
