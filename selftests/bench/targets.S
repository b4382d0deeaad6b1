/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The functions that get probed. A probe's cost depends on the instruction
 * under it, so the choice is not left to a compiler.
 */

.macro function name, first
	.globl \name
	.type \name, @function
	.p2align 4
\name:
	.cfi_startproc
	\first
	push %rbp
	.cfi_def_cfa_offset 16
	mov %rdi, %rax
	pop %rbp
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc
	.size \name, . - \name
.endm

	.text
	function target_push
	function target_endbr, endbr64

/* site_0000 to site_9999 */
.irpc a, 0123456789
.irpc b, 0123456789
.irpc c, 0123456789
.irpc d, 0123456789
	function site_\a\b\c\d
.endr
.endr
.endr
.endr

/* spare_00 to spare_19 */
.irpc a, 01
.irpc b, 0123456789
	function spare_\a\b
.endr
.endr

	.section .note.GNU-stack, "", @progbits
