// SPDX-License-Identifier: GPL-2.0-only
/* An assembly function with no .type: nm shows it as T, and its type is NOTYPE. It returns 3. */
#include "assembly.h"

__asm__(".text\n.globl add\nadd: lea (%rdi,%rsi), %rax\n ret\n");

int main(void)
{
	return add(1, 2) - 3;
}
