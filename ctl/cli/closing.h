/* SPDX-License-Identifier: GPL-2.0-only */
/* What a command says on stderr once its sink is closed. */
#ifndef TRACECTL_CLOSING_H
#define TRACECTL_CLOSING_H

#include "cli/sink.h"

/* Prints the closing line, and before it what helps against the losses that it counts. */
void closing_print(const struct sink *sink);

#endif /* TRACECTL_CLOSING_H */
