// SPDX-License-Identifier: GPL-2.0-only
/* Creates, writes and publishes output files, as newfile.h describes. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/newfile.h"

static int open_in_place(struct newfile *file)
{
	struct stat st;

	file->fd = open(file->path, O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC, 0600);
	if (file->fd < 0)
		return -errno;
	file->has_old_data = !fstat(file->fd, &st) && S_ISREG(st.st_mode);
	return 0;
}

static int open_beside(struct newfile *file)
{
	const char *slash = strrchr(file->path, '/');
	int directory = slash ? slash + 1 - file->path : 0;
	char *name;
	int err;

	if (asprintf(&name, "%.*s.tracectl-XXXXXX", directory, file->path) < 0)
		return -ENOMEM;
	file->fd = mkostemp(name, O_CLOEXEC);
	if (file->fd < 0) {
		err = -errno;
		free(name);
		return err;
	}
	file->temporary = name;
	return 0;
}

int newfile_open(struct newfile *file, const char *path)
{
	struct stat st;
	bool exists = !lstat(path, &st);
	int err;

	*file = (struct newfile){ .fd = -1 };
	if (!exists && (errno != ENOENT || !*path))
		return -errno;
	file->path = strdup(path);
	if (!file->path)
		return -ENOMEM;

	err = exists && !S_ISREG(st.st_mode) ? open_in_place(file) : open_beside(file);
	if (err) {
		free(file->path);
		file->path = NULL;
	}
	return err;
}

int newfile_publish(struct newfile *file)
{
	if (file->has_old_data && (fchmod(file->fd, 0600) || ftruncate(file->fd, 0)))
		return -errno;
	file->has_old_data = false;

	if (file->temporary && rename(file->temporary, file->path))
		return -errno;
	free(file->temporary);
	file->temporary = NULL;
	return 0;
}

int newfile_write(struct newfile *file, const void *data, size_t size)
{
	struct pollfd writable = { .fd = file->fd, .events = POLLOUT };
	int err = file->has_old_data ? newfile_publish(file) : 0;

	while (size && !err) {
		ssize_t written = write(file->fd, data, size);

		if (written >= 0) {
			data = (const char *)data + written;
			size -= written;
		} else if (errno == EAGAIN) {
			poll(&writable, 1, -1);
		} else if (errno != EINTR) {
			err = -errno;
		}
		if (size && !err && file->interrupted)
			file->interrupted(file->context);
	}
	return err;
}

int newfile_close(struct newfile *file)
{
	int err = file->path && close(file->fd) ? -errno : 0;

	if (file->temporary)
		unlink(file->temporary);
	free(file->temporary);
	free(file->path);
	*file = (struct newfile){ .fd = -1 };
	return err;
}
