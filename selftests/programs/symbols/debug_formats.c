// SPDX-License-Identifier: GPL-2.0-only
/* With its section headers stripped, this still has work among its dynamic symbols. */
__attribute__((noipa)) long work(long x)
{
	return 2 * x + 1;
}

int main(void)
{
	return work(20) - 41;
}
