// SPDX-License-Identifier: GPL-2.0-only
/*
 * merge RINGS: prints the nanoseconds for an event that the library takes to
 * merge so many rings. No guest has 256 CPUs, so the rings are made here, with
 * each event in a ring picked at random.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracectl.h>

#include "clock.h"
#include "lib/read/merge.h"

#define EVENTS		65536
#define DATA_OFFSET	4096
#define RECORD_SIZE	(sizeof(struct tracectl_record) + 8)

static void fill(void *rings, const struct tracectl_open *layout)
{
	for (unsigned int cpu = 0; cpu < layout->nr_rings; cpu++)
		*(struct tracectl_ring *)(rings + cpu * layout->ring_stride) = (struct tracectl_ring){
			.version = TRACECTL_RING_VERSION,
			.cpu = cpu,
			.data_offset = DATA_OFFSET,
			.data_size = layout->ring_stride - DATA_OFFSET,
		};

	for (unsigned int time = 0; time < EVENTS; time++) {
		struct tracectl_ring *ring = rings + random() % layout->nr_rings * layout->ring_stride;
		struct tracectl_record *record = (void *)ring + DATA_OFFSET + ring->head;

		record->size = RECORD_SIZE;
		record->type = TRACECTL_RECORD_ENTRY;
		record->time = time;
		ring->head += RECORD_SIZE;
	}
}

int main(int argc, char **argv)
{
	struct tracectl_open layout = { .nr_rings = argc == 2 ? atoi(argv[1]) : 0 };
	struct tracectl_cursor *cursors;
	unsigned int events = 0;
	struct merge merge;
	struct ring *ring;
	void *rings;
	long start;

	if (!layout.nr_rings || layout.nr_rings > 256 || layout.nr_rings & (layout.nr_rings - 1))
		errx(2, "usage: merge RINGS, a power of two up to 256");
	/* Room for well over an even share. */
	layout.ring_stride = DATA_OFFSET + EVENTS / layout.nr_rings * 128;
	rings = calloc(layout.nr_rings, layout.ring_stride);
	cursors = calloc(layout.nr_rings, sizeof(*cursors));
	if (!rings || !cursors)
		err(1, "calloc");
	fill(rings, &layout);
	if (merge_init(&merge, &layout, rings, cursors, 0))
		errx(1, "%s", tctl_last_error()->message);

	start = now();
	merge_begin(&merge, EVENTS, 0);
	for (; (ring = merge_first(&merge)) && ring->record->time == events; events++)
		merge_advance(&merge);
	printf("%f\n", (double)(now() - start) / EVENTS);

	if (events != EVENTS)
		errx(1, "event %u is missing or out of order", events);
	return 0;
}
