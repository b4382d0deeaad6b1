/* SPDX-License-Identifier: GPL-2.0-only */
/* Assembler macros for functions whose bytes the tests depend on. */

.macro begin name, align=4
	.globl \name
	.type \name, @function
	.p2align \align
\name:
	.cfi_startproc
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro save register
	push \register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
.endm

.macro restore register
	pop \register
	.cfi_adjust_cfa_offset -8
	.cfi_restore \register
.endm

/* These bytes change nothing, and keep the window of an entry apart from that of an exit. */
.macro filler
	.rept 6
	xchg %rax, %rdi
	.endr
.endm

/* A numbered_fn with two windows. In that of the entry, instructions start at 0, 1 and 4. */
.macro numbered name, align=4
	begin \name, \align
	save %rbx
	mov %rdi, %rbx
	xor %eax, %eax
	filler
	add %rbx, %rax
	restore %rbx
	ret
	end \name
.endm
