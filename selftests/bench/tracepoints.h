/* SPDX-License-Identifier: GPL-2.0-only */
/* An LTTng provider. LTTng reads this file several times. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints.h"

#if !defined(BENCH_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_TRACEPOINTS_H

#include <lttng/tracepoint.h>

LTTNG_UST_TRACEPOINT_EVENT_CLASS(bench, call, LTTNG_UST_TP_ARGS(long, value),
				 LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(long, value, value)))

#define BENCH_EVENT(name) \
	LTTNG_UST_TRACEPOINT_EVENT_INSTANCE(bench, call, bench, name, \
					    LTTNG_UST_TP_ARGS(long, value))
#include "events.h"

#endif

#include <lttng/tracepoint-event.h>
