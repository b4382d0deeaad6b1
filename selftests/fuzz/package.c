// SPDX-License-Identifier: GPL-2.0-only
/* The input is the DWARF package of a sound program, which is tried in DWARF 4 and in 5. */
#include "examine.h"

static const char *self;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	self = **argv;
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int version = 4; version <= 5; version++) {
		struct sym_context *ctx = sym_context_new();
		int fd = sym_open_in(-1, sym_format(ctx, "%s.dwarf%d", self, version));
		size_t program_size;
		const char *program = sym_read_all(ctx, fd, &program_size);

		assert(program);
		put_file(ctx, "subject.dwp", data, size);
		examine_file(open_elf(ctx, program, program_size));
		sym_context_free(ctx);
	}
	return 0;
}
