// SPDX-License-Identifier: GPL-2.0-only
/* The release of the library, which it shares with the module. */
#include <tracectl.h>

#include "uapi/version.h"

const char *tctl_version(void)
{
	return TRACECTL_VERSION;
}
