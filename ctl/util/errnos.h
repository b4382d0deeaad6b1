/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The names of errno values, including those that are internal to the kernel. Rules
 * compare with them, and the formats print them.
 */
#ifndef UTIL_ERRNOS_H
#define UTIL_ERRNOS_H

/* Returns "ENOENT" for 2, or NULL if the number has no name. */
const char *errno_name(int number);
/* Returns the number of that name, or 0 if there is none. */
int errno_number(const char *name);

#endif /* UTIL_ERRNOS_H */
