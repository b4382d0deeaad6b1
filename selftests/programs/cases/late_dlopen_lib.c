// SPDX-License-Identifier: GPL-2.0-only
/* The library that late_dlopen.c loads. */
long target(long n)
{
	return n + 100;
}
