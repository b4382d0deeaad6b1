// SPDX-License-Identifier: GPL-2.0-only
/* Checks the fields of a rule, and sorts them into the sets that the event path uses. */
