// SPDX-License-Identifier: GPL-2.0-only
/* target starts with a VEX store, which the kernel skips under a uprobe: it must be refused. */
#include <stdio.h>
#include <string.h>

asm(".globl target\n"
	".type target, @function\n"
	"target: .cfi_startproc\n"
	"	vmovdqu %xmm0, (%rdi)\n"
	"	ret\n"
	"	.cfi_endproc\n"
	".size target, . - target");

int main(void)
{
	char bytes[16];

	memset(bytes, 7, sizeof(bytes));
	if (__builtin_cpu_supports("avx")) {
		asm volatile("vpxor %%xmm0, %%xmm0, %%xmm0; call target"
			     : : "D"(bytes) : "xmm0", "memory");
		if (bytes[0])
			return 1;
	}
	puts("ok");
}
