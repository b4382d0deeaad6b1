/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Judging whether the instructions from a given address on can be a window, which is
 * the code that a jump displaces (see uapi/jump.h), and encoding it for the module.
 */
#ifndef TRACECTL_SYMBOLS_X86_WINDOW_H
#define TRACECTL_SYMBOLS_X86_WINDOW_H

#include "symbols/arch/x86/step.h"

struct sym_window {
	uint64_t site;
	uint64_t start, end;
	const uint8_t *code;	/* the bytes at @start */
	size_t available;	/* how many of them can be read */
	uint8_t reason;		/* enum tracectl_trap_reason; unless it is 0, only @site is valid */
	uint8_t nr_steps;
	bool has_nop;
	struct sym_form steps[TRACECTL_MAX_STEPS];
};

/*
 * Makes @window, whose site is set, the shortest that starts at @start, holds the site and
 * reaches @end. The site is in @range. It judges everything but the targets of branches,
 * and sets and returns the reason.
 */
enum tracectl_trap_reason sym_fit_window(struct sym_file *file, const struct sym_range *range,
					 uint64_t start, uint64_t end, struct sym_window *window);

/* Writes @window as uapi/jump.h lays it out, in at most SYM_MAX_WINDOW_SIZE bytes. */
void sym_encode_window(const struct sym_window *window, struct tracectl_window *out);

/*
 * Tries the window that starts at @site, an entry which has @size bytes of its function from
 * there on. If it is sound, apart from the targets of branches, this encodes it and returns true.
 */
bool sym_encode_plain_entry(struct sym_file *file, uint64_t site, uint64_t size,
			    struct tracectl_window *out);

#endif /* TRACECTL_SYMBOLS_X86_WINDOW_H */
