// SPDX-License-Identifier: GPL-2.0-only
/*
 * Resolving a rule reads much of a file's code and tables. A context is kept for as long
 * as the trace lasts, in case a silence must be explained, and so would those pages be.
 */
#include <sys/mman.h>

#include "symbols/elf/file.h"

/* The images are shared mappings that are never written, so a page that is needed comes back. */
void sym_context_release_pages(struct sym_context *ctx)
{
	struct sym_file **file;

	sym_for_each(file, &ctx->files)
		if ((*file)->image)
			madvise((void *)(*file)->image, (*file)->size, MADV_DONTNEED);
}
