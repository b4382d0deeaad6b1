// SPDX-License-Identifier: GPL-2.0-only
/* Its thread's name, a function's name and that function's argument all try to be more than text. */
#include <sys/prctl.h>

#include "traced.h"

TRACED int hostile(const char *text) __asm__("\"evil</text>&\033[2J\377\"");

int hostile(const char *text)
{
	return !text;
}

int main(void)
{
	prctl(PR_SET_NAME, "<\"\033[2J\n\377;");
	return hostile("\"\\</script>\033]0;title\a\n\377\302\233 caf\303\251");
}
