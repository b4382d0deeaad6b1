/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What is remembered of one open call of a user function, and where the memory for
 * that comes from. calls.h has the table in which calls are kept.
 *
 * A call may be opened or closed by a drain (event/drain.c), under any of the
 * kernel's locks, where the allocator must not be called. So each CPU has a stock of
 * spare calls, and with interrupts off nothing else is used. The drain reserves as
 * much of the stock as its buffer could need. A trap takes from the rest, so it too
 * seldom calls the allocator, which can itself be traced.
 *
 * The caller of any of these functions holds the recursion guard, except where noted.
 */
#ifndef TRACECTL_MODEL_CALL_H
#define TRACECTL_MODEL_CALL_H

#include <linux/percpu.h>

#include "base/guard.h"
#include "uapi/record.h"

/* A call has room for so many numbers. More, or strings, need an allocation. */
#define TL_CALL_NUMBERS	12

/* A mark of the thread's time off the CPU takes the place of the last few. */
#define TL_MARK_NUMBERS	(sizeof(struct tracectl_record_sched) / sizeof(u64))

/* A CPU's stock is kept from growing much beyond this. */
#define TL_CALL_STOCK	1024

struct tl_binding;
struct tl_rule;
struct tl_shared_values;
struct tl_values;

struct tl_call_key {
	unsigned long stack;	/* the goroutine, a uretprobe's site, or 0 */
	unsigned long slot;	/* of the return address; in Go, below the stack's top */
	u32 lineage;
};

/* These say what a call has kept of its entry. */
#define TL_SAVED_NUMBERS	BIT(0)
#define TL_SAVED_SHARED		BIT(1)
#define TL_SAVED_MARK		BIT(2)

struct tl_call {
	struct tl_call *next;
	struct tl_call_key key;
	unsigned long function;		/* the key of its binding */
	struct tl_binding *binding;	/* valid only in the generation @gen */
	unsigned long return_address;	/* 0 if a uretprobe hides it */
	u64 time;
	u64 gen;
	u32 session;			/* 0 if it is to have no exit record */
	pid_t tid;

	u8 saved;			/* TL_SAVED_* */
	u32 unreadable;			/* as in struct tl_values, for @numbers */
	u64 digest;			/* of the rule whose values these are */
	union {
		u64 numbers[TL_CALL_NUMBERS];
		struct tl_shared_values *shared;
		struct {
			u64 before_mark[TL_CALL_NUMBERS - TL_MARK_NUMBERS];
			struct tracectl_record_sched mark;
		};
	};
};

struct tl_call_stock {
	struct tl_call *first;
	unsigned int count;
	unsigned int reserved;		/* for the next drain */
	struct tl_shared_values *to_free;
};

DECLARE_PER_CPU(struct tl_call_stock, tl_call_stock);

struct tl_call *tl_call_alloc_slow(void);
void tl_call_free_slow(struct tl_call *call);
struct tl_call *tl_call_with_values(const struct tl_rule *rule, const struct tl_values *values);
void tl_call_restore_values(const struct tl_call *call, const struct tl_rule *rule,
			    struct tl_values *values);
void tl_call_mark_sched(struct tl_call *call);
struct tl_call *tl_call_duplicate(const struct tl_call *call);
unsigned int tl_calls_in_stock(void);

/* The caller of this one must hold no lock that the allocator might want. */
void tl_calls_restock(unsigned int count);

/*
 * These need no guard. The first frees a call without putting it in a stock. The second
 * empties all the stocks, and may be called only once nothing is hooked.
 */
void tl_call_destroy(struct tl_call *call);
void tl_call_stocks_free(void);

/* Returns how many numbers a call can keep, with or without a mark. */
static inline unsigned int tl_call_room(bool with_mark)
{
	return TL_CALL_NUMBERS - (with_mark ? TL_MARK_NUMBERS : 0);
}

/* Makes the time off the CPU of @call, if it has any, count from the entry of @earlier. */
static inline void tl_call_copy_sched(struct tl_call *call, const struct tl_call *earlier)
{
	if (!(earlier->saved & TL_SAVED_MARK))
		call->saved &= ~TL_SAVED_MARK;
	else if (call->saved & TL_SAVED_MARK)
		call->mark = earlier->mark;
}

static __always_inline struct tl_call *tl_call_take_spare(struct tl_call_stock *stock)
{
	struct tl_call *call = stock->first;

	stock->first = call->next;
	stock->count--;
	/* This spares the caller's test. */
	if (!call)
		__builtin_unreachable();
	return call;
}

static __always_inline void tl_call_put_spare(struct tl_call_stock *stock, struct tl_call *call)
{
	call->next = stock->first;
	stock->first = call;
	stock->count++;
}

/* Returns a call that has saved nothing, or NULL. */
static __always_inline struct tl_call *tl_call_alloc(void)
{
	struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);

	tl_assert_guard();
	if (unlikely(stock->count <= stock->reserved))
		return tl_call_alloc_slow();
	return tl_call_take_spare(stock);
}

static __always_inline void tl_call_free(struct tl_call *call)
{
	struct tl_call_stock *stock = raw_cpu_ptr(&tl_call_stock);

	tl_assert_guard();
	if (unlikely(call->saved || stock->count >= TL_CALL_STOCK))
		tl_call_free_slow(call);
	else
		tl_call_put_spare(stock, call);
}

/* Sets @count of this CPU's spare calls aside for callers that cannot use the allocator. */
static __always_inline void tl_calls_reserve(unsigned int count)
{
	raw_cpu_write(tl_call_stock.reserved, count);
}

#endif /* TRACECTL_MODEL_CALL_H */
