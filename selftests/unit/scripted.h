/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A live reader whose rings the test fills. The reader's source is compiled here with its
 * device and its queries replaced, so that records can come in orders and numbers that a
 * guest would produce only by chance. Events are compared as lines of text.
 */
#ifndef SCRIPTED_H
#define SCRIPTED_H

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cmocka.h>

static int fake_ioctl(int fd, unsigned long request, void *argument);

/* The device is a file in memory here, which epoll refuses. */
static int fake_epoll_ctl(int epoll, int op, int fd, struct epoll_event *event)
{
	assert_int_equal(event->events, EPOLLPRI);
	return 0;
}

#define ioctl			fake_ioctl
#define epoll_ctl		fake_epoll_ctl
#define client_open_device	fake_open_device
#define query_session_id	fake_session_id
#define query_probes		fake_probes
#define tctl_query_scope	fake_scope
#define tctl_query_sessions	fake_sessions
#define groups_poll		fake_groups_poll
#include "lib/read/live.c"
#include "lib/read/stage.c"

#define RING_SIZE	(1 << 20)
#define PAGE		4096
#define STRIDE		(PAGE + RING_SIZE)
#define DEVICE_SIZE	(PAGE + 2 * STRIDE)

#define ENTRY		TRACECTL_RECORD_ENTRY
#define EXIT		TRACECTL_RECORD_EXIT
#define MARKER		TRACECTL_RECORD_MARKER

enum {
	ROOT = 1, UNDER, PLAIN, KERNEL, SYSCALL, BEGIN, END, SLOW_BEGIN, TICK, ALLOC, FREE,
	NAMED_BEGIN, NAMED_END, ALLOC_UNDER, POINTER, NR_PROBES
};

#define NUMBER(label, kind, bytes, how) \
	{ .name = label, .type = TRACECTL_TYPE_##kind, .size = bytes, .flags = how }
#define FIELDS(...) \
	.fields = (const struct tracectl_field[]){ __VA_ARGS__ }, \
	.nr_fields = sizeof((struct tracectl_field[]){ __VA_ARGS__ }) / sizeof(struct tracectl_field)
#define PROBE(label, type, how) .pub = { .name = label, .kind = TCTL_PROBE_##type, .flags = how }
#define BEGINS	TRACECTL_SPAN_BEGINS
#define ENDS	TRACECTL_SPAN_ENDS
#define KEYED	TRACECTL_SPAN_KEYED
#define SIZE_AND_RESULT \
	FIELDS(NUMBER("size", UNSIGNED, 8, 0), NUMBER("p", UNSIGNED, 8, TRACECTL_FIELD_AT_EXIT))

static const struct probe probes[NR_PROBES] = {
	[ROOT] = { PROBE("root", USER, TCTL_RULE_ROOT) },
	[UNDER] = { PROBE("under", USER, TCTL_RULE_UNDER) },
	[PLAIN] = { PROBE("plain", USER, 0), FIELDS(NUMBER("n", UNSIGNED, 8, 0)) },
	[KERNEL] = { PROBE("kernel", KERNEL, 0) },
	[SYSCALL] = { PROBE("syscall", SYSCALL, 0), FIELDS(NUMBER("fd", UNSIGNED, 4, 0)) },
	[BEGIN] = { PROBE("begin", MARKER, 0), FIELDS(NUMBER("n", UNSIGNED, 8, 0)),
		    .span = { .pair = 1, .flags = BEGINS } },
	[END] = { PROBE("end", MARKER, 0), .span = { .pair = 1, .flags = ENDS } },
	[SLOW_BEGIN] = { PROBE("slow", MARKER, 0),
			 .span = { .pair = 1, .flags = BEGINS, .slower_than = 10 } },
	[TICK] = { PROBE("tick", MARKER, 0), .span = { .pair = 2, .flags = BEGINS | ENDS } },
	[ALLOC] = { PROBE("alloc", USER, 0), SIZE_AND_RESULT,
		    .span = { .pair = 3, .flags = BEGINS | KEYED, .key = 1 } },
	[FREE] = { PROBE("free", USER, TCTL_RULE_ENTRY_ONLY), FIELDS(NUMBER("p", UNSIGNED, 4, 0)),
		   .span = { .pair = 3, .flags = ENDS | KEYED } },
	[NAMED_BEGIN] = { PROBE("lock", MARKER, 0), FIELDS(NUMBER("name", STR, 64, 0)),
			  .span = { .pair = 4, .flags = BEGINS | KEYED } },
	[NAMED_END] = { PROBE("unlock", MARKER, 0), FIELDS(NUMBER("name", STR, 32, 0)),
			.span = { .pair = 4, .flags = ENDS | KEYED } },
	[ALLOC_UNDER] = { PROBE("alloc", USER, TCTL_RULE_UNDER), SIZE_AND_RESULT,
			  .span = { .pair = 3, .flags = BEGINS | KEYED, .key = 1 } },
	[POINTER] = { PROBE("pointer", MARKER, TCTL_RULE_UNDER), FIELDS(NUMBER("fn", SYM, 8, 0)) },
};

static struct {
	struct tctl tctl;
	struct tctl_reader *reader;
	int fd;
	char *memory;
	uint32_t on_full, flush_flags, disabled_probe;
	struct tracectl_trigger trigger;
	unsigned int thaws;

	_Alignas(8) char list[1 << 20];
	size_t list_size;

	/* The next record has these. Each record makes the time one greater. */
	uint64_t now;
	uint32_t cpu, pid, tid;
	/* These are for the next record alone. The stack is one address of the kernel. */
	uint64_t frame, stack;
	uint8_t flags;
	bool to_list;
} script;

int fake_open_device(void)
{
	return dup(script.fd);
}

static int fake_ioctl(int fd, unsigned long request, void *argument)
{
	struct tracectl_list_open *list = argument;

	if (request == TRACECTL_IOC_FLUSH) {
		*(struct tracectl_flush *)argument = (struct tracectl_flush){
			.time = script.now, .flags = script.flush_flags,
		};
	} else if (request == TRACECTL_IOC_TRIGGER) {
		*(struct tracectl_trigger *)argument = script.trigger;
	} else if (request == TRACECTL_IOC_THAW) {
		script.trigger.time = 0;
		script.thaws++;
	} else if (request == TRACECTL_IOC_LIST_OPEN) {
		assert_true(script.tctl.features & TRACECTL_FEATURE_QUESTIONS);
		list->left_out = list->size < script.list_size;
		list->size = list->left_out ? 0 : script.list_size;
		list->time = script.now;
		memcpy((void *)(uintptr_t)list->buffer, script.list, list->size);
	} else {
		*(struct tracectl_open *)argument = (struct tracectl_open){
			.nr_rings = 2, .ring_stride = STRIDE, .cursors_size = PAGE,
			.rings_offset = PAGE, .rings_size = 2 * STRIDE, .on_full = script.on_full,
		};
	}
	return 0;
}

int fake_session_id(struct tctl *tctl, const char *name, uint32_t *id)
{
	*id = 1;
	return 0;
}

int fake_scope(struct tctl *tctl, const char *name, tctl_scope_fn *fn, void *context)
{
	return 0;
}

int fake_sessions(struct tctl *tctl, const char *name, unsigned int flags, tctl_session_fn *fn,
		  void *context)
{
	return 0;
}

void fake_groups_poll(struct tctl_reader *reader)
{
}

int fake_probes(struct tctl *tctl, uint32_t session, uint32_t first, uint32_t count,
		unsigned int flags, tctl_probe_fn *fn, void *context)
{
	struct probe probe = probes[first];

	probe.pub.id = first;
	return fn(context, &(struct tctl_probe_status){
		.probe = &probe.pub,
		.state = first == script.disabled_probe ? TCTL_STATE_DISABLED : TCTL_STATE_ENABLED,
	});
}

static inline struct tracectl_ring *ring_of(unsigned int cpu)
{
	return (void *)script.memory + PAGE + cpu * STRIDE;
}

static inline int set_up(void **state)
{
	memset(&script, 0, sizeof(script));
	script.tctl.features = TRACECTL_FEATURE_QUESTIONS;
	script.tctl.module.arch = "x86_64";
	script.fd = memfd_create("device", 0);
	assert_int_equal(ftruncate(script.fd, DEVICE_SIZE), 0);
	script.memory = mmap(NULL, DEVICE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, script.fd, 0);
	for (unsigned int cpu = 0; cpu < 2; cpu++)
		*ring_of(cpu) = (struct tracectl_ring){
			.version = TRACECTL_RING_VERSION, .cpu = cpu, .data_offset = PAGE,
			.data_size = RING_SIZE,
		};
	script.now = 100;
	script.pid = 7;
	script.tid = 7;
	return 0;
}

static inline int tear_down(void **state)
{
	tctl_reader_close(script.reader);
	munmap(script.memory, DEVICE_SIZE);
	return close(script.fd);
}

#define SCRIPTED(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

static inline void open_reader(enum tctl_read_mode mode, uint32_t flags)
{
	struct tctl_reader_opts opts = { .size = sizeof(opts), .mode = mode, .flags = flags };

	tctl_reader_close(script.reader);
	script.reader = tctl_reader_open(&script.tctl, "test", &opts);
	assert_non_null(script.reader);
}

static inline void *reserve(size_t size)
{
	struct tracectl_ring *ring = ring_of(script.cpu);
	size_t left = RING_SIZE - ring->head % RING_SIZE;
	char *at = (char *)ring + PAGE + ring->head % RING_SIZE;

	if (script.to_list) {
		script.list_size += size;
		return script.list + script.list_size - size;
	}
	ring->head += MIN(size, left);
	if (size <= left)
		return at;
	memcpy(at, &(struct tracectl_record){ .size = left }, 8);
	return reserve(size);
}

/* Writes a record, and returns its time. */
static inline uint64_t put_record(unsigned int type, uint32_t probe, const void *payload, size_t size)
{
	struct tracectl_record_stack stack = { .nr_kernel = 1 };
	struct tracectl_record header = {
		.size = sizeof(header) + size + (script.stack ? sizeof(stack) + 8 : 0) +
			(script.frame ? 8 : 0),
		.type = type, .probe = probe, .time = script.now, .pid = script.pid,
		.tid = script.tid, .comm = "app",
		.flags = script.flags | (script.stack ? TRACECTL_RECORD_F_STACK : 0) |
			 (script.frame ? TRACECTL_RECORD_F_FRAME : 0),
	};
	char *at = mempcpy(mempcpy(reserve(header.size), &header, sizeof(header)), payload, size);

	if (script.stack)
		at = mempcpy(mempcpy(at, &stack, sizeof(stack)), &script.stack, 8);
	if (script.frame)
		memcpy(at, &script.frame, 8);
	script.now += !script.to_list;
	script.frame = 0;
	script.stack = 0;
	script.flags = 0;
	script.to_list = false;
	return header.time;
}

#define put(type, probe, ...) \
	put_record(type, probe, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static inline uint64_t hit(unsigned int type, uint32_t probe)
{
	return put_record(type, probe, "", 0);
}

static inline void leave(uint32_t probe, uint64_t began)
{
	put(EXIT, probe, script.now - began, 0);
}

static inline void call(uint32_t probe)
{
	leave(probe, hit(ENTRY, probe));
}

static inline void allocate(uint32_t probe, uint64_t size, uint64_t address)
{
	script.flags |= TRACECTL_RECORD_F_ARGS;
	put(EXIT, probe, 1, address, size, address);
}

static inline void tell_tree(enum tracectl_tree_state state, uint64_t began, uint64_t threshold)
{
	put(TRACECTL_RECORD_TREE, 0, began, threshold, state);
	script.now--;
}

/* Begins a tree with the entry of its root. */
static inline uint64_t begin(enum tracectl_tree_state state, uint64_t threshold)
{
	tell_tree(state, script.now, threshold);
	return hit(ENTRY, ROOT);
}

static inline void end(enum tracectl_tree_state state, uint64_t began)
{
	leave(ROOT, began);
	script.now--;
	tell_tree(state, began, 0);
	script.now++;
}

static inline void lose(enum tracectl_lost_cause cause, uint32_t probe)
{
	uint32_t pid = script.pid, tid = script.tid;

	script.pid = 0;
	script.tid = 0;
	put(TRACECTL_RECORD_LOST, probe, 1, cause);
	script.pid = pid;
	script.tid = tid;
}

/* Has the module list a call, or the thread itself if @probe is 0. */
static inline void list_call(uint32_t probe, uint64_t began)
{
	script.to_list = true;
	put(TRACECTL_RECORD_OPEN, probe, script.now - began, 0);
}

static inline void describe(FILE *out, const struct tctl_event *event)
{
	static const char *const types[] = {
		[TCTL_EVENT_ENTRY] = ">", [TCTL_EVENT_EXIT] = "<", [TCTL_EVENT_MARKER] = "*",
		[TCTL_EVENT_LOST] = "lost:", [TCTL_EVENT_FORK] = "fork", [TCTL_EVENT_EXEC] = "exec",
		[TCTL_EVENT_TASK_EXIT] = "gone", [TCTL_EVENT_GAP] = "gap",
		[TCTL_EVENT_SPAN] = "span:", [TCTL_EVENT_OPEN] = "open:",
	};
	const struct tctl_value *value;

	fprintf(out, "%s%s", types[event->type], event->probe ? event->probe->name : "");
	if (event->type == TCTL_EVENT_LOST)
		fprintf(out, "%s=%" PRIu64, tctl_lost_cause_name(event->lost.cause), event->lost.count);
	for (unsigned int i = 0; (value = tctl_event_arg(event, i)); i++) {
		if (value->type == TCTL_VALUE_STR)
			fprintf(out, "(%.*s)", (int)value->size, value->data);
		else
			fprintf(out, "(%" PRIu64 ")", value->u);
	}
	if (event->type == TCTL_EVENT_SPAN || event->type == TCTL_EVENT_OPEN)
		fprintf(out, "+%" PRIu64, event->span.duration);
	if (event->type == TCTL_EVENT_OPEN && event->open.count != 1)
		fprintf(out, "x%" PRIu64, event->open.count);
	if (event->flags & TCTL_EVENT_HAS_TOTAL)
		fprintf(out, "=%" PRIu64, event->open.total);
	if (tctl_event_frame(event, 0))
		fprintf(out, "[%" PRIu64 "]", tctl_event_frame(event, 0)->address & 0xff);
	if (event->tid && event->tid != 7)
		fprintf(out, "@%d", event->tid);
	if (event->flags & TCTL_EVENT_INEXACT)
		fputc('?', out);
}

/* Reads a round, and returns its events with a space between each two. */
static inline const char *read_round(struct tctl_reader *reader)
{
	static char text[1 << 16];
	FILE *out = fmemopen(memset(text, 0, sizeof(text)), sizeof(text), "w");
	const struct tctl_event *event;
	int ret;

	while ((ret = tctl_reader_next(reader, &event)) > 0) {
		if (ftell(out))
			fputc(' ', out);
		describe(out, event);
	}
	fclose(out);
	assert_int_equal(ret, 0);
	return text;
}

#define expect(text) assert_string_equal(read_round(script.reader), text)
#define finish() assert_int_equal(tctl_reader_finish(script.reader), 0)
#define STACK(number) (0xffffffff00000000ULL + (number))

/* Writes a round to a file as record does, and returns a reader of that file. */
static inline struct tctl_reader *record_round(uint64_t flags, int *in_runs)
{
	struct tctl_file_opts opts = { .size = sizeof(opts) };
	char path[] = "/tmp/scripted.XXXXXX";
	const struct tctl_event *event;
	struct tctl_writer *writer;
	struct tctl_reader *file;

	close(mkstemp(path));
	writer = tctl_writer_open(path, script.reader, NULL);
	while (tctl_reader_next(script.reader, &event) > 0)
		*in_runs += tctl_writer_add_run(writer, event);
	assert_int_equal(tctl_writer_close(writer), 0);
	opts.flags = flags;
	file = tctl_reader_open_file(path, &opts);
	unlink(path);
	assert_non_null(file);
	return file;
}

/* Compares what a file of the round gives, and returns how many records went there in runs. */
static inline int expect_file(uint64_t flags, const char *text)
{
	int in_runs = 0;
	struct tctl_reader *file = record_round(flags, &in_runs);

	assert_string_equal(read_round(file), text);
	tctl_reader_close(file);
	return in_runs;
}

#endif /* SCRIPTED_H */
