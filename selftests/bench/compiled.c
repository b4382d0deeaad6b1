// SPDX-License-Identifier: GPL-2.0-only
/* The one function that is built with the instrumentation of XRay or uftrace. */
#include "targets.h"

long target_compiled(long value)
{
	return value;
}
