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
#include "event/load.h"

#define STRING_BYTES	128

/* A string is copied in whole words, and then padded, so it may run over by one. */
struct payload {
	u64 words[TL_DIRECT_FIELDS + STRING_BYTES / sizeof(u64) + 1];
};

static __always_inline bool try_loads(const struct tracectl_field *field, u64 *value,
				      unsigned int last_size, bool kernel)
{
	const s32 *offset = field->offset, *end = offset + field->loads;

	if (offset == end)
		return true;
	for (; offset + 1 != end; offset++) {
		if (!tl_try_number(value, sizeof(u64), kernel))
			return false;
		*value += *offset;
	}
	if (!tl_try_number(value, last_size, kernel))
		return false;
	*value += *offset;
	return true;
}

/* Returns the size of the slots and the data, with their padding, or 0. */
static __always_inline size_t read_payload(struct payload *payload, const struct tl_rule *rule,
					   const struct pt_regs *regs, bool kernel)
{
	const struct tracectl_field *field = rule->fields;
	size_t used = rule->nr_direct * sizeof(u64), i = 0;
	char *bytes = (char *)payload->words;

	do {
		u64 value = tl_arch_reg_at(regs, rule->base_offset[i]) + field->value;

		if (field->type != TRACECTL_TYPE_STR) {
			if (!try_loads(field, &value, field->size, kernel))
				return 0;
		} else {
			size_t room = min_t(size_t, field->size, sizeof(*payload) - sizeof(u64) - used);

			if (!try_loads(field, &value, sizeof(u64), kernel))
				return 0;
			value = tl_try_string(bytes + used, value, room, kernel);
			if (value > room)
				return 0;
			used += value;
		}
		payload->words[i] = value;
		field++;
	} while (++i < rule->nr_direct);

	*(u64 *)(bytes + used) = 0;
	return round_up(used, sizeof(u64));
}

static __always_inline u64 direct_entry(struct tl_binding *binding, u64 time,
					const struct pt_regs *regs, u64 frame, bool kernel)
{
	struct payload payload __uninitialized;
	struct tracectl_record *record;
	struct tl_ring *ring;
	size_t size;
	u64 head;

	tl_assert_guard();
	pagefault_disable();
	size = read_payload(&payload, binding->rule, regs, kernel);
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
