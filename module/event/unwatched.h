/* SPDX-License-Identifier: GPL-2.0-only */
/* These may sleep. The first needs the batch mutex. */
#ifndef TRACECTL_STALE_H
#define TRACECTL_STALE_H

void tl_stale_drop_stamped(void);
void tl_stale_drop_all(void);

#endif /* TRACECTL_STALE_H */
