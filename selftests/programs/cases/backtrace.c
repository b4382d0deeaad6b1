// SPDX-License-Identifier: GPL-2.0-only
/* target calls backtrace(), and expects its caller and main above it: 1 call, 1 return. */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <string.h>

#include "../traced.h"

static int inside(void *address, const char *name)
{
	Dl_info info;

	return dladdr(address, &info) && info.dli_sname && !strcmp(info.dli_sname, name);
}

TRACED long target(void)
{
	void *frames[16];
	int depth = backtrace(frames, 16);

	return depth >= 3 && inside(frames[1], "caller") && inside(frames[2], "main") ? 100 : 0;
}

TRACED long caller(void)
{
	return target() + 1;
}

int main(void)
{
	if (caller() != 101)
		return 1;
	puts("ok");
}
