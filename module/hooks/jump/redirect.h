/* SPDX-License-Identifier: GPL-2.0-only */
/* The traps in patched windows and in stubs; see redirect.c. These need the batch mutex. */
#ifndef TRACECTL_HOOKS_JUMP_REDIRECT_H
#define TRACECTL_HOOKS_JUMP_REDIRECT_H

int tl_redirect_start(void);
void tl_redirect_stop(void);

#endif /* TRACECTL_HOOKS_JUMP_REDIRECT_H */
