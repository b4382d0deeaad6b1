/* SPDX-License-Identifier: GPL-2.0-only */
/* TRACECTL_IOC_LIST_OPEN. */
#ifndef TRACECTL_CONTROL_RUNNING_H
#define TRACECTL_CONTROL_RUNNING_H

#include "model/session.h"

int tl_list_running(struct tl_session *session, struct tracectl_list_open __user *user);

#endif /* TRACECTL_CONTROL_RUNNING_H */
