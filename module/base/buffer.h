/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A buffer is the rings of one session, one for each CPU, with what their reader
 * needs: the cursors, the mapping, and a way to be woken. Any number of clients may
 * look at a buffer, but only one, the consumer, moves the cursors.
 *
 * This is not the buffer that stubs log hits in, which is a struct tl_hit_buffer.
 */
#ifndef TRACECTL_BASE_BUFFER_H
#define TRACECTL_BASE_BUFFER_H

#include <linux/percpu.h>
#include <linux/timer.h>
#include <linux/wait.h>

#include "base/ring.h"
#include "uapi/netlink.h"

struct vm_area_struct;

struct tl_buffer {
	struct tl_ring __percpu *rings;
	enum tracectl_on_full on_full;
	u32 size;				/* of each ring's data */
	struct tracectl_cursor *cursors;

	atomic_t has_consumer;
	bool news;				/* the reader was notified since its last flush */
	wait_queue_head_t readers;
	wait_queue_head_t writers;		/* see event/block.c */
	u64 stalled_at;				/* see event/block.c */
	struct irq_work wakeup;
	struct timer_list timer;		/* runs while there is a consumer */
	unsigned int interval_ms;
	u64 *marks;				/* by CPU; see tl_buffer_mark() */

	/* A trigger claims the rings, writes its record, and then freezes them. */
	bool has_had_trigger;
	atomic_t triggered;			/* from the claim until the thaw */
	atomic64_t missed_triggers;
	struct tracectl_trigger trigger;	/* its time is stored last */
};

int tl_buffer_init(struct tl_buffer *buffer, u32 size, enum tracectl_on_full on_full);
void tl_buffer_destroy(struct tl_buffer *buffer);
int tl_buffer_claim(struct tl_buffer *buffer);
void tl_buffer_release(struct tl_buffer *buffer);
void tl_buffer_layout(const struct tl_buffer *buffer, struct tracectl_open *layout);
int tl_buffer_mmap(struct tl_buffer *buffer, struct vm_area_struct *vma, bool consumer);
void tl_buffer_notify(struct tl_buffer *buffer);
bool tl_buffer_has_news(const struct tl_buffer *buffer);
int tl_buffer_flush(struct tl_buffer *buffer, u64 time);
bool tl_buffer_claim_trigger(struct tl_buffer *buffer);
void tl_buffer_freeze(struct tl_buffer *buffer, u64 time, u32 probe, u8 type);
struct tracectl_trigger tl_buffer_trigger(const struct tl_buffer *buffer);
void tl_buffer_thaw(struct tl_buffer *buffer);
void tl_buffer_losses(const struct tl_buffer *buffer, u64 lost[__TRACECTL_LOST_MAX]);
u64 tl_buffer_written(const struct tl_buffer *buffer);
u64 tl_buffer_consumed(const struct tl_buffer *buffer);
void tl_buffer_mark(struct tl_buffer *buffer);
bool tl_buffer_past_mark(const struct tl_buffer *buffer);

/* Returns this CPU's ring. */
static __always_inline struct tl_ring *tl_buffer_ring(const struct tl_buffer *buffer)
{
	lockdep_assert_preemption_disabled();
	return raw_cpu_ptr(buffer->rings);
}

#endif /* TRACECTL_BASE_BUFFER_H */
