// SPDX-License-Identifier: GPL-2.0-only
/*
 * Functions that begin with an instruction that the kernel cannot probe. take returns 10, 15
 * and 20, and has overwritten its second argument and changed *counter by its next
 * instruction. release returns 0, 0 and 1, by the flags that its first instruction sets.
 */
#include "assembly.h"

asm(".text\n"
	".type take, @function\n"
	"take: lock xadd %rsi, (%rdi); mov %rsi, %rax; ret\n"
	".size take, . - take\n"
	".p2align 4\n"
	".type release, @function\n"
	"release: lock decq (%rdi); sete %al; movzbl %al, %eax; ret\n"
	".size release, . - release\n"
	".p2align 4\n");

int main(void)
{
	long counter = 10, users = 3, sum = 0;

	for (int i = 0; i < 3; i++)
		sum += take(&counter, 5, i) + release(&users);
	return sum != 46 || counter != 25;
}
