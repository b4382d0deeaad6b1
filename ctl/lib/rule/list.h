/* SPDX-License-Identifier: GPL-2.0-only */
/* What tctl_list() and tctl_list_type() share. */
#ifndef TRACECTL_LIB_LIST_H
#define TRACECTL_LIB_LIST_H

#include <tracectl.h>

/* Copies the caller's options, and checks that they name one file, one process or the kernel. */
int list_copy_opts(struct tctl_list_opts *opts, const struct tctl_list_opts *given);

#endif /* TRACECTL_LIB_LIST_H */
