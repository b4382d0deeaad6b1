// SPDX-License-Identifier: GPL-2.0-only
/* The list of all sources of events. A new source is added to it here. */
#include <linux/init.h>
#include <linux/kernel.h>

#include "hooks/sources.h"

/* A batch arms the sources in this order, and disarms them in the opposite one. */
const struct tl_source *const tl_sources[] = {
	&tl_user_source,
	&tl_marker_source,
	&tl_line_source,
	&tl_kernel_source,
	&tl_tracepoint_source,
	&tl_syscall_source,
};

const unsigned int tl_nr_sources = ARRAY_SIZE(tl_sources);

void __init tl_sources_init(void)
{
	unsigned int i;

	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->init)
			tl_sources[i]->init();
	}
}

/* Returns the source for an enum tracectl_kind, or NULL if there is none. */
const struct tl_source *tl_source_of_kind(u32 kind)
{
	unsigned int i;

	for (i = 0; i < tl_nr_sources; i++) {
		if (tl_sources[i]->kind == kind)
			return tl_sources[i];
	}
	return NULL;
}

/* Returns the TRACECTL_FEATURE_* bits of all sources together. */
u32 tl_sources_features(void)
{
	unsigned int i;
	u32 features = 0;

	for (i = 0; i < tl_nr_sources; i++)
		features |= tl_sources[i]->features;
	return features;
}
