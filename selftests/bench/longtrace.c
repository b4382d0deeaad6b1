// SPDX-License-Identifier: GPL-2.0-only
/*
 * longtrace FILE EVENTS: has the library write a trace file that would take a
 * guest minutes to record: 16 threads, in calls of 100 functions nested 4 deep.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracectl.h>

#include "lib/read/reader.h"

#define FUNCTIONS	100
#define THREADS		16
#define DEPTH		4

static struct tctl_reader reader;
static struct tctl_writer *writer;
static uint64_t trace_time;

static void check(bool ok)
{
	if (!ok)
		errx(1, "%s", tctl_last_error()->message);
}

static void emit(uint8_t type, uint32_t probe, uint32_t tid, uint64_t duration)
{
	struct {
		struct tracectl_record header;
		struct tracectl_record_exit exit;
	} record = {
		{ .type = type, .probe = probe, .time = trace_time, .pid = 1, .tid = tid, .comm = "server" },
		{ .duration = duration },
	};

	record.header.size = type == TRACECTL_RECORD_EXIT ? sizeof(record) : sizeof(record.header);
	check(event_decode(&reader, &record.header, 0) == 1);
	check(!tctl_writer_add(writer, &reader.event.pub));
}

/* Each depth has its own functions, and each function four that it may call. */
static void call(uint32_t tid, unsigned int function, int depth)
{
	uint32_t probe = 1 + function % (FUNCTIONS / DEPTH) * DEPTH + depth;
	uint64_t start = trace_time;

	emit(TRACECTL_RECORD_ENTRY, probe, tid, 0);
	trace_time += 100 + random() % 1000;
	if (depth + 1 < DEPTH)
		call(tid, function + random() % 4, depth + 1);
	emit(TRACECTL_RECORD_EXIT, probe, tid, trace_time - start);
	trace_time += 100;
}

int main(int argc, char **argv)
{
	struct probe probe = {
		.pub = { .kind = TCTL_PROBE_USER, .file = "/usr/bin/server" },
		.ret_type = TRACECTL_TYPE_SIGNED | 8 << 8,
	};
	char name[32];

	if (argc != 3)
		errx(2, "usage: longtrace FILE EVENTS");
	probe.pub.name = name;
	for (probe.pub.id = 1; probe.pub.id <= FUNCTIONS; probe.pub.id++) {
		snprintf(name, sizeof(name), "function_%u", probe.pub.id);
		check(probe_table_add(&reader.probes, &probe));
	}
	reader.info.session = "bench";
	reader.info.arch = "x86_64";
	reader.info.nr_cpus = 1;
	writer = tctl_writer_open(argv[1], &reader, NULL);
	check(writer);
	for (long left = atol(argv[2]); left > 0; left -= 2 * DEPTH)
		call(1 + random() % THREADS, random() % FUNCTIONS, 0);
	check(!tctl_writer_close(writer));
	return 0;
}
