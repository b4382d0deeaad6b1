/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A traced function prints what a rule should find in it. Each line has the function, the
 * source of a field and its value in JSON, separated by tabs.
 */
#ifndef SHOW_H
#define SHOW_H

#include <stdio.h>

#ifdef __clang__
#define TRACED __attribute__((noinline, used))
#else
#define TRACED __attribute__((noipa, used))
#endif

#define SHOW(source, format, ...) printf("%s\t%s\t" format "\n", __func__, source, ##__VA_ARGS__)

/* These have the same spelling in a rule as in the program. */
#define INTEGER(value)	SHOW(#value, "%lld", (long long)(value))
#define REAL(value)	SHOW(#value, "%g", (double)(value))
#define STRING(value)	SHOW(#value, "\"%s\"", value)

#endif /* SHOW_H */
