// SPDX-License-Identifier: GPL-2.0-only
/* target's argument is "cold string", on a file's page not yet touched: 1 call, 1 return. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../traced.h"

TRACED long target(const char *text)
{
	return strlen(text);
}

int main(void)
{
	int fd = memfd_create("text", 0);
	const char *text;

	if (fd < 0 || write(fd, "cold string", 12) != 12)
		return 1;
	text = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);
	if (text == MAP_FAILED || target(text) != 11)
		return 1;
	puts("ok");
}
