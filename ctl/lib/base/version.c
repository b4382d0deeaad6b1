// SPDX-License-Identifier: GPL-2.0-only
#include <tracectl.h>

#include "uapi/version.h"

const char *tctl_version(void)
{
	return TRACECTL_VERSION;
}
