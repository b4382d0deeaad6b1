/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that tctl_numbered_path() names. */
#ifndef LIB_FILE_NUMBERED_H
#define LIB_FILE_NUMBERED_H

/* Fails with EEXIST if @path has a numbered file already, whatever its number. */
int numbered_check_unused(const char *path);

#endif /* LIB_FILE_NUMBERED_H */
