/* SPDX-License-Identifier: GPL-2.0-only */
/* The names of architectures, which are those that "uname -m" prints. */
#ifndef LIB_BASE_ARCH_H
#define LIB_BASE_ARCH_H

#define ARCH_NAME_SIZE	65	/* as in struct utsname */

/* Modules and trace files of release 0.1.0 name no architecture. They knew only this one. */
#define ARCH_IF_UNNAMED	"x86_64"

#endif /* LIB_BASE_ARCH_H */
