/* SPDX-License-Identifier: GPL-2.0-only */
/* What the listings of functions, of lines and of types share. */
#ifndef TRACECTL_SYMBOLS_LISTING_H
#define TRACECTL_SYMBOLS_LISTING_H

#include "symbols/resolve/resolve.h"

/* Gives the file that @name means, or if that is NULL all that the process @pid maps. */
int sym_listed_files(struct sym_context *ctx, const char *name, pid_t pid, struct sym_files *files);

#endif /* TRACECTL_SYMBOLS_LISTING_H */
