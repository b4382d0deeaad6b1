/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TRACED_H
#define TRACED_H

/* A function that keeps its name, its arguments and every one of its calls. */
#define TRACED __attribute__((noipa))

#endif
