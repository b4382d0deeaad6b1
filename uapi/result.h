/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The values of TRACECTL_A_RET_TYPE, which tells readers what the value in an exit
 * record means. The module only stores it.
 *
 * It is 0, or absent, if neither the rule nor a prototype gave the result a type: the
 * value is then the whole register, as a signed number. The two constants below say
 * that the value means nothing. They are spelled as pointers that are too short to be
 * real, so that earlier readers accept them.
 */
#ifndef _UAPI_TRACECTL_RESULT_H
#define _UAPI_TRACECTL_RESULT_H

#include "rule.h"

#define TRACECTL_RET_TYPE(type, size)	((type) | (size) << 8)

/* The function returns nothing. */
#define TRACECTL_RET_VOID	TRACECTL_RET_TYPE(TRACECTL_TYPE_PTR, 1)
/* The function has a result, which the record does not hold. */
#define TRACECTL_RET_UNREADABLE	TRACECTL_RET_TYPE(TRACECTL_TYPE_PTR, 2)

#endif /* _UAPI_TRACECTL_RESULT_H */
