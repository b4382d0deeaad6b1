// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Makefile builds this with many forms of debug information.
 *
 * Run:   tracectl trace 'u:work(*)' -- ./debug_formats
 * Right: work(x=20) = 41, or an error that names the true obstacle.
 */
__attribute__((noipa)) long work(long x)
{
	return 2 * x + 1;
}

int main(void)
{
	return work(20) - 41;
}
