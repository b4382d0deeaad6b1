/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
#ifndef _UAPI_TRACECTL_VERSION_H
#define _UAPI_TRACECTL_VERSION_H

/* The release, for people and packages. Programs ask for TRACECTL_A_ABI. */
#define TRACECTL_VERSION "0.2.0"

#endif /* _UAPI_TRACECTL_VERSION_H */
