/* SPDX-License-Identifier: GPL-2.0-only */
/* What the targets that read files share. */
#ifndef SELFTESTS_FUZZ_FILES_H
#define SELFTESTS_FUZZ_FILES_H

#include <assert.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "symbols/elf/file.h"

static char scratch[32];

static inline int remove_entry(const char *path, const struct stat *st, int type, struct FTW *ftw)
{
	return remove(path);
}

static inline void remove_scratch(void)
{
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Returns a descriptor of a directory that goes when the process exits. */
static inline int scratch_directory(void)
{
	static int fd = -1;

	if (fd < 0) {
		snprintf(scratch, sizeof(scratch), "/tmp/tracectl-fuzz.XXXXXX");
		assert(mkdtemp(scratch));
		atexit(remove_scratch);
		fd = open(scratch, O_RDONLY | O_DIRECTORY);
	}
	return fd;
}

/* Makes a file in that directory, and returns its path. */
static inline const char *put_file(struct sym_context *ctx, const char *name, const void *data,
				   size_t size)
{
	int fd;

	/* Some file systems write a file to the disk at once if it was truncated. */
	unlinkat(scratch_directory(), name, 0);
	fd = openat(scratch_directory(), name, O_WRONLY | O_CREAT, 0700);
	assert(write(fd, data, size) == (ssize_t)size);
	close(fd);
	return sym_format(ctx, "%s/%s", scratch, name);
}

/*
 * Returns NULL if the file is refused. The sanitizer does not know where a mapping ends,
 * so the file's image becomes @data, which must outlive the context.
 */
static inline struct sym_file *open_elf(struct sym_context *ctx, const void *data, size_t size)
{
	const char *path = put_file(ctx, "subject", data, size);
	struct sym_file *file;

	if (sym_file_open(ctx, sym_open_in(-1, path), path, -1, &file)) {
		assert(*sym_error(ctx));
		return NULL;
	}
	file->image = data;
	return file;
}

#endif /* SELFTESTS_FUZZ_FILES_H */
