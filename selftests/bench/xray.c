// SPDX-License-Identifier: GPL-2.0-only
/* Runs XRay's flight data recorder, its cheapest log, from start to exit. */
#include "xray.h"

static __attribute__((constructor, xray_never_instrument)) void start(void)
{
	__xray_log_select_mode("xray-fdr");
	__xray_log_init_mode("xray-fdr",
			     "func_duration_threshold_us=0 buffer_size=1048576 buffer_max=16");
	__xray_patch();
}

static __attribute__((destructor, xray_never_instrument)) void stop(void)
{
	__xray_log_finalize();
	__xray_log_flushLog();
}
