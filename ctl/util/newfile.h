/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A private file that takes the place of an old one only when told to.
 * Functions return 0 or a negative errno, and do not set tctl_last_error().
 */
#ifndef UTIL_NEWFILE_H
#define UTIL_NEWFILE_H

#include <stdbool.h>
#include <stddef.h>

/* With nothing but @fd set, it stands for a descriptor that stays the caller's. */
struct newfile {
	int fd;
	char *path;
	char *temporary;	/* its name until it is published */
	bool stale;		/* opened in place, and not yet emptied */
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
