/* SPDX-License-Identifier: GPL-2.0-only */
/* The global variables of the running kernel and its modules. */
#ifndef TRACECTL_SYMBOLS_KERNEL_VARIABLES_H
#define TRACECTL_SYMBOLS_KERNEL_VARIABLES_H

#include "symbols/types/types.h"

/* A variable of @module comes before any other. With -ENOENT this sets no message. */
int sym_find_kernel_variable(struct sym_context *ctx, const char *module, const char *name,
			     struct sym_variable *variable);

/* Offers all their names. Returns false if the kernel lists none. */
bool sym_suggest_kernel_variables(struct sym_context *ctx, struct sym_suggestions *nearest);

#endif /* TRACECTL_SYMBOLS_KERNEL_VARIABLES_H */
