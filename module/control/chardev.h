/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * /dev/tracectl. Each open file of it is a client, which can stage a batch, own
 * sessions that end when it is closed, and read the rings of one session.
 */
#ifndef TRACECTL_CONTROL_CHARDEV_H
#define TRACECTL_CONTROL_CHARDEV_H

#include <linux/mutex.h>

#include "control/operation.h"

struct tl_client {
	struct tl_process *process;

	/* @lock protects the staged batch and the results of the last one; see netlink.c. */
	struct mutex lock;
	struct list_head ops;
	unsigned int nr_ops;
	size_t staged_bytes;
	struct tl_origin *last_batch;
	unsigned int nr_last;
	bool owns_sessions;

	/* These are set once, by TRACECTL_IOC_OPEN. */
	struct tl_session *session;
	bool consumer;
};

int tl_chardev_init(void);
void tl_chardev_exit(void);
struct file *tl_client_file(u32 fd);
void tl_client_unstage(struct tl_client *client);
const char *tl_lockdown_reason(void);

#endif /* TRACECTL_CONTROL_CHARDEV_H */
