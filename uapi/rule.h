/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * What a rule reads, what it tests, and where a user function ends.
 *
 * The module knows registers and addresses, and nothing of names, types or
 * calling conventions: user space compiles a rule into arrays of the
 * structures below. Reserved members must be zero.
 */
#ifndef _UAPI_TRACECTL_RULE_H
#define _UAPI_TRACECTL_RULE_H

#include <linux/types.h>

#define TRACECTL_MAX_FIELDS	32	/* of a rule, hidden ones included */
#define TRACECTL_MAX_LOADS	4	/* dereferences in one field */
#define TRACECTL_MAX_LENGTH	1024	/* of one string or byte field */
#define TRACECTL_MAX_DATA	4096	/* all lengths of a rule together */
#define TRACECTL_MAX_TESTS	32	/* comparisons in a predicate */
#define TRACECTL_MAX_STRINGS	1024	/* bytes of a predicate's strings */
#define TRACECTL_MAX_EXITS	1024	/* of one function */
#define TRACECTL_MAX_STACK	32768	/* bytes of user stack in a record */
#define TRACECTL_FIELD_NAME	32

/* General registers have their x86-64 encoding. */
enum tracectl_reg {
	TRACECTL_REG_AX,
	TRACECTL_REG_CX,
	TRACECTL_REG_DX,
	TRACECTL_REG_BX,
	TRACECTL_REG_SP,
	TRACECTL_REG_BP,
	TRACECTL_REG_SI,
	TRACECTL_REG_DI,
	TRACECTL_REG_R8,
	TRACECTL_REG_R9,
	TRACECTL_REG_R10,
	TRACECTL_REG_R11,
	TRACECTL_REG_R12,
	TRACECTL_REG_R13,
	TRACECTL_REG_R14,
	TRACECTL_REG_R15,
	TRACECTL_REG_IP,		/* the address of the site */
	TRACECTL_REG_XMM0 = 32,		/* to XMM0 + 15; the low 64 bits */
	TRACECTL_REG_FS_BASE = 56,	/* the thread pointer, in user code */
	/* These need FEATURE_VALUES. The ids are those of the session's namespaces. */
	TRACECTL_REG_PID = 64,
	TRACECTL_REG_TID,
	TRACECTL_REG_UID,		/* the real one */
	TRACECTL_REG_CPU,
	TRACECTL_REG_COMM,		/* the task's name; only as the base of a STR with no load */
	TRACECTL_REG_DURATION,		/* of the call, in nanoseconds; only with AT_EXIT */
	TRACECTL_REG_FIELD0 = 128,	/* to FIELD0 + MAX_FIELDS - 1: an earlier field's number */
	TRACECTL_REG_UNKNOWN = 254,	/* the field is always unreadable */
	TRACECTL_REG_NONE = 255,	/* reads as zero */
};

/*
 * A reader can step over a type that it does not know. Any later one is a number in its
 * slot if its size is 1, 2, 4 or 8, and is otherwise laid out as BYTES is.
 */
enum tracectl_type {
	TRACECTL_TYPE_SIGNED,
	TRACECTL_TYPE_UNSIGNED,
	TRACECTL_TYPE_HEX,
	TRACECTL_TYPE_PTR,
	TRACECTL_TYPE_ERRNO,
	TRACECTL_TYPE_FLOAT,
	TRACECTL_TYPE_STR,
	TRACECTL_TYPE_BYTES,
	/* These need FEATURE_VALUES. */
	TRACECTL_TYPE_IPV4,		/* a number of 4 bytes; the lowest is the address's first */
	TRACECTL_TYPE_IPV6,		/* 16 bytes of data */
	TRACECTL_TYPE_SOCKADDR,		/* data: a struct sockaddr, as long as its family needs */
	TRACECTL_TYPE_SYM,		/* a number of 8 bytes: the address of code */
	__TRACECTL_TYPE_MAX
};

/* The size of a SOCKADDR field: that of a struct sockaddr_un. */
#define TRACECTL_SOCKADDR_SIZE	110

/* Tells whether a field of a known type holds data, rather than a number. */
#define TRACECTL_TYPE_IS_DATA(type)						\
	((1U << (type)) & (1U << TRACECTL_TYPE_STR | 1U << TRACECTL_TYPE_BYTES |	\
			   1U << TRACECTL_TYPE_IPV6 | 1U << TRACECTL_TYPE_SOCKADDR))

#define TRACECTL_FIELD_EXTEND	(1 << 0)	/* sign-extend from @size */
#define TRACECTL_FIELD_HIDDEN	(1 << 1)	/* for the predicate only */
#define TRACECTL_FIELD_AT_EXIT	(1 << 2)	/* read when the call returns */
#define TRACECTL_FIELD_HIGH_BYTE (1 << 3)	/* %ah and its like */
/* These need FEATURE_VALUES. */
#define TRACECTL_FIELD_SWAP	(1 << 4)	/* reverse the number's @size bytes */
#define TRACECTL_FIELD_BITS	(1 << 5)	/* only @scale bits, from bit @index upwards */
#define TRACECTL_FIELD_LENGTH	(1 << 6)	/* @index is no addend, but the data's length */
#define TRACECTL_FIELD_VECTOR	(1 << 7)	/* a STR that joins an array of strings */

/*
 * One value:
 *
 *	v = base + (index << scale) + value;
 *	for (i = 0; i < loads; i++)
 *		v = *v + offset[i];
 *
 * Loads are 8 bytes wide, except that the last load of a number is @size
 * wide. A number is the low @size bytes of v. For STR and BYTES, v is the
 * address of the data.
 *
 * At a function's entry SP points at the return address. A kernel rule may
 * use SP and the six argument registers, and AT_EXIT only AX.
 *
 * @base or @index may be the number in an earlier field, and if that is unreadable so is
 * this one. That gives longer chains of loads. It also lets a field with AT_EXIT start
 * from an argument, by way of a field without AT_EXIT that has kept it.
 *
 * With BITS, the bits are taken from the number of @size bytes, and EXTEND starts from the
 * highest of them. With LENGTH, @index must be an earlier field. The data is that long,
 * and is marked as truncated if that is more than @size. A negative length gives no
 * bytes. A STR with a LENGTH does not end at a NUL. SWAP comes before BITS.
 *
 * With VECTOR, and no LENGTH, v is the address of an array of pointers that ends with NULL,
 * as execve() takes. Their strings are joined by spaces.
 */
struct tracectl_field {
	__s64 value;
	__s32 offset[TRACECTL_MAX_LOADS];
	__u8 base;		/* enum tracectl_reg */
	__u8 index;		/* a general register, or NONE */
	__u8 scale;		/* 0 to 3 */
	__u8 loads;
	__u8 type;		/* enum tracectl_type */
	__u8 flags;
	__u16 size;		/* 1, 2, 4 or 8; or the most bytes to copy */
	char name[TRACECTL_FIELD_NAME];	/* NUL-terminated; for readers */
};

enum tracectl_label_style {
	TRACECTL_LABEL_NAME,
	TRACECTL_LABEL_OCTAL,	/* the bits of @mask are shown as a number, whatever they are */
	TRACECTL_LABEL_HEX,	/* likewise */
};

/*
 * A_LABELS is a sequence of these, which name the values of enums and flags for readers.
 * The module only stores it.
 *
 * A label without a mask names a whole number, and takes precedence. One with a mask names
 * a part: it applies if (number & mask) == value, and no earlier label has named one of
 * those bits. The parts are shown in order, as in O_RDWR|O_CREAT, and then any other bits.
 */
struct tracectl_label {
	__u64 value;		/* as the field's type extends it to 64 bits */
	__u64 mask;
	__u32 fields;		/* bit i: it holds for field i; none: for the result */
	__u16 size;		/* of the whole label, a multiple of 8 */
	__u16 style;		/* enum tracectl_label_style */
	char name[];		/* NUL-terminated, and padded with zeroes */
};

#define TRACECTL_MAX_LABELS	16384	/* bytes of A_LABELS */

enum tracectl_test_op {
	TRACECTL_TEST_EQ,	/* numbers, or a STR field and a string */
	TRACECTL_TEST_NE,	/* likewise */
	TRACECTL_TEST_LT,
	TRACECTL_TEST_LE,
	TRACECTL_TEST_GT,
	TRACECTL_TEST_GE,
	TRACECTL_TEST_AND,	/* some bit in common */
	TRACECTL_TEST_GLOB,	/* a STR field and a pattern */
};

#define TRACECTL_TEST_CONSTANT	255	/* as @right: compare with @value */
#define TRACECTL_TEST_ACCEPT	254	/* as a jump target */
#define TRACECTL_TEST_REJECT	255

/*
 * One comparison. A predicate starts at test 0 and only jumps forwards, so it
 * ends. The type of @left decides how numbers compare: SIGNED and ERRNO with a
 * sign, FLOAT as IEEE numbers of its size, the rest without a sign. With an
 * unreadable value or a NaN the comparison is false.
 */
struct tracectl_test {
	__u64 value;		/* for STR, an offset into the rule's strings */
	__u8 op;
	__u8 left;		/* index of a field */
	__u8 right;		/* index of a field, or CONSTANT */
	__u8 if_true;		/* index of a later test, ACCEPT or REJECT */
	__u8 if_false;
	__u8 reserved[3];
};

#define TRACECTL_SPAN_BEGINS	(1 << 0)
#define TRACECTL_SPAN_ENDS	(1 << 1)	/* with BEGINS: it ends one span and begins the next */
#define TRACECTL_SPAN_KEYED	(1 << 2)	/* pair by @key in the process, not by thread */
#define TRACECTL_SPAN_STAT	(1 << 3)	/* give the spans as groups, not as events */
#define TRACECTL_SPAN_BY_STACK	(1 << 4)	/* with STAT: the stack is part of the key */
#define TRACECTL_SPAN_VALUE	(1 << 5)	/* with STAT: the histogram is of @value */

/* A_SPAN tells readers how to pair the records of a ROLE_SPAN. The module only stores it. */
struct tracectl_span {
	__u64 pair;		/* the same in a rule that begins spans and one that ends them */
	__u64 slower_than;	/* of the spans that this rule begins */
	__u32 flags;
	__u32 by;		/* with STAT, bit i: field i is part of a group's key */
	__u8 key;		/* these are indexes of fields that are not HIDDEN */
	__u8 value;
	__u8 reserved[6];
};

enum tracectl_exit_kind {
	/* A ret that pops only its address: the module may emulate it. */
	TRACECTL_EXIT_RET,
	/* The function is about to return, and AX is its value. */
	TRACECTL_EXIT_RETURNING,
	/* The function is about to return, but AX is not final. */
	TRACECTL_EXIT_NO_VALUE,
	/* A jump that leaves the function for good. */
	TRACECTL_EXIT_TAIL,
	/* Likewise if condition @arg holds: the low nibble of a jcc opcode. */
	TRACECTL_EXIT_TAIL_IF,
	/* Likewise if register @arg is outside [site + low, site + high). */
	TRACECTL_EXIT_TAIL_OUTSIDE,
};

/*
 * An instruction at which a call of a user function ends. One that is also
 * the entry of some function must not be given as RET.
 */
struct tracectl_exit {
	__u64 offset;		/* in the file */
	__s32 sp_offset;	/* SP + sp_offset points at the return address */
	__s32 low;
	__s32 high;
	__u8 kind;
	__u8 arg;
	__u8 reserved[2];
};

/*
 * Durations in nanoseconds, in buckets an eighth of a power of two wide.
 * Bucket i < 8 holds i; any other starts at (8 + i % 8) << (i / 8 - 1). The
 * last one has no upper end.
 */
#define TRACECTL_STAT_BUCKETS	288

struct tracectl_stat {
	__u64 total;
	__u64 min;		/* all ones while no call has been timed */
	__u64 max;
	__u64 buckets[TRACECTL_STAT_BUCKETS];
};

#endif /* _UAPI_TRACECTL_RULE_H */
