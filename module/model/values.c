// SPDX-License-Identifier: GPL-2.0-only
/* Packs the values that a call keeps from its entry to its exit. */
