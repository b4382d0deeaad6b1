/* SPDX-License-Identifier: GPL-2.0-only */
/* Bringing in the pages that the rules of a trapped hit will read. It may sleep. */
#ifndef TRACECTL_HOOKS_USER_FAULT_IN_H
#define TRACECTL_HOOKS_USER_FAULT_IN_H

struct tl_user_hit;

void tl_fault_in_fields(struct tl_user_hit *hit);

#endif /* TRACECTL_HOOKS_USER_FAULT_IN_H */
