/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pieces of code from which stub.c puts together the part of a stub that
 * logs a hit. They are data here, and run only in a traced process.
 *
 * No instruction in them changes a flag or a vector register, or makes a call.
 * That is why they add with lea, and why every test is a jrcxz. A label that is
 * named for a value follows the instruction in whose last bytes stub.c puts it.
 */
#include <linux/linkage.h>

#include "arch/x86/stub_code.h"

#define LABEL(name)	SYM_INNER_LABEL(tl_x86_##name, SYM_L_GLOBAL)

/* This makes the assembler leave room for a 32-bit value. */
#define LATER		0x7fffffff

	.section .rodata

LABEL(log)
	jmp	1f
	/* The module is needed. The trap comes first because jrcxz cannot reach far. */
LABEL(log_trap)
.Ltrap:	int3
	/* This is never run. It gives a thread that has trapped an address of its own. */
LABEL(log_trapped)
	int3
LABEL(log_start)
1:	lea	-TL_X86_FRAME(%rsp), %rsp
LABEL(log_shifted)
	mov	%rax, 0(%rsp)
	mov	%rcx, 8(%rsp)
	mov	%rdx, 16(%rsp)
	mov	%rsi, 24(%rsp)
LABEL(log_saved)
	rdtscp
	/* Find this CPU's slot. With over 256 CPUs, stub.c makes this a movzwl. */
	movzbl	%cl, %ecx
LABEL(log_cpu)
	lea	(, %rcx, 8), %ecx
	movabs	$0, %rsi
LABEL(log_directory)
	lea	(%rsi, %rcx, 8), %rsi

	/* The stack pointer less the upper end of the thread's claim must be negative. */
	mov	TL_X86_SLOT_HIGH(%rsi), %rcx
	lea	(%rsp, %rcx), %rcx
	bswap	%rcx
	movzbl	%cl, %ecx
	jrcxz	.Ltrap
	/* The stack pointer less the lower end must not be negative. */
	mov	TL_X86_SLOT_LOW(%rsi), %rcx
	lea	(%rsp, %rcx), %rcx
	not	%rcx
	bswap	%rcx
	movzbl	%cl, %ecx
	jrcxz	.Ltrap

	/* The buffer is full once the cursor has come down into its first 256 bytes. */
	movzbl	TL_X86_SLOT_CURSOR + 1(%rsi), %ecx
	jrcxz	.Ltrap

	mov	TL_X86_SLOT_CURSOR(%rsi), %rcx
	mov	%eax, TL_X86_HIT_CYCLES(%rcx)
	mov	%edx, TL_X86_HIT_CYCLES + 4(%rcx)
	mov	%rsp, TL_X86_HIT_SP(%rcx)
	movl	$LATER, TL_X86_HIT_ID(%rcx)
LABEL(log_id)
	mov	LATER(%rsp), %rax
LABEL(log_return_slot)
	mov	%rax, TL_X86_HIT_RETURN(%rcx)
LABEL(log_end)

	/* This is added where a conditional jump decides whether a call ends. */
LABEL(flags)
	lahf
	seto	%al
	mov	%eax, TL_X86_HIT_FLAGS(%rcx)
LABEL(flags_end)

	/* This follows the stores of the registers that rules want. */
LABEL(publish)
	lea	LATER(%rcx), %rcx
LABEL(publish_size)
	mov	%rcx, TL_X86_SLOT_CURSOR(%rsi)
LABEL(publish_end)

LABEL(restore)
	mov	0(%rsp), %rax
	mov	8(%rsp), %rcx
	mov	16(%rsp), %rdx
	mov	24(%rsp), %rsi
	lea	TL_X86_FRAME(%rsp), %rsp
LABEL(restore_end)
