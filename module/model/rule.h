/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A rule says what to read, test and record at its sites. It never changes once
 * it is parsed, so bindings and probes share it by a reference count, and the
 * event path reads it without a lock.
 */
#ifndef TRACECTL_MODEL_RULE_H
#define TRACECTL_MODEL_RULE_H

#include <linux/refcount.h>

#include "model/screen.h"
#include "model/source.h"
#include "uapi/netlink.h"
#include "uapi/record.h"
#include "uapi/rule.h"

/* A record holds at most this many frames of the kernel's stack. */
#define TL_KERNEL_FRAMES	64

/* An entry with more fields than this is not direct. */
#define TL_DIRECT_FIELDS	8

/* A rule whose records can be larger than this stays on traps. */
#define TL_MAX_JUMP_RECORD	384

struct netlink_ext_ack;
struct nlattr;
struct sk_buff;

/* The handler of a kernel function tries these before it reads the clock. */
enum tl_shortcut {
	TL_SHORTCUT_NONE,
	TL_SHORTCUT_UNDER,	/* the thread may be in no tree */
	TL_SHORTCUT_GROUP,	/* see tl_group_count_direct() */
};

struct tl_rule {
	/*
	 * An event is plain if it only stores registers, with nothing to load,
	 * test or sample. Plain events are written by inline code.
	 */
	bool plain_entry;
	bool plain_exit;
	bool plain_stat;	/* every entry counts, and does no more */
	bool plain_duration;	/* every exit adds to the histogram, and does no more */
	bool has_exits;
	bool judged_at_exit;	/* the predicate or threshold needs the exit */
	bool entry_only_timed;	/* and the entry has nothing to fetch, test or keep */
	bool selective;		/* some entries may leave nothing for an exit */
	bool stat;
	bool stack;
	bool under;		/* it has RULE_UNDER */
	bool grouped;		/* it has RULE_GROUP */
	bool acts;		/* it has a role that the module carries out; see event/role.c */
	bool lists_calls;	/* its open calls have had no record, and can be listed */
	u8 shortcut;		/* enum tl_shortcut */
	u8 role;		/* enum tracectl_role */
	bool sched;		/* it has RULE_SCHED, and exits */

	/*
	 * An exit may need more of the entry than its time: the fields in @kept, or the
	 * thread's time off the CPU. These say so, and where that is kept.
	 */
	bool keeps;
	bool keeps_in_call;	/* in a struct tl_call that the entry returns */
	bool keeps_in_stash;	/* the hook keeps the registers, and those are not enough */
	bool entry_fits_call;	/* a struct tl_call needs no allocation for it */

	bool reads_uid;
	bool reads_kernel;	/* copied from the source */
	bool reads_page_cache;	/* likewise */
	u8 entry_type;		/* likewise: its record_type */
	u8 trap_reason;		/* why a stub cannot serve it, or 0 */
	u8 nr_direct;		/* the fields of its entry or its key, if that is direct */
	u8 nr_plain;
	u8 plain_regs[TRACECTL_MAX_FIELDS];	/* offsets in struct pt_regs */
	u8 base_offset[TRACECTL_MAX_FIELDS];	/* likewise, of the fields in @simple */

	struct tl_screen screen;
	u64 threshold;		/* no call is wanted that takes no longer; 0 if any may be */

	/* These are sets of fields, with a bit for each index. */
	u32 at_entry;
	u32 at_exit;
	u32 visible;
	u32 has_data;		/* see TRACECTL_TYPE_IS_DATA() */
	u32 simple;		/* start from one general register, and are not rearranged */
	u32 in_memory;
	u32 from_regs;		/* of the entry, and determined by its registers alone */
	u32 kept;		/* of the entry, and needed at the exit */
	u32 needs_result;	/* of the exit, and wrong until the function has finished */
	u32 durations;
	u32 value;		/* of A_VALUE, if there is one */
	u32 group_inputs;	/* what it takes to know the key and the value */
	u32 test_needs[TRACECTL_MAX_TESTS];	/* to be read before each test */

	u32 entry_tests;	/* the set of tests that need nothing of the exit */
	unsigned long entry_regs, exit_regs;	/* that its fields read */

	u32 max_record;		/* the size of its largest record, in bytes */

	/* These are as the client sent them. */
	const struct tl_source *source;
	u32 flags;
	u32 sample;
	u32 max_rate;
	u32 stack_size;
	u64 slower_than;
	unsigned int nr_fields;
	unsigned int nr_tests;
	unsigned int labels_size;
	const struct tracectl_field *fields;
	const struct tracectl_test *tests;
	const char *strings;

	u64 digest;		/* equal for equal rules, and unforgeable */
	refcount_t refs;
	unsigned int size;
	u8 attrs[] __aligned(4);	/* its netlink attributes, in order */
};

void tl_rule_init(void);
struct tl_rule *tl_rule_parse(const struct tl_source *source, struct nlattr **attrs,
			      struct netlink_ext_ack *extack);
int tl_rule_describe(const struct tl_rule *rule, struct sk_buff *skb);
u64 tl_rule_digest_at(const struct tl_rule *rule, u64 address, const char *name);
void tl_rule_put(struct tl_rule *rule);

static __always_inline bool tl_reg_is_field(u8 reg)
{
	return reg >= TRACECTL_REG_FIELD0 && reg < TRACECTL_REG_FIELD0 + TRACECTL_MAX_FIELDS;
}

/*
 * A grouped rule that counts a call at its entry finds the group again at the exit by a number
 * that it keeps as if it were one more field. This returns the index of that.
 */
static __always_inline unsigned int tl_rule_group_slot(const struct tl_rule *rule)
{
	return rule->nr_fields;
}

/* Tells whether the groups of a rule have histograms. */
static __always_inline bool tl_rule_measures(const struct tl_rule *rule)
{
	return rule->value || rule->has_exits;
}

static inline struct tl_rule *tl_rule_get(struct tl_rule *rule)
{
	refcount_inc(&rule->refs);
	return rule;
}

#endif /* TRACECTL_MODEL_RULE_H */
