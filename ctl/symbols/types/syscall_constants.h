/* SPDX-License-Identifier: GPL-2.0-only */
/* Names for the flags and constants that system calls take. */
#ifndef TRACECTL_SYMBOLS_SYSCALL_CONSTANTS_H
#define TRACECTL_SYMBOLS_SYSCALL_CONSTANTS_H

#include "symbols/types/types.h"

/* Returns an enum of the size and the sign of @like. It keeps @constants. */
const struct sym_type *sym_enum_like(struct sym_context *ctx, const struct sym_type *like,
				     const struct sym_enumerator *constants, size_t count);

/* Returns @type, or an enum like it if the values of that parameter of that call have names. */
const struct sym_type *sym_syscall_param_type(struct sym_context *ctx, const char *call,
					      const char *param, const struct sym_type *type);

#endif /* TRACECTL_SYMBOLS_SYSCALL_CONSTANTS_H */
