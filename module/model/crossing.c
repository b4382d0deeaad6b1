// SPDX-License-Identifier: GPL-2.0-only
/* Finds the scopes that a process enters or leaves by a change of its cgroup or name. */
