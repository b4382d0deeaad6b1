// SPDX-License-Identifier: GPL-2.0-only
/*
 * A tiny JIT compiler. For each line of its input it adds that name to its perf-PID.map,
 * always for the same piece of code, and calls leaf() through that code. An empty line adds
 * no name. It answers with the path of the map.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* push %rbp; mov %rsp,%rbp; call *%rdi; pop %rbp; ret */
static const unsigned char code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };

static void (*compiled)(void (*callee)(void));

__attribute__((noipa)) void leaf(void)
{
	asm volatile("nop; nop; nop; nop; nop");
}

int main(void)
{
	char name[100], path[32];

	compiled = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (compiled == MAP_FAILED)
		return 1;
	memcpy(compiled, code, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	while (fgets(name, sizeof(name), stdin)) {
		FILE *map = *name == '\n' ? NULL : fopen(path, "a");

		if (map) {
			fprintf(map, "%p %zx %s", compiled, sizeof(code), name);
			fclose(map);
		}
		compiled(leaf);
		puts(path);
		fflush(stdout);
	}
	return 0;
}
