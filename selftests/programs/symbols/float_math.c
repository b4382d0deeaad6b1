// SPDX-License-Identifier: GPL-2.0-only
/*
 * On a processor with FMA, glibc's logf, expf, sinf and others begin with vmovd. A tracer must
 * see one call of logf, with the argument 2.
 */
#include <math.h>

int main(int argc, char **argv)
{
	return !argv[0] || logf(argc + 1) < 0.5f;
}
