// SPDX-License-Identifier: GPL-2.0-only
/* The input is the /etc/ld.so.cache of a container that has no other file. */
#include <sys/stat.h>

#include "files.h"
#include "symbols/process/process.h"

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	return unsetenv("LD_LIBRARY_PATH") ?: mkdirat(scratch_directory(), "etc", 0700);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "libc", "libm.so.6", "l" };
	struct sym_context *ctx = sym_context_new();

	put_file(ctx, "etc/ld.so.cache", data, size);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *path = sym_search_libraries(ctx, scratch_directory(), names[i]);

		assert(!path || memmem(data, size, path, strlen(path)));
	}
	sym_context_free(ctx);
	return 0;
}
