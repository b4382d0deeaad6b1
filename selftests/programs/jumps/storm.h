/* SPDX-License-Identifier: GPL-2.0-only */
/* What storm.c and storm_check.c agree on. */
#ifndef STORM_H
#define STORM_H

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#define THREADS		6
/* The calls from one system call to the next. */
#define KERNEL_PERIOD	50

/* The file "progress". A kernel rule cannot block, so the threads wait for the checker here. */
struct progress {
	atomic_long made, checked;
};

static inline struct progress *map_progress(void)
{
	int fd = open("progress", O_RDWR | O_CREAT, 0600);
	struct progress *progress;

	if (fd < 0 || ftruncate(fd, sizeof(*progress)))
		err(1, "progress");
	progress = mmap(NULL, sizeof(*progress), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (progress == MAP_FAILED)
		err(1, "mmap");
	return progress;
}

#endif
