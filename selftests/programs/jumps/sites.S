/* SPDX-License-Identifier: GPL-2.0-only */
/* Functions to put jumps into. What a window holds matters, so no compiler chooses it. */
/* Its markers leave .altmacro on, under which % is an operator. */
#include <sys/sdt.h>

#include "macros.S"
#include "sites.h"

	.text

/* These take a call's number and a thread id, and return the number. */

	numbered plain
	.globl plain_end
plain_end:
	int3

	numbered other

/* The entry and the exit share a window. */
begin tiny
	save %rbp
	mov %rdi, %rax
	restore %rbp
	ret
end tiny

/* A marker is in the window of the entry. */
begin marked
	save %rbp
	STAP_PROBE2(hot, inner, 8@%rdi, 8@%rsi)
	.noaltmacro
	mov %rdi, %rbp
	filler
	mov %rbp, %rax
	restore %rbp
	ret
end marked

begin with_endbr
	endbr64
	save %rbp
	mov %rdi, %rax
	restore %rbp
	ret
end with_endbr

begin relative
	mov minus_one(%rip), %rax
	filler
	and %rdi, %rax
	and minus_one(%rip), %rax
	ret
end relative

/* Odd numbers take the short branch in the window. */
begin branching
	test $1, %dil
	jnz 1f
	filler
	lea (%rdi), %rax
	and $-2, %rax
	ret
1:	filler
	lea (%rdi), %rax
	or $1, %rax
	ret
end branching

/* The entry is two bytes before the end of a page. */
	.p2align 12
	.skip 4094, 0xcc
	numbered at_page_end, 0

/* Enters plain() at its second instruction, by a branch that no disassembler can follow. */
begin into_plain
	save %rbx
	mov plain_pointer(%rip), %rax
	inc %rax
	jmp *%rax
end into_plain

/* Calls plain() with a canary in each spare register. Returns -1 if one has changed. */
begin guarded
	save %rbx
	.irp register, rcx, rdx, r8, r9, r10, r11
	mov $CANARY, %\register
	.endr
	call plain
	mov $-1, %rbx
	.irp register, rcx, rdx, r8, r9, r10, r11
	cmp $CANARY, %\register
	cmovne %rbx, %rax
	.endr
	restore %rbx
	ret
	.globl guarded_end
guarded_end:
	int3
end guarded

/* Calls plain() with the trap flag set. */
begin stepped
	pushf
	orl $0x100, (%rsp)
	popf
	call plain
	pushf
	andl $~0x100, (%rsp)
	popf
	ret
end stepped

/* These set every register, the flags and the red zone from given, and copy them to found. */

#define REGISTERS rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
#define SIXTEEN 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

.macro load_state
	.irp register, rbx, rbp, r12, r13, r14, r15
	save %\register
	.endr
	push given + STATE_FLAGS(%rip)
	popf
	.irp i, SIXTEEN
	movups given + STATE_XMM + 16 * \i(%rip), %xmm\i
	mov given + STATE_RED_ZONE + 8 * \i(%rip), %rax
	mov %rax, -128 + 8 * \i(%rsp)
	.endr
	.set .Lat, STATE_REGS
	.irp register, REGISTERS
	mov given + .Lat(%rip), %\register
	.set .Lat, .Lat + 8
	.endr
.endm

.macro store_state
	.set .Lat, STATE_REGS
	.irp register, REGISTERS
	mov %\register, found + .Lat(%rip)
	.set .Lat, .Lat + 8
	.endr
	.irp i, SIXTEEN
	movups %xmm\i, found + STATE_XMM + 16 * \i(%rip)
	mov -128 + 8 * \i(%rsp), %rax
	mov %rax, found + STATE_RED_ZONE + 8 * \i(%rip)
	.endr
	pushf
	pop found + STATE_FLAGS(%rip)
	cld
	.irp register, r15, r14, r13, r12, rbp, rbx
	restore %\register
	.endr
.endm

begin around_marker
	load_state
	STAP_PROBE1(hot, live, 8@%rdi)
	.noaltmacro
	filler
	/* The offset of an instruction to probe by its address. */
	.globl amid
	.set amid, . - around_marker
	filler
	/* Those of the nops which some kernels turn into a call when they are probed. */
	.globl nop5, jmp5, lea5
	.set nop5, . - around_marker
	.byte 0x0f, 0x1f, 0x44, 0, 0
	.set jmp5, . - around_marker
	{disp32} jmp 1f
1:	.set lea5, . - around_marker
	{disp8} lea (%r12), %r12
	store_state
	ret
end around_marker

begin around_call
	load_state
	.globl its_call
	.set its_call, . - around_call
	call frameless
	store_state
	ret
end around_call

/* Changes no register, and uses no stack. */
begin frameless
	filler
	filler
	ret
end frameless

/*
 * The entry is the head of a loop. Each turn but the first adds to the sum what
 * the turn before has left in the carry flag and in the red zone.
 */
begin loop_head
	mov $0, %eax
	setc %al
	test %rdx, %rdx
	jz 1f
	add %rax, %rsi
	.irp i, SIXTEEN
	add -128 + 8 * \i(%rsp), %rsi
	.endr
1:	mov $1, %edx
	.irp i, SIXTEEN
	mov %rdi, -128 + 8 * \i(%rsp)
	.endr
	dec %rdi
	bt $0, %rdi
	jnz loop_head
	filler
	mov %rsi, %rax
	ret
end loop_head

/* In these, an instruction of the entry's window can fault: that at 0, at 1 and at 3. */

begin loads_first
	mov (%rdi), %rax
	filler
	filler
	ret
end loads_first

begin loads_second
	save %rbx
	mov (%rdi), %rax
	filler
	filler
	restore %rbx
	ret
end loads_second

begin divides
	mov %edi, %eax
	cltd
	idiv %esi
	filler
	filler
	ret
end divides

/* In these, the entry's window ends in a call, which returns to offset 6 and to offset 5. */

begin calls_direct
	save %rbx
	call return_address
	filler
	restore %rbx
	ret
end calls_direct

begin calls_indirect
	save %rbx
	xor %eax, %eax
	call *%rdi
	filler
	restore %rbx
	ret
end calls_indirect

begin return_address
	mov (%rsp), %rax
	ret
end return_address

/* Calls a function with the stack pointer at the second argument. */
begin on_stack
	save %rbx
	mov %rsp, %rbx
	.cfi_def_cfa_register %rbx
	mov %rsi, %rsp
	call *%rdi
	mov %rbx, %rsp
	.cfi_def_cfa_register %rsp
	restore %rbx
	ret
end on_stack

	.data
minus_one:
	.quad -1
plain_pointer:
	.quad plain

	.comm given, STATE_FLAGS + 8, 16
	.comm found, STATE_FLAGS + 8, 16

	.section .note.GNU-stack, "", @progbits
