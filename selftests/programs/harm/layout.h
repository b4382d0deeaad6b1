/* SPDX-License-Identifier: GPL-2.0-only */
/* The linker defines these at the two ends of a program's text. */
extern char _init[], etext[];
