// SPDX-License-Identifier: GPL-2.0-only
/* Trace files, whole and hurt, and the filters of "tracectl report". */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "lib/file/tracefile.h"
#include "lib/read/merge.h"
#include "printed.h"

#define NUMBERED 20000

static struct tctl_writer *writer;
static char warnings[1024];

static void write_event(const struct tctl_event *event)
{
	assert_int_equal(tctl_writer_add(writer, event), 0);
}

static void record(const char *path, uint64_t flags)
{
	writer = tctl_writer_open(path, &source.reader,
				  &(struct tctl_writer_opts){
					.size = sizeof(struct tctl_writer_opts), .flags = flags,
				  });
	assert_non_null(writer);
	source.sink = write_event;
}

static void keep_warning(void *context, enum tctl_level level, int op, const char *message)
{
	assert_true(!context && level == TCTL_WARNING && op == -1);
	snprintf(warnings + strlen(warnings), sizeof(warnings) - strlen(warnings), "%s\n", message);
}

static struct tctl_reader *open_trace(void)
{
	struct tctl_file_opts opts = { .size = sizeof(opts), .message = keep_warning };

	*warnings = '\0';
	return tctl_reader_open_file("trace", &opts);
}

/* Runs the command on "trace", and returns what it wrote. */
#define REPORT(...) report((char *[]){ "report", "-o", "out", "trace", __VA_ARGS__, NULL })

static const char *report(char **argv)
{
	int argc = 0;

	while (argv[argc])
		argc++;
	optind = 0;
	assert_int_equal(cmd_report(argc, argv), 0);
	return shell("cat out");
}

/* Tasks that share CPUs and slots, long pauses, strings and stacks, over several chunks. */
static void emit_mixture(uint32_t plain, uint32_t with_text)
{
	static const struct frame stack[] = {
		{ { "sys", "ext4", 0xffffffff81000010, 16, TCTL_FRAME_KERNEL }, 0 },
		{ { NULL, NULL, 0x7f00, 0, 0 }, 1 },
		{ { "main", "/bin/app", 0x1108, 8, 0 }, 900 },
	};
	uint64_t time = 1ULL << 50;

	source.stack = stack;
	for (unsigned int i = 0; i < 5000; i++) {
		source.cpu = i % 3 * TASK_SLOTS + i % 2;
		source.tid = 7 + i / 5 % 4;
		set_comm(i % 7 ? "app" : "fifteen letters");
		time += i % 1000 ? i : 1ULL << 32;
		source.depth = i % 11 < 4 ? i % 11 : 0;
		enter_with_text(with_text, time, &"of any length at all"[i % 21]);
		lone_exit(plain, time, time + 1);
		if (i % 500 == 0)
			lose(time + 1, i);
	}
}

DEFINE_TEST(a_file_gives_back_what_it_was_given)
{
	struct tracectl_field field = FIELD("path", STR, 64);
	uint32_t with_text = add_probe((struct probe){
		.pub.name = "open", .fields = &field, .nr_fields = 1,
	});
	uint32_t plain = function("f");

	print_as("json");
	emit_mixture(plain, with_text);
	assert_int_equal(output_close(output), 0);
	shell("mv out direct");

	for (uint64_t flags = 0; flags <= TCTL_WRITER_ZSTD; flags++) {
		record("trace", flags);
		emit_mixture(plain, with_text);
		assert_int_equal(tctl_writer_close(writer), 0);
		REPORT("--format", "json");
		shell("cmp out direct && stat -c %s trace >>sizes");
	}
	assert_string_equal(shell("xargs <sizes | awk '{ print ($2 < $1 / 3) }'"), "1\n");
}

#define RINGS		3
#define RING_SIZE	(1 << 20)

static struct {
	struct tracectl_ring header;
	char data[RING_SIZE];
} rings[RINGS];

/* Also prints it, to compare with. */
static void put_in_ring(const struct tctl_event *event)
{
	const struct tracectl_record *record = event_record(event);
	struct tracectl_ring *header = &rings[event->cpu].header;

	*header = (struct tracectl_ring){
		.version = TRACECTL_RING_VERSION, .cpu = event->cpu, .data_size = RING_SIZE,
		.data_offset = sizeof(*header), .head = header->head + record->size,
	};
	memcpy(rings[event->cpu].data + header->head - record->size, record, record->size);
	print_event(event);
}

/* Returns how many events there were. */
static int fill_rings(void)
{
	struct tracectl_field field = FIELD("path", STR, 64);
	uint32_t with_text = add_probe((struct probe){ .fields = &field, .nr_fields = 1 });
	uint32_t probes[] = { function("f"), function("g"), function("h") };
	uint64_t time = 1;
	int count;

	source.sink = put_in_ring;
	srandom(1);
	for (count = 0; count < 20000; count++) {
		time += random() % 3000 ? 1 + random() % 99 : 1LL << 32;
		if (random() % 50 == 0)
			source.cpu = random() % RINGS;
		if (random() % 80 == 0)
			source.tid = random() % 3;
		if (random() % 200 == 0)
			lose(time, 1);
		else if (random() % 30 == 0)
			enter_with_text(with_text, time, &"of any length at all"[random() % 21]);
		else if (random() % 2)
			enter(probes[random() % 3], time);
		else
			leave(probes[random() % 3], time - 1, time);
	}
	return count;
}

DEFINE_TEST(runs_from_the_rings_keep_every_event_in_order)
{
	struct tracectl_open layout = { .nr_rings = RINGS, .ring_stride = sizeof(*rings) };
	struct tracectl_cursor cursors[RINGS] = {};
	int count, decoded = 0, taken = 0;
	struct merge merge;
	struct ring *ring;

	print_as("json");
	count = fill_rings();
	assert_int_equal(output_close(output), 0);
	shell("mv out direct");

	record("trace", 0);
	source.reader.merge = &merge;
	assert_int_equal(merge_init(&merge, &layout, rings, cursors, 0), 0);
	for (merge_begin(&merge, UINT64_MAX, 0); (ring = merge_first(&merge)); decoded++) {
		assert_int_equal(event_decode(&source.reader, ring->record, ring->cpu), 1);
		taken += tctl_writer_add_run(writer, &source.reader.event.pub);
		merge_advance(&merge);
	}
	merge_free(&merge);
	assert_int_equal(tctl_writer_close(writer), 0);
	assert_int_equal(decoded + taken, count);
	assert_true(taken > 5 * decoded);
	REPORT("--format", "json");
	shell("cmp out direct");
}

DEFINE_TEST(a_file_tells_of_its_session)
{
	struct tctl_reader *reader;

	source.reader.info.clock_offset = -5;
	record("trace", 0);
	assert_int_equal(tctl_writer_close(writer), 0);
	reader = open_trace();
	assert_string_equal(tctl_reader_info(reader)->session, "test");
	assert_int_equal(tctl_reader_info(reader)->nr_cpus, 2);
	assert_int_equal(tctl_reader_info(reader)->clock_offset, -5);
	tctl_reader_close(reader);
}

DEFINE_TEST(a_file_keeps_its_architecture_and_its_stacks)
{
	static const struct frame frame = { { "main", "/bin/app", 0x1108, 8, 0 }, 0 };
	const struct tctl_event *event;
	struct tctl_reader *reader;

	source.reader.info.arch = "aarch64";
	record("trace", 0);
	source.stack = &frame;
	source.depth = 1;
	enter(function("f"), 1);
	assert_int_equal(tctl_writer_close(writer), 0);

	reader = open_trace();
	assert_string_equal(tctl_reader_info(reader)->arch, "aarch64");
	assert_int_equal(tctl_reader_next(reader, &event), 1);
	assert_string_equal(tctl_event_frame(event, 0)->function, "main");
	assert_null(tctl_event_frame(event, 1));
	assert_null(reader->unwinder);
	tctl_reader_close(reader);
}

DEFINE_TEST(a_file_of_the_first_release_is_from_x86_64)
{
	struct tctl_reader *reader;

	shell("cp \"$UNIT/../compat/v1.trace\" trace");
	reader = open_trace();
	assert_string_equal(tctl_reader_info(reader)->arch, "x86_64");
	assert_string_equal(warnings, "");
	tctl_reader_close(reader);
}

DEFINE_TEST(ctf_gets_the_clock_of_the_recording)
{
	source.reader.info.clock_offset = 5000000007;
	record("trace", 0);
	enter(function("f"), 1);
	assert_int_equal(tctl_writer_close(writer), 0);
	optind = 0;
	assert_int_equal(cmd_report(5, (char *[]){ "report", "--format=ctf", "-o", "out", "trace",
						   NULL }), 0);
	assert_has(shell("cat out/metadata"), "offset_s = 5;\n\toffset = 7;");
}

static off_t trace_size(void)
{
	struct stat st;

	assert_int_equal(stat("trace", &st), 0);
	return st.st_size;
}

/* Ten chunks of events, each with its number as its time. @ends gets where they end. */
static void record_numbered(uint64_t flags, off_t ends[10])
{
	uint32_t f = function("f");

	record("trace", flags);
	for (int i = 1; i <= NUMBERED; i++) {
		enter(f, i);
		if (i % (NUMBERED / 10))
			continue;
		assert_int_equal(tctl_writer_flush(writer), 0);
		*ends++ = trace_size();
	}
	assert_int_equal(tctl_writer_close(writer), 0);
}

static int count_events(void)
{
	struct tctl_reader *reader = open_trace();
	const struct tctl_event *event;
	uint64_t last = 0;
	int count = 0, ret;

	assert_non_null(reader);
	for (; (ret = tctl_reader_next(reader, &event)) > 0; count++) {
		assert_true(event->time > last && event->time <= NUMBERED && event->tid == 7);
		last = event->time;
	}
	assert_int_equal(ret, 0);
	assert_int_equal(tctl_reader_state(reader), TCTL_READER_END);
	tctl_reader_close(reader);
	return count;
}

DEFINE_TEST(a_cut_file_gives_every_whole_chunk)
{
	off_t ends[10];

	for (uint64_t flags = 0; flags <= TCTL_WRITER_ZSTD; flags++) {
		record_numbered(flags, ends);
		assert_int_equal(count_events(), NUMBERED);
		assert_string_equal(warnings, "");

		for (int chunk = 9; chunk >= 0; chunk--) {
			for (int beyond = 30; beyond >= -1; beyond -= beyond > 1 ? 29 : 1) {
				assert_int_equal(truncate("trace", ends[chunk] + beyond), 0);
				assert_int_equal(count_events(), (chunk + (beyond >= 0)) * NUMBERED / 10);
				assert_has(warnings, "trace is cut short");
			}
		}
	}
}

static void flip(off_t offset)
{
	int fd = open("trace", O_RDWR);
	char byte;

	assert_int_equal(pread(fd, &byte, 1, offset), 1);
	byte ^= 4;
	assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
	close(fd);
}

DEFINE_TEST(damage_costs_only_its_chunk)
{
	off_t ends[10];

	record_numbered(0, ends);
	for (off_t offset = ends[7]; offset < ends[7] + 64; offset++) {
		flip(offset);
		assert_int_equal(count_events(), NUMBERED / 10 * 9);
		assert_has(warnings, "trace is damaged: skipped 32056 bytes");
		flip(offset);
	}
	/* The first one defines the probe. */
	flip(100);
	assert_int_equal(count_events(), 0);
	assert_has(warnings, "skipped 18000 items that cannot be decoded");
}

static void assert_refused(const char *command, const char *reason)
{
	shell(command);
	assert_null(open_trace());
	assert_has(tctl_last_error()->message, reason);
}

DEFINE_TEST(other_files_are_refused)
{
	assert_refused("true", "cannot open trace: No such file");
	assert_refused(": >trace", "trace is empty");
	assert_refused("seq 100 >trace", "trace is not a trace file");
	assert_refused("printf '\\211TRACECTL\\r\\n\\032\\2\\0\\0\\0' >trace", "version 2");
	assert_refused("rm trace; mkdir trace", "Is a directory");
}

DEFINE_TEST(an_old_file_stays_until_there_is_a_new_one)
{
	static const char *const paths[] = { "trace", "link" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		shell("echo old >trace; chmod 666 trace; ln -sf trace link");
		record(paths[i], 0);
		tctl_writer_abort(writer);
		assert_string_equal(shell("ls -A; cat trace"), "link\ntrace\nold\n");

		record(paths[i], 0);
		assert_int_equal(tctl_writer_close(writer), 0);
		assert_string_equal(shell("ls -A; stat -c %a trace"), "link\ntrace\n600\n");
		assert_int_equal(count_events(), 0);
	}
	assert_null(tctl_writer_open("missing/trace", &source.reader, NULL));
	assert_has(tctl_last_error()->message, "cannot create missing/trace: No such file");

	record("/dev/full", 0);
	assert_int_equal(tctl_writer_flush(writer), -ENOSPC);
	assert_int_equal(tctl_writer_close(writer), -ENOSPC);
}

DEFINE_TEST(both_checksums_are_crc32c)
{
	char data[200];

	assert_int_equal(crc32c("123456789", 9), 0xe3069283);
	for (size_t size = 0; size < sizeof(data); size++) {
		assert_int_equal(crc32c(data, size), crc32c_portable(data, size));
		data[size] = size * 37;
	}
}

/* The times of the events that pass. */
#define PASSED(...) (REPORT(__VA_ARGS__), shell("cut -c 1-7 out | xargs"))

DEFINE_TEST(report_filters_by_thread_name_and_time)
{
	uint32_t read = function("read"), write = function("write");
	uint32_t kernel = add_probe((struct probe){ .pub.name = "read" });

	record("trace", 0);
	enter(read, 11000000000);
	source.tid = 8;
	set_comm("worker");
	enter(write, 12000000000);
	source.pid = 9;
	source.tid = 9;
	enter(kernel, 13000000000);
	lose(14000000000, 1);
	assert_int_equal(tctl_writer_close(writer), 0);

	assert_string_equal(PASSED("-p", "7"), "11 12 14\n");
	assert_string_equal(PASSED("--tid", "7", "--tid", "9"), "11 13 14\n");
	assert_string_equal(PASSED("--comm", "w*"), "12 13 14\n");
	assert_string_equal(PASSED("--name", "re*"), "11 13 14\n");
	assert_string_equal(PASSED("--name", "k:*"), "13 14\n");
	assert_string_equal(PASSED("--name", "*", "--exclude", "u:read", "-p", "7"), "12 14\n");
	assert_string_equal(PASSED("--from", "1s", "--to", "2s"), "12 13\n");
	assert_string_equal(PASSED("--from", "@12.5"), "13 14\n");
}

DEFINE_TEST(report_filters_by_every_kind_of_probe)
{
	uint32_t kernel = add_probe((struct probe){ .pub.name = "read" });
	uint32_t marker = add_probe((struct probe){
		.pub = { .name = "app:read", .file = "/bin/app", .kind = TCTL_PROBE_MARKER },
	});

	record("trace", 0);
	enter(kernel, 11000000000);
	enter(function("read"), 12000000000);
	emit(TRACECTL_RECORD_MARKER, 0, marker, 13000000000, NULL, 0);
	assert_int_equal(tctl_writer_close(writer), 0);

	assert_string_equal(PASSED("--name", "k:*"), "11\n");
	assert_string_equal(PASSED("--name", "u:*"), "12\n");
	assert_string_equal(PASSED("--name", "usdt:*"), "13\n");
	assert_string_equal(PASSED("--name", "usdt:app:r*"), "13\n");
	assert_string_equal(PASSED("--name", "usdt:other:*"), "\n");
	assert_string_equal(PASSED("--exclude", "usdt:*"), "11 12\n");
}

/* Runs "report" in JSON, and returns what it wrote to stderr. */
static const char *report_notes(void)
{
	int saved = dup(STDERR_FILENO), notes = open("notes", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	dup2(notes, STDERR_FILENO);
	REPORT("--format", "json");
	dup2(saved, STDERR_FILENO);
	close(saved);
	close(notes);
	return shell("cat notes");
}

DEFINE_TEST(report_skips_what_a_later_release_added)
{
	struct tracectl_field fields[] = {
		{ .name = "peer", .type = 21, .size = 16 }, FIELD("path", STR, 64),
	};
	uint32_t mixed = add_probe((struct probe){
		.pub.name = "connect", .fields = fields, .nr_fields = 2,
	});
	uint32_t later = function("openat");

	/* The writer copies the kind, so this makes the file that a later release would. */
	((struct probe *)probe_table_find(&source.reader.probes, later))->pub.kind = 9;
	record("trace", 0);
	call(later, 1, 2);
	emit_words(TRACECTL_RECORD_ENTRY, 0, mixed, 3, 16, 2, -1ULL, -1ULL, 'h' | 'i' << 8);
	enter(later, 4);
	enter(function("f"), 5);
	assert_int_equal(tctl_writer_close(writer), 0);

	assert_string_equal(report_notes(),
			    "tracectl: warning: skipping probes of unknown kind 9, such as openat: upgrade tracectl\n"
			    "tracectl: warning: skipping fields of unknown type 21, such as 'peer' of connect: upgrade tracectl\n"
			    "tracectl: warning: skipped 3 events that only a newer tracectl can read\n"
			    "tracectl: warning: skipped 1 field that only a newer tracectl can read\n");
	assert_string_equal(shell("jq -c '[.ts, .name, .args]' out"),
			    "[3,\"connect\",{\"path\":\"hi\"}]\n[5,\"f\",{}]\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_file_gives_back_what_it_was_given),
		TEST(runs_from_the_rings_keep_every_event_in_order),
		TEST(a_file_tells_of_its_session),
		TEST(a_file_keeps_its_architecture_and_its_stacks),
		TEST(a_file_of_the_first_release_is_from_x86_64),
		TEST(ctf_gets_the_clock_of_the_recording),
		TEST(a_cut_file_gives_every_whole_chunk),
		TEST(damage_costs_only_its_chunk),
		TEST(other_files_are_refused),
		TEST(an_old_file_stays_until_there_is_a_new_one),
		TEST(both_checksums_are_crc32c),
		TEST(report_filters_by_thread_name_and_time),
		TEST(report_filters_by_every_kind_of_probe),
		TEST(report_skips_what_a_later_release_added),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
