// SPDX-License-Identifier: GPL-2.0-only
/* This is a unit of its own, so that no compiler sees what saw() does. */
#include <stdio.h>

#include "saw.h"

/* server.c only declares these, and has a static variable of the last name itself. */
struct hidden {
	long before, secret;
} the_hidden = { 1, 77 };
int exported = 31;
static int twice = -1;

void saw(const char *name, long first, long second)
{
	printf("%s %ld %ld\n", name, first, second);
	twice--;
}

int *other_twice(void)
{
	return &twice;
}
