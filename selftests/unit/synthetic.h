/* SPDX-License-Identifier: GPL-2.0-only */
/* Events made by hand, through the library's own decoder. */
#ifndef SYNTHETIC_H
#define SYNTHETIC_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "lib/read/reader.h"
#include "lib/unwind/frame.h"
#include "output/output.h"

#define FIELD(label, kind, bytes) { .name = label, .type = TRACECTL_TYPE_##kind, .size = bytes }

static struct {
	struct tctl_reader reader;
	void (*sink)(const struct tctl_event *event);

	/* What the next event is to have. */
	uint32_t cpu, pid, tid;
	char comm[16];
	const struct frame *stack;
	unsigned int depth;

	_Alignas(8) char record[UINT16_MAX];
} source;

static inline const struct tctl_frame *source_frame(struct tctl_reader *reader, unsigned int index)
{
	assert_ptr_equal(reader, &source.reader);
	return index < source.depth ? &source.stack[index].pub : NULL;
}

static inline void set_comm(const char *comm)
{
	memset(source.comm, 0, sizeof(source.comm));
	snprintf(source.comm, sizeof(source.comm), "%.15s", comm);
}

static inline void reset_source(void)
{
	probe_table_free(&source.reader.probes);
	memset(&source, 0, sizeof(source));
	source.reader.frame = source_frame;
	source.reader.info = (struct tctl_reader_info){
		.session = "test", .nr_cpus = 2, .arch = "x86_64",
	};
	source.pid = 7;
	source.tid = 7;
	set_comm("app");
}

static inline uint32_t add_probe(struct probe probe)
{
	probe.pub.id = source.reader.probes.count + 1;
	assert_non_null(probe_table_add(&source.reader.probes, &probe));
	return probe.pub.id;
}

static inline uint32_t function(const char *name)
{
	return add_probe((struct probe){
		.pub = { .name = name, .file = "/bin/app", .kind = TCTL_PROBE_USER },
	});
}

static inline void emit(unsigned int type, unsigned int flags, uint32_t probe, uint64_t time,
			const void *payload, size_t size)
{
	struct tracectl_record *record = (struct tracectl_record *)source.record;
	size_t padded = (size + 7) / 8 * 8 + (source.depth ? sizeof(struct tracectl_record_stack) : 0);

	*record = (struct tracectl_record){
		.size = sizeof(*record) + padded,
		.type = type,
		.flags = flags | (source.depth ? TRACECTL_RECORD_F_STACK : 0),
		.probe = probe,
		.time = time,
		.pid = source.pid,
		.tid = source.tid,
	};
	memcpy(record->comm, source.comm, sizeof(record->comm));
	memset(record + 1, 0, padded);
	if (size)
		memcpy(record + 1, payload, size);
	assert_int_equal(event_decode(&source.reader, record, source.cpu), 1);
	source.sink(&source.reader.event.pub);
	source.depth = 0;
}

#define WORDS(...) ((uint64_t[]){ __VA_ARGS__ })
#define emit_words(type, flags, probe, time, ...) \
	emit(type, flags, probe, time, WORDS(__VA_ARGS__), sizeof(WORDS(__VA_ARGS__)))

static inline void enter(uint32_t probe, uint64_t time)
{
	emit(TRACECTL_RECORD_ENTRY, 0, probe, time, NULL, 0);
}

static inline void leave(uint32_t probe, uint64_t start, uint64_t end)
{
	emit_words(TRACECTL_RECORD_EXIT, 0, probe, end, end - start, 0);
}

static inline void call(uint32_t probe, uint64_t start, uint64_t end)
{
	enter(probe, start);
	leave(probe, start, end);
}

/* As with --slower-than. */
static inline void lone_exit(uint32_t probe, uint64_t start, uint64_t end)
{
	emit_words(TRACECTL_RECORD_EXIT, TRACECTL_RECORD_F_ARGS, probe, end, end - start, 0);
}

static inline void lose(uint64_t time, uint64_t count)
{
	emit_words(TRACECTL_RECORD_LOST, 0, 0, time, count, TRACECTL_LOST_FULL);
}

/* An entry of a probe whose one field is a string. */
static inline void enter_with_text(uint32_t probe, uint64_t time, const char *text)
{
	uint64_t payload[129] = { strlen(text) };

	memcpy(payload + 1, text, payload[0]);
	emit(TRACECTL_RECORD_ENTRY, 0, probe, time, payload, sizeof(*payload) + payload[0]);
}

/* All that is left of @file, until the next call. */
static inline const char *slurp(FILE *file)
{
	static char *text;
	static size_t size;

	assert_non_null(file);
	return getdelim(&text, &size, '\0', file) < 0 ? "" : text;
}

/* What a shell command prints; it must succeed. */
static inline const char *shell(const char *command)
{
	FILE *pipe = popen(command, "r");
	const char *text = slurp(pipe);

	assert_int_equal(pclose(pipe), 0);
	return text;
}

#define assert_has(text, part) check_part(text, part, __FILE__, __LINE__)

static inline void check_part(const char *text, const char *part, const char *file, int line)
{
	if (!strstr(text, part))
		fail_msg("%s:%d: no \"%s\" in \"%.4000s\"", file, line, part, text);
}

/* Each test gets a fresh source, and an empty directory to run in. */
static inline int set_up(void **state)
{
	char *directory = strdup("/tmp/tracectl-unit-XXXXXX");

	reset_source();
	*state = get_current_dir_name();
	assert_non_null(mkdtemp(directory));
	assert_int_equal(setenv("SCRATCH", directory, 1) | setenv("UNIT", *state, 1), 0);
	assert_int_equal(chdir(directory), 0);
	free(directory);
	return 0;
}

static inline int tear_down(void **state)
{
	assert_int_equal(chdir(*state), 0);
	shell("rm -r \"$SCRATCH\"");
	free(*state);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
#define DEFINE_TEST(name) static void name(void **state __attribute__((__unused__)))

#endif /* SYNTHETIC_H */
