// SPDX-License-Identifier: GPL-2.0-only
/* Two versions of one function, and a function with three names. */
#define __alias(name) __attribute__((__alias__(#name)))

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

long greet(void) __alias(__greet);
long greet_again(void) __alias(__greet);
