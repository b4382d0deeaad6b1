// SPDX-License-Identifier: GPL-2.0-only
/*
 * gcc passes a thread-local variable as %fs:depth@tpoff, which a tracer must read as 7. It
 * passes a floating-point constant by a local label, which no symbol table has.
 */
#include <sys/sdt.h>

__thread long depth = 7;

int main(void)
{
	STAP_PROBE1(app, tls, depth);
	STAP_PROBE1(app, constant, 2.5);
	STAP_PROBE2(app, second, 1, 0.75);
	return 0;
}
