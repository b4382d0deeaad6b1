// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the instructions at which a call of a function ends.
 *
 * The kernel's return probe replaces the return address, which breaks exceptions, Go
 * and fibers. So tracectl probes a function's own ret instructions and tail calls,
 * and must find them in its machine code. The two ways of being wrong are not alike:
 * a breakpoint in data, or inside an instruction, corrupts the program, while a
 * missing one loses an exit. Listing an exit that this function never reaches is
 * harmless, since the module pairs exits with calls by the stack pointer.
 *
 * To take every ret that decodes would put breakpoints in data among the code.
 * Instead, a walk follows the direct branches from the entry, over the bodies that
 * body.c has decoded. It goes on into cold parts and into functions of this file that
 * are jumped to, whose returns end the call too. A jump that cannot be followed, as
 * through the PLT, is itself an exit, with no return value.
 *
 * Code that no direct branch reaches is taken only where something explains it: a
 * switch, the landing pads of exceptions, or Go's deferred returns. Then the walk
 * takes every block of that body and of its cold parts, and all of them must decode.
 * It also goes on at the labels that a switch's table has in any other code.
 * If a walk meets anything that it cannot decode or probe, a second one tries without
 * following tail calls, and if that fails too the function is refused.
 *
 * Bodies are shared by all walks in a file. Each walk has a number, and marks what it
 * has seen with that, so nothing needs to be cleared between them.
 */
#include "symbols/arch/x86/indirect.h"
#include "symbols/base/names.h"

#define MAX_PADDING 64

static const char undecodable[] = "its code cannot be decoded to find where it returns";

struct place {
	struct sym_body *body;
	uint64_t address;
};

struct cold_part {
	uint64_t hash;		/* of the name of the function that it belongs to */
	uint64_t address;
};

/* A file has one walker, so that its vectors are allocated once and serve every walk. */
struct sym_walker {
	struct sym_file *file;
	DECLARE_VECTOR(struct cold_part, cold_parts);
	bool cold_parts_loaded;

	/* The rest is the state of the current walk. */
	uint32_t walk;				/* its number */
	const struct sym_body *home;		/* the function whose exits are sought */
	const struct sym_entry_point *entry;
	bool follow_tail_calls, loops;
	DECLARE_VECTOR(struct place, pending);	/* where it has yet to go on from */
	DECLARE_VECTOR(struct sym_body *, entered);
	DECLARE_VECTOR(struct tracectl_exit, exits);
	const char *refusal;
};

static bool is_cold(const struct sym_body *body)
{
	return body->range.function && sym_role(body->range.function->name, NULL) == SYM_COLD;
}

/* Queues @address for the walk, which fails if no instruction starts there. */
static void queue_place(struct sym_walker *w, struct sym_body *body, uint64_t address)
{
	const uint8_t *before = sym_bytes(w->file, address - 1, PF_X, NULL);

	/* Some code jumps over a lock prefix when the program has only one thread. */
	if (!sym_starts_insn(body, address) &&
	    !(sym_starts_insn(body, address - 1) && *before == 0xf0)) {
		w->refusal = undecodable;
		return;
	}
	if (body->walk != w->walk) {
		body->walk = w->walk;
		sym_append(w->file->ctx, &w->entered, body);
	}
	sym_append(w->file->ctx, &w->pending, (struct place){ body, address });
}

static void add_exit(struct sym_walker *w, const struct tracectl_exit *exit)
{
	if (w->exits.n == TRACECTL_MAX_EXITS)
		w->refusal = "it has too many exits";
	else
		sym_append(w->file->ctx, &w->exits, *exit);
}

static void add_jump_exit(struct sym_walker *w, const struct sym_body *body,
			  const struct sym_branch *branch)
{
	struct tracectl_exit exit = {
		.offset = sym_offset_of(w->file, branch->address),
		.kind = TRACECTL_EXIT_TAIL,
	};

	if (branch->kind == SYM_BRANCH_FORK || sym_vet_at(w->file, branch->address)) {
		w->refusal = "it leaves by a jump that the kernel cannot probe";
		return;
	}
	if (branch->kind == SYM_BRANCH_IF) {
		exit.kind = TRACECTL_EXIT_TAIL_IF;
		exit.arg = branch->arg;
	} else if (branch->kind == SYM_BRANCH_REGISTER) {
		exit.kind = TRACECTL_EXIT_TAIL_OUTSIDE;
		exit.arg = branch->arg;
		exit.low = body->range.start + 1 - branch->address;
		exit.high = body->range.end - branch->address;
	}
	add_exit(w, &exit);
}

/* Returns how far an instruction of an epilogue raises SP, or -1 if that is unknown. */
static int64_t stack_released(const ZydisDecodedInstruction *insn)
{
	if (insn->mnemonic == ZYDIS_MNEMONIC_POP)
		return 8;
	if (insn->mnemonic == ZYDIS_MNEMONIC_ADD && insn->raw.imm[0].size)
		return insn->raw.imm[0].value.s;
	return -1;
}

/*
 * Makes an exit of the instruction at @address, from which control jumps or falls to
 * the XRay return sled at @sled. The probe fires before that instruction runs, so the
 * exit must allow for what it will do to the result and the stack pointer.
 */
static const char *describe_sled_exit(struct sym_file *file, uint64_t address, uint64_t sled,
				      struct tracectl_exit *exit)
{
	const char *unknown = "it returns through an XRay sled in a way that cannot be followed";
	ZydisDecodedInstruction insn;
	unsigned int writes;

	if (!sym_decode(file, address, &insn) || sym_vet(file, address, &insn))
		return unknown;
	*exit = (struct tracectl_exit){
		.offset = sym_offset_of(file, address),
		.kind = TRACECTL_EXIT_RETURNING,
	};

	if (insn.raw.imm[0].is_relative && insn.mnemonic != ZYDIS_MNEMONIC_JMP) {
		if ((insn.opcode & 0xf0) != 0x70 && (insn.opcode & 0xf0) != 0x80)
			return unknown;
		/* A condition's lowest bit negates it. */
		exit->kind = TRACECTL_EXIT_TAIL_IF;
		exit->arg = (insn.opcode & 0x0f) ^
			    (address + insn.length + insn.raw.imm[0].value.s != sled);
		return NULL;
	}

	writes = sym_writes(file, address);
	if (writes & (SYM_WRITES_AX | SYM_WRITES_XMM0))
		exit->kind = TRACECTL_EXIT_NO_VALUE;
	if (writes & SYM_WRITES_SP) {
		if (stack_released(&insn) < 0)
			return unknown;
		exit->sp_offset = stack_released(&insn);
	}
	return NULL;
}

static void add_exit_before_sled(struct sym_walker *w, uint64_t address, uint64_t sled)
{
	struct tracectl_exit exit;
	const char *refusal = describe_sled_exit(w->file, address, sled, &exit);

	if (refusal)
		w->refusal = refusal;
	else
		add_exit(w, &exit);
}

/* A ret in a sled cannot be probed, so each instruction that leads to it is instead. */
static void add_sled_exits(struct sym_walker *w, const struct sym_body *body,
			   const struct sym_branch *ret)
{
	uint64_t before = ret->address - 1;
	const struct sym_branch *branch;
	bool falls_in = ret->address > body->range.start;

	while (falls_in && !sym_starts_insn(body, before))
		before--;
	for (branch = body->branches; branch < body->branches + body->nr_branches; branch++) {
		if (branch->target == ret->address)
			add_exit_before_sled(w, branch->address, ret->address);
		if (branch->address == before &&
		    (branch->kind != SYM_BRANCH_IF || branch->target == ret->address))
			falls_in = false;
	}
	if (falls_in)
		add_exit_before_sled(w, before, ret->address);
}

/*
 * Whether a ret is all that some function does, and so is that function's entry too.
 * The module must not emulate such a one (see struct tracectl_exit).
 */
static bool is_also_an_entry(struct sym_walker *w, const struct sym_body *body,
			     const struct sym_branch *ret)
{
	const struct sym_function *function = sym_function_up_to(w->file, ret->address);
	struct sym_entry_point entry;

	if (function && function->address == ret->address)
		return true;
	if (body == w->home)
		return w->entry->address == ret->address;
	return !sym_find_entry(w->file, &body->range, &entry) && entry.address == ret->address;
}

static void add_return_exit(struct sym_walker *w, const struct sym_body *body,
			    const struct sym_branch *ret)
{
	const uint8_t *bytes = sym_bytes(w->file, ret->address, PF_X, NULL);
	struct tracectl_exit exit = { .offset = bytes - w->file->image };
	bool plain = ret->length == 1 || (ret->length == 2 && (bytes[0] & 0xfe) == 0xf2);

	if (sym_sled_at(w->file, ret->address)) {
		add_sled_exits(w, body, ret);
	} else if (!plain && sym_vet_at(w->file, ret->address)) {
		w->refusal = "it returns by an instruction that the kernel cannot probe";
	} else {
		exit.kind = plain && !is_also_an_entry(w, body, ret) ? TRACECTL_EXIT_RET :
								       TRACECTL_EXIT_RETURNING;
		add_exit(w, &exit);
	}
}

/* Goes on into the code after @body, as assembly with several entry points does. */
static void fall_through(struct sym_walker *w, const struct sym_body *body)
{
	ZydisDecodedInstruction insn;
	struct sym_body *next;
	uint64_t at;

	for (at = body->range.end; at - body->range.end < MAX_PADDING; at += insn.length) {
		next = sym_body_at(w->file, at);
		if (next) {
			if (sym_starts_insn(next, at))
				queue_place(w, next, at);
			return;
		}
		if (!sym_decode(w->file, at, &insn) || insn.mnemonic != ZYDIS_MNEMONIC_NOP)
			return;
	}
}

/* Goes on at the target of a direct jump, or else makes the jump an exit. */
static void follow_jump(struct sym_walker *w, struct sym_body *body,
			const struct sym_branch *branch)
{
	uint64_t target = branch->target;
	struct sym_body *other;

	if (target >= w->entry->restart && target <= w->entry->address &&
	    (body == w->home || is_cold(body)))
		w->loops = true;
	if (target >= body->range.start && target < body->range.end) {
		queue_place(w, body, target);
		return;
	}

	other = sym_is_stub(w->file, target) ? NULL : sym_body_at(w->file, target);
	/* A branch that cannot be taken may point at the end of its function. */
	if (!other && target == body->range.end)
		return;
	if (other && !w->follow_tail_calls && other != w->home && target == other->range.start &&
	    !is_cold(other) && !sym_has_frame(w->file, branch->address))
		other = NULL;
	if (other)
		queue_place(w, other, target);
	else
		add_jump_exit(w, body, branch);
}

/* Indexes the cold parts of the file by the function that each was split off. */
static void load_cold_parts(struct sym_walker *w)
{
	const struct sym_function *function;
	size_t length;

	w->cold_parts_loaded = true;
	sym_load_functions(w->file);
	sym_for_each(function, &w->file->functions) {
		if (sym_role(function->name, NULL) != SYM_COLD)
			continue;
		sym_role(function->name, &length);
		sym_append(w->file->ctx, &w->cold_parts, (struct cold_part){
			table_string_key(function->name, length), function->address
		});
	}
	sym_sort(w->file->ctx, &w->cold_parts);
}

static void queue_every_block(struct sym_walker *w, struct sym_body *body)
{
	size_t i;

	if (body->whole_walk == w->walk)
		return;
	body->whole_walk = w->walk;
	for (i = 0; i < body->nr_branches; i++)
		queue_place(w, body, body->branches[i].address);
}

/*
 * Queues every block of @body, and of its cold parts too, since a case of a switch or
 * a landing pad may be all that leads to one.
 */
static void queue_with_cold_parts(struct sym_walker *w, struct sym_body *body)
{
	const struct cold_part *part;
	size_t length;
	uint64_t hash;

	if (body->whole_walk == w->walk)
		return;
	queue_every_block(w, body);
	if (!body->range.function)
		return;

	if (!w->cold_parts_loaded)
		load_cold_parts(w);
	sym_role(body->range.function->name, &length);
	hash = table_string_key(body->range.function->name, length);
	for (part = sym_last_up_to(&w->cold_parts, hash); part && part->hash == hash;
	     part = part > w->cold_parts.v ? part - 1 : NULL) {
		struct sym_body *cold = sym_body_at(w->file, part->address);

		if (cold)
			queue_every_block(w, cold);
	}
}

static bool is_owner_of(const struct sym_body *body, const struct sym_body *cold)
{
	return body->range.function && !is_cold(body) &&
	       sym_starts_with(cold->range.function->name, body->range.function->name);
}

/* Goes on wherever a jump of @body through a table may lead. */
static void follow_switch(struct sym_walker *w, struct sym_body *body)
{
	const uint64_t *label;

	queue_with_cold_parts(w, body);
	/* The cases of a switch in a cold part may lie in the rest of the function. */
	for (size_t i = 0; is_cold(body) && i < w->entered.n; i++)
		if (is_owner_of(w->entered.v[i], body))
			queue_every_block(w, w->entered.v[i]);
	sym_for_each(label, &body->far_labels) {
		struct sym_body *other = sym_body_at(w->file, *label);

		if (other && sym_starts_insn(other, *label))
			queue_place(w, other, *label);
	}
}

/* A piece of a function may jump through a table whose address an earlier piece has taken. */
static bool uses_earlier_table(struct sym_walker *w, struct sym_body *body,
			       const struct sym_branch *jump)
{
	struct sym_body **earlier;

	if (jump->table_register == SYM_NO_REGISTER || body == w->home)
		return false;
	sym_for_each(earlier, &w->entered)
		if (*earlier != body && sym_inherits_table(w->file, body, jump, *earlier))
			return true;
	return false;
}

/* Returns whether control can also reach the next instruction. */
static bool take_branch(struct sym_walker *w, struct sym_body *body,
			const struct sym_branch *branch)
{
	switch (branch->kind) {
	case SYM_BRANCH_RETURN:
		add_return_exit(w, body, branch);
		break;
	case SYM_BRANCH_JUMP:
	case SYM_BRANCH_IF:
	case SYM_BRANCH_FORK:
		follow_jump(w, body, branch);
		return branch->kind != SYM_BRANCH_JUMP;
	case SYM_BRANCH_SWITCH:
		follow_switch(w, body);
		break;
	case SYM_BRANCH_REGISTER:
	case SYM_BRANCH_MEMORY:
		if (uses_earlier_table(w, body, branch)) {
			follow_switch(w, body);
			break;
		}
		add_jump_exit(w, body, branch);
		if (branch->kind == SYM_BRANCH_REGISTER)
			queue_with_cold_parts(w, body);
		break;
	case SYM_BRANCH_INVALID:
		w->refusal = undecodable;
		break;
	}
	return false;
}

/* Takes the branches from @place on, until control stops or this walk has been there. */
static void walk_from(struct sym_walker *w, struct place place)
{
	struct sym_body *body = place.body;
	struct sym_branch *passed = sym_search_array(body->branches, body->nr_branches,
						     sizeof(*passed), place.address - 1);
	size_t i;

	for (i = passed ? passed + 1 - body->branches : 0; i < body->nr_branches; i++) {
		struct sym_branch *branch = &body->branches[i];

		if (branch->walk == w->walk)
			return;
		branch->walk = w->walk;
		if (!take_branch(w, body, branch))
			return;
	}
	if (body->falls_through && body->falls_walk != w->walk) {
		body->falls_walk = w->walk;
		fall_through(w, body);
	}
}

/* Whether the runtime can resume @body at code that the walk has not reached. */
static bool has_hidden_entries(struct sym_walker *w, const struct sym_body *body)
{
	const struct sym_frame *frame;
	struct sym_go_function go;
	size_t i;

	for (i = 0; i < body->nr_branches && body->branches[i].walk == w->walk; i++)
		;
	if (i == body->nr_branches)
		return false;
	if (sym_go_function_at(w->file, body->range.start, &go))
		return !go.assembly;
	frame = sym_frame_at(w->file, body->range.start);
	return frame && frame->landing_pads;
}

static void walk_function(struct sym_walker *w, struct sym_body *home, bool follow_tail_calls)
{
	size_t checked = 0;

	w->walk++;
	w->home = home;
	w->follow_tail_calls = follow_tail_calls;
	w->loops = false;
	w->refusal = NULL;
	w->pending.n = 0;
	w->entered.n = 0;
	w->exits.n = 0;

	queue_place(w, home, w->entry->address);
	while (!w->refusal && (w->pending.n || checked < w->entered.n)) {
		if (w->pending.n)
			walk_from(w, w->pending.v[--w->pending.n]);
		else if (has_hidden_entries(w, w->entered.v[checked++]))
			queue_with_cold_parts(w, w->entered.v[checked - 1]);
	}
}

const char *sym_find_exits(struct sym_file *file, const struct sym_range *range,
			   const struct sym_entry_point *entry, struct sym_exits *exits)
{
	struct sym_body *home = sym_body_at(file, range->start);
	struct sym_walker *w;

	if (!file->walker)
		file->walker = sym_alloc(file->ctx, sizeof(*file->walker));
	w = file->walker;
	if (!w || !home)
		return undecodable;
	w->file = file;
	w->entry = entry;

	/* If the fault lies in a function that this one jumps to, the call ends at the jump. */
	walk_function(w, home, true);
	if (w->refusal && w->entered.n > 1)
		walk_function(w, home, false);
	if (w->refusal)
		return w->refusal;

	exits->v = sym_copy(file->ctx, w->exits.v, w->exits.n * sizeof(*exits->v));
	exits->n = w->exits.n;
	exits->loops = w->loops;
	return NULL;
}
