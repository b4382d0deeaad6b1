// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the directory of a cgroup, from a path or from the name of a systemd unit.
 *
 * systemd is not asked. It names the cgroup of each unit after the unit, and puts it
 * into a tree of slices. Only slices are searched: what lies below any other unit is that
 * unit's own, and a container or a user could give it any name.
 */
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "lib/base/error.h"
#include "lib/control/cgroup.h"

#define USUAL_MOUNT "/sys/fs/cgroup"

/* These are the types of unit that have a cgroup, in the order in which they are tried. */
static const char *const unit_types[] = {
	".service", ".scope", ".slice", ".socket", ".mount", ".swap", NULL
};

static bool is_cgroup(const char *path)
{
	struct statfs fs;

	return !statfs(path, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC;
}

static bool find_mount(char path[PATH_MAX])
{
	bool found = is_cgroup(memcpy(path, USUAL_MOUNT, sizeof(USUAL_MOUNT)));
	FILE *mounts = found ? NULL : setmntent("/proc/self/mounts", "re");
	char line[2 * PATH_MAX];
	struct mntent mount;

	if (!mounts)
		return found;
	while (!found && getmntent_r(mounts, &mount, line, sizeof(line)))
		found = !strcmp(mount.mnt_type, "cgroup2") &&
			snprintf(path, PATH_MAX, "%s", mount.mnt_dir) < PATH_MAX && is_cgroup(path);
	endmntent(mounts);
	return found;
}

/* Appends a component to @path, and returns false if there is no room for it. */
static bool append(char path[PATH_MAX], const char *name)
{
	size_t used = strlen(path);

	return (size_t)snprintf(path + used, PATH_MAX - used, "/%s", name) < PATH_MAX - used;
}

/* Takes a directory, or a path as /proc/PID/cgroup has it, with or without the "0::". */
int cgroup_find(const char *path, char **directory)
{
	const char *inner = strncmp(path, "0::", 3) ? path : path + 3;
	char mounted[PATH_MAX];
	bool is_inner = *inner == '/' && !is_cgroup(path) && find_mount(mounted) &&
			append(mounted, inner) && is_cgroup(mounted);

	*directory = realpath(is_inner ? mounted : path, NULL);
	return *directory ? 0 : lib_error(errno, "cannot open cgroup %s: %m", path);
}

static bool ends_with(const char *text, const char *end)
{
	size_t length = strlen(text);

	return length >= strlen(end) && !strcmp(text + length - strlen(end), end);
}

/* Searches the slice at @path and those within it. On success, @path is that of @unit. */
static bool search_slice(char path[PATH_MAX], const char *unit)
{
	size_t length = strlen(path);
	DIR *slice = opendir(path);
	struct dirent *entry;
	bool found = false;

	if (!slice)
		return false;
	while (!found && (entry = readdir(slice))) {
		/* systemd puts "_" before a name that could be taken for a file of the kernel's. */
		const char *name = entry->d_name + (entry->d_name[0] == '_');

		found = entry->d_type == DT_DIR && append(path, entry->d_name) &&
			(!strcmp(name, unit) ||
			 (ends_with(name, ".slice") && search_slice(path, unit)));
		if (!found)
			path[length] = '\0';
	}
	closedir(slice);
	return found;
}

/* The instances of a template, such as getty@.service, share a slice that is named after it. */
static bool search_template(char path[PATH_MAX], const char *name)
{
	char slice[sizeof("system-.slice") + 4 * NAME_MAX], *end = stpcpy(slice, "system-");

	for (; *name != '@'; name++) {
		if (*name == '-' || *name == '\\')
			end += sprintf(end, "\\x%02x", *name);
		else
			*end++ = *name;
	}
	stpcpy(end, ".slice");
	return search_slice(path, slice);
}

static bool search_unit(char path[PATH_MAX], const char *name)
{
	const char *instance = strchr(name, '@');
	char unit[NAME_MAX + sizeof(".service")];

	if (!strcmp(name, "-.slice"))
		return true;
	if (instance && (!instance[1] || !strcmp(instance, "@.service")))
		return search_template(path, name);
	for (const char *const *type = unit_types; *type; type++)
		if (ends_with(name, *type))
			return search_slice(path, name);
	for (const char *const *type = unit_types; *type; type++) {
		snprintf(unit, sizeof(unit), "%s%s", name, *type);
		if (search_slice(path, unit))
			return true;
	}
	return false;
}

int cgroup_find_unit(const char *name, char **directory)
{
	char path[PATH_MAX];

	if (!*name || strchr(name, '/') || strlen(name) > NAME_MAX)
		return lib_error(EINVAL, "'%.300s' is not the name of a unit; give a path to --cgroup",
				 name);
	if (!find_mount(path))
		return lib_error(ENOENT, "cannot find unit %s: cgroup2 is not mounted", name);
	if (!search_unit(path, name))
		return lib_error(ENOENT,
				 "no unit %s is running; 'systemctl status' shows the names of those that are",
				 name);
	*directory = strdup(path);
	return *directory ? 0 : lib_no_memory();
}
