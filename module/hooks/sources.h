/* SPDX-License-Identifier: GPL-2.0-only */
/* The list of all sources of events; model/source.h says what a source is. */
#ifndef TRACECTL_HOOKS_SOURCES_H
#define TRACECTL_HOOKS_SOURCES_H

#include "model/source.h"

extern const struct tl_source tl_kernel_source;
extern const struct tl_source tl_line_source;
extern const struct tl_source tl_marker_source;
extern const struct tl_source tl_syscall_source;
extern const struct tl_source tl_tracepoint_source;
extern const struct tl_source tl_user_source;

/* These never change, so no lock is needed. */
extern const struct tl_source *const tl_sources[];
extern const unsigned int tl_nr_sources;

void tl_sources_init(void);
const struct tl_source *tl_source_of_kind(u32 kind);
u32 tl_sources_features(void);

#endif /* TRACECTL_HOOKS_SOURCES_H */
