// SPDX-License-Identifier: GPL-2.0-only
/*
 * Commands that damage the writable memory which the module maps into this
 * process, to fuzz the drain. N is the seed. The process may well crash itself.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sites.h"

#define ROUNDS		100
/* A CPU's slot in the directory starts with its cursor. */
#define SLOT_WORDS	8
/* A buffer is filled from its end, and this much of it in a round. */
#define BUFFER_WORDS	192

static struct area {
	unsigned long *words;
	size_t size;
} areas[8], *directory;
static int nr_areas;
static atomic_bool done;

static bool points_into_area(unsigned long cursor)
{
	for (struct area *area = areas; area < areas + nr_areas; area++)
		if (cursor - (unsigned long)area->words <= area->size)
			return true;
	return false;
}

/* The process must have a buffer for CPU 0, and be running there. */
static void find_areas(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	unsigned long start, end;
	char line[512];

	while (maps && fgets(line, sizeof(line), maps) && nr_areas < (int)ARRAY_SIZE(areas))
		if (strstr(line, " rw-s ") && strstr(line, "/tracectl (deleted)") &&
		    sscanf(line, "%lx-%lx", &start, &end) == 2)
			areas[nr_areas++] = (struct area){ (void *)start, end - start };
	for (struct area *area = areas; area < areas + nr_areas; area++)
		if (points_into_area(area->words[0]))
			directory = area;
	if (nr_areas < 2 || !directory)
		errx(1, "there is no directory, or no buffer");
	fclose(maps);
}

/* Most changes leave a value almost right, since that gets furthest into the drain. */
static void damage(unsigned long *words, size_t count)
{
	unsigned long *word = &words[random() % count];

	switch (random() % 6) {
	case 0:
		*word ^= 1UL << random() % 64;
		break;
	case 1:
		*word += (random() % 65 - 32) * (random() % 2 ? 8 : 1);
		break;
	case 2:
		*word = words[random() % count];
		break;
	case 3:
		*word = -(random() % 2);
		break;
	case 4:
		((unsigned char *)word)[random() % 8] = random();
		break;
	default:
		*word = (unsigned long)random() << 33 ^ random();
	}
}

static void damage_areas(bool in_directory)
{
	for (struct area *area = areas; area < areas + nr_areas; area++) {
		size_t count = random() % 4 ? BUFFER_WORDS : area->size / 8;

		if (area != directory)
			for (int n = random() % 16; n >= 0; n--)
				damage(area->words + area->size / 8 - count, count);
		else if (in_directory)
			damage(area->words, random() % 2 ? 1 : 2 * SLOT_WORDS);
	}
}

/* Sleeping has the buffer drained. */
static long scribble(long seed, bool in_directory)
{
	srandom(seed);
	for (int round = 0; round < ROUNDS; round++) {
		call_function(plain, 8);
		call_function(marked, 4);
		damage_areas(in_directory);
		usleep(100);
	}
	return seed;
}

static long scribble_buffers(long seed)
{
	find_areas();
	return scribble(seed, false);
}
COMMAND(scribble_buffers);

static long scribble_directory(long seed)
{
	find_areas();
	return scribble(seed, true);
}
COMMAND(scribble_directory);

static void *keep_damaging(void *unused)
{
	pin(1);
	while (!done)
		damage_areas(random() % 4096 == 0);
	return unused;
}

/* Another CPU changes the memory while the module reads it. */
static long scribble_meanwhile(long seed)
{
	pthread_t thread;

	find_areas();
	if (pthread_create(&thread, NULL, keep_damaging, NULL))
		errx(1, "cannot create a thread");
	scribble(seed, false);
	done = true;
	pthread_join(thread, NULL);
	return seed;
}
COMMAND(scribble_meanwhile);

/* Every byte is random. The process then makes no call, so only the drain meets them. */
static long scribble_everything(long seed)
{
	srandom(seed);
	find_areas();
	call_function(plain, 8);
	for (struct area *area = areas; area < areas + nr_areas; area++)
		for (size_t i = 0; i < area->size / 8; i++)
			area->words[i] = (unsigned long)random() << 33 ^ random();
	return seed;
}
COMMAND(scribble_everything);
