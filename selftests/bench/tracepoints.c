// SPDX-License-Identifier: GPL-2.0-only
/* Takes the place of compiled.c in the workload that LTTng traces. */
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "tracepoints.h"

#include "targets.h"

long target_compiled(long value)
{
	lttng_ust_tracepoint(bench, site_0000, value);
	return value;
}
