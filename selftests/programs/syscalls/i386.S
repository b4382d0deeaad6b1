/* SPDX-License-Identifier: GPL-2.0-only */
/* A 32-bit program. Its numbers are those of other calls in a 64-bit one. */
	.globl _start
_start:
	mov	$5, %eax		/* open, not fstat */
	mov	$missing, %ebx
	xor	%ecx, %ecx
	xor	%edx, %edx
	int	$0x80

	mov	$199, %eax		/* getuid32, not fremovexattr */
	int	$0x80

	mov	$140, %eax		/* _llseek, which has no native twin */
	mov	$99, %ebx
	int	$0x80

	mov	$11, %eax		/* execve, not munmap */
	mov	$missing, %ebx
	mov	$arguments, %ecx
	int	$0x80

	mov	$1, %eax		/* exit, not write */
	xor	%ebx, %ebx
	int	$0x80

	.section .rodata
missing:
	.asciz	"/missing/32"
word:
	.asciz	"word"
arguments:
	.long	missing, word, 0

	.section .note.GNU-stack, "", @progbits
