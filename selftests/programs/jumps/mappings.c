// SPDX-License-Identifier: GPL-2.0-only
/* Commands that load libplugin.so, and take its code away in several ways. */
#include <err.h>
#include <string.h>
#include <sys/mman.h>

#include "sites.h"

#define PAGE	4096
#define FILL	0x5a

static void *library;
static numbered_fn *plugged;

/* This and move_plugin answer with the address of plugged(), which is that of its page. */
static long open_plugin(long unused)
{
	library = dlopen("libplugin.so", RTLD_NOW);
	plugged = library ? dlsym(library, "plugged") : NULL;
	if (!plugged)
		errx(1, "%s", dlerror());
	return (long)plugged + unused;
}
COMMAND(open_plugin);

static long call_plugged(long count)
{
	return call_function(plugged, count);
}
COMMAND(call_plugged);

/* This and the next two first make N calls, whose hits are then still in the buffer. */
static long close_plugin(long count)
{
	long calls = call_plugged(count);

	if (dlclose(library))
		errx(1, "%s", dlerror());
	return calls;
}
COMMAND(close_plugin);

static long move_plugin(long count)
{
	void *place = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	call_plugged(count);
	plugged = mremap(plugged, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place);
	if (plugged == MAP_FAILED)
		err(1, "mremap");
	return (long)plugged;
}
COMMAND(move_plugin);

static long discard_plugin(long count)
{
	long calls = call_plugged(count);

	if (madvise(plugged, PAGE, MADV_DONTNEED))
		err(1, "madvise");
	return calls;
}
COMMAND(discard_plugin);

/* Makes the code writable, as a program does before it patches itself. */
static long unprotect_plugin(long count)
{
	long calls = call_plugged(count);
	char *code = (char *)plugged;

	if (mprotect(code, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC))
		err(1, "mprotect");
	if (!memcmp(code + 1, "\xcc\xcc\xcc", 3))
		errx(1, "the jump is still there, in code that can be written to");
	return calls;
}
COMMAND(unprotect_plugin);

/* Puts other code, in which every byte is FILL, where the closed library had its own. */
static long cover_plugin(long unused)
{
	if (mmap(plugged, PAGE, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
		err(1, "mmap");
	memset(plugged, FILL, PAGE);
	if (mprotect(plugged, PAGE, PROT_READ | PROT_EXEC))
		err(1, "mprotect");
	return FILL + unused;
}
COMMAND(cover_plugin);

/* Reserves the N GiB below and above the program that nothing else has, where pads would go. */
static long crowd(long gibibytes)
{
	long here = (long)plain & -PAGE, reach = gibibytes << 30, taken = 0;

	for (long at = here > reach ? here - reach : 16 * PAGE, size; at < here + reach; at += size)
		for (size = 1L << 30; ; size /= 2) {
			bool mapped = mmap((void *)at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS |
					   MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED;

			taken += mapped;
			if (mapped || size == PAGE)
				break;
		}
	return taken;
}
COMMAND(crowd);
