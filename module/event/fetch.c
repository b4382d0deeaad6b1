// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the fields of a rule from registers and memory, as uapi/rule.h defines
 * them. The rule has been checked, but the addresses come from the traced code
 * and may be anything. This works in any context, and never takes a page fault.
 */
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "event/fetch.h"

/* Strings are read in pieces that cannot cross into another page. */
#define PIECE	64UL

/*
 * Reads memory without faulting. Kernel addresses are read only if @kernel is
 * set, so that a traced program cannot have them read by passing such a
 * pointer.
 */
bool tl_read(void *to, unsigned long from, size_t size, bool kernel)
{
	if (from < TASK_SIZE_MAX)
		return current->mm && !copy_from_user_nofault(to, (void __user *)from, size);
	return kernel && !copy_from_kernel_nofault(to, (void *)from, size);
}

/* Returns how many bytes could be read. A string is read up to and including its NUL. */
static size_t read_in_pieces(char *to, unsigned long from, size_t size, bool string, bool kernel)
{
	size_t done = 0;

	while (done < size) {
		size_t piece = min(size - done, PIECE - (from + done) % PIECE), length;

		if (!tl_read(to + done, from + done, piece, kernel))
			break;
		length = string ? strnlen(to + done, piece) : piece;
		if (length < piece)
			return done + length + 1;
		done += piece;
	}
	return done;
}

/* This and fetch_field() return 0, or an address that could not be read, plus one. */
static unsigned long fetch_data(struct tl_values *values, unsigned int i,
				const struct tracectl_field *field, unsigned long from, bool kernel)
{
	bool string = field->type == TRACECTL_TYPE_STR;
	size_t wanted = field->size + string;
	char *to = values->data + values->used;
	size_t got = read_in_pieces(to, from, wanted, string, kernel), length = got;
	bool ended = string && got && !to[got - 1];

	if (string ? !got : got < wanted)
		return from + got + 1;

	if (ended) {
		length--;
	} else if (string) {
		length = min_t(size_t, got, field->size);
		values->truncated |= BIT(i);
	}
	to[length] = '\0';
	values->start[i] = values->used;
	values->used += length + 1;
	values->slot[i] = length;
	values->unreadable &= ~BIT(i);
	return ended || got == wanted ? 0 : from + got + 1;
}

static unsigned long fetch_field(struct tl_values *values, const struct tl_rule *rule,
				 unsigned int i, const struct pt_regs *regs)
{
	const struct tracectl_field *field = &rule->fields[i];
	bool kernel = rule->reads_kernel, data = rule->has_data & BIT(i);
	unsigned int load, shift;
	u64 value;

	if (field->base == TRACECTL_REG_UNKNOWN)
		return 0;

	value = tl_arch_read_reg(regs, field->base);
	if (field->flags & TRACECTL_FIELD_HIGH_BYTE)
		value >>= 8;
	value += (tl_arch_read_reg(regs, field->index) << field->scale) + field->value;

	for (load = 0; load < field->loads; load++) {
		size_t size = data || load + 1 < field->loads ? sizeof(value) : field->size;
		u64 loaded = 0;

		if (!tl_read(&loaded, value, size, kernel))
			return value + 1;
		value = loaded + field->offset[load];
	}
	if (data)
		return fetch_data(values, i, field, value, kernel);

	shift = 64 - 8 * field->size;
	value <<= shift;
	if (field->flags & TRACECTL_FIELD_EXTEND)
		values->slot[i] = (s64)value >> shift;
	else
		values->slot[i] = value >> shift;
	values->unreadable &= ~BIT(i);
	return 0;
}

/*
 * Adds @fields to @values, which must not have them yet. Returns one more than
 * the last address that could not be read, or 0.
 */
unsigned long tl_fetch(struct tl_values *values, const struct tl_rule *rule, u32 fields,
		       const struct pt_regs *regs)
{
	unsigned long fault = 0;

	lockdep_assert_preemption_disabled();
	for (; fields; fields &= fields - 1)
		fault = fetch_field(values, rule, __ffs(fields), regs) ?: fault;
	return fault;
}
