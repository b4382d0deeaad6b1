/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of errno values, with those that never leave the kernel. */
#ifndef UTIL_ERRNOS_H
#define UTIL_ERRNOS_H

/* "ENOENT" for 2; NULL if there is none. */
const char *errno_name(int number);
/* 0 if there is none. */
int errno_number(const char *name);

#endif /* UTIL_ERRNOS_H */
