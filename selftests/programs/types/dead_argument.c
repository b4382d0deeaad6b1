// SPDX-License-Identifier: GPL-2.0-only
/*
 * clang drops an unused parameter, or an unused result, of a static function and
 * keeps the function's name. DWARF has no location for the dropped parameter.
 *
 * Build: clang -O2 -g dead_argument.c -o dead_argument
 * Run:   tracectl trace 'u:scale(*)' 'u:note(*)' -- ./dead_argument
 * Right: scale(unused=null, value=21, factor=3) = 63, or all null; note has no result.
 */
/* The compiler keeps such a store, although nothing reads it. */
#define USE(value) __atomic_store_n(&sink, (long)(value), __ATOMIC_RELAXED)

long sink;

__attribute__((noinline)) static long scale(long unused, long value, long factor)
{
	USE(value);
	return value * factor;
}

__attribute__((noinline)) static long note(long value)
{
	USE(value);
	return value + 1000;
}

int main(int argc, char **argv)
{
	USE(scale(argc + 10, argc + 20, argc + 2));
	note(argc);
	return 0;
}
