/* SPDX-License-Identifier: GPL-2.0-only */
/* The text that listings and queries give for a user site that cannot become a jump. */
#ifndef LIB_BASE_TRAP_H
#define LIB_BASE_TRAP_H

/* Says in words why a site stays a trap. @reason is an enum tracectl_trap_reason; 0 gives NULL. */
const char *trap_reason_text(unsigned int reason);

#endif /* LIB_BASE_TRAP_H */
