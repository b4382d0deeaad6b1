/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions that untyped_symbol.c and atomics.c define in assembly. */
#ifndef ASSEMBLY_H
#define ASSEMBLY_H

long add(long a, long b);
long take(long *counter, long amount, long tag);
long release(long *counter);

#endif
