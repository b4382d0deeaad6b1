// SPDX-License-Identifier: GPL-2.0-only
/*
 * The lines of /proc/PID/maps, and telling whether one of them shows a given file.
 *
 * That is harder than comparing device and inode numbers, because on overlayfs and
 * btrfs a mapping and stat() give different ones for the same file. Where they
 * disagree, the file is mapped here for a moment, to see how the kernel shows it.
 */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "symbols/process/process.h"

#define DELETED " (deleted)"
#define STUBS	"/tracectl"

static bool strip_deleted(char *path)
{
	size_t length = strlen(path);

	if (length <= strlen(DELETED) || strcmp(path + length - strlen(DELETED), DELETED))
		return false;
	path[length - strlen(DELETED)] = '\0';
	return true;
}

const char *sym_path_of(struct sym_context *ctx, int fd, const char *otherwise)
{
	char link[32], path[PATH_MAX];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, sizeof(path) - 1);
	if (length <= 0 || path[0] != '/')
		return otherwise;
	path[length] = '\0';
	strip_deleted(path);
	return sym_strndup(ctx, path, strlen(path));
}

bool sym_parse_mapping(char *line, bool only_code, struct sym_mapping *mapping)
{
	const char *permissions = strchr(line, ' ');
	unsigned int major, minor;
	int path = 0;

	/* Most lines are not code, and this test costs far less than sscanf(). */
	if (!permissions || strnlen(permissions, 4) < 4 || (only_code && permissions[3] != 'x'))
		return false;
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %" SCNx64 " %x:%x %lu %n", &mapping->start,
		   &mapping->end, &mapping->offset, &major, &minor, &mapping->inode, &path) != 6 ||
	    line[path] != '/')
		return false;
	*strchrnul(line + path, '\n') = '\0';
	mapping->device = makedev(major, minor);
	mapping->shared = permissions[4] == 's';
	mapping->deleted = strip_deleted(line + path);
	mapping->path = line + path;
	return true;
}

/* Only the lower half of an inode number is the same in a mapping and in stat(). */
static bool same_inode(ino_t a, ino_t b)
{
	return (uint32_t)a == (uint32_t)b;
}

/* Returns the inode number that a mapping of @fd shows, or 0. */
static ino_t inode_when_mapped(int fd)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	struct sym_mapping mapping;
	char *line = NULL;
	ino_t inode = 0;
	size_t room = 0;
	FILE *maps;

	if (page == MAP_FAILED)
		return 0;
	maps = fopen("/proc/self/maps", "re");
	while (maps && !inode && getline(&line, &room, maps) > 0)
		if (sym_parse_mapping(line, false, &mapping) && mapping.start == (uintptr_t)page)
			inode = mapping.inode;
	free(line);
	if (maps)
		fclose(maps);
	munmap(page, 1);
	return inode;
}

/*
 * Once overlayfs has copied a file up, stat() gives its old inode number, while a
 * mapping may show the new one.
 */
bool sym_has_inode(int fd, ino_t inode)
{
	struct stat st;

	return (!fstat(fd, &st) && same_inode(st.st_ino, inode)) ||
	       same_inode(inode_when_mapped(fd), inode);
}

bool sym_mapping_is(const struct sym_mapping *mapping, const struct sym_file *file)
{
	if (same_inode(mapping->inode, file->inode))
		return mapping->device == file->device || !strcmp(mapping->path, file->path);
	return !strcmp(mapping->path, file->path) && sym_has_inode(file->fd, mapping->inode);
}

/*
 * A program of that name could have been deleted from the root directory, but its code
 * would be a private mapping, and the module's is shared.
 */
bool sym_maps_stubs(const struct sym_mapping *mapping)
{
	return mapping->shared && mapping->deleted && !strcmp(mapping->path, STUBS);
}
