/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Notices are the records that are not hits. They tell of a fork, an exec or an
 * exit, a change of rules, a hand-over, a throttled probe or a gap.
 */
#ifndef TRACECTL_EVENT_NOTICE_H
#define TRACECTL_EVENT_NOTICE_H

#include <linux/types.h>

#include "uapi/record.h"

struct mm_struct;
struct task_struct;
struct tl_session;

void tl_notice(struct tl_session *session, struct task_struct *task, u8 type, u32 probe,
	       u64 time, const void *payload, u32 size);
void tl_notice_gap(struct tl_session *session, struct task_struct *task,
		   enum tracectl_gap_cause cause, u32 probe);
void tl_notice_process_gap(struct mm_struct *mm, enum tracectl_gap_cause cause, bool again);
void tl_notice_fork(struct task_struct *parent, struct task_struct *child);
void tl_notice_exec(struct task_struct *task, const char *path);
void tl_notice_exit(struct task_struct *task, u64 status, bool whole_process);
void tl_notice_batch(u64 time);

#endif /* TRACECTL_EVENT_NOTICE_H */
