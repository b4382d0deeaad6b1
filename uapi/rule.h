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

#define TRACECTL_MAX_FIELDS	24	/* of a rule, hidden ones included */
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
};

#define TRACECTL_FIELD_EXTEND	(1 << 0)	/* sign-extend from @size */
#define TRACECTL_FIELD_HIDDEN	(1 << 1)	/* for the predicate only */
#define TRACECTL_FIELD_AT_EXIT	(1 << 2)	/* read when the call returns */
#define TRACECTL_FIELD_HIGH_BYTE (1 << 3)	/* %ah and its like */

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
