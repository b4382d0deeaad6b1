// SPDX-License-Identifier: GPL-2.0-only
/*
 * Allocating, mapping and flushing the rings of a session, and waking their
 * reader.
 *
 * A writer may hold the scheduler's locks, so it never wakes the reader itself.
 * It queues an irq_work each time that it passes a quarter of its ring, and a
 * timer looks for smaller amounts. The functions here run in task context,
 * apart from those two callbacks, and take none of the module's other locks.
 */
#include <linux/cpu.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/vmalloc.h>

#include "base/buffer.h"
#include "base/compat.h"
#include "base/context.h"
#include "base/guard.h"
#include "base/quota.h"

#define RINGS_OFFSET	0
#define CURSORS_OFFSET	(1ULL << 46)

/*
 * Records that are too few to wake the reader wait for the timer. Its interval
 * doubles, between these bounds, while the rings stay empty.
 */
#define MIN_INTERVAL_MS	10U
#define MAX_INTERVAL_MS	100U

#define for_each_ring(ring, cpu, buffer) \
	for ((cpu) = -1; ((ring) = next_ring(buffer, &(cpu)));)

static struct tl_ring *next_ring(const struct tl_buffer *buffer, int *cpu)
{
	*cpu = cpumask_next(*cpu, cpu_possible_mask);
	return *cpu < nr_cpu_ids ? per_cpu_ptr(buffer->rings, *cpu) : NULL;
}

static u64 ring_stride(const struct tl_buffer *buffer)
{
	return PAGE_SIZE + buffer->size;
}

static size_t cursors_size(void)
{
	return PAGE_ALIGN(nr_cpu_ids * sizeof(struct tracectl_cursor));
}

/* Wakes the readers. The event path must not call this: it may hold the scheduler's locks. */
void tl_buffer_notify(struct tl_buffer *buffer)
{
	WRITE_ONCE(buffer->news, true);
	wake_up_interruptible_all(&buffer->readers);
}

bool tl_buffer_has_news(const struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	for_each_ring(ring, cpu, buffer) {
		if (tl_ring_unread(ring) >= buffer->size / 4)
			return true;
	}
	return READ_ONCE(buffer->news);
}

/* Wakes the readers for the records alone. One that waits for a trigger sleeps on. */
static void notify_of_records(struct tl_buffer *buffer)
{
	__poll_t events = EPOLLIN | EPOLLRDNORM | (READ_ONCE(buffer->trigger.time) ? EPOLLPRI : 0);

	WRITE_ONCE(buffer->news, true);
	wake_up_interruptible_poll(&buffer->readers, events);
}

static void notify_at_watermark(struct irq_work *work)
{
	notify_of_records(container_of(work, struct tl_buffer, wakeup));
}

static void notify_on_timer(struct timer_list *timer)
{
	struct tl_buffer *buffer = container_of(timer, struct tl_buffer, timer);
	struct tl_ring *ring;
	bool waiting = false;
	int cpu;

	for_each_ring(ring, cpu, buffer)
		waiting = waiting || tl_ring_unread(ring) || tl_ring_has_losses(ring);

	if (waiting)
		notify_of_records(buffer);
	buffer->interval_ms = waiting ? MIN_INTERVAL_MS :
					min(2 * buffer->interval_ms, MAX_INTERVAL_MS);
	mod_timer(timer, jiffies + msecs_to_jiffies(buffer->interval_ms));
}

/* There is a ring for every possible CPU, so hotplug needs no code. */
int tl_buffer_init(struct tl_buffer *buffer, u32 size, enum tracectl_on_full on_full)
{
	struct tl_ring *ring;
	int cpu, err;

	tl_assert_may_sleep();
	err = tl_quota_charge((u64)size * nr_cpu_ids);
	if (err)
		return err;

	buffer->size = size;
	buffer->on_full = on_full;
	init_waitqueue_head(&buffer->readers);
	init_waitqueue_head(&buffer->writers);
	init_irq_work(&buffer->wakeup, notify_at_watermark);
	timer_setup(&buffer->timer, notify_on_timer, 0);

	buffer->rings = alloc_percpu(struct tl_ring);
	buffer->cursors = vzalloc(cursors_size());
	buffer->marks = kcalloc(nr_cpu_ids, sizeof(*buffer->marks), GFP_KERNEL);
	if (!buffer->rings || !buffer->cursors || !buffer->marks)
		goto fail;

	for_each_ring(ring, cpu, buffer) {
		if (tl_ring_init(ring, cpu, size, on_full == TRACECTL_ON_FULL_OVERWRITE,
				 &buffer->cursors[cpu], &buffer->trigger.time))
			goto fail;
	}
	return 0;

fail:
	tl_buffer_destroy(buffer);
	return -ENOMEM;
}

/* Frees the rings. No writer, reader or mapping may be left. */
void tl_buffer_destroy(struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	tl_assert_may_sleep();
	irq_work_sync(&buffer->wakeup);
	if (buffer->rings) {
		for_each_ring(ring, cpu, buffer)
			tl_ring_destroy(ring);
	}
	kfree(buffer->marks);
	vfree(buffer->cursors);
	free_percpu(buffer->rings);
	tl_quota_uncharge((u64)buffer->size * nr_cpu_ids);
}

/* Resets a cursor that makes no sense, since the last consumer may have left anything in it. */
static void repair_cursor(struct tl_ring *ring)
{
	u64 position = READ_ONCE(ring->cursor->position), head = READ_ONCE(ring->header->head);

	if (position <= head && IS_ALIGNED(position, 8) &&
	    (ring->overwrite || head - position <= tl_ring_size(ring)))
		return;
	WRITE_ONCE(ring->cursor->position, ring->overwrite ? 0 : head);
	WRITE_ONCE(ring->cursor->hits, 0);
}

/* Makes the caller the one consumer, or fails with -EBUSY. */
int tl_buffer_claim(struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	if (atomic_xchg(&buffer->has_consumer, 1))
		return -EBUSY;

	for_each_ring(ring, cpu, buffer) {
		repair_cursor(ring);
		WRITE_ONCE(ring->wakeup, &buffer->wakeup);
	}
	buffer->interval_ms = MIN_INTERVAL_MS;
	mod_timer(&buffer->timer, jiffies);
	return 0;
}

void tl_buffer_release(struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	tl_assert_may_sleep();
	timer_delete_sync(&buffer->timer);
	for_each_ring(ring, cpu, buffer)
		WRITE_ONCE(ring->wakeup, NULL);
	wake_up_all(&buffer->writers);
	atomic_set_release(&buffer->has_consumer, 0);
}

void tl_buffer_layout(const struct tl_buffer *buffer, struct tracectl_open *layout)
{
	layout->nr_rings = nr_cpu_ids;
	layout->on_full = buffer->on_full;
	layout->ring_stride = ring_stride(buffer);
	layout->rings_offset = RINGS_OFFSET;
	layout->rings_size = ring_stride(buffer) * nr_cpu_ids;
	layout->cursors_offset = CURSORS_OFFSET;
	layout->cursors_size = cursors_size();
}

static int map_buffer_pages(struct vm_area_struct *vma, u64 offset, void *memory, u64 size)
{
	int err = 0;
	u64 done;

	for (done = 0; done < size && !err; done += PAGE_SIZE) {
		err = vm_insert_page(vma, vma->vm_start + offset + done,
				     vmalloc_to_page(memory + done));
		cond_resched();
	}
	return err;
}

int tl_buffer_mmap(struct tl_buffer *buffer, struct vm_area_struct *vma, bool consumer)
{
	bool cursors = vma->vm_pgoff == CURSORS_OFFSET >> PAGE_SHIFT;
	bool writable = cursors && consumer;
	struct tl_ring *ring;
	int cpu, err;

	if (!cursors && vma->vm_pgoff != RINGS_OFFSET >> PAGE_SHIFT)
		return -EINVAL;
	if (vma->vm_end - vma->vm_start !=
	    (cursors ? cursors_size() : ring_stride(buffer) * nr_cpu_ids))
		return -EINVAL;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;
	if (vma->vm_flags & (writable ? VM_EXEC : VM_EXEC | VM_WRITE))
		return -EPERM;

	/* A child's copy would keep the descriptor, and so a one-off session, alive. */
	tl_vma_flags(vma, VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
		     writable ? VM_MAYEXEC : VM_MAYEXEC | VM_MAYWRITE);

	if (cursors)
		return map_buffer_pages(vma, 0, buffer->cursors, cursors_size());
	for_each_ring(ring, cpu, buffer) {
		err = map_buffer_pages(vma, cpu * ring_stride(buffer), ring->header,
				       ring_stride(buffer));
		if (err)
			return err;
	}
	return 0;
}

struct flush {
	struct tl_buffer *buffer;
	u64 time;
	cpumask_var_t left;
};

static void flush_this_cpu(void *data)
{
	struct flush *flush = data;
	u32 outer = tl_guard_begin();

	if (!outer) {
		tl_ring_flush(tl_buffer_ring(flush->buffer), flush->time);
		cpumask_clear_cpu(smp_processor_id(), flush->left);
	}
	tl_guard_end(outer);
}

/*
 * Sees to it that no more records will appear that are earlier than @time, which is
 * past. The caller has drained the hits that stubs logged before then. Each CPU is
 * interrupted until it is caught outside the event path, which takes microseconds
 * where a grace period would take milliseconds.
 */
int tl_buffer_flush(struct tl_buffer *buffer, u64 time)
{
	static DEFINE_SPINLOCK(offline_lock);
	struct flush flush = { .buffer = buffer, .time = time };
	cpumask_var_t asked;
	struct tl_ring *ring;
	int cpu;

	tl_assert_may_sleep();
	if (!alloc_cpumask_var(&flush.left, GFP_KERNEL))
		return -ENOMEM;
	if (!alloc_cpumask_var(&asked, GFP_KERNEL)) {
		free_cpumask_var(flush.left);
		return -ENOMEM;
	}

	wake_up_all(&buffer->writers);

	cpus_read_lock();
	cpumask_copy(flush.left, cpu_online_mask);
	while (!cpumask_empty(flush.left)) {
		cpumask_copy(asked, flush.left);
		on_each_cpu_mask(asked, flush_this_cpu, &flush, true);
		cond_resched();
	}
	for_each_ring(ring, cpu, buffer) {
		if (cpu_online(cpu))
			continue;
		/* An offline CPU has no writer, so we act as that, one flush at a time. */
		spin_lock(&offline_lock);
		tl_ring_flush(ring, flush.time);
		spin_unlock(&offline_lock);
	}
	cpus_read_unlock();

	free_cpumask_var(asked);
	free_cpumask_var(flush.left);
	return 0;
}

/* Returns whether the caller is to freeze the rings. This and the next work in any context. */
bool tl_buffer_claim_trigger(struct tl_buffer *buffer)
{
	if (!atomic_xchg(&buffer->triggered, 1))
		return true;
	atomic64_inc(&buffer->missed_triggers);
	return false;
}

/* Freezes the rings at the record that this CPU has just written. */
void tl_buffer_freeze(struct tl_buffer *buffer, u64 time, u32 probe, u8 type)
{
	buffer->trigger.cpu = smp_processor_id();
	buffer->trigger.probe = probe;
	buffer->trigger.type = type;
	/* Pairs with tl_buffer_trigger(). */
	smp_store_release(&buffer->trigger.time, time);
	tl_ring_wake(tl_buffer_ring(buffer));
}

struct tracectl_trigger tl_buffer_trigger(const struct tl_buffer *buffer)
{
	struct tracectl_trigger trigger = {};

	/* Pairs with tl_buffer_freeze(). */
	if (smp_load_acquire(&buffer->trigger.time))
		trigger = data_race(buffer->trigger); /* a thaw may clear it meanwhile */
	trigger.missed = atomic64_read(&buffer->missed_triggers);
	return trigger;
}

void tl_buffer_thaw(struct tl_buffer *buffer)
{
	if (xchg(&buffer->trigger.time, 0))
		atomic_set(&buffer->triggered, 0);
}

void tl_buffer_losses(const struct tl_buffer *buffer, u64 lost[__TRACECTL_LOST_MAX])
{
	struct tl_ring *ring;
	int cpu, cause;

	for (cause = 0; cause < __TRACECTL_LOST_MAX; cause++) {
		lost[cause] = 0;
		for_each_ring(ring, cpu, buffer)
			lost[cause] += local_read(&ring->lost[cause]);
	}
}

/* Returns a number that changes whenever a record is written. */
u64 tl_buffer_written(const struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	u64 sum = 0;
	int cpu;

	for_each_ring(ring, cpu, buffer)
		sum += READ_ONCE(ring->reserved);
	return sum;
}

/* Returns a number that changes whenever the consumer moves on. */
u64 tl_buffer_consumed(const struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	u64 sum = 0;
	int cpu;

	for_each_ring(ring, cpu, buffer)
		sum += READ_ONCE(ring->cursor->position);
	return sum;
}

/* Notes what has been written so far, for tl_buffer_past_mark(). */
void tl_buffer_mark(struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	tl_assert_batch();
	for_each_ring(ring, cpu, buffer)
		buffer->marks[cpu] = READ_ONCE(ring->reserved);
}

/* Tells whether all that was written before the mark has been read or overwritten. */
bool tl_buffer_past_mark(const struct tl_buffer *buffer)
{
	struct tl_ring *ring;
	int cpu;

	tl_assert_batch();
	for_each_ring(ring, cpu, buffer) {
		if (tl_ring_start(ring) < buffer->marks[cpu])
			return false;
	}
	return true;
}
