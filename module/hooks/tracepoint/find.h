/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the tracepoint that a client's address stands for; see find.c. */
#ifndef TRACECTL_HOOKS_TRACEPOINT_FIND_H
#define TRACECTL_HOOKS_TRACEPOINT_FIND_H

struct tracepoint;

struct tracepoint *tl_tracepoint_at(unsigned long address);

#endif /* TRACECTL_HOOKS_TRACEPOINT_FIND_H */
