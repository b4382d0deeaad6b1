/* SPDX-License-Identifier: GPL-2.0-only */
/* Finding the directory of a cgroup from the names that users have for it. */
#ifndef LIB_CONTROL_CGROUP_H
#define LIB_CONTROL_CGROUP_H

/* Both set *@directory to an absolute path, which the caller frees. */
int cgroup_find(const char *path, char **directory);
int cgroup_find_unit(const char *name, char **directory);

#endif /* LIB_CONTROL_CGROUP_H */
