// SPDX-License-Identifier: GPL-2.0-only
/*
 * The names of numbered trace files. The number goes before the extension, so that a glob
 * such as *.trace still finds them, and has leading zeroes, so that they sort.
 */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracectl.h>

#include "lib/base/error.h"
#include "lib/file/numbered.h"

#define DIGITS 6

static const char *name_in(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* Returns the dot that begins the extension, or else the end. That of ".hidden" begins none. */
static const char *extension_of(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && dot > name ? dot : name + strlen(name);
}

char *tctl_numbered_path(const char *path, uint64_t number)
{
	const char *extension = extension_of(name_in(path));
	char *result;

	if (asprintf(&result, "%.*s.%0*" PRIu64 "%s", (int)(extension - path), path, DIGITS, number,
		     extension) >= 0)
		return result;
	lib_no_memory();
	return NULL;
}

static bool is_numbered(const char *candidate, const char *name)
{
	const char *extension = extension_of(name);
	size_t stem = extension - name, digits;

	if (strncmp(candidate, name, stem) || candidate[stem] != '.')
		return false;
	digits = strspn(candidate + stem + 1, "0123456789");
	return digits >= DIGITS && !strcmp(candidate + stem + 1 + digits, extension);
}

int numbered_check_unused(const char *path)
{
	const char *name = name_in(path);
	char *folder = name > path ? strndup(path, name - path) : strdup(".");
	struct dirent *entry;
	DIR *directory;
	int err = 0;

	if (!folder)
		return lib_no_memory();
	directory = opendir(folder);
	if (!directory)
		err = lib_error(errno, "cannot create files in %s: %s", folder, strerror(errno));
	while (!err && (entry = readdir(directory)))
		if (is_numbered(entry->d_name, name))
			err = lib_error(EEXIST,
					"%.*s%s is left from an earlier recording; remove its numbered files, or choose another name",
					(int)(name - path), path, entry->d_name);
	if (directory)
		closedir(directory);
	free(folder);
	return err;
}
