// SPDX-License-Identifier: GPL-2.0-only
/*
 * A shortcut for the entries that would be plain but for their loads: a few numbers and
 * strings, each reached from one register, with nothing to test, sample or keep.
 *
 * The fields are read onto the stack just as the record will have them, which takes less than
 * half of the instructions that event.c needs. If one is unreadable or truncated, or the strings
 * are long, nothing has happened yet, and the entry goes to event.c after all. This runs in any
 * context, inside the recursion guard, for an event that has interrupted no other.
 */
#include "event/event.h"
#include "event/payload.h"

static __always_inline u64 direct_entry(struct tl_binding *binding, u64 time,
					const struct pt_regs *regs, u64 frame, bool kernel)
{
	struct tl_payload payload __uninitialized;
	struct tracectl_record *record;
	struct tl_ring *ring;
	size_t size;
	u64 head;

	tl_assert_guard();
	pagefault_disable();
	size = tl_read_payload(&payload, binding->rule, regs, kernel, false);
	pagefault_enable();
	if (unlikely(!size))
		return 0;

	head = binding->direct_entry + sizeof(*record) + size;
	if (frame)
		head += tl_record_head(sizeof(frame), 0, TRACECTL_RECORD_F_FRAME, 0);
	this_cpu_inc(binding->hits[TL_BY_TRAP]);
	ring = raw_cpu_ptr(binding->rings);
	record = tl_ring_reserve(ring, (u16)head, time, TL_RING_HIT);
	if (likely(record)) {
		u64 *words = (u64 *)(record + 1);
		size_t count = size / sizeof(u64);

		time = record->time;
		tl_record_init_plain(record, current, head);
		if (frame)
			words[count] = frame;
		/* WRITE_ONCE() keeps the compiler from calling memcpy() for these few words. */
		while (count--)
			WRITE_ONCE(words[count], payload.words[count]);
		tl_ring_commit_outermost(ring);
	}
	return time;
}

/* These return the time that the record got, or 0 if they have done nothing. */
u64 tl_direct_kernel_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs)
{
	return direct_entry(binding, time, regs, 0, true);
}

u64 tl_direct_user_entry(struct tl_binding *binding, u64 time, const struct pt_regs *regs,
			 u64 frame)
{
	return direct_entry(binding, time, regs, frame, false);
}
