// SPDX-License-Identifier: GPL-2.0-only
/*
 * Odd calls of target throw through it: 10 calls, 5 returns. shop::Till::total
 * catches, so it returns from a landing pad: of n + 100 or -n, 10 times. Its
 * overload and the instances of shop::pack are called once each.
 */
#include <cstdio>
#include <string>

#include "../traced.h"

TRACED static void throw_if_odd(long n)
{
	if (n & 1)
		throw n;
}

extern "C" TRACED long target(long n)
{
	throw_if_odd(n);
	return n + 100;
}

namespace shop {

struct Till {
	TRACED long total(long n)
	{
		try {
			return target(n);
		} catch (long thrown) {
			return -thrown;
		}
	}

	TRACED long total(std::string label, int extra)
	{
		return label.size() + extra;
	}

	TRACED long operator*(int factor)
	{
		return 3 * factor;
	}
};

template <typename T> TRACED long pack(T value)
{
	return value + sizeof(T);
}

} /* namespace shop */

int main()
{
	shop::Till till;
	long sum = 0;

	for (long i = 0; i < 10; i++)
		sum += till.total(i);
	if (sum != 495 || till.total("four", 3) != 7 || till * 2 != 6 ||
	    shop::pack<short>(1) != 3 || shop::pack<long>(1) != 9)
		return 1;
	std::puts("ok");
}
