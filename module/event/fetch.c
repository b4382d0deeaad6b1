// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the fields of a rule from registers and memory, as uapi/rule.h defines
 * them. The rule has been checked, but the addresses come from the traced code
 * and may be anything. This works in any context, and never takes a page fault.
 *
 * The usual loads are those of load.h. All others, and any that fail, go through the
 * kernel's functions.
 */
#include <linux/compat.h>
#include <linux/cred.h>
#include <linux/in6.h>
#include <linux/netlink.h>
#include <linux/sched/signal.h>
#include <linux/socket.h>
#include <linux/swab.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "event/fetch.h"
#include "event/load.h"
#include "event/page_cache.h"
#include "model/process.h"
#include "model/session.h"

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

/* The bytes lie within one page. */
static bool read_piece(struct tl_fetch *fetch, void *to, unsigned long from, size_t size)
{
	if (tl_is_null(from))
		return false;
	if (tl_read(to, from, size, fetch->rule->reads_kernel))
		return true;
	if (from >= TASK_SIZE_MAX)
		return false;
	if (fetch->rule->reads_page_cache && tl_read_page_cache(to, from, size))
		return true;
	fetch->fault = from;
	return false;
}

static noinline bool read_bytes(struct tl_fetch *fetch, void *to, unsigned long from, size_t size)
{
	size_t done, piece;

	for (done = 0; done < size; done += piece) {
		piece = min(size - done, PAGE_SIZE - offset_in_page(from + done));
		if (!read_piece(fetch, to + done, from + done, piece))
			return false;
	}
	return true;
}

/* Replaces *@value with the number of @size bytes at that address. */
static __always_inline bool dereference(struct tl_fetch *fetch, u64 *value, unsigned int size,
					bool kernel)
{
	unsigned long from = *value;
	u64 loaded;

	if (likely(tl_try_number(value, size, kernel)))
		return true;
	loaded = 0;
	if (!read_bytes(fetch, &loaded, from, size))
		return false;
	*value = loaded;
	return true;
}

/* Goes on where tl_try_string() has stopped, after @done bytes, and returns what that does. */
static noinline long read_rest_of_string(struct tl_fetch *fetch, char *to, unsigned long from,
					 size_t size, size_t done)
{
	while (done < size) {
		size_t piece = min(size - done, PIECE - (from + done) % PIECE), length;

		if (!read_piece(fetch, to + done, from + done, piece))
			break;
		length = strnlen(to + done, piece);
		if (length < piece)
			return done + length;
		done += piece;
	}
	return ~done;
}

/*
 * Reads a string of at most @size bytes, and may write to the word after those. Returns its
 * length, or -1 if nothing of it can be read. It sets *@cut if that is not the whole string.
 */
static __always_inline long read_string(struct tl_fetch *fetch, char *to, unsigned long from,
					size_t size, bool *cut, bool kernel)
{
	long length = tl_try_string(to, from, size, kernel);

	if (likely((unsigned long)length <= size))
		return length;
	if (length < 0 && ~length <= size)
		length = read_rest_of_string(fetch, to, from, size + 1, ~length);
	if ((unsigned long)length <= size)
		return length;
	if (length == ~0L)
		return -1;
	*cut = true;
	return min_t(size_t, length < 0 ? ~length : length, size);
}

/* This and the next two return what read_string() does. */
static noinline long read_any_string(struct tl_fetch *fetch, char *to, unsigned long from,
				     size_t size, bool *cut)
{
	if (fetch->rule->reads_kernel)
		return read_string(fetch, to, from, size, cut, true);
	return read_string(fetch, to, from, size, cut, false);
}

static long read_vector(struct tl_fetch *fetch, char *to, unsigned long from, size_t size, bool *cut)
{
	size_t step = from < TASK_SIZE_MAX && in_compat_syscall() ? sizeof(u32) : sizeof(long);
	long length = -1, added;

	/* Each turn but the first adds at least the space. */
	for (; !*cut; from += step) {
		unsigned long string = 0;

		if (!read_bytes(fetch, &string, from, step))
			break;
		if (!string)
			return max(length, 0L);
		if (length == size)
			break;
		added = read_any_string(fetch, to + length + 1, string, size - length - 1, cut);
		if (added < 0)
			break;
		if (length >= 0)
			to[length] = ' ';
		length += added + 1;
	}
	*cut = true;
	return length;
}

/* @size is the length that the rule gives, if @exact. */
static long read_sockaddr(struct tl_fetch *fetch, char *to, unsigned long from, size_t size,
			  bool exact, bool *cut)
{
	size_t head = sizeof(sa_family_t), needed = exact ? size : sizeof(struct sockaddr);
	bool unterminated;
	long length;

	if (size < head)
		return read_bytes(fetch, to, from, size) ? size : -1;
	if (!read_bytes(fetch, to, from, head))
		return -1;

	switch (*(sa_family_t *)to) {
	case AF_INET:
		needed = sizeof(struct sockaddr);
		*cut = false;
		break;
	case AF_INET6:
		needed = sizeof(struct sockaddr_in6);
		*cut = false;
		break;
	case AF_NETLINK:
		needed = sizeof(struct sockaddr_nl);
		*cut = false;
		break;
	case AF_UNIX:
		if (exact)
			break;
		/* An abstract name begins with a NUL, and a path that fills all the room has none. */
		if (!read_bytes(fetch, to + head, from + head, 1))
			return -1;
		head += !to[head];
		unterminated = false;
		length = read_any_string(fetch, to + head, from + head, size - head, &unterminated);
		*cut = unterminated && head + length < size;
		return length < 0 ? -1 : head + length;
	}
	size = min(size, needed);
	return read_bytes(fetch, to + head, from + head, size - head) ? size : -1;
}

static long read_comm(char *to, size_t size, bool *cut)
{
	size_t length;

	memcpy(to, current->comm, min(size + 1, sizeof(current->comm)));
	length = strnlen(to, min(size + 1, sizeof(current->comm) - 1));
	*cut = length > size;
	return min(length, size);
}

static __always_inline void set_data(struct tl_values *values, unsigned int i, long length, bool cut)
{
	if (unlikely(length < 0))
		return;
	if (unlikely(cut))
		values->truncated |= BIT(i);
	tl_values_add_data(values, i, length);
	values->unreadable &= ~BIT(i);
}

/* Reads any data but a string that simply ends at its NUL. */
static noinline void fetch_data(struct tl_fetch *fetch, unsigned int i, unsigned long from)
{
	const struct tracectl_field *field = &fetch->rule->fields[i];
	bool exact = field->flags & TRACECTL_FIELD_LENGTH, cut = false;
	struct tl_values *values = &fetch->values;
	char *to = values->data + values->used;
	long length = field->size;

	if (exact) {
		length = values->slot[field->index - TRACECTL_REG_FIELD0];
		cut = length > field->size;
		length = clamp_t(long, length, 0, field->size);
	}

	if (field->base == TRACECTL_REG_COMM)
		length = read_comm(to, length, &cut);
	else if (tl_is_null(from))
		return;
	else if (field->flags & TRACECTL_FIELD_VECTOR)
		length = read_vector(fetch, to, from, length, &cut);
	else if (field->type == TRACECTL_TYPE_SOCKADDR)
		length = read_sockaddr(fetch, to, from, length, exact, &cut);
	else if (field->type == TRACECTL_TYPE_STR && !exact)
		length = read_any_string(fetch, to, from, length, &cut);
	else if (!read_bytes(fetch, to, from, length))
		return;
	set_data(values, i, length, cut);
}

/* Returns the lowest @bits of @value, extended as @field asks. */
static __always_inline u64 extend(const struct tracectl_field *field, u64 value, unsigned int bits)
{
	unsigned int shift = 64 - bits;

	value <<= shift;
	return field->flags & TRACECTL_FIELD_EXTEND ? (s64)value >> shift : value >> shift;
}

/* Follows the loads of @field from *@value on. */
static __always_inline bool follow_loads(struct tl_fetch *fetch, const struct tracectl_field *field,
					 u64 *value, bool data, bool kernel)
{
	const s32 *offset = field->offset, *last = offset + field->loads - 1;

	if (!field->loads)
		return true;
	for (; offset < last; offset++) {
		if (!dereference(fetch, value, sizeof(u64), kernel))
			return false;
		*value += *offset;
	}
	if (!dereference(fetch, value, data ? sizeof(u64) : field->size, kernel))
		return false;
	*value += *offset;
	return true;
}

static u32 id_in_session(const struct tl_session *session, bool thread)
{
	if (!session || !session->pid_ns)
		return thread ? current->pid : current->tgid;
	return tl_pid_in(thread ? READ_ONCE(current->thread_pid) :
				  READ_ONCE(current->signal->pids[PIDTYPE_TGID]), session->pid_ns);
}

/* Reads what an enum tracectl_reg stands for. Returns false if that is unreadable. */
static bool read_operand(const struct tl_fetch *fetch, u8 reg, u64 *value)
{
	switch (reg) {
	case TRACECTL_REG_FIELD0 ... TRACECTL_REG_FIELD0 + TRACECTL_MAX_FIELDS - 1:
		*value = fetch->values.slot[reg - TRACECTL_REG_FIELD0];
		return !(fetch->values.unreadable & BIT(reg - TRACECTL_REG_FIELD0));
	case TRACECTL_REG_PID:
	case TRACECTL_REG_TID:
		*value = id_in_session(fetch->session, reg == TRACECTL_REG_TID);
		break;
	case TRACECTL_REG_UID:
		/* Only the initial user namespace can have sessions. */
		*value = __kuid_val(current_uid());
		break;
	case TRACECTL_REG_CPU:
		*value = raw_smp_processor_id();
		break;
	case TRACECTL_REG_DURATION:
		*value = fetch->duration;
		break;
	case TRACECTL_REG_COMM:
		*value = 0;
		break;
	case TRACECTL_REG_UNKNOWN:
		return false;
	default:
		*value = tl_arch_read_reg(fetch->regs, reg);
	}
	return true;
}

static noinline void fetch_any_field(struct tl_fetch *fetch, unsigned int i)
{
	const struct tl_rule *rule = fetch->rule;
	const struct tracectl_field *field = &rule->fields[i];
	unsigned int bits = BITS_PER_BYTE * field->size;
	bool data = rule->has_data & BIT(i);
	u64 value, index = 0;

	if (!read_operand(fetch, field->base, &value))
		return;
	if (field->flags & TRACECTL_FIELD_HIGH_BYTE)
		value >>= 8;
	if (field->index != TRACECTL_REG_NONE && !(field->flags & TRACECTL_FIELD_BITS)) {
		if (!read_operand(fetch, field->index, &index))
			return;
		if (!(field->flags & TRACECTL_FIELD_LENGTH))
			value += index << field->scale;
	}
	value += field->value;

	if (!follow_loads(fetch, field, &value, data, rule->reads_kernel))
		return;
	if (data) {
		fetch_data(fetch, i, value);
		return;
	}

	if (field->flags & TRACECTL_FIELD_SWAP)
		value = swab64(value) >> (64 - bits);
	if (field->flags & TRACECTL_FIELD_BITS) {
		value >>= field->index;
		bits = field->scale;
	}
	fetch->values.slot[i] = extend(field, value, bits);
	fetch->values.unreadable &= ~BIT(i);
}

static __always_inline void fetch_simple_field(struct tl_fetch *fetch, const struct tl_rule *rule,
					       unsigned int i, bool kernel)
{
	const struct tracectl_field *field = &rule->fields[i];
	u64 value = tl_arch_reg_at(fetch->regs, rule->base_offset[i]) + field->value;
	struct tl_values *values = &fetch->values;
	bool cut = false;
	long length;

	if (!(rule->has_data & BIT(i))) {
		if (!follow_loads(fetch, field, &value, false, kernel))
			return;
		values->slot[i] = extend(field, value, BITS_PER_BYTE * field->size);
		values->unreadable &= ~BIT(i);
	} else if (!follow_loads(fetch, field, &value, true, kernel)) {
		return;
	} else if (likely(field->type == TRACECTL_TYPE_STR)) {
		length = read_string(fetch, values->data + values->used, value, field->size, &cut,
				     kernel);
		set_data(values, i, length, cut);
	} else {
		fetch_data(fetch, i, value);
	}
}

/* Reads @fields, of which there is at least one, and which are all pending. */
void __tl_fetch(struct tl_fetch *fetch, u32 fields)
{
	const struct tl_rule *rule = fetch->rule;

	lockdep_assert_preemption_disabled();
	fetch->pending &= ~fields;
	pagefault_disable();
	do {
		unsigned int i = __ffs(fields);

		if (unlikely(!(rule->simple & BIT(i))))
			fetch_any_field(fetch, i);
		else if (rule->reads_kernel)
			fetch_simple_field(fetch, rule, i, true);
		else
			fetch_simple_field(fetch, rule, i, false);
		fields &= fields - 1;
	} while (fields);
	pagefault_enable();
}
