// SPDX-License-Identifier: GPL-2.0-only
/* Two versions of one function, and a function with three names. */

long old_answer(void)
{
	return 1;
}

long new_answer(void)
{
	return 2;
}

asm(".symver old_answer, answer@V1");
asm(".symver new_answer, answer@@V2");

long __greet(void)
{
	return 3;
}

asm(".globl greet; .set greet, __greet");
asm(".globl greet_again; .set greet_again, __greet");
