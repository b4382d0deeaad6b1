/* SPDX-License-Identifier: GPL-2.0-only */
/* These may sleep. The first needs the batch mutex. */
#ifndef TRACECTL_EVENT_UNWATCHED_H
#define TRACECTL_EVENT_UNWATCHED_H

void tl_unwatched_drop_stamped(void);
void tl_unwatched_drop_all(void);

#endif /* TRACECTL_EVENT_UNWATCHED_H */
