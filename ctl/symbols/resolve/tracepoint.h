/* SPDX-License-Identifier: GPL-2.0-only */
/* Resolving and listing tracepoints. This header is private to resolve/. */
#ifndef TRACECTL_SYMBOLS_RESOLVE_TRACEPOINT_H
#define TRACECTL_SYMBOLS_RESOLVE_TRACEPOINT_H

#include "symbols/resolve/resolve.h"

int sym_resolve_tracepoints(struct sym_resolver *r);
int sym_no_tracepoint(struct sym_resolver *r);

/* Returns the rule for the tracepoint that has @name, or NULL. */
const char *sym_tracepoint_rule(struct sym_context *ctx, const char *name);

/* @pattern is a glob on NAME or SYSTEM:NAME. */
int sym_list_tracepoints(struct sym_context *ctx, const char *pattern, sym_list_fn fn, void *data);

#endif /* TRACECTL_SYMBOLS_RESOLVE_TRACEPOINT_H */
