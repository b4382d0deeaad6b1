/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An output file that replaces an old one only when it is published.
 *
 * A trace that fails to start must not destroy the previous one. So the new file is
 * written under a temporary name in the same directory, readable by its owner alone,
 * and is renamed later. The functions return 0 or a negative errno, and do not set
 * tctl_last_error().
 */
#ifndef UTIL_NEWFILE_H
#define UTIL_NEWFILE_H

#include <stdbool.h>
#include <stddef.h>

/* If only @fd is set, this stands for a descriptor that remains the caller's. */
struct newfile {
	int fd;
	char *path;
	char *temporary;	/* its name until it is published */
	bool has_old_data;	/* it was opened in place, and is not yet emptied */
	/* If set, this is called when a signal interrupts a write, which then goes on. */
	void (*interrupted)(void *context);
	void *context;
};

/*
 * A link, a device or a pipe at @path cannot be replaced. It is written in
 * place, so that the first write publishes it.
 */
int newfile_open(struct newfile *file, const char *path);
int newfile_write(struct newfile *file, const void *data, size_t size);
/* Gives the file its name; writing can go on. May be repeated. */
int newfile_publish(struct newfile *file);
/* Removes the file unless it was published. */
int newfile_close(struct newfile *file);

#endif /* UTIL_NEWFILE_H */
