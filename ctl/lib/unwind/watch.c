// SPDX-License-Identifier: GPL-2.0-only
/*
 * Learns of changes to address spaces from the kernel's perf events. A dummy event on
 * each CPU samples nothing, but its ring gets the records of forks, execs, exits and
 * mappings. They are stamped with the same clock as tracectl's events, and merged into
 * one list by time.
 */
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "lib/unwind/watch.h"

#define PAGE		4096
#define RING_SIZE	(64 * PAGE)
#define MAX_RECORD	(2 * PAGE)	/* the longest holds a path */
#define DELETED		" (deleted)"

/* The records of perf_event_open(2). Each is followed by its time. */
union record {
	struct perf_event_header header;
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t start, length, offset;
		uint32_t major, minor;
		uint64_t inode, generation;
		uint32_t protection, flags;
		char path[PAGE];
	} map;
	struct {
		struct perf_event_header header;
		uint32_t pid, parent, tid;
	} task;
	uint64_t words[MAX_RECORD / 8];
};

struct perf_ring {
	int fd;
	struct perf_event_mmap_page *page;
	uint64_t time;		/* of its latest record */
};

struct watch {
	unsigned int nr_rings;
	struct perf_ring rings[];
};

static bool open_ring(struct perf_ring *ring, unsigned int cpu, int epoll)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = RING_SIZE / 4,
	};

	ring->fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (ring->fd < 0)
		return false;
	ring->page = mmap(NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (ring->page == MAP_FAILED) {
		close(ring->fd);
		return false;
	}
	if (epoll >= 0)
		epoll_ctl(epoll, EPOLL_CTL_ADD, ring->fd, &(struct epoll_event){ .events = EPOLLIN });
	return true;
}

struct watch *watch_open(unsigned int nr_cpus, int epoll)
{
	struct watch *watch = calloc(1, sizeof(*watch) + nr_cpus * sizeof(*watch->rings));

	if (!watch)
		return NULL;
	/* Some of the possible CPUs are not there. */
	for (unsigned int cpu = 0; cpu < nr_cpus; cpu++)
		watch->nr_rings += open_ring(&watch->rings[watch->nr_rings], cpu, epoll);
	if (watch->nr_rings)
		return watch;
	free(watch);
	return NULL;
}

static struct change *new_change(enum change_kind kind, pid_t pid, size_t path_length)
{
	struct change *change = calloc(1, sizeof(*change) + path_length + 1);

	if (change) {
		change->kind = kind;
		change->pid = pid;
	}
	return change;
}

static struct change *parse_map(const union record *record)
{
	const char *path = record->map.path;
	size_t length = strnlen(path, PAGE), suffix = strlen(DELETED);
	struct change *change = new_change(CHANGE_MAP, record->map.pid, length);
	bool deleted;

	if (!change)
		return NULL;
	deleted = length > suffix && !memcmp(path + length - suffix, DELETED, suffix);
	memcpy(change->path, path, deleted ? length - suffix : length);
	change->mapping = (struct sym_mapping){
		.start = record->map.start,
		.end = record->map.start + record->map.length,
		.offset = record->map.offset,
		.device = makedev(record->map.major, record->map.minor),
		.inode = record->map.inode,
		.path = change->path,
		.deleted = deleted,
		.shared = record->map.flags & MAP_SHARED,
	};
	if (!record->map.inode || sym_maps_stubs(&change->mapping))
		change->mapping.path = NULL;
	return change;
}

/* Returns NULL for what changes no address space, such as the start or end of a thread. */
static struct change *parse_record(const union record *record)
{
	pid_t pid = record->task.pid;
	struct change *change;

	switch (record->header.type) {
	case PERF_RECORD_MMAP2:
		return parse_map(record);
	case PERF_RECORD_COMM:
		return record->header.misc & PERF_RECORD_MISC_COMM_EXEC ?
		       new_change(CHANGE_EXEC, pid, 0) : NULL;
	case PERF_RECORD_FORK:
		change = record->task.tid == record->task.pid ? new_change(CHANGE_FORK, pid, 0) : NULL;
		if (change)
			change->parent = record->task.parent;
		return change;
	case PERF_RECORD_EXIT:
		return record->task.tid == record->task.pid ? new_change(CHANGE_EXIT, pid, 0) : NULL;
	default:
		return NULL;
	}
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *to, size_t size)
{
	const char *data = (const char *)ring->page + PAGE;
	size_t offset = position % RING_SIZE;
	size_t first = size < RING_SIZE - offset ? size : RING_SIZE - offset;

	memcpy(mempcpy(to, data + offset, first), data, size - first);
}

/* Inserts @change at @link or after it, and returns where to go on with a later one. */
static struct change **insert_change(struct change **link, struct change *change, uint64_t time)
{
	if (!change)
		return link;
	while (*link && (*link)->time <= time)
		link = &(*link)->next;
	change->time = time;
	change->next = *link;
	*link = change;
	return &change->next;
}

static void take_ring(struct perf_ring *ring, struct change **link)
{
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->page->data_tail;
	/* The kernel would tell of a loss only with its next record. */
	bool full = head - tail > RING_SIZE - MAX_RECORD;
	union record record;

	for (; tail < head; tail += record.header.size) {
		copy_out(ring, tail, &record.header, sizeof(record.header));
		if (record.header.size > sizeof(record))
			continue;
		copy_out(ring, tail, &record, record.header.size);
		ring->time = record.words[record.header.size / 8 - 1];
		link = insert_change(link, parse_record(&record), ring->time);
	}
	if (full)
		insert_change(link, new_change(CHANGE_UNKNOWN, 0, 0), ring->time);
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}

struct change *watch_take(struct watch *watch, struct change *pending)
{
	for (unsigned int i = 0; i < watch->nr_rings; i++)
		take_ring(&watch->rings[i], &pending);
	return pending;
}

void watch_close(struct watch *watch)
{
	for (unsigned int i = 0; watch && i < watch->nr_rings; i++) {
		munmap(watch->rings[i].page, PAGE + RING_SIZE);
		close(watch->rings[i].fd);
	}
	free(watch);
}
