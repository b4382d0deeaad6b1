// SPDX-License-Identifier: GPL-2.0-only
/*
 * The rules that one window obeys, and its encoding for the module (see uapi/jump.h).
 * plan.c decides where a window starts.
 *
 * A window is straight code of one function. Conditional branches may leave it anywhere.
 * A call can only be last, as it returns to the original code. After an instruction that
 * ends control flow only padding may follow, which is how a ret that is a branch target
 * finds its five bytes.
 */
#include <sys/param.h>

#include "symbols/arch/x86/window.h"

#define CODE_ALIGNMENT	16
#define KNOWN_BITS	8

/*
 * Most functions begin in one of a few ways, and a glob plans thousands of entries. So the
 * encoding of a short window of live code is kept, under a hash of its first bytes.
 */
struct sym_known_window {
	uint64_t bytes, mask;	/* of the instructions, as one word */
	uint8_t length;
	uint8_t encoded[47];	/* the rest is zero */
};

/*
 * Padding leads up to an aligned address. A 0x90 or 0xcc that is at one may just as well
 * be the start of data, or of a function that has no symbol.
 */
static bool is_padding_at(struct sym_form form, uint64_t address)
{
	return sym_form_is_padding(form) && (form.length > 1 || address % CODE_ALIGNMENT);
}

static enum tracectl_trap_reason judge_live_step(struct sym_form form, const uint8_t *code,
						 bool is_site)
{
	switch (form.kind) {
	case SYM_FORM_NOP:
		/* Newer kernels rewrite a long nop that has a uprobe themselves. */
		return is_site && form.length > 1 ? TRACECTL_TRAP_INSTRUCTION : 0;
	case SYM_FORM_CALL_STACK:
		return sym_call_survives_push(form, code) ? 0 : TRACECTL_TRAP_INSTRUCTION;
	case SYM_FORM_INT3:
	case SYM_FORM_REFUSED:
	case SYM_FORM_INVALID:
		return TRACECTL_TRAP_INSTRUCTION;
	default:
		return 0;
	}
}

static enum tracectl_trap_reason take_steps(struct sym_context *ctx, const struct sym_range *range,
					    uint64_t end, struct sym_window *w)
{
	/* These count from the window's start. Only padding may follow the live code. */
	size_t live = range->end - w->start, site = w->site - w->start, length = end - w->start;
	struct sym_form *step = w->steps;
	enum tracectl_trap_reason reason;
	bool ended = false;
	uint64_t starts = 0;
	size_t at = 0;

	if (length > MIN(w->available, TRACECTL_MAX_WINDOW))
		return TRACECTL_TRAP_NO_ROOM;
	w->has_nop = false;
	for (; at < length; at += step++->length) {
		if (step == w->steps + TRACECTL_MAX_STEPS)
			return TRACECTL_TRAP_NO_ROOM;
		*step = sym_form_of(ctx, w->code + at, w->available - at);
		starts |= 1ULL << at;
		if (at < live && step->kind <= SYM_FORM_RIP)
			continue;

		w->has_nop |= step->kind == SYM_FORM_NOP;
		if (at >= live) {
			if (at <= site || !is_padding_at(*step, w->start + at) ||
			    (!ended && step->kind != SYM_FORM_NOP))
				return TRACECTL_TRAP_NO_ROOM;
			continue;
		}
		reason = judge_live_step(*step, w->code + at, at == site);
		if (reason)
			return reason;
		if (sym_form_is_call(*step) && at + step->length < length)
			return TRACECTL_TRAP_NO_ROOM;
		ended = sym_form_ends(*step);
		if (ended)
			live = at;
	}
	/* No instruction may run over the function's end. */
	if (range->end - w->start < at && !(starts & 1ULL << (range->end - w->start)))
		return TRACECTL_TRAP_NO_ROOM;
	w->nr_steps = step - w->steps;
	w->end = w->start + at;
	return starts & 1ULL << site && at <= TRACECTL_MAX_WINDOW ? 0 : TRACECTL_TRAP_NO_ROOM;
}

/* The only sled that a window may touch is the patchable one that leads to its site. */
static bool touches_sled(struct sym_file *file, const struct sym_range *range,
			 const struct sym_window *w)
{
	const struct sym_sled *sled;

	if (!sym_has_sleds(file))
		return false;
	for (sled = sym_last_up_to(&file->sleds, w->end - 1); sled && sled->end > w->start;
	     sled = sled > file->sleds.v ? sled - 1 : NULL)
		if (sled->kind != SYM_SLED_PATCHABLE || sled->end > w->site ||
		    sled->end <= range->start)
			return true;
	return false;
}

/*
 * The kernel raises a semaphore only when it writes its breakpoint over the original byte,
 * which it does not find under a jump. A marker in padding shows that to be live code.
 */
static bool covers_marker(struct sym_file *file, const struct sym_range *range,
			  const struct sym_window *w)
{
	const struct sym_marker *marker;

	if (!w->has_nop)
		return false;
	sym_load_markers(file);
	for (marker = sym_last_up_to(&file->markers, w->start + TRACECTL_JUMP_SIZE - 1);
	     marker && marker->address >= w->start;
	     marker = marker > file->markers.v ? marker - 1 : NULL)
		if (marker->address != w->site &&
		    (marker->semaphore || marker->address >= range->end))
			return true;
	return false;
}

/* The kernel restarts such a sequence only while the thread is at its original address. */
static bool touches_rseq(struct sym_file *file, const struct sym_window *w)
{
	const struct sym_span *sequence;

	if (!file->loaded.sequences)
		sym_load_sequences(file);
	sequence = file->sequences.n ? sym_last_up_to(&file->sequences, w->end - 1) : NULL;
	return sequence && sequence->high >= w->start;
}

static bool covers_function(struct sym_file *file, const struct sym_window *w)
{
	const struct sym_function *function = sym_function_up_to(file, w->end - 1);

	return function && function->address > w->start;
}

static inline enum tracectl_trap_reason judge_place(struct sym_file *file,
						    const struct sym_range *range,
						    const struct sym_window *w)
{
	if (touches_sled(file, range, w))
		return TRACECTL_TRAP_SLED;
	if (touches_rseq(file, w))
		return TRACECTL_TRAP_INSTRUCTION;
	if (covers_function(file, w) || covers_marker(file, range, w))
		return TRACECTL_TRAP_NO_ROOM;
	if (w->start / SYM_PAGE_SIZE != (w->end - 1) / SYM_PAGE_SIZE)
		return TRACECTL_TRAP_PAGE_END;
	return 0;
}

enum tracectl_trap_reason sym_fit_window(struct sym_file *file, const struct sym_range *range,
					 uint64_t start, uint64_t end, struct sym_window *window)
{
	end = MAX(end, MAX(start + TRACECTL_JUMP_SIZE, window->site + 1));
	window->start = start;
	window->available = 0;
	window->code = sym_bytes(file, start, PF_X, &window->available);
	window->reason = take_steps(file->ctx, range, end, window) ?:
			 judge_place(file, range, window);
	return window->reason;
}

void sym_encode_window(const struct sym_window *window, struct tracectl_window *out)
{
	struct tracectl_step *step = (struct tracectl_step *)(out + 1);
	const uint8_t *code = window->code;
	uint8_t *copy;

	if (window->reason) {
		*out = (struct tracectl_window){ .size = sizeof(*out), .reason = window->reason };
		return;
	}
	copy = mempcpy(step + window->nr_steps, code, window->end - window->start);
	for (int i = 0; i < window->nr_steps; i++, step++) {
		sym_copy_insn(window->steps[i], code, step, copy);
		code += step->length;
		copy += step->size;
	}
	*out = (struct tracectl_window){
		.size = copy - (uint8_t *)out,
		.site = window->site - window->start,
		.nr_steps = window->nr_steps,
	};
}

/*
 * Keeps the encoding of a short window. One with a nop or padding is not kept, because
 * whether those are allowed depends on the place.
 */
static void remember_window(struct sym_known_window *known, const struct sym_window *window,
			    const struct tracectl_window *encoded)
{
	size_t length = window->end - window->start;

	if (length > sizeof(known->bytes) || encoded->size > sizeof(known->encoded))
		return;
	for (int i = 0; i < window->nr_steps; i++)
		if (sym_form_is_padding(window->steps[i]))
			return;
	*known = (struct sym_known_window){ .mask = ~0ULL >> (64 - 8 * length), .length = length };
	known->bytes = sym_load64(window->code) & known->mask;
	memcpy(known->encoded, encoded, encoded->size);
}

bool sym_encode_plain_entry(struct sym_file *file, uint64_t site, uint64_t size,
			    struct tracectl_window *out)
{
	struct sym_range range = { .start = site, .end = site + size };
	struct sym_context *ctx = file->ctx;
	struct sym_known_window *known;
	struct sym_window window;
	size_t available = 0;
	const uint8_t *code = sym_bytes(file, site, PF_X, &available);
	uint64_t bytes;

	if (!ctx->known_windows)
		ctx->known_windows = sym_alloc(ctx, sizeof(*known) << KNOWN_BITS);
	if (!ctx->known_windows || available < sizeof(bytes))
		return false;
	bytes = sym_load64(code);
	known = ctx->known_windows +
		(table_hash(bytes << (64 - 8 * TRACECTL_JUMP_SIZE)) >> (32 - KNOWN_BITS));

	window.site = site;
	if (known->length && known->length <= size && (bytes & known->mask) == known->bytes) {
		window.start = site;
		window.end = site + known->length;
		window.has_nop = false;
		if (judge_place(file, &range, &window))
			return false;
		memcpy(out, known->encoded, sizeof(known->encoded));
		return true;
	}
	if (sym_fit_window(file, &range, site, 0, &window))
		return false;
	sym_encode_window(&window, out);
	remember_window(known, &window, out);
	return true;
}
