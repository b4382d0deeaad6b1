/* SPDX-License-Identifier: GPL-2.0-only */
/* Under the batch mutex, before the commit. */
#ifndef TRACECTL_STALE_H
#define TRACECTL_STALE_H

void tl_stale_drop_stamped(void);
void tl_stale_drop_all(void);

#endif /* TRACECTL_STALE_H */
