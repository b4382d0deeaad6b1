// SPDX-License-Identifier: GPL-2.0-only
/* Loads liblate_dlopen.so, calls its target at once and unloads it: 10 calls, 10 returns. */
#include <dlfcn.h>
#include <stdio.h>

int main(void)
{
	for (long i = 0; i < 10; i++) {
		void *library = dlopen("liblate_dlopen.so", RTLD_NOW);
		long (*target)(long n) = library ? dlsym(library, "target") : NULL;

		if (!target || target(i) != i + 100)
			return 1;
		dlclose(library);
	}
	puts("ok");
}
