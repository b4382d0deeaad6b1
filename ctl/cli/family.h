/* SPDX-License-Identifier: GPL-2.0-only */
/* What --follow does not cover: the children that a process has already. */
#ifndef TRACECTL_FAMILY_H
#define TRACECTL_FAMILY_H

#include "cli/request.h"

/* Says which children of the processes of @request are left out, if there are any. */
void family_note_children(const struct request *request);

#endif /* TRACECTL_FAMILY_H */
