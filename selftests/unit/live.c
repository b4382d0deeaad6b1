// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tests the live reader against a module of a later release. No such module exists,
 * so the reader's source is compiled here with its device and its queries replaced.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cmocka.h>

static int fake_ioctl(int fd, unsigned long request, void *argument);

#define ioctl			fake_ioctl
#define client_open_device	fake_open_device
#define query_session_id	fake_session_id
#define query_probes		fake_probes
#define tctl_query_scope	fake_scope
#define tctl_query_sessions	fake_sessions
#include "lib/read/live.c"

#define RING_SIZE	65536
#define PAGE		4096

enum { KNOWN = 1, LATER };

static struct {
	struct tracectl_ring header;
	char data[RING_SIZE];
} ring;

static char warnings[1024];
static uint32_t session_gaps;

int fake_open_device(void)
{
	int fd = memfd_create("device", 0);

	assert_int_equal(ftruncate(fd, PAGE), 0);
	assert_int_equal(pwrite(fd, &ring, sizeof(ring), PAGE), sizeof(ring));
	return fd;
}

static int fake_ioctl(int fd, unsigned long request, void *argument)
{
	if (request == TRACECTL_IOC_FLUSH)
		*(struct tracectl_flush *)argument = (struct tracectl_flush){ .time = 1000 };
	else
		*(struct tracectl_open *)argument = (struct tracectl_open){
			.nr_rings = 1, .ring_stride = sizeof(ring), .cursors_size = PAGE,
			.rings_offset = PAGE, .rings_size = sizeof(ring),
		};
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
	return fn(context, &(struct tctl_session){ .id = 0, .gaps = session_gaps });
}

int fake_probes(struct tctl *tctl, uint32_t session, uint32_t first, uint32_t count,
		unsigned int flags, tctl_probe_fn *fn, void *context)
{
	static const struct tracectl_field fields[] = {
		{ .name = "port", .type = 20, .size = 2 },
		{ .name = "fd", .type = TRACECTL_TYPE_UNSIGNED, .size = 4 },
	};
	struct probe probe = {
		.pub = { .id = first, .name = "connect", .kind = first == LATER ? 9 : 0 },
		.fields = fields, .nr_fields = 2,
	};

	return fn(context, &(struct tctl_probe_status){ .probe = &probe.pub });
}

/* Appends an entry for each probe in @probes. Its time and its fd are its index. */
static void fill_ring(const uint32_t *probes, unsigned int count, unsigned int flags)
{
	struct {
		struct tracectl_record header;
		uint64_t port, fd;
	} *records = (void *)ring.data;

	for (unsigned int i = 0; i < count; i++) {
		records[i].header = (struct tracectl_record){
			.size = sizeof(*records), .type = TRACECTL_RECORD_ENTRY, .flags = flags,
			.probe = probes[i], .time = i,
		};
		records[i].fd = i;
	}
	ring.header = (struct tracectl_ring){
		.version = TRACECTL_RING_VERSION, .data_size = RING_SIZE,
		.data_offset = sizeof(ring.header), .head = count * sizeof(*records),
	};
	*warnings = '\0';
}

static void keep_warning(void *context, enum tctl_level level, int op, const char *message)
{
	snprintf(warnings + strlen(warnings), sizeof(warnings) - strlen(warnings), "%s\n", message);
}

static void unknown_kinds_and_types_are_skipped(void **state)
{
	static const uint32_t probes[] = { LATER, KNOWN, LATER, LATER, KNOWN, KNOWN, LATER };
	struct tctl tctl = { .opts.message = keep_warning };
	const struct tctl_event *event;
	struct tctl_reader *reader;

	fill_ring(probes, 7, 0);
	reader = tctl_reader_open(&tctl, "test", NULL);
	for (unsigned int i = 0; i < 7; i++) {
		if (probes[i] == LATER)
			continue;
		assert_int_equal(tctl_reader_next(reader, &event), 1);
		assert_true(event->time == i && tctl_event_arg(event, 0)->u == i);
		assert_null(tctl_event_arg(event, 1));
	}
	assert_int_equal(tctl_reader_next(reader, &event), 0);
	assert_int_equal(tctl_reader_info(reader)->unknown_events, 4);
	assert_int_equal(tctl_reader_info(reader)->unknown_fields, 1);
	assert_string_equal(warnings,
			    "skipping probes of unknown kind 9, such as connect: upgrade tracectl\n"
			    "skipping fields of unknown type 20, such as 'port' of connect: upgrade tracectl\n");
	tctl_reader_close(reader);
}

static void stacks_of_another_architecture_are_skipped(void **state)
{
	struct tctl_reader_opts opts = { .size = sizeof(opts), .flags = TCTL_READER_STACKS };
	struct tctl tctl = { .opts.message = keep_warning, .module.arch = "aarch64" };
	const struct tctl_event *event;
	struct tctl_reader *reader;

	fill_ring((uint32_t[]){ KNOWN }, 1, TRACECTL_RECORD_F_STACK);
	reader = tctl_reader_open(&tctl, "test", &opts);
	assert_string_equal(tctl_reader_info(reader)->arch, "aarch64");
	assert_int_equal(tctl_reader_next(reader, &event), 1);
	*warnings = '\0';
	assert_null(tctl_event_frame(event, 0));
	assert_null(tctl_event_frame(event, 0));
	assert_null(reader->unwinder);
	assert_string_equal(warnings,
			    "skipping stacks: this tracectl cannot unwind those of aarch64\n");
	tctl_reader_close(reader);
}

static void a_gap_outlives_its_lost_record(void **state)
{
	struct lost_record *records = (void *)ring.data;
	const struct tctl_event *event;
	struct tctl_reader *reader;
	struct tctl tctl = {};

	fill_ring((uint32_t[]){ KNOWN, 0 }, 2, 0);
	records[0].header.type = TRACECTL_RECORD_GAP;
	records[0].lost.count = TRACECTL_GAP_DEBUGGER;
	records[1].header.type = TRACECTL_RECORD_LOST;
	records[1].lost = (struct tracectl_record_lost){ 1, TRACECTL_LOST_NOTICE, 0 };
	session_gaps = 1 << TRACECTL_GAP_DEBUGGER | 1 << TRACECTL_GAP_KPROBES;
	reader = tctl_reader_open(&tctl, "test", NULL);

	assert_int_equal(tctl_reader_next(reader, &event), 1);
	assert_int_equal(event->gap.cause, TCTL_GAP_DEBUGGER);
	assert_string_equal(event->probe->name, "connect");
	assert_int_equal(tctl_reader_next(reader, &event), 1);
	assert_int_equal(event->type, TCTL_EVENT_LOST);
	assert_int_equal(tctl_reader_next(reader, &event), 1);
	assert_true(event->type == TCTL_EVENT_GAP && event->gap.cause == TCTL_GAP_KPROBES);
	assert_int_equal(tctl_reader_next(reader, &event), 0);
	assert_int_equal(tctl_reader_next(reader, &event), 0);
	tctl_reader_close(reader);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unknown_kinds_and_types_are_skipped),
		cmocka_unit_test(stacks_of_another_architecture_are_skipped),
		cmocka_unit_test(a_gap_outlives_its_lost_record),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
