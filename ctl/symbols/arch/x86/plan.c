// SPDX-License-Identifier: GPL-2.0-only
/*
 * Choosing the window of each entry, exit and marker (see uapi/jump.h).
 *
 * A window is the run of instructions that the module displaces to make room for a jump.
 * A window starts at its site if it can, and otherwise as little before it as will do.
 * No known branch may lead into the bytes of the jump, nor to anywhere between the
 * window's start and its site, because hits that came that way would still trap.
 *
 * Windows must be the same, apart or nested, although different rules ask for them at
 * different times. So a window depends on the file alone. The entry's window is the
 * shortest one, and is found without decoding the function. When any other is wanted,
 * all of that function's are planned in a fixed order: the entry, the markers, and then
 * every branch that could be an exit. Each must suit those before it, and where it would
 * overlap one in part, it grows to contain it.
 */
#include <sys/param.h>

#include "symbols/arch/x86/targets.h"
#include "symbols/arch/x86/window.h"

#define MAX_PROLOGUE	32	/* bytes */

/* The bits of a mask of targets that stand for bytes 1 to @last of a window. */
#define BYTES_UP_TO(last)	((2ULL << (last)) - 2)
#define JUMP_BYTES		BYTES_UP_TO(TRACECTL_JUMP_SIZE - 1)

/* @targets counts from the window's start. @site is the last site that the window serves. */
static bool is_entered(const struct sym_window *window, uint64_t site, uint64_t targets)
{
	return targets & (JUMP_BYTES | BYTES_UP_TO(site - window->start));
}

/* Of the reasons that the attempts at one site gave, any other says more than NO_ROOM. */
static enum tracectl_trap_reason better_reason(enum tracectl_trap_reason first,
					       enum tracectl_trap_reason later)
{
	return first == TRACECTL_TRAP_NO_ROOM ? later : first;
}

static bool is_go(struct sym_file *file, uint64_t address)
{
	struct sym_go_function go;

	return sym_is_go(file) && sym_go_function_at(file, address, &go);
}

/* Before an entry there can be nops, a sled and an endbr64. The nearest start is best. */
static void search_entry_window(struct sym_file *file, const struct sym_range *range,
				struct sym_window *window)
{
	uint64_t site = window->site;
	uint64_t base = site - MIN(site - range->start, TRACECTL_MAX_WINDOW - 1);
	uint64_t targets = sym_entry_targets(file, range, base), starts = 1ULL << (site - base);
	enum tracectl_trap_reason reason = TRACECTL_TRAP_NO_ROOM;
	size_t available;
	const uint8_t *code = sym_bytes(file, range->start, PF_X, &available);

	for (size_t i = 0; range->start + i < site;
	     i += sym_form_of(file->ctx, code + i, available - i).length)
		if (range->start + i >= base)
			starts |= 1ULL << (range->start + i - base);

	for (int i = site - base; i >= 0; i--) {
		if (!(starts & 1ULL << i))
			continue;
		if (sym_fit_window(file, range, base + i, 0, window))
			reason = better_reason(reason, window->reason);
		else if (!is_entered(window, site, targets >> i))
			return;
	}
	window->reason = reason;
}

/* @clear says that no jump leads to the bytes just after @site. */
static void plan_entry(struct sym_file *file, const struct sym_range *range, uint64_t site,
		       bool clear, struct sym_window *window)
{
	window->site = site;
	if (is_go(file, site))
		window->reason = TRACECTL_TRAP_GO;
	else if (!clear || sym_fit_window(file, range, site, 0, window))
		search_entry_window(file, range, window);
}

/*
 * Tries @start, and lengthens the window until it overlaps none of the body's other
 * windows in part.
 */
static enum tracectl_trap_reason try_start(struct sym_file *file, struct sym_body *body,
					   uint64_t start, struct sym_window *window)
{
	uint64_t end = 0, last_site = window->site;
	const struct sym_window *other;

	do {
		if (sym_fit_window(file, &body->range, start, end, window))
			return window->reason;
		end = window->end;
		sym_for_each(other, &body->windows) {
			if (other->reason || other->end <= start || other->start >= window->end)
				continue;
			if (other->start < start && other->end < window->end)
				return TRACECTL_TRAP_NO_ROOM;
			if (other->start > start)
				end = MAX(end, other->end);
			if (other->start >= start && other->site < window->end)
				last_site = MAX(last_site, other->site);
		}
	} while (end > window->end);

	return is_entered(window, last_site, sym_body_targets(file, body, start)) ?
	       TRACECTL_TRAP_NO_ROOM : 0;
}

/* A site that is in a window, or directly behind one, shares its jump if it can. */
static bool join_window(struct sym_file *file, struct sym_body *body, struct sym_window *window)
{
	const struct sym_window *other;

	sym_for_each(other, &body->windows)
		if (!other->reason && other->start <= window->site && window->site <= other->end &&
		    !try_start(file, body, other->start, window))
			return true;
	return false;
}

static void search_window(struct sym_file *file, struct sym_body *body, struct sym_window *window)
{
	enum tracectl_trap_reason reason = TRACECTL_TRAP_NO_ROOM, failure;

	if (join_window(file, body, window))
		return;
	for (uint64_t start = window->site; window->site - start < TRACECTL_MAX_WINDOW; start--) {
		if (sym_starts_insn(body, start)) {
			failure = try_start(file, body, start, window);
			if (!failure)
				return;
			reason = better_reason(reason, failure);
		}
		if (start == body->range.start || sym_body_targets(file, body, start) & 1)
			break;
	}
	window->reason = reason;
}

/* Returns the window of @site, which it plans if the body has none yet. */
static struct sym_window window_in_body(struct sym_file *file, struct sym_body *body, uint64_t site)
{
	struct sym_window window = { .site = site };
	const struct sym_window *known;

	sym_for_each(known, &body->windows)
		if (known->site == site)
			return *known;
	search_window(file, body, &window);
	sym_append(file->ctx, &body->windows, window);
	return window;
}

static bool may_be_exit(const struct sym_body *body, const struct sym_branch *branch)
{
	return branch->kind == SYM_BRANCH_RETURN || branch->kind == SYM_BRANCH_REGISTER ||
	       branch->kind == SYM_BRANCH_MEMORY || sym_leaves_body(body, branch);
}

static void plan_body(struct sym_file *file, struct sym_body *body)
{
	const struct sym_range *range = &body->range;
	const struct sym_marker *marker;
	struct sym_entry_point entry;
	struct sym_window window;

	body->planned = true;
	if (!(range->function && sym_is_split_off(file, range->function)) &&
	    !sym_find_entry(file, range, &entry)) {
		plan_entry(file, range, entry.address, entry.clear_size, &window);
		sym_append(file->ctx, &body->windows, window);
	}

	sym_load_markers(file);
	marker = sym_last_up_to(&file->markers, range->start);
	for (size_t i = marker ? marker - file->markers.v : 0;
	     i < file->markers.n && file->markers.v[i].address < range->end; i++)
		if (file->markers.v[i].address >= range->start)
			window_in_body(file, body, file->markers.v[i].address);

	for (size_t i = 0; i < body->nr_branches; i++)
		if (may_be_exit(body, &body->branches[i]))
			window_in_body(file, body, body->branches[i].address);
}

static struct sym_window plan_inner(struct sym_file *file, uint64_t site)
{
	struct sym_body *body;

	if (is_go(file, site))
		return (struct sym_window){ .reason = TRACECTL_TRAP_GO };
	body = sym_body_at(file, site);
	if (!body || !sym_starts_insn(body, site))
		return (struct sym_window){ .reason = TRACECTL_TRAP_NO_FUNCTION };
	if (!body->planned)
		plan_body(file, body);
	/* An exit that is before an XRay sled is no branch, and gets its window only now. */
	return window_in_body(file, body, site);
}

void sym_plan_entry_window(struct sym_file *file, uint64_t address, uint64_t clear_size,
			   struct tracectl_window *out)
{
	struct sym_window window;
	struct sym_range range;

	if (clear_size && !is_go(file, address) &&
	    sym_encode_plain_entry(file, address, clear_size, out))
		return;
	if (sym_range_at(file, address, &range))
		plan_entry(file, &range, address, false, &window);
	else
		window.reason = TRACECTL_TRAP_NO_FUNCTION;
	sym_encode_window(&window, out);
}

/*
 * Returns whether the function's frame is still being built after the bytes of the jump,
 * with no branch before. A loop would build it again, so no compiler starts one there.
 */
static bool is_prologue(struct sym_context *ctx, const struct sym_window *window)
{
	struct sym_form form;

	for (size_t at = 0; at < MIN(window->available, MAX_PROLOGUE); at += form.length) {
		form = sym_form_of(ctx, window->code + at, window->available - at);
		if (form.kind > SYM_FORM_RIP)
			break;
		if (form.kind == SYM_FORM_FRAME && at + form.length >= TRACECTL_JUMP_SIZE)
			return true;
	}
	return false;
}

/* A listing judges every function, so this searches for jumps only where they are likely. */
const char *sym_vet_entry(struct sym_file *file, const struct sym_range *range,
			  enum tracectl_trap_reason *no_jump)
{
	struct sym_entry_point entry;
	struct sym_window window;
	const char *refusal = sym_guess_entry(file, range, &entry);
	uint64_t width = entry.address - range->start + TRACECTL_JUMP_SIZE;

	*no_jump = TRACECTL_TRAP_NONE;
	if (refusal)
		return refusal;
	plan_entry(file, range, entry.address, true, &window);
	if (window.reason == TRACECTL_TRAP_GO ||
	    (!window.reason && is_prologue(file->ctx, &window)) ||
	    (width < 64 && !sym_possible_targets(file, range, range->start + 1, width - 1))) {
		*no_jump = window.reason;
		return NULL;
	}
	sym_find_entry(file, range, &entry);
	plan_entry(file, range, entry.address, entry.clear_size, &window);
	*no_jump = window.reason;
	return NULL;
}

/* Most markers have room after them, which shows without decoding their function. */
enum tracectl_trap_reason sym_vet_marker_jump(struct sym_file *file, uint64_t address)
{
	struct sym_window window = { .site = address };
	struct sym_range range;

	if (!is_go(file, address) && sym_range_at(file, address, &range) &&
	    address - range.start >= TRACECTL_JUMP_SIZE &&
	    !sym_fit_window(file, &range, address, 0, &window) &&
	    !sym_possible_targets(file, &range, address + 1, TRACECTL_JUMP_SIZE - 1))
		return TRACECTL_TRAP_NONE;
	return plan_inner(file, address).reason;
}

void sym_plan_inner_window(struct sym_file *file, uint64_t address, struct tracectl_window *out)
{
	struct sym_window window = plan_inner(file, address);

	sym_encode_window(&window, out);
}
