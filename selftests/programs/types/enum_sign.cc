// SPDX-License-Identifier: GPL-2.0-only
/*
 * An enum has the sign of its underlying type, whatever its size.
 *
 * Build: g++ -g enum_sign.cc -o enum_sign
 * Run:   tracectl trace 'u:step(*)' -- ./enum_sign
 * Right: step(delta=-1, level=-300, mask=4294901760) = -1
 */
enum class Delta : signed char { down = -1 };
enum class Level : short { low = -300 };
enum Mask : unsigned int { high = 0xffff0000 };

Delta step(Delta delta, Level level, Mask mask)
{
	return delta;
}

int main()
{
	step(Delta::down, Level::low, high);
}
