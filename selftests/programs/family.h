/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A family of functions of one size and one body, for a program that needs too
 * many to write out. The assembler makes them much faster than a compiler would.
 */
#ifndef FAMILY_H
#define FAMILY_H

#define MEMBER_SIZE 16

/* Between FAMILY_START and FAMILY_END, "member NAME" defines the next function. */
#define FAMILY_START(body)			\
	".pushsection .text\n"			\
	".balign 16\n"				\
	"first_member:\n"			\
	".macro member name\n"			\
	".type \\name, @function\n"		\
	"\\name: push %rbp\n"			\
	body "\n"				\
	"pop %rbp\n"				\
	"ret\n"					\
	".size \\name, . - \\name\n"		\
	".balign 16\n"				\
	".endm\n"

#define FAMILY_END ".popsection"

extern char first_member[];

static inline long call_member(long index, long arg1, long arg2)
{
	return ((long (*)(long, long))(first_member + index * MEMBER_SIZE))(arg1, arg2);
}

#endif
