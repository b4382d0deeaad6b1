// SPDX-License-Identifier: GPL-2.0-only
/* Has the breakpoints refreshed when a process takes or gives up a traced name. */
