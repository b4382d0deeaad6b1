/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The places at which control can arrive other than from the instruction before.
 * Each function here answers for up to 64 bytes: bit i stands for the ith of them.
 */
#ifndef TRACECTL_SYMBOLS_X86_TARGETS_H
#define TRACECTL_SYMBOLS_X86_TARGETS_H

#include "symbols/arch/x86/code.h"

/*
 * Returns which of the @width bytes from @base on look like the target of a jump in
 * @range. This never misses a direct jump, and costs a small part of what decoding would.
 */
uint64_t sym_possible_targets(const struct sym_file *file, const struct sym_range *range,
			      uint64_t base, unsigned int width);

/* Returns the targets of direct jumps among the 64 bytes from @base, near a function's start. */
uint64_t sym_entry_targets(struct sym_file *file, const struct sym_range *range, uint64_t base);

/* Returns all known targets among the 64 bytes from @base, which is in @body. */
uint64_t sym_body_targets(struct sym_file *file, struct sym_body *body, uint64_t base);

#endif /* TRACECTL_SYMBOLS_X86_TARGETS_H */
