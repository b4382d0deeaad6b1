// SPDX-License-Identifier: GPL-2.0-only
/*
 * The stocks of spare calls, and the values that a call keeps from its entry to its
 * exit. call.h says in which contexts they are used.
 */
#include <linux/slab.h>

#include "model/call.h"
#include "model/rule.h"
#include "model/sched.h"
#include "model/values.h"

#define GFP_CALLS	(GFP_ATOMIC | __GFP_NOWARN)

/* Values that do not fit in a call. The copy that a forked child gets of the call shares them. */
struct tl_shared_values {
	refcount_t refs;
	struct tl_shared_values *next;	/* once it is to be freed */
	u64 values[];			/* a struct tl_packed_values */
};

DEFINE_PER_CPU(struct tl_call_stock, tl_call_stock);

static bool may_use_allocator(void)
{
	return !irqs_disabled();
}

static struct tl_call *new_call(void)
{
	struct tl_call *call = kmalloc(sizeof(*call), GFP_CALLS);

	if (call)
		call->saved = 0;
	return call;
}

struct tl_call *tl_call_alloc_slow(void)
{
	struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);

	if (may_use_allocator())
		return new_call();
	return stock->count ? tl_call_take_spare(stock) : NULL;
}

/* Returns the call's values if it was the last to have them. */
static struct tl_shared_values *drop_values(struct tl_call *call)
{
	bool last = call->saved & TL_SAVED_SHARED && refcount_dec_and_test(&call->shared->refs);

	call->saved = 0;
	return last ? call->shared : NULL;
}

void tl_call_destroy(struct tl_call *call)
{
	kfree(drop_values(call));
	kfree(call);
}

void tl_call_free_slow(struct tl_call *call)
{
	struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);
	struct tl_shared_values *values = drop_values(call);

	if (values && may_use_allocator()) {
		kfree(values);
	} else if (values) {
		values->next = stock->to_free;
		stock->to_free = values;
	}

	if (stock->count >= TL_CALL_STOCK && may_use_allocator())
		kfree(call);
	else
		tl_call_put_spare(stock, call);
}

/* Returns 0 if the stock is in need of tl_calls_restock(), whether to grow or to shrink. */
unsigned int tl_calls_in_stock(void)
{
	const struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);

	return stock->to_free || stock->count > 2 * TL_CALL_STOCK ? 0 : stock->count;
}

static void shrink_stock(struct tl_call_stock *stock, unsigned int count)
{
	struct tl_shared_values *values;

	while ((values = stock->to_free)) {
		stock->to_free = values->next;
		kfree(values);
	}
	while (stock->count > count)
		kfree(tl_call_take_spare(stock));
}

/* Tries to have @count spare calls besides the reserved ones, and frees what is in excess. */
void tl_calls_restock(unsigned int count)
{
	struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);
	struct tl_call *call;

	tl_assert_guard();
	count += stock->reserved;
	shrink_stock(stock, max_t(unsigned int, count, TL_CALL_STOCK));
	while (stock->count < count && (call = new_call()))
		tl_call_put_spare(stock, call);
}

void tl_call_stocks_free(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		shrink_stock(per_cpu_ptr(&tl_call_stock, cpu), 0);
}

static bool share_values(struct tl_call *call, const struct tl_rule *rule,
			 const struct tl_values *values)
{
	size_t size = tl_values_packed_size(rule, values);

	call->shared = may_use_allocator() ? kmalloc(sizeof(*call->shared) + size, GFP_CALLS) : NULL;
	if (!call->shared)
		return false;
	refcount_set(&call->shared->refs, 1);
	tl_values_pack((void *)call->shared->values, rule, values);
	call->saved = TL_SAVED_SHARED;
	return true;
}

/* Notes the current thread's time off the CPU so far. */
void tl_call_mark_sched(struct tl_call *call)
{
	call->mark = tl_sched_mark();
	call->saved |= TL_SAVED_MARK;
}

/* Returns a new call that keeps what the exit of @rule needs, or NULL. */
struct tl_call *tl_call_with_values(const struct tl_rule *rule, const struct tl_values *values)
{
	struct tl_call *call = tl_call_alloc();
	unsigned int n = 0;
	u32 fields;

	if (!call)
		return NULL;
	if (rule->entry_fits_call) {
		for (fields = rule->kept; fields; fields &= fields - 1)
			call->numbers[n++] = values->slot[__ffs(fields)];
		call->unreadable = values->unreadable | ~rule->kept;
		call->digest = rule->digest;
		call->saved = TL_SAVED_NUMBERS;
	} else if (!share_values(call, rule, values)) {
		tl_call_free(call);
		return NULL;
	}
	if (rule->sched)
		tl_call_mark_sched(call);
	return call;
}

/* Fills in @values, which have been reset, if @call has saved any and did so under @rule. */
void tl_call_restore_values(const struct tl_call *call, const struct tl_rule *rule,
			    struct tl_values *values)
{
	unsigned int n = 0;
	u32 fields;

	if (call->saved & TL_SAVED_SHARED)
		tl_values_unpack(values, rule, (const void *)call->shared->values);
	if (!(call->saved & TL_SAVED_NUMBERS) || call->digest != rule->digest)
		return;

	for (fields = rule->kept; fields; fields &= fields - 1)
		values->slot[__ffs(fields)] = call->numbers[n++];
	values->unreadable = call->unreadable;
}

struct tl_call *tl_call_duplicate(const struct tl_call *call)
{
	struct tl_call *copy = tl_call_alloc();

	if (!copy)
		return NULL;
	*copy = *call;
	if (call->saved & TL_SAVED_SHARED)
		refcount_inc(&call->shared->refs);
	return copy;
}
