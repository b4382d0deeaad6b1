// SPDX-License-Identifier: GPL-2.0-only
/* Compiles the comparisons of a predicate that need only a register. */
