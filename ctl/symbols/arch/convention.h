/* SPDX-License-Identifier: GPL-2.0-only */
/* Where the processor's calling conventions put arguments and results. */
#ifndef TRACECTL_SYMBOLS_CONVENTION_H
#define TRACECTL_SYMBOLS_CONVENTION_H

#include "symbols/types/types.h"

/* The arguments of a function whose prototype is not known. The result is static. */
const struct sym_args *sym_plain_args(enum sym_abi abi);

/* Gives each parameter of @prototype, and its result, a register or a stack slot. */
const struct sym_args *sym_prototype_args(struct sym_context *ctx, enum sym_abi abi,
					  const struct sym_prototype *prototype);

#endif /* TRACECTL_SYMBOLS_CONVENTION_H */
