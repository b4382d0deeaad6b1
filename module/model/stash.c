// SPDX-License-Identifier: GPL-2.0-only
/* Room for the values of open kernel calls. */
